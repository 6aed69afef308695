"""What a fitted strategy keeps between queries.

The belief itself is large and belongs to one plan. So the latest readings are kept instead, by node
id, and replayed into whichever plan comes next.
"""

import zlib
from typing import Annotated, Literal

import msgspec

from runtime.fitted.rules import Modest
from runtime.plan import Plan

KEPT_READINGS = 1500
KEPT_QUERIES = 300
Count = Annotated[int, msgspec.Meta(ge=0, le=2**40)]


class Round(msgspec.Struct, array_like=True):
    """One query's readings, in the order taken."""

    at_s: Modest
    readings: dict[str, Modest]


class Calls(msgspec.Struct, array_like=True):
    """`query` numbers the last query to call a node. Its last `misses` calls got no reading."""

    query: Count
    misses: Count = 0
    miss_cost: Modest = 0.0
    read_s: Modest | None = None


class Memory(msgspec.Struct):
    """`plan` marks the plan whose price `steer` corrects."""

    version: Literal[1]
    network: str
    plan: int
    queries: Count = 0
    steer: Annotated[float, msgspec.Meta(ge=-100, le=100)] = 0.0
    rounds: list[Round] = []
    calls: dict[str, Calls] = {}

    def add(self, latest: Round) -> None:
        self.rounds.append(latest)
        total = sum(len(past.readings) for past in self.rounds)
        while len(self.rounds) > KEPT_QUERIES or (total > KEPT_READINGS and len(self.rounds) > 4):
            total -= len(self.rounds.pop(0).readings)

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(self)


def recall(data: bytes, plan: Plan, history_end_s: float) -> Memory:
    """Return what still holds for `plan`: nothing, if it is damaged or another network's."""
    fresh = Memory(1, plan.name, zlib.crc32(msgspec.msgpack.encode(plan.rules)))
    try:
        memory = msgspec.msgpack.decode(data, type=Memory)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return fresh
    if memory.network != fresh.network:
        return fresh
    if memory.plan != fresh.plan:
        ids = {node.id for node in plan.nodes}
        memory.plan, memory.steer = fresh.plan, 0.0
        memory.rounds = [past for past in memory.rounds if past.at_s > history_end_s]
        memory.calls = {name: calls for name, calls in memory.calls.items() if name in ids}
    return memory
