"""Home Assistant's MQTT discovery: a network's answer as a device with a few entities.

The templates are constants. Users' text reaches Home Assistant only as names and as data.
"""

import hashlib
import re

import msgspec

from runtime.errors import InputError
from runtime.links.broker import Broker
from runtime.plan import Plan

DEFAULT_PREFIX = "homeassistant"
_UNITS = {"degC": "°C", "degF": "°F", "ug/m3": "µg/m³"}
_TEMPERATURES = ("°C", "°F", "K")


def discovery_prefix(text: str) -> str | None:
    """Check a prefix as typed. `off` turns discovery off."""
    prefix = text.strip("/")
    if not prefix or prefix.startswith("$") or set(prefix) & set("+#") or not prefix.isprintable():
        raise InputError("Home Assistant's prefix is `off`, or a topic with no + or #")
    return None if prefix.lower() == "off" else prefix


class Discovery:
    """Announces each plan's entities, and withdraws those that the new plan lacks."""

    def __init__(self, broker: Broker, station_id: str, prefix: str = DEFAULT_PREFIX) -> None:
        self._broker = broker
        self._presence = broker.address.topic("station", station_id)
        self._prefix = prefix
        self._announced: set[str] = set()

    def announce(self, plan: Plan) -> None:
        configs = self._configs(plan)
        for topic in self._announced - configs.keys():
            self._broker.retain(topic, b"")
        for topic, config in configs.items():
            self._broker.retain(topic, msgspec.json.encode(config))
        self._announced = set(configs)

    def _configs(self, plan: Plan) -> dict[str, dict[str, object]]:
        answers = self._broker.address.topic("answer", plan.name)
        # The digest keeps apart names that differ only in what an id may not hold.
        digest = hashlib.sha256(answers.encode()).hexdigest()[:8]
        device_id = f"sensorplan_{re.sub(r'[^a-zA-Z0-9]+', '_', plan.name)[:40]}_{digest}"
        device = {"identifiers": [device_id], "name": plan.name, "model": "sensorplan station"}
        answered = {"state_topic": answers, "availability_topic": self._presence}
        entities = {key: answered | entity for key, entity in _answer_entities(plan).items()}
        entities["sensor", "node"] |= {
            "json_attributes_topic": answers,
            "json_attributes_template": (
                "{{ {'question': value_json.question, 'at': value_json.at, "
                "'chosen': value_json.chosen, 'silent': value_json.silent} | tojson }}"
            ),
        }
        entities["binary_sensor", "station"] = {
            "name": "Station",
            "state_topic": self._presence,
            "payload_on": "online",
            "payload_off": "offline",
            "device_class": "connectivity",
            "entity_category": "diagnostic",
        }
        return {
            f"{self._prefix}/{component}/{device_id}_{name}/config": entity
            | {"unique_id": f"{device_id}_{name}", "device": device}
            for (component, name), entity in entities.items()
        }


def _answer_entities(plan: Plan) -> dict[tuple[str, str], dict[str, object]]:
    question = plan.question
    unit = _UNITS.get(question.unit, question.unit)
    value: dict[str, object] = {"unit_of_measurement": unit} if unit else {}
    if unit in _TEMPERATURES:
        value["device_class"] = "temperature"
    measurement = {"state_class": "measurement"}
    entities: dict[tuple[str, str], dict[str, object]] = {
        ("sensor", "node"): {
            "name": f"{question.find.capitalize()} node",
            "value_template": _if_answered("value_json.chosen[0][:255]"),
        },
        ("sensor", "value"): {
            "name": f"{question.find.capitalize()} value",
            "value_template": _if_answered("'%.6g' % value_json.estimates[0].value"),
            **value,
            **measurement,
        },
        ("sensor", "confidence"): {
            "name": "Confidence",
            "value_template": _if_answered("(100 * value_json.estimates[0].chance) | round(1)"),
            "unit_of_measurement": "%",
            **measurement,
        },
        ("sensor", "energy"): {
            "name": "Energy of the last query",
            "value_template": "{{ '%.6g' % value_json.spent.total }}",
            **measurement,
        },
        ("sensor", "status"): {"name": "Status", "value_template": "{{ value_json.status }}"},
    }
    if question.alarm is not None:
        entities["binary_sensor", "alarm"] = {
            "name": "Alarm",
            "value_template": _if_answered("('ON' if value_json.alarm else 'OFF')"),
            "device_class": "problem",
        }
    return entities


def _if_answered(expression: str) -> str:
    """`None` makes an entity unknown, so that an outage never shows the last answer."""
    return "{{ " + expression + " if value_json.chosen else None }}"
