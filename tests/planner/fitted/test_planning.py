"""Plans from history, on generated logs whose later rows the fit never sees."""

from dataclasses import replace

import numpy as np
import pytest

from planner.network import CostMatrix, Link
from runtime.errors import InputError
from runtime.priors import Beta, Dirichlet, Discrete, Normal, Outcome, State, States
from runtime.spec import Budget, Node, Question, Travel
from sensorplan import Station, load_plan, plan
from tests.histories import (
    ask,
    named,
    names,
    network_of,
    noise,
    rain,
    spent,
    spikes,
    walks,
    weather,
    with_constants,
    with_gaps,
)

FIELD = weather(360, 12)
PAST, LATER = FIELD[:240], FIELD[240:]
PLACES = np.random.default_rng(0).random((12, 2)) * 10
METRES = np.linalg.norm(PLACES[:, None] - PLACES, axis=2)
CHAIN = [("base", "n0"), *((f"n{k // 2}", f"n{k}") for k in range(1, 12))]
TRAVELS = {
    "none": {},
    "star": {"travel": Travel("star"), "node": lambda k: {"wake": 0.3 + k / 10}},
    "plane": {
        "travel": Travel("plane", (5.0, 5.0), returns=True, per_metre=0.2),
        "node": lambda k: {"at": tuple(PLACES[k].tolist())},
    },
    "globe": {
        "travel": Travel("globe", (45.005, 0.005), per_metre=0.002),
        "node": lambda k: {"at": tuple((PLACES[k] / 1000 + (45, 0)).tolist())},
    },
    "matrix": {
        "travel": Travel("matrix", start_id="n0"),
        "matrix": CostMatrix(names(12), 0.2 * METRES + np.tri(12, k=-1) / 5),
    },
    "mesh": {
        "travel": Travel("mesh", start_id="base", per_packet=0.1),
        "links": tuple(Link(a, b, 0.9) for a, b in CHAIN),
    },
}
BUDGETS = {
    "average": Budget(average=6),
    "total": Budget(total=7),
    "apart": Budget(sensing=4, travel=3),
    "capped": Budget(average=5, total=8),
}


def later_answers(network, rows=LATER, first=240, step_s=3600.0):
    return ask(Station(plan(network)), rows, first, step_s)


def best_shortlist(past, later, size):
    """Return the regret of the fixed set that a greedy search of the past picks."""
    past, chosen = np.nan_to_num(past, nan=np.nanmin(past)), []
    for _ in range(size):
        rest = set(range(past.shape[1])) - set(chosen)
        chosen.append(max(rest, key=lambda k: past[:, [*chosen, k]].max(axis=1).mean()))
    return np.mean(np.nanmax(later, axis=1) - np.nan_to_num(later[:, chosen]).max(axis=1))


@pytest.mark.parametrize("budget", BUDGETS)
@pytest.mark.parametrize("travel", TRAVELS)
def test_every_budget_holds_under_every_travel_model(travel, budget):
    budget, rows = BUDGETS[budget], with_gaps(LATER[:60], 0.1)
    made = plan(network_of(PAST[-100:], budget, **TRAVELS[travel]))
    answers = ask(Station(made), rows, 240)
    for answer in answers:
        assert answer.spent.sensing <= (budget.sensing or np.inf) + 1e-9
        assert answer.spent.travel <= (budget.travel or np.inf) + 1e-9
        assert answer.spent.total <= (budget.total or np.inf) + 1e-9
        ranks = [made.order.index(visit.node) for visit in answer.visits]
        assert ranks == sorted(ranks)
    assert spent(answers) <= 1.08 * (budget.average or np.inf)
    assert made.forecast.spent <= (budget.average or np.inf) + 1e-9
    regret = np.mean(LATER[:60].max(axis=1) - named(answers, LATER[:60]))
    assert regret < np.mean(LATER.max(axis=1) - LATER.mean(axis=1)) / 2


@pytest.mark.parametrize(("find", "top"), [("highest", 1), ("lowest", 1), ("highest", 3)])
def test_the_top_is_found_on_half_the_readings(find, top):
    question = Question(find, top)
    answers = later_answers(network_of(PAST, Budget(average=6), question=question))
    ranked = np.sort(question.sign * LATER, axis=1)[:, -top:].mean(axis=1)
    regret = np.mean(ranked - question.sign * named(answers, LATER))
    assert regret < np.mean(ranked - question.sign * LATER.mean(axis=1)) / 20
    assert all(len(set(answer.chosen)) == top for answer in answers)


