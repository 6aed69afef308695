"""Calls on nodes over a link: greetings, refusals, retries, and what an unanswered call may cost.

An attempt is one wake-up of a node. A node that refuses a request is awake and waiting, so the
corrected request belongs to the same attempt. That is why a first contact costs no extra `wake`.
"""

import math
import secrets
import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from runtime.contacts import COUNTERS_PER_QUERY, Contact, Contacts
from runtime.keys import Keys
from runtime.link import Link
from runtime.node import frames
from runtime.node.rule import Band, Report, Table, from_steps
from runtime.peer import Peer, Reply, Request
from runtime.spec import Node

_POLL_S = 0.5  # How often a long wait asks whether it should end.
_LARGEST_FLOAT32 = 3.4028234663852886e38


@dataclass(frozen=True)
class Patience:
    """`reply_s` is the wait for a reply, readings aside; `stop_s`, a collector's wait at a stop."""

    reply_s: float = 1.0
    attempts: int = 8
    stop_s: float = 300.0

    def attempts_after(self, silences: int) -> int:
        """After the first, each silence halves the attempts, down to two."""
        return max(min(2, self.attempts), self.attempts >> max(0, silences - 1))


@dataclass(slots=True)
class Tally:
    """`ignored` counts the frames that were damaged, forged or too old to check."""

    attempts: int = 0
    refusals: int = 0
    ignored: int = 0


class Call:
    """One call's terms and progress. The plain terms are to try a fixed number of times.

    With `greets`, the node must show that it is there before it is asked to spend anything.
    `exposed` says that the node may have acted on a request whose reply has not come. `outage`
    counts the nodes that have newly fallen silent since any last answered.
    """

    until_s = math.inf
    greets = heard = exposed = False
    failures = outage = 0

    def __init__(self, peer: Peer, patience: Patience, work_s: float = 0.0) -> None:
        self.peer = peer
        self.patience = patience
        self.wait_s = patience.reply_s
        self.work_s = work_s

    def again(self) -> bool:
        """Say whether to make another attempt, and pay for it."""
        return self.failures < self.patience.attempts_after(
            max(self.peer.contact.misses, self.outage)
        )

    def write_off(self) -> bool:
        """Say whether to ask afresh though the last request may have been acted on."""
        return True


