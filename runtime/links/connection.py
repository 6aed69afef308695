"""A real link, opened from its address, and the broker that goes with it."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from runtime.devices.devices import Devices
from runtime.links.address import BrokerAddress, PortAddress
from runtime.links.broker import Broker
from runtime.links.mqtt import MqttLink
from runtime.links.port import PortLink

OUTAGE_S = 20.0  # Outlasts a broker's restart or a board's boot, with the back-off that follows.
_POLL_S = 0.2


@dataclass(frozen=True)
class Connection:
    """`timeout_s` is how long a reply may take on this link."""

    link: MqttLink | PortLink
    broker: Broker | None
    devices: Devices
    timeout_s: float

    def wait_until_up(self, stop: threading.Event, wait_s: float = OUTAGE_S) -> bool:
        deadline_s = time.monotonic() + wait_s
        while not self.link.up(min(_POLL_S, wait_s)):
            if stop.is_set() or time.monotonic() >= deadline_s:
                return False
        return True


@contextmanager
def connect(
    address: BrokerAddress | PortAddress,
    broker_address: BrokerAddress | None = None,
    *,
    station: str | None = None,
    for_nodes: bool = False,
) -> Iterator[Connection]:
    """Open a link. An MQTT link's broker also serves as `broker`, unless another is named.

    With a `station` id, its presence is published, and what is not yet there is waited for.
    """
    if broker_address is None and isinstance(address, BrokerAddress):
        broker_address = address
    with ExitStack() as stack:
        parts: list[Broker | PortLink] = []
        broker = None
        if broker_address:
            presence = broker_address.topic("station", station) if station else None
            parts.append(broker := Broker(broker_address, presence))
        link: MqttLink | PortLink
        if isinstance(address, PortAddress):
            parts.insert(0, link := PortLink(address, for_nodes))
        elif broker and address == broker_address:
            link = MqttLink(broker, for_nodes)
        else:
            parts.append(own := Broker(address))
            link = MqttLink(own, for_nodes)
        for part in parts:
            stack.callback(part.close)
            part.start(patient=station is not None)
        yield Connection(link, broker, Devices(broker), address.timeout_s)
