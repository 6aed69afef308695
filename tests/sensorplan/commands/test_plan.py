"""`plan` and `demo`, and what the command does with any error."""

import json
import subprocess
import sys

import pytest

import sensorplan
from sensorplan.cli import main
from tests.networks import FOUR_YAML


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "network.yaml").write_text(FOUR_YAML)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["sensorplan", *arguments])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


def test_plan_prints_what_it_wrote(run):
    status, out, _ = run("plan", "network.yaml")
    plan = sensorplan.load_plan("plan.json")
    assert status == 0
    assert out.startswith("four: Which node reads highest (degC)?")
    assert f"{plan.expected:.5g} degC" in out
    assert "no policy can have less than" in out


@pytest.mark.parametrize("method", ["best", "paper"])
def test_the_command_and_python_make_the_same_plan(run, method):
    _, out, _ = run("plan", "network.yaml", "-o", "p.bin", "--method", method, "--json")
    plan, fields = sensorplan.load_plan("p.bin"), json.loads(out)
    assert plan == sensorplan.plan(sensorplan.load_network("network.yaml"), method)
    assert (fields["order"], fields["expected"]) == (list(plan.order), plan.expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("budget", "budgte", "budget"),
        ("mean: 20.5", "mean: .nan", "network.yaml, line 8"),
        ("wake: 0.5", "wake: 0.5, cost: -1", "network.yaml, line 5"),
        ("name: four", "name: four\nname: five", "network.yaml, line 2"),
    ],
)
def test_bad_input_exits_2_and_keeps_the_old_plan(run, tmp_path, old, new, cause):
    (tmp_path / "network.yaml").write_text(FOUR_YAML.replace(old, new))
    (tmp_path / "plan.json").write_text("the old plan")
    status, out, err = run("plan", "network.yaml")
    assert (status, out) == (2, "")
    assert cause in err
    assert (tmp_path / "plan.json").read_text() == "the old plan"


@pytest.mark.parametrize(
    ("output", "cause"), [("network.yaml", ".json or .bin"), ("no/plan.json", "no folder")]
)
def test_a_bad_output_name_is_refused_before_any_work(run, tmp_path, output, cause):
    status, _, err = run("plan", "network.yaml", "-o", output)
    assert (status, cause in err) == (2, True)
    assert (tmp_path / "network.yaml").read_text() == FOUR_YAML


def test_a_network_in_json_is_not_replaced_by_its_plan(run, tmp_path):
    (tmp_path / "plan.json").write_text(FOUR_YAML)
    assert run("plan", "plan.json")[0] == 2
    assert (tmp_path / "plan.json").read_text() == FOUR_YAML


def test_a_forecast_of_large_readings_keeps_the_digits_that_differ(run, tmp_path):
    nodes = "defaults: {prior: {mean: 101325, sd: 1, noise: 0}}\nnodes: [a, b]"
    (tmp_path / "network.yaml").write_text(f"budget: {{sensing: 1}}\n{nodes}")
    assert "Finds:   101325.4 " in run("plan", "network.yaml")[1]  # 1 / sqrt(2 pi) more


def test_the_schema_is_json_with_the_flag_too(run):
    assert json.loads(run("schema", "--json")[1])["title"] == "network.yaml"


def test_the_demo_needs_no_file_and_meters_what_it_forecast(run, tmp_path):
    (tmp_path / "network.yaml").unlink()
    status, out, _ = run("demo", "--json")
    plan, simulation = json.loads(out).values()
    assert (status, simulation["overruns"], list(tmp_path.iterdir())) == (0, 0, [])
    assert simulation["spent"] == pytest.approx(plan["spent"], rel=0.05)
    assert simulation["regret"] == pytest.approx(plan["regret"], rel=0.4)


def test_the_command_starts_without_the_numerical_libraries():
    code = "import sys, sensorplan.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "typer" in loaded
    assert not {"numba", "numpy", "scipy", "pandas", "pydantic"} & set(loaded)
