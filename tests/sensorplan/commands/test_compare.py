import json
import os
import re

import pytest
from typer.testing import CliRunner

from planner.baselines import trials
from runtime.errors import InputError
from sensorplan.cli import app
from tests.networks import FOUR_YAML, hand_plan

BASELINES = ["even polling", "successive halving", "top-two Thompson", "knowledge gradient"]
METHODS = [*BASELINES, "ratio index", "paper", "best"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    (tmp_path / "network.yaml").write_text(FOUR_YAML)
    return tmp_path


def compare(*arguments):
    arguments = ["compare", "network.yaml", *map(str, arguments)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def test_text_json_and_chart_tell_the_same(folder):
    options = ("--budgets", "0.5x, 2", "--vary", "sensing", "--runs", 64, "--regret", 0.08)
    result, text = compare(*options, "--json", "--plot", "c.svg"), compare(*options)
    assert result["question"] == "Which node reads highest (degC)?"
    for rung in result["budgets"]:
        assert (rung["budget"]["sensing"], rung["budget"]["travel"]) == (12 * rung["multiple"], 4)
        assert [score["method"] for score in rung["scores"]] == METHODS
    (stated,) = (rung["scores"] for rung in result["budgets"] if rung["multiple"] == 1)
    for score in (*result["extremes"], *stated):
        shown = re.search(rf"(?m)^{score['method']} +(\S+)", text)[1]
        assert float(shown) == pytest.approx(score["regret"], abs=0.01)
    assert f"this budget: sensing {result['wanted']['budget']['sensing']:.4g}," in text
    assert all(method in (folder / "c.svg").read_text() for method in METHODS)


def test_it_says_where_a_baseline_wins(monkeypatch):
    plan = hand_plan(tour=(3, 2, 1))
    monkeypatch.setattr(trials, "make_plan", lambda *_: plan)
    assert "Knowledge gradient beats best at 1×" in compare("--budgets", 1, "--runs", 200)


def test_a_regret_that_the_priors_reach_needs_no_query():
    assert "needs no query" in compare("--budgets", 1, "--runs", 32, "--regret", 9)


def test_a_regret_that_the_travel_forbids_is_out_of_reach(folder):
    (folder / "network.yaml").write_text(FOUR_YAML.replace("travel: 4", "travel: 0.5"))
    text = compare("--budgets", 1, "--runs", 64, "--regret", 0.01, "--vary", "sensing")
    assert "out of reach" in text


@pytest.mark.parametrize(
    ("old", "new", "options", "message"),
    [
        ("", "", ["--budgets", "1,much"], "list up to 16"),
        ("", "", ["--budgets", "nan"], "list up to 16"),
        ("", "", ["--regret", "0"], "above 0"),
        ("", "", ["--plot", "c.pdf"], "svg or .png"),
        ("", "", ["--plot", "nowhere/c.svg"], "no folder"),
        (", travel: 4", "", ["--vary", "travel"], "no budget.travel"),
        ("unit: degC", "objective: collect", ["--regret", "1"], "names no node"),
    ],
)
def test_bad_options_are_named(folder, old, new, options, message):
    (folder / "network.yaml").write_text(FOUR_YAML.replace(old, new))
    with pytest.raises(InputError, match=message):
        compare(*options)