class Caller:
    """`clashes` gathers the ids to which two nodes answered, and `sent` counts frames."""

    def __init__(
        self,
        keys: Keys,
        link: Link,
        contacts: Contacts | None = None,
        patience: Patience | None = None,
        stopping: Callable[[], bool] = bool,
    ) -> None:
        self.link = link
        self.contacts = contacts or Contacts()
        self.patience = patience or Patience()
        self.stopping = stopping
        self.tally = Tally()
        self.sent = 0
        self.clashes: set[str] = set()
        self._keys = keys
        self._query = secrets.randbits(8)
        self._peers: dict[str, Peer] = {}
        self._by_address: dict[int, list[Peer]] = {}

    def begin(self) -> None:
        """Move on to the next query's counters."""
        self.contacts.counter += COUNTERS_PER_QUERY
        self._query = (self._query + 1) & 0xFF

    def peer(self, node_id: str) -> Peer:
        peer = self._peers.get(node_id)
        if peer is None:
            contact = self.contacts.nodes.setdefault(node_id, Contact())
            peer = self._peers[node_id] = Peer(node_id, self._keys.node(node_id), contact)
            self._by_address.setdefault(peer.address, []).append(peer)
        return peer

    def read(self, node: Node, digits: int) -> float | None:
        """Take one reading outside any plan. None means silence or a fault."""
        self.begin()
        call = Call(self.peer(node.id), self.patience, node.reading_s)
        report = self.visit(call, Band(1), digits, node.valid)
        return from_steps(report.total, digits) if report and report.count else None

    def visit(
        self, call: Call, rule: Band | Table, digits: int, valid: tuple[float, float] | None
    ) -> Report | None:
        """Have a node run a rule. A report that the rule could not have given counts as none."""
        low, high = _outward(valid)
        kind, body = frames.pack_rule(rule, digits, low, high)
        reply = self.call(call, kind, body)
        report = reply and frames.unpack_report(reply.body)
        if not report or report.count + report.fault > rule.limit:
            return None
        if report.state and isinstance(rule, Table):
            states = {to for row in rule.rows.values() for _, to in row}
            return report if report.state in states else None
        return report

    def call(self, call: Call, kind: int, body: bytes) -> Reply | None:
        """Send a request until it is answered or the call's terms say to stop."""
        peer, contact = call.peer, call.peer.contact
        greeting = call.greets or contact.boot is None or contact.misses > 0
        asked: list[Request] = []
        request: Request | None = None
        awake = False
        self.tally.attempts += 1
        while True:
            if greeting:
                asked.append(self.greet(peer))
            else:
                if request is None:
                    now_s = self.link.now()
                    request = peer.request(kind, body, self.contacts.counter, self._query, now_s)
                    asked.append(request)
                self._send(peer, request)
                call.exposed = True
            until_s = self.link.now() + call.wait_s + (0.0 if greeting else call.work_s)
            reply = self._reply_to(
                asked, request, until_s if until_s < call.until_s else call.until_s
            )
            if reply is not None:
                call.heard = True
                if reply.kind != frames.STATUS:
                    contact.misses = 0
                    return reply
                self.tally.refusals += not greeting
                if greeting:
                    call.failures = 0
                elif not self._may_have_acted(reply):
                    call.exposed = False
                self.adopt(reply)
                if call.exposed and not call.write_off():
                    return None
                call.exposed, greeting, request = False, False, None
                if not awake:
                    awake = True
                    continue
            awake = False
            call.failures += 1
            if self.link.now() >= call.until_s or self.stopping():
                return None
            if not call.again():
                contact.misses += 1
                return None
            self.tally.attempts += 1

    def greet(self, peer: Peer) -> Request:
        """Send a HELLO, without waiting for its answer."""
        hello = peer.hello(self.link.now())
        self._send(peer, hello)
        return hello

    def adopt(self, status: Reply) -> None:
        status.peer.adopt(status, self.contacts.counter)

    def listen(self, until_s: float) -> Reply | None:
        """Return the next authentic reply from any node, or None at `until_s` or when stopped."""
        link = self.link
        while (left_s := until_s - link.now()) > 0:
            frame = link.receive(min(left_s, _POLL_S) if self.stopping is not bool else left_s)
            if frame is not None:
                now_s = link.now()
                for peer in self._by_address.get(frames.address_in(frame), ()):
                    if reply := peer.match(frame, now_s):
                        if len(reply.request.boots) > 1:
                            self.clashes.add(peer.id)
                        return reply
                self.tally.ignored += 1
            if self.stopping():
                break
        return None

    def _send(self, peer: Peer, request: Request) -> None:
        request.sends += 1
        self.sent += 1
        self.link.send(peer.id, request.frame)

    def _reply_to(
        self, asked: list[Request], request: Request | None, until_s: float
    ) -> Reply | None:
        """Wait for a result of anything asked, or for a status that is not out of date."""
        while reply := self.listen(until_s):
            if reply.request in asked and (
                reply.kind != frames.STATUS
                or request is None
                or (reply.request is request and len(request.boots) < 2)
            ):
                return reply
        return None

    @staticmethod
    def _may_have_acted(refusal: Reply) -> bool:
        """Say whether an earlier copy of a refused request could have been accepted."""
        if refusal.boot != refusal.peer.contact.boot:
            return refusal.rebooted_meanwhile
        return refusal.request.sends > 1


@lru_cache(maxsize=1024)
def _outward(valid: tuple[float, float] | None) -> tuple[float, float]:
    """Widen a range to the nearest 32-bit floats, so that no valid reading becomes a fault."""
    low, high = valid or (-math.inf, math.inf)
    return -_float32_above(-low), _float32_above(high)


def _float32_above(value: float) -> float:
    if abs(value) > _LARGEST_FLOAT32:
        return math.inf if value > 0 else -_LARGEST_FLOAT32
    (bits,) = struct.unpack(">I", struct.pack(">f", value))
    if struct.unpack(">f", struct.pack(">I", bits))[0] < value:
        bits += 1 if value > 0 else -1
    return float(struct.unpack(">f", struct.pack(">I", bits))[0])
