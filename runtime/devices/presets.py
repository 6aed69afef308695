"""A node's `device` keys as a `Device`, with the conventions of three common systems built in."""

import json
from collections.abc import Sequence
from typing import Literal

from runtime.devices.spec import DEFAULT_WAIT_S, Device, Request, Source
from runtime.record import require

Preset = Literal["tasmota", "zigbee2mqtt", "esphome"]
Keys = str | Sequence[str]
# Zigbee2MQTT has most sensors report on a change, and otherwise only once an hour.
ZIGBEE_MAX_AGE_S = 4200.0


def make_device(
    node_id: str,
    *,
    preset: Preset | None = None,
    name: str | None = None,
    topic: str | None = None,
    path: Keys = (),
    time: Keys | None = None,
    ask: bool | None = None,
    request_topic: str | None = None,
    request_payload: str | None = None,
    reply_topic: str | None = None,
    reply_path: Keys | None = None,
    max_age_s: float | None = None,
    wait_s: float = DEFAULT_WAIT_S,
) -> Device:
    """Build a device, or raise ValueError. A key that is given overrides its preset.

    `name` is the device's name in its own system, by default the node's id. A path is dotted
    text, or a list where a key holds a dot.
    """
    keys = _keys(path)
    if preset is None:
        require(topic, "a device needs a topic, or a preset: tasmota, zigbee2mqtt or esphome")
        require(name is None, "a device's name has a use only with a preset")
        usual = Device(Source(topic or "", keys))
    else:
        usual = _PRESETS[preset](name or node_id, keys)
    stamp = usual.source.time if time is None else _keys(time)
    source = Source(topic or usual.source.topic, usual.source.path, stamp)
    max_age_s = max_age_s or usual.max_age_s
    details = (request_topic, request_payload, reply_topic, reply_path)
    if ask is None:
        # Zigbee2MQTT takes requests for any device, but those on batteries sleep through them.
        ask = preset == "tasmota" or any(detail is not None for detail in details)
    if not ask:
        return Device(source, None, max_age_s, wait_s)

    request = usual.request or (Request(request_topic) if request_topic else None)
    if request is None:
        raise ValueError("to ask this device for a reading, give its request_topic")
    reply = request.reply
    if reply_topic is not None or reply_path is not None:
        like = reply or source
        reply_keys = like.path if reply_path is None else _keys(reply_path)
        reply = Source(reply_topic or like.topic, reply_keys, like.time)
    payload = request.payload if request_payload is None else request_payload
    request = Request(request_topic or request.topic, payload, reply)
    return Device(source, request, max_age_s, wait_s)


def _keys(path: Keys) -> tuple[str, ...]:
    return tuple(path.split(".") if path and isinstance(path, str) else path)


def _tasmota(name: str, path: tuple[str, ...]) -> Device:
    require(path, "tasmota needs the path to the reading, such as AM2301.Temperature")
    reply = Source(f"stat/{name}/STATUS10", ("StatusSNS", *path), ("StatusSNS", "Time"))
    request = Request(f"cmnd/{name}/Status", "10", reply)
    return Device(Source(f"tele/{name}/SENSOR", path, ("Time",)), request)


def _zigbee2mqtt(name: str, path: tuple[str, ...]) -> Device:
    require(path, "zigbee2mqtt needs the path to the reading, such as temperature")
    request = Request(f"zigbee2mqtt/{name}/get", json.dumps({path[0]: ""}))
    return Device(Source(f"zigbee2mqtt/{name}", path, ("last_seen",)), request, ZIGBEE_MAX_AGE_S)


def _esphome(name: str, path: tuple[str, ...]) -> Device:
    require(len(path) == 1, "esphome needs the sensor's object id as path, such as temperature")
    return Device(Source(f"{name}/sensor/{path[0]}/state"))


_PRESETS = {"tasmota": _tasmota, "zigbee2mqtt": _zigbee2mqtt, "esphome": _esphome}
