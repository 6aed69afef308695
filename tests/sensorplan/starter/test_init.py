import json
import runpy
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from typer.testing import CliRunner

import sensorplan
from runtime.keys import load_keys
from sensorplan.cli import app
from sensorplan.starter.ranges import generous_range
from tests.files import refusal, write

ROOT = Path(__file__).parents[3]
LOG = "time,007,b,c\n" + "".join(
    f"2024-07-01 {hour:02}:00,{15 + hour / 2},{16.25 + hour / 4},{20.1 - hour / 5:.1f}\n"
    for hour in range(24)
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"logs.csv": LOG})
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_a_log_becomes_a_network_with_a_key():
    run("init", "logs.csv", "--find", "lowest", "--every", "15m", "--unit", "°C")
    network = sensorplan.load_network("network.yaml")
    assert [node.id for node in network.nodes] == ["007", "b", "c"]
    assert (network.question.find, network.question.unit) == ("lowest", "°C")
    assert (network.schedule.every_s, network.budget.average) == (900, 2)
    assert network.notes == ()
    assert len(load_keys(Path("network.key")).secret) == 32


def test_two_columns_of_ids_reach_the_network(folder):
    write(folder, {"logs.csv": "time,block,tree,t\n2024-07-01,n,1,5\n2024-07-01,s,1,6\n"})
    run("init", "logs.csv", "--find", "lowest", "--node", "block", "--node", "tree")
    assert sensorplan.load_network("network.yaml").history.ids == ("n-1", "s-1")
    assert "--step should be" in refusal(
        run, "init", "logs.csv", "--find", "lowest", "-o", "b.yaml", "--step", "x"
    )


def test_with_no_log_every_suggestion_can_be_switched_on():
    run("init", "--find", "highest")
    assert len(sensorplan.load_network("network.yaml").nodes) == 4
    path = Path("network.yaml")
    path.write_text(path.read_text().replace("\n  # ", "\n  "))
    assert sensorplan.load_network(path).budget.lifetime_s == 365 * 86_400


def test_options_that_settle_a_file_are_kept_for_later(folder):
    text = "Date,Temp,RH\n01/02/24 10:00,{},50\n01/02/24 11:00,-9999,60\n02/02/24 12:00,3,70\n"
    write(folder, {"in #1/no.csv": text.format(1), "in #1/b.csv": text.format(2), "out/x": ""})
    arguments = ["init", "in #1/*.csv", "--find", "highest", "-o", "out/site.yaml"]
    assert "--dates" in refusal(run, *arguments)
    assert "--value" in refusal(run, *arguments, "--dates", "dmy")
    assert [path.name for path in (folder / "out").iterdir()] == ["x"]
    run(*arguments, "--dates", "dmy", "--value", "temp", "--timezone", "Asia/Tokyo")
    history = sensorplan.load_network("out/site.yaml").history
    assert (history.ids, history.values.tolist()) == (("b", "no"), [[2, 1], [3, 3]])
    assert history.times_s[0] % 86_400 == 3600


def test_nothing_is_overwritten(folder):
    write(folder, {"network.key": "mine", "network.schema.json": "mine"})
    result = json.loads(run("init", "logs.csv", "--find", "lowest", "--json").stdout)
    assert result["written"] == ["network.yaml"]
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert before[folder / "network.key"] == before[folder / "network.schema.json"] == b"mine"
    assert "exists and was kept" in refusal(run, "init", "--find", "highest")
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("logs.csv", "--find highest or --find lowest"),
        ("log.csv --find lowest", "did you mean 'logs.csv'?"),
        ("logs.csv --find lowest --every 15", "--every should be a number with a unit"),
        ("logs.csv --find lowest --dates yes", "--dates should be 'dmy'"),
        ("logs.csv --find lowest --encoding hex", "--encoding should be a text encoding"),
        ("logs.csv --find lowest --top 4", "only 3 nodes"),
        ("--find lowest --timezone Paris", "--timezone should be a time zone"),
        ("--find lowest --value t", "no CSV is given"),
        ("--find lowest -o nowhere/a.yaml", "no folder nowhere"),
    ],
)
def test_bad_arguments_write_nothing(folder, arguments, expected):
    assert expected in refusal(run, "init", *arguments.split())
    assert [path.name for path in folder.iterdir()] == ["logs.csv"]


def test_valid_leaves_room_for_other_seasons_and_records_but_not_for_glitches():
    summer = np.arange(14, 26, 0.1)
    low, high = generous_range(np.append(summer, 122), 20)
    assert -122 < low < -30
    assert 50 < high < 122
    assert generous_range(np.arange(2.0, 60), 9)[1] > 1000
    assert generous_range(np.array([0.0]), 0) is None


def test_the_schema_accepts_the_examples_and_catches_a_misspelling():
    run("init", "logs.csv", "--find", "lowest")
    assert (
        Path("network.yaml")
        .read_text()
        .startswith("# yaml-language-server: $schema=network.schema.json\n")
    )
    schema = json.loads(Path("network.schema.json").read_text())
    assert schema == json.loads(run("schema").stdout)
    checker = jsonschema.Draft202012Validator(schema)
    paths = [*ROOT.glob("examples/*/network.yaml"), *ROOT.glob("sensorplan/bundled/*.yaml")]
    assert len(paths) == 5
    for path in [*paths, Path("network.yaml")]:
        checker.validate(yaml.safe_load(path.read_text()))
    for wrong in ("budget: {sensin: 1}", "defaults: {cost: -1}", "query: {find: most}"):
        assert not checker.is_valid(yaml.safe_load(wrong))


def test_the_examples_data_is_what_its_script_writes():
    for name, text in runpy.run_path(str(ROOT / "examples" / "generate.py"))["files"]().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text
