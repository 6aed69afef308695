"""Gathering a board's files, and writing them to a folder."""

import base64
import json
import re
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from runtime.errors import InputError
from runtime.files import replace_file
from runtime.keys import Keys
from runtime.links.address import BrokerAddress, PortAddress
from runtime.node.start import SETTINGS_VERSION
from runtime.spec import Node
from runtime.windows import listen_ms
from sensorplan.firmware import hooks
from sensorplan.firmware.source import stripped

HOOKS = "hooks.py"
_MAIN = """\
import gc

# Compiling shreds a small heap, unless the largest modules go first and garbage goes at once.
gc.threshold(gc.mem_free() // 256)
import hooks
for name in {modules!r}:
    __import__("runtime.node." + name)
gc.threshold(gc.mem_free() // 8)

from runtime.node.start import {entry}

{entry}(hooks)
"""
_PEM = re.compile(rb"-----BEGIN ([A-Z ]+)-----([^-]+)-----END")


class File(NamedTuple):
    content: bytes
    secret: bool = False


def node_files(
    node: Node, keys: Keys, link: BrokerAddress | PortAddress, relay: bool = False
) -> dict[str, File]:
    mqtt = link if isinstance(link, BrokerAddress) else None
    if relay and mqtt:
        raise InputError(
            "a relaying node talks to its neighbours by radio, which a broker cannot stand in for;"
            " use --link serial:PORT, and write send and receive in hooks.py"
        )
    settings = {
        "version": SETTINGS_VERSION,
        "id": node.id,
        "key": keys.node(node.id).hex(),
        "listen": listen_ms(node),
        "relay": relay,
        "mqtt": mqtt and _mqtt_settings(node, mqtt),
    }
    modules = ["relay", "stop", "lookup", "token"] if relay else []
    modules += ["frames", "rule", "program", *(["broker"] if mqtt else ["wire", "port"])]
    return {
        **_program("run_node", hooks.MQTT_NODE if mqtt else hooks.SERIAL_NODE, modules),
        # MicroPython's json does not join the two escapes that stand for one rare character.
        "settings.json": File(json.dumps(settings, indent=1, ensure_ascii=False).encode(), True),
        **(_certificates(mqtt) if mqtt and mqtt.tls else {}),
    }


def bridge_files() -> dict[str, File]:
    return _program("run_bridge", hooks.BRIDGE, ["wire", "port"])


def write_files(files: dict[str, File], folder: Path) -> list[str]:
    """Write all but a hooks.py that exists, and return their names. No foreign file is replaced."""
    if not (folder / "runtime/node/start.py").exists():
        for name in files.keys() - {HOOKS}:
            if (folder / name).exists():
                raise InputError(f"{folder / name} was not written by sensorplan; use a new folder")
    elif (folder / "runtime/plan.py").exists():
        raise InputError(f"{folder} holds sensorplan's own source; use a new folder")
    names = [name for name in files if name != HOOKS or not (folder / name).exists()]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(folder / name, files[name].content, 0o600 if files[name].secret else 0o666)
    return names


def _program(entry: str, hooks_text: str, modules: list[str]) -> dict[str, File]:
    source, modules = resources.files("runtime.node"), ["start", *modules]
    return {
        **{
            f"runtime/node/{name}.py": File(stripped((source / f"{name}.py").read_bytes()))
            for name in ["__init__", "clock", *modules]
        },
        "runtime/__init__.py": File(b""),
        "main.py": File(_MAIN.format(entry=entry, modules=modules).encode()),
        HOOKS: File(hooks_text.encode()),
    }


def _mqtt_settings(node: Node, link: BrokerAddress) -> dict[str, object]:
    return {
        "host": link.host,
        "port": link.port,
        "user": link.user,
        "password": link.user and (link.password or ""),
        "keepalive_s": link.keepalive_s,
        "tls": link.tls,
        "client_certificate": link.cert is not None,
        "request_topic": link.topic("node", node.id, "request"),
        "reply_topic": link.topic("node", node.id, "reply"),
    }


def _certificates(link: BrokerAddress) -> dict[str, File]:
    if link.ca is None:
        raise InputError(
            "a board holds no list of authorities to check the broker against; add ?ca=PATH to"
            " the link"
        )
    files = {"ca.der": File(_der(link.ca, b"CERTIFICATE"))}
    if link.cert:
        files["cert.der"] = File(_der(link.cert, b"CERTIFICATE"))
        files["key.der"] = File(_der(link.key or link.cert, b"PRIVATE KEY"), secret=True)
    return files


def _der(path: Path, kind: bytes) -> bytes:
    """Return the first PEM block of a kind in binary, the one form that every board reads."""
    for label, text in _PEM.findall(path.read_bytes()):
        if label.endswith(kind) and not label.startswith(b"ENCRYPTED"):
            return base64.b64decode(text)
    raise InputError(f"{path} holds no unencrypted PEM {kind.decode().lower()}")
