"""Where a MicroPython board starts: as a node, or as the bridge between a port and a radio.

`hooks` is the user's module, and settings.json is what `sensorplan firmware` wrote.
"""

import json
import os
import sys
import time
from binascii import unhexlify

from runtime.node.clock import Clock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SETTINGS_VERSION = 1
BOOT_FILE = "boot.id"
_WAIT_MS = 100
_BRIDGE_WAIT_MS = 5
_LONGEST_SLEEP_MS = 86_400_000  # Well within the time in which the board's tick count wraps.


def next_boot(path: str = BOOT_FILE) -> int:
    """Return a boot id that this board has not had, and note it in the boot's only flash write.

    Steps are uneven, so that boards copied from one image drift apart and can be told apart.
    """
    try:
        with open(path, "rb") as file:
            last = file.read()
    except OSError:
        last = b""
    boot = int.from_bytes(last if len(last) == 3 else os.urandom(3), "big")
    boot = (boot + 1 + os.urandom(1)[0] % 16) & 0xFFFFFF
    try:
        with open(path, "wb") as file:
            file.write(boot.to_bytes(3, "big"))
    except OSError:
        return int.from_bytes(os.urandom(3), "big")  # Otherwise the next boot could repeat it.
    return boot


def run_node(hooks: "Any") -> None:
    from runtime.node.program import Program

    with open("settings.json") as file:
        settings = json.load(file)
    if settings["version"] != SETTINGS_VERSION:
        raise ValueError("settings.json is for another version; run `sensorplan firmware` again")

    def read() -> "float | None":
        try:
            reading = hooks.read()
            return None if reading is None else float(reading)
        except Exception as error:  # A sensor that fails must not take its node off the air.
            print("sensor:", repr(error))
            return float("nan")

    clock, key = Clock(), unhexlify(settings["key"])
    if hasattr(hooks, "receive"):
        link = hooks
    else:
        link = _broker(hooks, settings["mqtt"], clock) if settings["mqtt"] else _port(hooks)
    parts = (settings["id"], key, next_boot(), read, clock.uptime_ms, settings["listen"])
    relay = None
    if settings["relay"]:
        from runtime.node.relay import Relay

        relay = Relay(*parts)
        relay.equip(link.send, _unzip)
    program = relay or Program(*parts)
    sleep = getattr(hooks, "sleep", lambda duration_ms: time.sleep(duration_ms / 1000))

    def turn() -> None:
        rest_ms, due_ms, now_ms = program.rest_ms(), relay and relay.due_ms(), clock.uptime_ms()
        if rest_ms:
            if hasattr(link, "close"):
                link.close()
            sleep(min(rest_ms, _LONGEST_SLEEP_MS))
            return
        frame = link.receive(max(0, min(_WAIT_MS, due_ms - now_ms)) if due_ms else _WAIT_MS)
        reply = frame and program.handle(bytes(frame))
        if reply:
            link.send(reply)
        if relay:
            relay.poll()

    _for_ever(turn)


def run_bridge(hooks: "Any") -> None:
    """Pass frames both ways. The bridge holds no key and reads none of them."""
    port = _port(hooks)

    def turn() -> None:
        frame = port.receive(_BRIDGE_WAIT_MS)
        if frame:
            hooks.send(frame)
        frame = hooks.receive(_BRIDGE_WAIT_MS)
        if frame:
            port.send(bytes(frame))

    _for_ever(turn)


def _for_ever(turn: "Callable[[], None]") -> None:
    """Outlast a radio's hiccup or a frame too large for the heap. Nobody is there to restart it."""
    while True:
        try:
            turn()
        except (OSError, MemoryError) as error:
            print("error:", repr(error))
            time.sleep(_WAIT_MS / 1000)


def _unzip(data: bytes) -> "Any":
    import io

    import deflate  # type: ignore[import-not-found]

    return json.load(deflate.DeflateIO(io.BytesIO(data), deflate.ZLIB))


def _port(hooks: "Any") -> "Any":
    from runtime.node.port import Port

    if hasattr(hooks, "port"):
        stream = hooks.port()
        return Port(stream, stream)
    return Port(sys.stdin.buffer, sys.stdout.buffer)


def _broker(hooks: "Any", mqtt: "Any", clock: Clock) -> "Any":
    from runtime.node.broker import STALL_MS, Broker

    name = "sensorplan-" + "".join([str(byte) for byte in os.urandom(4)])

    def connect() -> "Any":
        client = hooks.mqtt_client(
            name,
            mqtt["host"],
            port=mqtt["port"],
            user=mqtt["user"] and mqtt["user"].encode(),  # umqtt would count characters as bytes.
            password=mqtt["password"] and mqtt["password"].encode(),
            keepalive=mqtt["keepalive_s"],
            ssl=_tls(mqtt) if mqtt["tls"] else None,
        )
        try:
            client.connect(timeout=STALL_MS / 1000)
        except Exception:
            if client.sock:
                client.sock.close()
            raise
        return client

    topics = mqtt["request_topic"].encode(), mqtt["reply_topic"].encode()
    return Broker(connect, topics[0], topics[1], 1000 * mqtt["keepalive_s"], clock.uptime_ms)


def _tls(mqtt: "Any") -> "Any":
    import ssl

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cafile="ca.der")
    if mqtt["client_certificate"]:
        context.load_cert_chain("cert.der", "key.der")
    return context