def test_lowest_mirrors_highest_on_a_symmetric_scale():
    rising = plan(network_of(noise(200, 8), Budget(total=3)))
    falling = plan(network_of(-noise(200, 8), Budget(total=3), question=Question("lowest")))
    assert falling.order[:3] == rising.order[:3]
    assert falling.expected == pytest.approx(-rising.expected, abs=0.15)


@pytest.mark.parametrize(
    ("values", "step_s"),
    [
        pytest.param(weather(500, 20, 1), 3600, id="weather"),
        pytest.param(weather(60, 20, 2), 86400, id="short and daily"),
        pytest.param(walks(500, 20), 60, id="minute steps"),
        pytest.param(rain(500, 20), 3600, id="rain"),
        pytest.param(spikes(1600, 20), 3600, id="bursts"),
        pytest.param(with_constants(weather(500, 20, 3)), 3600, id="constant nodes"),
        pytest.param(noise(500, 20), 3600, id="noise"),
    ],
)
def test_a_plan_beats_a_shortlist_of_the_same_cost(values, step_s):
    past, later = np.split(values, 2)
    network = network_of(past, Budget(average=4), step_s=step_s)
    answers = later_answers(network, later, len(past), step_s)
    assert np.mean(later.max(axis=1) - named(answers, later)) <= best_shortlist(past, later, 4)
    assert spent(answers) <= 4 * (1.05 + 2 / len(later))


@pytest.mark.parametrize(
    "past",
    [
        pytest.param(PAST[:, :1], id="one node"),
        pytest.param(PAST[:, :2], id="two nodes"),
        pytest.param(PAST[-8:], id="eight rows"),
        pytest.param(np.full((50, 4), 7.0), id="all constant"),
        pytest.param(PAST[:, [0, 0, 1]], id="twins"),
        pytest.param(with_gaps(PAST, 0.95), id="mostly gaps"),
        pytest.param(np.c_[PAST[:, :3], np.full(240, np.nan)], id="one never read"),
        pytest.param(PAST * 1e-9, id="tiny"),
        pytest.param(PAST + 1e9, id="far from zero"),
        pytest.param((PAST > 12).astype(float), id="on or off"),
    ],
)
def test_odd_histories_give_a_working_plan(past):
    station = Station(plan(network_of(past, Budget(average=2))))
    row = past[np.isfinite(past).sum(axis=1).argmax()]
    row = np.where(np.isnan(row), np.nanmean(row), row)
    for _ in range(5):
        answer = station.query(lambda name: float(row[int(name[1:])]))
    (estimate,) = answer.estimates
    assert answer.status == "ok"
    assert estimate.low <= estimate.value <= estimate.high
    assert estimate.value == pytest.approx(row[int(estimate.node[1:])], rel=1e-3)


def test_a_budget_is_not_spent_on_a_foregone_conclusion():
    values = weather(700, 30, 8)
    values[:, 4] += 12
    values[500:, 9] += 25
    answers = later_answers(network_of(values[:300], Budget(average=8)), values[300:], 300)
    assert all(answer.chosen == ("n4",) for answer in answers[:200])
    assert spent(answers[:200]) < 3
    assert all(answer.chosen == ("n9",) for answer in answers[300:])


def test_a_far_node_is_visited_when_only_sensing_is_scarce():
    values = np.random.default_rng(0).normal([0, 0, 0, 0.5], 1, (400, 4))
    travel, places = Travel("plane", (0.0, 0.0)), [(1.0, 0.0), (0.0, 1.0), (1.0, 1.0), (90.0, 0.0)]
    budget = Budget(sensing=2, travel=500)
    network = network_of(values[:300], budget, lambda k: {"at": places[k]}, travel=travel)
    answers = later_answers(network, values[300:], 300)
    assert sum(visit.node == "n3" for answer in answers for visit in answer.visits) > 80


@pytest.mark.parametrize(("average", "said"), [(0, "too small for any"), (0.3, "under one call")])
def test_an_average_below_one_reading_is_kept_and_said(average, said):
    made = plan(network_of(PAST, Budget(average=average)))
    assert said in " ".join(made.forecast.notes)
    assert spent(ask(Station(made), LATER, 240)) <= 1.06 * average


