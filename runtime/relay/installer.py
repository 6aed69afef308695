"""Keeping each radio's slice installed, knowing which are down, and fetching their accounts.

All of this happens between queries. Its energy is `upkeep`, outside any query's budget.
"""

import secrets
import struct
import time

from runtime.caller import Call, Caller
from runtime.keys import Keys
from runtime.node import frames
from runtime.node.relay import RECEIPT
from runtime.relay.slices import PIECE_BYTES, Walk, cut_slices
from runtime.station import Station

AUDIT_EVERY = 500  # Queries. An audit costs about as much as calling every radio once.
HOPS_PER_REPLY = 10  # A hop's acknowledgement is waited for a tenth as long as a whole reply.
_LAUNCH_EPOCH_S = 1_700_000_000
_LONGEST_SKIP = 2048


class Installer:
    """Radios are numbered as in the plan's routes. `launch` is the last launch number used."""

    def __init__(self, station: Station, caller: Caller, keys: Keys, walk: Walk) -> None:
        self.upkeep = 0.0
        # Starting from the clock keeps the numbers rising even if every node has forgotten them.
        start = min(max(0, int(time.time()) - _LAUNCH_EPOCH_S), 1 << 31)
        self.launch = start + secrets.randbelow(_LONGEST_SKIP)
        self.signers = [frames.Signer(keys.node(radio)) for radio in walk.routes.radios]
        self._station, self._caller, self._walk = station, caller, walk
        self._slices = cut_slices(walk, keys, caller.patience.reply_s / HOPS_PER_REPLY)
        self._nodes = {node.id: node for node in station.plan.nodes}
        self._queries = 0
        self._due = dict.fromkeys(range(len(self._slices)), 0)
        self._failures = dict.fromkeys(self._due, 0)
        self._ready: set[int] = set()
        self._lacking: list[int] = []

    def is_up(self, radio: int, at_s: float) -> bool:
        node = self._nodes.get(self._walk.routes.radios[radio])
        is_flat = node is not None and self._station.accounts.energy_left(node, at_s) <= 0
        return radio in self._ready and not is_flat

    def next_launch(self) -> int:
        self._queries += 1
        self.launch += 1
        return self.launch

    def doubt(self, radio: int) -> None:
        """Count a radio as down until it has been checked, which is before the next query."""
        self._ready.discard(radio)
        self._due[radio] = 0

    def doubt_all(self) -> None:
        self._due = dict.fromkeys(self._due, 0)

    def tend(self, at_s: float, start_by_s: float, until_s: float) -> None:
        """Check each radio that is due, then install what is missing. Times are the link's."""
        caller = self._caller
        due = [radio for radio, query in self._due.items() if query <= self._queries]
        while (due or self._lacking) and caller.link.now() < start_by_s and not caller.stopping():
            if due:
                self._check(due.pop(0), at_s, until_s)
            else:
                self._install(self._lacking.pop(0), at_s, until_s)

    def _check(self, radio: int, at_s: float, until_s: float) -> None:
        name = self._ask(radio, frames.AUDIT, b"", at_s, until_s)
        self._settle(radio, name == self._name(radio))
        if name is not None and radio not in self._ready and radio not in self._lacking:
            self._lacking.append(radio)

    def _install(self, radio: int, at_s: float, until_s: float) -> None:
        package = struct.pack(">I", self.launch) + self._name(radio) + self._slices[radio]
        name = None
        for offset in range(0, len(package), PIECE_BYTES):
            body = struct.pack(">HH", offset, len(package)) + package[offset:][:PIECE_BYTES]
            name = self._ask(radio, frames.INSTALL, body, at_s, until_s)
            if name is None:
                break
        if name == self._name(radio):
            self._settle(radio, True)

    def _settle(self, radio: int, is_ready: bool) -> None:
        """Note a radio's state, and when to look again: ever less often while it stays down."""
        (self._ready.add if is_ready else self._ready.discard)(radio)
        failures = self._failures[radio] = 0 if is_ready else min(self._failures[radio] + 1, 16)
        pause = min(AUDIT_EVERY, 4 ** (failures - 1)) if failures else AUDIT_EVERY
        self._due[radio] = self._queries + pause

    def _name(self, radio: int) -> bytes:
        return self.signers[radio].digest(b"slice:" + self._slices[radio])[:4]

    def _ask(self, radio: int, kind: int, body: bytes, at_s: float, until_s: float) -> bytes | None:
        """Return the name of the slice that the radio holds, and act on the rest of its receipt."""
        caller, name = self._caller, self._walk.routes.radios[radio]
        call = Call(caller.peer(name), caller.patience)
        call.until_s, sent = until_s, caller.sent
        reply = caller.call(call, kind, body)
        self.upkeep += 2 * self._walk.homes[radio] * (caller.sent - sent)
        if reply is None or len(reply.body) != struct.calcsize(RECEIPT):
            return None
        held, last_launch, sensing, sends = struct.unpack(RECEIPT, reply.body)
        if last_launch > self.launch:
            self.launch = min(last_launch + secrets.randbelow(_LONGEST_SKIP), 0xF0000000)
        contact, spent = call.peer.contact, sensing + sends * self._walk.plan.travel.per_packet
        contact.audited_s = at_s
        if name in self._nodes and contact.audited < spent < float("inf"):
            self._station.accounts.charge(self._nodes[name], spent - contact.audited, at_s)
            contact.audited = spent
        return bytes(held)
