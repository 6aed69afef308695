"""The nodes: those listed, inline or in a CSV, completed from `defaults` and the history."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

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

    def place(self, index: int, *keys: Key) -> Place:
        """Return where a node got the value at `keys`: from its own entry or from `defaults`."""
        own_line, own = self.listing.trace(("nodes", index, *keys))
        shared_line, shared = self.network.trace(("defaults", *keys))
        if len(shared) - 1 > max(len(own) - 2, 0) or len(own) < 2:
            return Place(self.network.path, shared_line)
        return Place(self.listing.path, own_line)

    def valid_ranges(self) -> dict[str, tuple[float, float]]:
        return {entry.id: entry.valid for entry in self.entries if entry.valid}

    def build(self, logged: Collection[str] | None, problems: Problems) -> tuple[Node, ...]:
        """Return the nodes. `logged` holds the ids that the history covers, if there is one."""
        shared = _keys(self.defaults)
        seen: dict[str, int] = {}
        nodes = []
        for index, entry in enumerate(self.entries):
            who = f"node {quoted(entry.id)}"
            if (first := seen.setdefault(entry.id, index)) != index:
                cause = f"{who} is listed twice, first on line {self.place(first).line}"
                problems.add(self.place(index, "id"), cause)
            try:
                node = Node(**shared | _keys(entry), prior=self._prior(entry, logged))
            except ValueError as error:
                keys = error.keys if isinstance(error, PriorError) else ()
                problems.add(self.place(index, "prior", *keys), f"{who}: {error}")
                continue
            if fault := _fault(node):
                problems.add(self.place(index, fault[0]), f"{who}: {fault[1]}")
            nodes.append(node)
        problems.settle()
        return tuple(nodes)

    def _prior(self, entry: NodeEntry, logged: Collection[str] | None) -> Prior | None:
        if entry.prior is None and entry.id in (logged or ()):
            return None
        if entry.prior or self.defaults.prior:
            return build_prior(entry.prior, self.defaults.prior)
        if logged is None:
            raise PriorError("it has no prior; give it one, or give the network a `history`")
        cause = "it has no prior, and the history has no readings under that id"
        raise PriorError(cause + (suggestion(entry.id, logged) or "; give it a prior"))


def _keys(entry: NodeKeys) -> dict[str, Any]:
    keys = {key: getattr(entry, key) for key in entry.model_fields_set - {"prior"}}
    if entry.listen:
        keys["listen"] = Listen(entry.listen.every, entry.listen.lasts)
    return keys


def _fault(node: Node) -> tuple[str, str] | None:
    """Return the key at fault and the cause, where a node's keys contradict each other."""
    if node.listen and node.listen.for_s > node.listen.every_s:
        return "listen", "it cannot listen `for` longer than `every`"
    if node.prior and node.valid and not node.valid[0] <= node.prior.mean <= node.valid[1]:
        return "valid", f"its prior's mean, {node.prior.mean:g}, is outside its `valid` range"
    return None
