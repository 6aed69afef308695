"""A node that also takes part in relayed queries: it holds a slice of the plan, and passes tokens.

A node accepts each launch once for each stop, so two copies of a query that meet become one. The
slice lives in RAM: after a reboot the node does nothing until the station has installed it again,
along with the last launch number, so no old token can be replayed to it.
"""

import struct
from binascii import unhexlify

from runtime.node import frames
from runtime.node.program import Program
from runtime.node.stop import Stop
from runtime.node.token import PAUSED, STALE, STUCK, Token, unpack_token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

SLICE_VERSION = 1
RECEIPT = ">4sIdI"  # The slice's name, the last launch, energy on readings, and tokens sent.


def mask(link_key: bytes, signer: frames.Signer, neighbour: str) -> bytes:
    """Hide or reveal a link key, under a pad that only one node and the station can make."""
    pad = signer.digest(b"pad:" + neighbour.encode())
    return bytes([a ^ b for a, b in zip(link_key, pad)])


class Relay(Program):
    """`send` takes a frame for a neighbour (PASS, ACK) or the station (RESULT).

    `unzip` reads zlib-compressed JSON. Call `poll` by `due_ms`, so that unacknowledged tokens go
    out again. Links keep bare keys, since a signer for each would not fit a small heap.
    """

    def equip(self, send: "Callable[[bytes], None]", unzip: "Callable[[bytes], Any]") -> None:
        self._send = send
        self._unzip = unzip
        self._arriving = b""
        self._name = bytes(4)
        self._floor = self._last_launch = self._sends = 0
        self._earlier_sensing = 0.0
        self._seen: dict[int, int] = {}
        self._index = -1
        self._stop: Stop | None = None
        self._incoming: dict[int, tuple[int, bytes]] = {}
        self._outgoing: dict[int, tuple[int, bytes, int, int]] = {}
        self._unacknowledged: dict[int, tuple[int, int, Token, bytes]] = {}

    def handle(self, frame: bytes) -> "bytes | None":
        if frames.address_in(frame) != self.address or frame[0] < frames.LAUNCH:
            return super().handle(frame)
        kind, stop = frame[0], frame[frames.STOP_BYTE]
        if kind == frames.ACK and stop in self._unacknowledged:
            passed = self._unacknowledged[stop][3]
            if frames.Signer(self._outgoing[stop][1]).accepts(frame, passed[-frames.TAG_BYTES :]):
                del self._unacknowledged[stop]
        elif kind == frames.PASS and stop in self._incoming:
            self._receive(frame, frames.Signer(self._incoming[stop][1]))
        elif kind == frames.LAUNCH and stop == self._index:
            self._receive(frame, self._signer)
        return None

    def due_ms(self) -> "int | None":
        times = [waiting[0] for waiting in self._unacknowledged.values()]
        return min(times) if times else None

    def poll(self) -> None:
        for stop, (due_ms, tries, token, frame) in list(self._unacknowledged.items()):
            if due_ms > self._uptime_ms():
                continue
            if tries:
                self._transmit(tries, token, frame)
            else:
                del self._unacknowledged[stop]
                self._report(token, STUCK)

    def _receive(self, frame: bytes, signer: frames.Signer) -> None:
        token = unpack_token(frame) if signer.accepts(frame) else None
        if token is None:
            return
        seen = self._seen.get(token.stop, self._floor)
        if frame[0] == frames.PASS:
            sender = self._incoming[token.stop][0]
            self._send(signer.seal(token.header(frames.ACK, sender), frame[-frames.TAG_BYTES :]))
        elif token.launch < seen:
            self._report(token, STALE)
        if token.launch <= seen:
            return
        self._seen[token.stop] = token.launch
        self._last_launch = max(self._last_launch, token.launch)
        if self._stop and token.stop == self._index:
            self.query = token.launch & 0xFF
            goes_on = self._stop.work(token)
            if not goes_on or token.stop >= token.until:
                self._report(token, PAUSED if goes_on else 0)
                return
            token.stop += 1
        address, key, tries, _ = self._outgoing[token.stop]
        self._transmit(tries, token, frames.Signer(key).seal(token.pack(frames.PASS, address)))

    def _transmit(self, tries: int, token: Token, frame: bytes) -> None:
        due_ms = self._uptime_ms() + self._outgoing[token.stop][3]
        self._unacknowledged[token.stop] = (due_ms, tries - 1, token, frame)
        self._sends += 1
        self._send(frame)

    def _report(self, token: Token, why: int) -> None:
        token.flags |= why
        self._send(self._signer.seal(token.pack(frames.RESULT, self.address)))

    def _act(self, kind: int, body: bytes) -> "tuple[int, bytes] | None":
        if kind == frames.INSTALL and len(body) > 4:
            offset, size = struct.unpack_from(">HH", body)
            if offset <= len(self._arriving):
                self._arriving = self._arriving[:offset] + body[4:]
            if len(self._arriving) == size:
                package, self._arriving = self._arriving, b""
                self._install(package)
        elif kind != frames.AUDIT:
            return super()._act(kind, body)
        sensing = self._earlier_sensing + (self._stop.sensing if self._stop else 0.0)
        receipt = struct.pack(RECEIPT, self._name, self._last_launch, sensing, self._sends)
        return frames.RECEIPT, receipt

    def _install(self, package: bytes) -> None:
        """A package is a launch number, the slice's name, and the slice."""
        if self._signer.digest(b"slice:" + package[8:])[:4] != package[4:8]:
            return  # Pieces from two stations have mixed.
        self._earlier_sensing += self._stop.sensing if self._stop else 0.0
        self._name, self._index, self._stop = bytes(4), -1, None  # Two slices may not fit the heap.
        self._incoming, self._outgoing, self._unacknowledged = {}, {}, {}
        held = self._unzip(package[8:])
        if held["version"] != SLICE_VERSION:
            return
        links = [
            (frames.address_of(name), mask(unhexlify(key), self._signer, name))
            for name, key in held["links"]
        ]
        self._incoming = {stop: links[link] for stop, link in held["in"]}
        self._outgoing = {stop: links[link] + (n, ms) for stop, link, n, ms in held["out"]}
        self._index, self._stop = held["index"], held["stop"] and Stop(held["stop"], self._read)
        self._floor = self._last_launch = max(self._last_launch, int.from_bytes(package[:4], "big"))
        self._name, self._seen = package[4:8], {}
