import gzip
import json

import pytest
from typer.testing import CliRunner

from runtime.errors import InputError, OperationError
from runtime.executor import Query
from runtime.plan import Forecast
from runtime.spec import Budget, Question
from sensorplan.cli import app
from tests.emulated import four_nodes
from tests.networks import FOUR_YAML, hand_plan
from tests.relays import mesh_network, mesh_plan

# The plan never reads d, so it misses the second row's highest by 5. The 122 is a fault.
LOG = """\
time,a,b,c,d
2026-01-01 00:00,25,18,17,10
2026-01-01 01:00,17,18,25,30
2026-01-01 02:00,122,25,,10
2026-01-01 03:00,,,,
"""


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "network.yaml").write_text(FOUR_YAML)
    (tmp_path / "log.csv").write_text(LOG)
    hand_plan().save("plan.json")
    return tmp_path


def simulate(options=""):
    arguments = ["simulate", "plan.json", *options.split()]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def fields(options=""):
    return json.loads(simulate(f"{options} --json"))


def test_a_replayed_log_gives_the_regret_and_energy_worked_by_hand():
    hand_plan(nodes=four_nodes(max_readings=1)).save("plan.json")
    result = fields("--readings log.csv")
    assert (result["runs"], result["degraded"], result["overruns"]) == (3, 1, 0)
    assert result["regret"] == pytest.approx(5 / 3)
    assert result["spent"] == pytest.approx((4.5 + 4.5 + 3.5) / 3)
    assert result["forecast_spent"] == 6.5
    assert "Which node reads highest?" in simulate("--readings log.csv")


def test_a_node_that_the_log_lacks_follows_its_prior_and_is_named(site):
    (site / "log.csv").write_text(
        "time,a,b,d\n2026-01-01 00:00,17,18,9\n2026-01-01 01:00,17,18,9\n"
    )
    result = CliRunner().invoke(app, ["simulate", "plan.json", "--readings", "log.csv", "--json"])
    assert "the readings lack 'c'; each is drawn from its prior" in result.stderr
    assert json.loads(result.stdout)["degraded"] == 0


def test_under_collect_regret_is_the_sum_s_gap_to_the_ideal():
    forecast = Forecast(100.0, 5.0, 1.5, ideal=130.0)
    nodes, question = four_nodes(max_readings=1), Question(objective="collect")
    hand_plan(nodes=nodes, question=question, forecast=forecast).save("plan.json")
    result = fields("--readings log.csv --runs 2")
    assert (result["collected"], result["regret"], result["forecast_regret"]) == (60, 70, 30)
    assert "Polling" not in simulate("--readings log.csv")


def test_the_seed_decides_the_result():
    assert fields("--runs 20") == fields("--runs 20") != fields("--runs 20 --seed 1")


@pytest.mark.parametrize(("flag", "key"), [("--max-regret", "regret"), ("--max-energy", "spent")])
def test_a_threshold_fails_the_run_only_when_passed(flag, key):
    figure = fields("--runs 50")[key]
    assert "50 queries" in simulate(f"--runs 50 {flag} {figure!r}")
    with pytest.raises(OperationError, match=f"is above {flag}"):
        simulate(f"--runs 50 {flag} {0.99 * figure}")
    with pytest.raises(InputError, match=flag):
        simulate(f"{flag} nan")


def test_faults_come_from_the_network_and_an_overrun_fails_the_run(site, monkeypatch):
    (site / "network.yaml").write_text(FOUR_YAML + "emulation: {loss: 0.3, dead: [b]}\n")
    hand_plan(budget=Budget(travel=2.0)).save("plan.json")
    assert fields("--runs 50")["degraded"] == 0
    assert fields("--runs 50 --network network.yaml")["degraded"] > 25
    monkeypatch.setattr(Query, "retry", lambda self, visit: True)
    with pytest.raises(OperationError, match="overran a budget"):
        simulate("--runs 50 --network network.yaml")


def test_a_relayed_plan_runs_on_its_own_routes_without_the_network():
    mesh_plan(mesh_network()).save("plan.json")
    assert fields("--runs 500")["travel"] == pytest.approx(2 + 1 + 2 + 4, rel=0.05)
    assert "Installing and auditing the relay cost" in simulate("--runs 20")


def test_a_k7_trace_is_the_emulated_mesh_and_one_a_hundred_times_too_faint_is_refused(site):
    network = mesh_network(relay=False)
    mesh_plan(network).save("plan.json")
    mesh = FOUR_YAML.replace("model: star", "model: mesh, links: trace.k7.gz, start: gw")
    (site / "network.yaml").write_text(mesh.replace("wake: 0.5, ", ""))

    def write_trace(scale):
        rows = "".join(f"t,{a},{b},11,-50,{rate * scale},100\n" for a, b, rate in network.links)
        head = '{"channels": [11]}\ndatetime,src,dst,channel,mean_rssi,pdr,tx_count\n'
        (site / "trace.k7.gz").write_bytes(gzip.compress((head + rows).encode()))

    write_trace(0.8)
    travel = fields("--network network.yaml --runs 300")["travel"]
    assert travel == pytest.approx(2 * (2 + 3 + 4) / 0.64, rel=0.05)
    write_trace(0.01)
    with pytest.raises(InputError, match=r"trace\.k7\.gz.*100 times too small"):
        simulate("--network network.yaml")


def test_files_that_are_not_the_plan_s_are_named(site):
    (site / "network.yaml").write_text(FOUR_YAML.replace("id: c", "id: e"))
    with pytest.raises(InputError, match="lacks the plan's node 'c'"):
        simulate("--network network.yaml")
    (site / "log.csv").write_text(LOG.replace("a,b,c,d", "w,x,y,z"))
    with pytest.raises(InputError, match="no column of the readings is a node of the plan"):
        simulate("--readings log.csv")
