import csv
import json

import pytest
from typer.testing import CliRunner

from planner.bandits import figures
from runtime.errors import InputError
from sensorplan.cli import app


def regret(*arguments):
    result = CliRunner().invoke(app, ["regret", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_an_experiment_reports_and_writes_the_same_regret(tmp_path):
    files = ("--csv", tmp_path / "r.csv", "--chart", tmp_path / "r.svg")
    options = ("--rates", "0.9, 1/2x6, 0.1", "--recharge", "1/6", "--horizon", 600, "--runs", 5)
    result = json.loads(regret(*options, *files, "--json"))
    assert (result["nodes"], result["bounds"]["k_star"]) == (8, 6)
    last = {row["policy"]: float(row["regret"]) for row in read_csv(tmp_path / "r.csv")}
    assert last == {name: found["regret"] for name, found in result["policies"].items()}
    assert len(last) == 6
    assert "balance-bwk" in (tmp_path / "r.svg").read_text()
    assert "k* = 6" in regret(*options)


def test_gaussian_rewards_leave_out_the_policies_that_cannot_take_them():
    result = json.loads(regret("--rates", "20 -3", "--noise", 4, "--horizon", 99, "--json"))
    assert set(result["policies"]) == {"best", "best-anytime", "b-kl-ucb", "b-ucb1"}


def test_one_command_redraws_figures_3_to_8(tmp_path, monkeypatch):
    monkeypatch.setattr(figures, "POINTS", 3)
    regret("--figures", tmp_path / "out", "--runs", 2, "--horizon", 3000, "--policy", "best,pd-bwk")
    names = {f"figure-{n}.{end}" for n in range(3, 9) for end in ("csv", "svg", "png")}
    assert {path.name for path in (tmp_path / "out").iterdir()} == names
    rows = read_csv(tmp_path / "out/figure-3.csv")
    found = [(row["budget"], row["k_star"]) for row in rows if row["policy"] == "best"]
    assert found == [("2000", "14"), ("8000", "4"), ("32000", "1")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rates", "0.5,abc"], "'abc' is not a number"),
        (["--rates", "1/0"], "not a number"),
        (["--rates", "1e999999999"], "not a number"),
        (["--rates", "0,5"], "from 0 to 1"),
        (["--rates", ""], "from 1 to 20,000 rates"),
        (["--rates", "0.1x999999999"], "limit is 20,000"),
        (["--budget", "1,2"], "for all nodes or 28, not 2"),
        (["--rates", "0.5,0.4", "--budget", "1,000"], "a comma parts the nodes"),
        (["--csv", "."], "is a folder"),
        (["--budget", "-1"], "negative"),
        (["--horizon", "0"], "horizon must be"),
        (["--runs", "1"], "runs must be"),
        (["--policy", "ucb"], "policy must be one of"),
        (["--charge", "click"], "'sample' or 'event'"),
        (["--noise", "nan"], "standard deviation"),
        (["--chart", "r.gif"], ".svg or .png"),
        (["--csv", "missing/r.csv"], "no folder"),
        (["--figures", "out", "--budget", "3"], "paper's settings"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        regret(*arguments)
