import math
from itertools import islice

import numpy as np
import pytest

from firmware_sim.bench import regret_of
from firmware_sim.emulation import Emulation
from firmware_sim.simulation import count_overruns, query_times, simulate
from runtime.executor import Query
from runtime.spec import Budget, Question, Schedule
from tests.emulated import answer_by_read, draws_for, four_nodes
from tests.networks import hand_plan

STORM = {"loss": 0.3, "duplicates": 0.2, "reboots": 0.05, "corruption": 0.05, "jitter_s": 0.4}


def run(plan, queries, seed=0, **faults):
    times_s = islice(query_times(plan), queries)
    return simulate(plan, draws_for(plan), times_s, Emulation(**faults), seed)


def test_regret_and_energy_are_those_of_the_same_queries_through_read():
    plan, draws = hand_plan(), draws_for(hand_plan())
    answers = [answer_by_read(plan, number) for number in range(50)]
    truths = [dict(zip("abcd", draws.run(number)[0], strict=True)) for number in range(50)]
    gaps = [max(t.values()) - t[a.chosen[0]] for t, a in zip(truths, answers, strict=True)]
    result = run(plan, 50)
    assert (result.regret, result.worst_regret) == pytest.approx((np.mean(gaps), max(gaps)))
    assert result.spent == pytest.approx(np.mean([answer.spent.total for answer in answers]))


@pytest.mark.parametrize(
    "changes",
    [
        {"budget": Budget(sensing=8.0, travel=3.0)},
        {"budget": Budget(total=11.0)},
        {"budget": Budget(average=7.0), "overdraft": 10.0},
    ],
)
def test_the_meters_show_no_overrun_in_a_storm(changes):
    result = run(hand_plan(**changes), 1000, **STORM, sensor_faults=0.02)
    assert result.overruns == 0
    assert result.presumed > 0
    assert result.spent <= result.accounted


def test_the_meters_catch_a_station_that_does_not_pay_for_retries(monkeypatch):
    monkeypatch.setattr(Query, "retry", lambda self, visit: True)
    assert run(hand_plan(budget=Budget(travel=2.0)), 100, loss=0.3).overruns > 0


def test_loss_alone_barely_raises_regret_when_retries_are_paid_for():
    plan = hand_plan(budget=Budget(sensing=16.0, travel=12.0))
    assert run(plan, 2000, loss=0.3).regret <= 1.1 * run(plan, 2000).regret


def test_faults_follow_the_seed():
    plan = hand_plan()
    assert run(plan, 50, 1, **STORM) == run(plan, 50, 1, **STORM) != run(plan, 50, 2, **STORM)


def test_a_battery_runs_out_when_idle_draw_says_so():
    plan = hand_plan(nodes=four_nodes(battery=1000.0, idle=100.0), schedule=Schedule(43_200.0))
    early, late = run(plan, 10), run(plan, 30)
    assert (early.flat, set(late.flat)) == ((), set("abcd"))
    assert 9 < late.lifetime_days < 10
    assert early.lifetime_days == pytest.approx(late.lifetime_days, rel=0.02)


@pytest.mark.parametrize(
    ("question", "chosen", "regret"),
    [
        (Question(), [1], 4),
        (Question(find="lowest"), [1], 4),
        (Question(top=2), [3, 0], 2),
        (Question(), [2], 4),
        (Question(), [], 4),
        (Question(top=2), [3], 0),
    ],
)
def test_regret_by_hand(question, chosen, regret):
    assert regret_of(question, np.array([1.0, 5.0, math.nan, 9.0]), chosen) == regret


def test_each_budget_counts_its_own_overruns():
    sensing, travel = np.array([3.0, 1.0, 1.0]), np.array([0.0, 3.0, 0.0])
    budgets = [Budget(sensing=2.0), Budget(travel=3.0), Budget(total=2.5), Budget(average=2.5)]
    assert [count_overruns(budget, 1.0, sensing, travel) for budget in budgets] == [1, 0, 2, 1]


def test_lifetime_follows_the_schedule_when_a_log_has_fewer_rows_than_it():
    nodes = four_nodes(battery=1e6, idle=10.0, max_readings=1)
    plan = hand_plan(nodes=nodes, schedule=Schedule(900.0))
    hourly = islice(query_times(plan), 0, 400, 4)
    by_hand = 1e6 / (10 + 96 * 1.5)
    assert simulate(plan, draws_for(plan), hourly).lifetime_days == pytest.approx(by_hand)
