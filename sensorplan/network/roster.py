"""The nodes: those listed, inline or in a CSV, completed from `defaults` and the history."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from runtime.devices.presets import make_device
from runtime.devices.spec import Device
from runtime.priors import Prior
from runtime.spec import Listen, Node
from sensorplan.network.document import Document, Key
from sensorplan.network.models import NodeEntry, NodeKeys
from sensorplan.network.priors import PriorError, build_prior
from sensorplan.problems import Place, Problems, quoted, suggestion


@dataclass(frozen=True)
class Roster:
    """`listing` is the document that holds `entries`, and `network` the one with `defaults`."""

    entries: Sequence[NodeEntry]
    defaults: NodeKeys
    listing: Document
    network: Document
    geographic: bool = False
    notes: tuple[str, ...] = ()

    def place(self, index: int, *keys: Key) -> Place:
        """Return where a node got the value at `keys`: from its own entry or from `defaults`."""
        own_line, own = self.listing.trace(("nodes", index, *keys))
        shared_line, shared = self.network.trace(("defaults", *keys))
        if len(shared) - 1 > max(len(own) - 2, 0) or len(own) < 2:
            return Place(self.network.path, shared_line)
        return Place(self.listing.path, own_line)

    def build(self, logged: Collection[str], for_planning: bool) -> tuple[Node, ...]:
        """Return the nodes. `logged` holds the ids that the history covers."""
        problems = Problems()
        shared = _plain_keys(self.defaults)
        seen: dict[str, int] = {}
        nodes = []
        for index, entry in enumerate(self.entries):
            if (first := seen.setdefault(entry.id, index)) != index:
                cause = f"the id {quoted(entry.id)} is repeated from line {self.place(first).line}"
                problems.add(self.place(index, "id"), cause)
            at_fault: tuple[str, ...] = ("device",)
            try:
                device = self._device(entry)
                at_fault = ("prior",)
                prior = self._prior(entry, logged, for_planning)
                keys = shared | _plain_keys(entry)
                if device and device.request is None:
                    # It sends whether asked or not, and the one value that it last sent is all.
                    keys |= {"cost": (0.0,), "wake": 0.0} | _plain_keys(entry) | {"max_readings": 1}
                node = Node(**keys, prior=prior, device=device)
            except ValueError as error:
                at_fault += error.keys if isinstance(error, PriorError) else ()
                problems.add(self.place(index, *at_fault), str(error), entry.id)
                continue
            if fault := _contradiction(node):
                problems.add(self.place(index, fault[0]), fault[1], entry.id)
            nodes.append(node)
        problems.settle()
        return tuple(nodes)

    def _prior(self, entry: NodeEntry, logged: Collection[str], needed: bool) -> Prior | None:
        if entry.prior is None and entry.id in logged:
            return None
        if entry.prior or self.defaults.prior:
            return build_prior(entry.prior, self.defaults.prior)
        if not needed:
            return None
        if not logged:
            raise PriorError("there is no `prior`, and the network has no `history`; give one")
        cause = "there is no `prior`, and the history has no such id"
        raise PriorError(cause + (suggestion(entry.id, logged) or "; give it a prior"))

    def _device(self, entry: NodeEntry) -> Device | None:
        sources = [device for device in (self.defaults.device, entry.device) if device]
        keys = {
            f"{key}_s" if key in ("max_age", "wait") else key: value
            for device in sources
            for key, value in device.model_dump(exclude_none=True).items()
        }
        return make_device(entry.id, **keys) if sources else None


def _plain_keys(entry: NodeKeys) -> dict[str, Any]:
    keys = {key: getattr(entry, key) for key in entry.model_fields_set - {"prior", "device"}}
    if entry.listen:
        keys["listen"] = Listen(entry.listen.every, entry.listen.lasts)
    if "reading_time" in keys:
        keys["reading_s"] = keys.pop("reading_time")
    return keys


def _contradiction(node: Node) -> tuple[str, str] | None:
    """Return the key at fault and the cause, where a node's keys contradict each other."""
    if node.listen and node.listen.for_s > node.listen.every_s:
        return "listen", "listen.for is longer than listen.every"
    if node.prior and node.valid and not node.valid[0] <= node.prior.mean <= node.valid[1]:
        return "valid", f"the prior's mean, {node.prior.mean:g}, is outside the `valid` range"
    return None
