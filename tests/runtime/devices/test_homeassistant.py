"""What Home Assistant would show, found by rendering the announced templates as it does."""

import json
import re

import pytest
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from runtime.devices.homeassistant import discovery_prefix
from runtime.errors import InputError
from runtime.service.orders import Ask, Deploy
from runtime.spec import Question
from tests.brokers import Listener, wait_for
from tests.networks import hand_plan
from tests.stations import UNHURRIED, four_fleet, nodes_on, station_on

JINJA = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
AWKWARD = "Verger d'été/{{ 1 }} #2"


def deploy(station, folder, **changes):
    hand_plan(**changes).save(folder / "plan.json")
    station.order(Deploy((folder / "plan.json").read_bytes()))


def configs(heard):
    latest = {topic: payload for topic, payload in heard if topic.startswith("homeassistant/")}
    return {topic: json.loads(payload) for topic, payload in latest.items() if payload}


def states(heard, changes=None):
    latest, shown = dict(heard), {}
    for config in configs(heard).values():
        text = latest[config["state_topic"]].decode()
        if template := config.get("value_template"):
            text = JINJA.from_string(template).render(value_json=json.loads(text) | (changes or {}))
        shown[config["name"]] = text
    return shown


def test_a_late_home_assistant_finds_the_answer_and_sees_the_station_go(broker, tmp_path):
    question = Question(unit="degC", alarm=5.0)
    with nodes_on(broker.url, four_fleet()), Listener(broker.url, "#") as early:
        with station_on(broker.url + UNHURRIED, tmp_path / "state") as station:
            deploy(station, tmp_path, name=AWKWARD, question=question)
            answer = station.order(Ask())
        wait_for(lambda: b"offline" in early.payloads("sensorplan/station/"))
    with Listener(broker.url, "homeassistant/#", "sensorplan/#") as late:
        wait_for(lambda: late.payloads("sensorplan/answer/") and late.payloads("sensorplan/stat"))

    found, shown, best = configs(late.heard), states(late.heard), answer["estimates"][0]
    assert all(
        re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/config", t, re.A) for t in found
    )
    assert len({config["unique_id"] for config in found.values()}) == 7
    assert {config["device"]["name"] for config in found.values()} == {AWKWARD}
    assert float(shown.pop("Highest value")) == pytest.approx(best["value"], rel=1e-5)
    assert float(shown.pop("Confidence")) == pytest.approx(100 * best["chance"], abs=0.05)
    assert float(shown.pop("Energy of the last query")) == answer["spent"]["total"]
    words = {"Highest node": best["node"], "Status": "ok", "Alarm": "ON", "Station": "offline"}
    assert shown == words

    by_name = {config["name"]: config for config in found.values()}
    assert by_name["Highest value"]["unit_of_measurement"] == "°C"
    assert by_name["Highest value"]["availability_topic"] == by_name["Station"]["state_topic"]
    attributes = JINJA.from_string(by_name["Highest node"]["json_attributes_template"])
    assert json.loads(attributes.render(value_json=answer))["chosen"] == answer["chosen"]
    outage = states(late.heard, {"status": "no_data", "chosen": [], "estimates": []})
    assert {outage[name] for name in ("Highest node", "Highest value", "Alarm")} == {"None"}


def test_a_new_plan_withdraws_the_old_entities(broker, tmp_path):
    with Listener(broker.url, "#") as home, station_on(broker.url, tmp_path / "state") as station:
        deploy(station, tmp_path, name="a b", question=Question(alarm=5.0))
        deploy(station, tmp_path, name="a/b")
        wait_for(lambda: len(home.payloads("homeassistant/")) >= 7 + 7 + 6)
    assert [config["device"]["name"] for config in configs(home.heard).values()] == ["a/b"] * 6


def test_the_prefix_is_checked():
    assert (discovery_prefix("ha/"), discovery_prefix("off")) == ("ha", None)
    with pytest.raises(InputError, match="no \\+ or #"):
        discovery_prefix("ha/#")
