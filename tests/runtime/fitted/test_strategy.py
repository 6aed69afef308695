"""A station that follows a plan from history."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from runtime.spec import Budget, Question
from sensorplan import Station, plan
from tests.histories import START_S, ask, named, network_of, spent, weather

VALUES = weather(900, 16, 11)
PAST, LATER = VALUES[:400], VALUES[400:]
USUAL, DULL = int(PAST.mean(axis=0).argmax()), int(PAST.mean(axis=0).argmin())
NEXT = datetime.fromtimestamp(START_S + 400 * 3600, UTC)


@pytest.fixture(scope="module")
def made():
    return plan(network_of(PAST, Budget(average=3)))


@pytest.fixture(scope="module")
def ordinary(made):
    return ask(Station(made), LATER, 400)


def changed(node, change, rows=LATER):
    rows = rows.copy()
    rows[:, node] += change
    return rows


def test_the_average_is_spent_and_kept(ordinary):
    totals = np.cumsum([answer.spent.total for answer in ordinary])
    assert totals[-1] == pytest.approx(3 * 500, rel=0.03)
    assert (totals <= 3 * (1.05 * np.arange(1, 501) + 2)).all()
    assert len({answer.spent.total for answer in ordinary}) > 3


def test_the_chance_of_being_best_is_calibrated(ordinary):
    right = named(ordinary, LATER) == LATER.max(axis=1)
    chances = np.array([answer.estimates[0].chance for answer in ordinary])
    sure = chances >= np.median(chances)
    for half in (sure, ~sure):
        assert chances[half].mean() == pytest.approx(right[half].mean(), abs=0.08)
    assert right[sure].mean() > right[~sure].mean()


def test_intervals_hold_nine_inferred_values_in_ten():
    station = Station(plan(network_of(PAST, Budget(total=3), question=Question(top=12))))
    held = []
    for answer, row in zip(ask(station, LATER[:300], 400), LATER, strict=False):
        read = {visit.node for visit in answer.visits}
        for estimate in answer.estimates:
            truth = row[int(estimate.node[1:])]
            assert estimate.source == ("read" if estimate.node in read else "inferred")
            if estimate.node in read:
                assert (estimate.value, estimate.age_s) == (pytest.approx(truth), 0)
            else:
                held.append(estimate.low <= truth <= estimate.high)
    assert 0.85 <= np.mean(held) <= 0.95


def test_a_belief_ages_by_the_clock_and_not_by_the_count():
    wide = plan(network_of(PAST, Budget(total=2), question=Question(top=16)))
    widths = []
    for pause in (timedelta(minutes=1), timedelta(days=30)):
        readings = {f"n{k}": x for k, x in enumerate(PAST[-1].tolist())}
        answer = Station(wide).query(readings.get, NEXT - timedelta(hours=1) + pause)
        widths.append(np.mean([one.high - one.low for one in answer.estimates]))
    assert widths[1] > 2 * widths[0]


@pytest.mark.parametrize("budget", [Budget(average=3), Budget(total=3)])
def test_a_dull_node_that_turns_extreme_is_found_and_reported(budget):
    answers = ask(Station(plan(network_of(PAST, budget))), changed(DULL, 15, LATER[:200]), 400)
    assert all(answer.chosen == (f"n{DULL}",) for answer in answers[120:])
    assert f"n{DULL} reads far above" in answers[-1].drift


def test_drift_is_reported_when_the_whole_network_moves_and_not_otherwise(made, ordinary):
    assert not any(answer.drift for answer in ordinary)
    assert "whole network reads far below" in ask(Station(made), LATER[:150] - 30, 400)[-1].drift


def test_a_reading_far_outside_the_history_is_confirmed_flagged_and_named(made):
    station = Station(made)
    winner = ask(station, LATER[:5], 400)[-1].chosen[0]
    (answer,) = ask(station, changed(int(winner[1:]), 60, LATER[5:6]), 405)
    assert answer.chosen == answer.flagged == (winner,)
    assert [visit.node for visit in answer.visits].count(winner) == 2
    assert answer.runner_up is not None


def test_a_silent_favourite_does_not_win_and_is_taken_back_when_it_returns(made):
    station, rows = Station(made), changed(USUAL, 5, LATER[:160])
    rows[40:80, USUAL] = np.nan
    answers, name = ask(station, rows, 400), f"n{USUAL}"
    assert answers[39].chosen == answers[-1].chosen == (name,)
    assert (answers[40].status, answers[40].silent) == ("degraded", (name,))
    assert not any(answer.chosen == (name,) for answer in answers[40:80])


def test_an_outage_is_no_data_and_the_next_query_recovers(made):
    rows = LATER[:30].copy()
    rows[10:20] = np.nan
    answers = ask(Station(made), rows, 400)
    assert {(answer.status, answer.chosen) for answer in answers[10:20]} == {("no_data", ())}
    assert all(answer.estimates[0].source == "read" for answer in answers[21:])
    assert answers[20].chosen
    assert np.mean(rows[20:].max(axis=1) - named(answers[20:], rows[20:])) < 0.3


def test_queries_without_a_time_keep_the_budget_and_follow_the_readings(made):
    station = Station(made)
    answers = [station.query(lambda name, row=row: row[int(name[1:])]) for row in LATER[:200]]
    assert spent(answers) <= 3 * 1.06
    regret = np.mean(LATER[:200].max(axis=1) - named(answers, LATER[:200]))
    assert regret < np.mean(LATER[:200].max(axis=1) - LATER[:200, USUAL])


def test_a_restarted_station_carries_on_as_if_it_had_run(made, ordinary):
    first = Station(made)
    ask(first, LATER[:40], 400)
    second = Station(made, first.accounts, first.strategy.memory())
    resumed = ask(second, LATER[40:80], 440)
    assert [answer.visits for answer in resumed] == [answer.visits for answer in ordinary[40:80]]


def test_damaged_memory_is_a_fresh_start(made, ordinary):
    assert ask(Station(made, memory=b"\xc1junk"), LATER[:5], 400) == ordinary[:5]


class TestAlarm:
    LEVEL = float(np.quantile(LATER.min(axis=1), 0.12))

    def answers(self, budget, rows=LATER):
        question = Question("lowest", alarm=self.LEVEL)
        return ask(Station(plan(network_of(PAST, budget, question=question))), rows, 400)

    def test_nearly_every_frost_is_caught_and_only_on_a_reading(self):
        answers, frosts = self.answers(Budget(average=2.5)), LATER.min(axis=1) < self.LEVEL
        for answer in answers:
            assert answer.alarm == any(visit.mean < self.LEVEL for visit in answer.visits)
            assert answer.alarm_chance == 1 or not answer.alarm
        assert np.mean([answer.alarm for answer in answers], where=frosts) >= 0.95
        assert spent(answers) <= 2.5 * 1.05
        costs, gaps = [a.spent.total for a in answers], LATER.min(axis=1) - self.LEVEL
        close, clear = (gaps > 0) & (gaps < 0.5), gaps > 4
        assert np.mean(costs, where=close) > 1.5 * np.mean(costs, where=clear)

    def test_what_a_hard_budget_cannot_settle_is_doubt(self):
        hovering = np.tile(self.LEVEL + np.linspace(0.01, 0.1, 16), (10, 1))
        answers = self.answers(Budget(total=2), np.r_[hovering, hovering + 15])
        assert not any(answer.alarm for answer in answers)
        assert all(answer.doubt and answer.spent.total <= 2 for answer in answers[2:10])
        assert not any(answer.doubt for answer in answers[12:])
