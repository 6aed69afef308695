"""`compare` on a history, and the simple rules that it races, against counts made here."""

import json
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from planner.fitted import backtest as backtests
from planner.fitted.backtest import backtest
from planner.fitted.logbook import logbook
from planner.fitted.replay import recorded_world, regrets
from planner.fitted.rivals import SimpleRules
from planner.travel import travel_costs
from runtime.errors import InputError
from runtime.spec import DAY_S, Budget, Question, Schedule
from sensorplan.cli import app
from tests.histories import START_S, names, network_of, weather

VALUES = weather(240, 10, 5)
LATER = VALUES[120:]
LEVEL = round(float(np.quantile(LATER.max(axis=1), 0.7)), 3) + 0.0005


def rules_for(network, order):
    world = recorded_world(network, logbook(network), 0)
    return SimpleRules(network, travel_costs(network), order, world), world


def run(tmp_path, text, *arguments):
    table = np.c_[START_S + 3600 * np.arange(240), VALUES]
    header = ",".join(("time", *names(10)))
    np.savetxt(tmp_path / "logs.csv", table, "%.10g", ",", header=header, comments="")
    (tmp_path / "network.yaml").write_text(f"history: logs.csv\n{text}")
    arguments = [arguments[0], str(tmp_path / "network.yaml"), *arguments[1:]]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("question", [Question(), Question("lowest"), Question(top=2)])
def test_a_shortlist_reads_the_head_of_its_order(question):
    network = network_of(VALUES, Budget(average=3), question=question)
    rules, world = rules_for(network, [7, 2, 5, 0, 1, 3, 4, 6, 8, 9])
    (shortlist,) = rules.shortlists(network)
    scores, top = question.sign * VALUES, question.top
    lost = np.sort(scores)[:, -top:] - np.sort(scores[:, [7, 2, 5]])[:, -top:]
    assert regrets(world, question, shortlist.chosen) == pytest.approx(lost.mean(axis=1))
    assert shortlist.spent == 3


def test_last_winners_keeps_the_winner_that_rotation_finds():
    network = network_of(np.tile([1.0, 2.0, 3.0, 9.0, 4.0], (10, 1)), Budget(total=2))
    rotation, *_, keeping = rules_for(network, [0, 1, 2, 3, 4])[0].last_winners(network)
    assert rotation.chosen[:5] == [[1], [3], [4], [2], [3]]
    assert keeping.chosen == [[1], [2], *[[3]] * 8]


def test_the_simple_rules_keep_every_battery_alive_too():
    budget = Budget(lifetime_s=10 * DAY_S)
    network = network_of(VALUES, budget, lambda _: {"battery": 48.0}, schedule=Schedule(3600))
    rules, _ = rules_for(network, list(range(10)))
    for one in (*rules.shortlists(network), *rules.last_winners(network)):
        assert 40 <= 240 * one.energy.max() <= 48


def test_no_tested_row_reaches_the_plan(monkeypatch):
    seen, plan_fitted = [], backtests.plan_fitted
    monkeypatch.setattr(backtests, "plan_fitted", lambda n, s: seen.append(n) or plan_fitted(n, s))
    result = backtest(network_of(VALUES, Budget(total=3)), [1.0])
    assert (result.fitted_rows, result.queries) == (120, 120)
    assert seen[0].history.times_s.max() < result.start_s == START_S + 120 * 3600


def test_a_history_too_short_to_split_is_refused():
    network = network_of(VALUES[:20], Budget(total=3))
    with pytest.raises(InputError, match="needs 32 rows"):
        backtest(network)
    with pytest.raises(InputError, match="cannot pay"):
        backtest(replace(network_of(VALUES, Budget()), budget=Budget(total=0.5)), [1.0])


def test_compare_counts_alarms_and_gives_the_rules_as_much_energy(tmp_path):
    text = f"query: {{alarm: {LEVEL}}}\nbudget: {{average: 2.5}}"
    result = json.loads(run(tmp_path, text, "compare", "--json"))
    assert result["alarm_queries"] == (LATER.max(axis=1) > LEVEL).sum()
    polling = result["polling"]
    assert (polling["spent"], polling["worst_regret"], polling["missed_alarms"]) == (10, 0, 0)
    assert [row["budget"]["average"] for row in result["rows"]] == [1.25, 2.5, 5]
    for row in result["rows"]:
        ours = row["plan"]
        assert ours["false_alarms"] == 0
        assert ours["regret"] <= ours["worst_regret"]
        for theirs in (row["shortlist"], row["last_winners"]):
            assert theirs["spent"] >= ours["spent"] - 1 / 120
            assert theirs["missed_alarms"] >= ours["missed_alarms"]


def test_compare_says_it_in_words(tmp_path):
    text = run(tmp_path, "budget: {average: 2}", "compare", "--budgets", "1", "--regret", "5")
    assert "Fitted on 120 rows of the history, and tried on 120 later ones" in text
    assert "At 1× the budget, the plan is ahead of both simple rules." in text
    assert "For a mean regret of 5, shortlist needs about 2" in text


def test_show_gives_a_shared_price_once_and_in_plain_figures(tmp_path):
    run(tmp_path, "budget: {average: 8}", "plan", "-o", str(tmp_path / "plan.json"))
    text = " ".join(CliRunner().invoke(app, ["show", str(tmp_path / "plan.json")]).stdout.split())
    assert text.count("improve by 0.0") == 1
    assert text.count("Mostly reads") == 10
    assert "Worth a call" not in text