@pytest.mark.parametrize("budget", [Budget(travel=3.5), Budget(total=7), Budget(average=5)])
def test_a_collector_finds_a_dull_node_that_turns_extreme(budget):
    values, dull = weather(600, 12), int(PAST.mean(axis=0).argmin())
    values[300:, dull] += 15
    network = network_of(values[:300], budget, **TRAVELS["plane"])
    answers = later_answers(network, values[300:], 300)
    assert all(answer.chosen == (f"n{dull}",) for answer in answers[-50:])


def test_a_glitch_does_not_make_a_favourite():
    dull, glitched = int(PAST.mean(axis=0).argmin()), PAST.copy()
    glitched[[50, 120], dull] = 122.0
    clean, dirty = (later_answers(network_of(x, Budget(average=3))) for x in (PAST, glitched))
    assert named(dirty, LATER).mean() == pytest.approx(named(clean, LATER).mean(), abs=0.05)
    assert plan(network_of(glitched, Budget(average=3))).order[0] != f"n{dull}"


def test_the_stations_own_sparse_log_serves_as_history():
    values = weather(600, 12, 6)
    values[200:, 5] += 4
    answers = later_answers(network_of(values[:200], Budget(average=3)), values[200:500], 200)
    log = np.full((300, 12), np.nan)
    for row, answer in zip(log, answers, strict=True):
        for visit in answer.visits:
            row[int(visit.node[1:])] = visit.mean
    again = network_of(log, Budget(average=3))
    again = replace(
        again, history=replace(again.history, times_s=again.history.times_s + 200 * 3600)
    )
    answers = later_answers(again, values[500:], 500)
    assert plan(again).order[0] == "n5"
    assert np.mean(values[500:].max(axis=1) - named(answers, values[500:])) < 0.1
    assert not any(answer.drift for answer in answers)


COIN = States(
    (
        State("new", 15.0, (Outcome(0, 1, 0.5), Outcome(1, 2, 0.5))),
        State("poor", 0.0),
        State("rich", 30.0),
    )
)


@pytest.mark.parametrize(
    ("prior", "high", "low"),
    [
        (Normal(12, 10, 1), 40.0, -20.0),
        (Discrete((-20, 40), (0.5, 0.5)), 40.0, -20.0),
        (Dirichlet((-20, 40), (0.5, 0.5)), 40.0, -20.0),
        (COIN, 1, 0),
    ],
)
def test_a_node_with_a_stated_prior_wins_just_when_it_reads_high(prior, high, low):
    network = network_of(PAST[-100:], Budget(total=8))
    made = plan(replace(network, nodes=(*network.nodes, Node("n12", prior))))
    extra = np.resize([high, low], 20)
    answers = ask(Station(made), np.c_[LATER[:20], extra], 240)
    assert [answer.chosen == ("n12",) for answer in answers] == (extra == high).tolist()
    assert max(answer.spent.total for answer in answers) <= 8


def test_a_stated_node_that_cannot_win_is_left_alone():
    network = network_of(PAST[-100:], Budget(average=3))
    made = plan(replace(network, nodes=(*network.nodes, Node("n12", Beta(1, 1)))))
    answers = ask(Station(made), np.c_[LATER, np.ones(120)], 240)
    assert sum(visit.node == "n12" for answer in answers for visit in answer.visits) == 0


def test_a_plan_repeats_and_survives_its_files(tmp_path):
    network = network_of(with_gaps(PAST, 0.2), Budget(average=3.0))
    made = plan(network)
    assert plan(network) == made
    for name in ("plan.json", "plan.bin"):
        made.save(tmp_path / name)
        assert load_plan(tmp_path / name) == made


def test_many_nodes_are_modelled_in_groups():
    values = weather(140, 400, 7)
    answers = later_answers(network_of(values[:100], Budget(average=40)), values[100:], 100)
    regret = np.mean(values[100:].max(axis=1) - named(answers, values[100:]))
    assert regret < best_shortlist(values[:100], values[100:], 10)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (network_of(PAST[:1], Budget(total=3)), "only 1 row"),
        (network_of(PAST[:7], Budget(total=3)), "only 7 rows"),
        (network_of(PAST, Budget(total=0.5)), "cannot pay for one reading"),
        (network_of(PAST, Budget(total=3), question=Question(objective="collect")), "collect"),
    ],
)
def test_refusals_name_the_cause(network, cause):
    with pytest.raises(InputError, match=cause):
        plan(network)
