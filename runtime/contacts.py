"""What a station remembers about reaching its nodes. Losing it costs one refusal a node."""

import msgspec

COUNTERS_PER_QUERY = 16


class Rhythm(msgspec.Struct, array_like=True):
    """A sleeping node's windows, as it was told at `told_s`. Times are Unix seconds.

    One opens at `opens_s`, and they may slide from there by `error`, as a share of the time passed.
    """

    opens_s: float
    every_s: float
    told_s: float
    error: float


class Contact(msgspec.Struct, array_like=True):
    """`offset` is how far the node's counter runs ahead of the station's.

    `misses` counts the calls in a row that it left unanswered. `clock` holds a Unix time, the
    uptime in seconds that the node gave then, and how uncertain that pairing is. `audited` is the
    energy that the node has reported spending on relayed queries since it booted, and
    `audited_s` the Unix time at which it last did.
    """

    boot: int | None = None
    offset: int = 0
    misses: int = 0
    rhythm: Rhythm | None = None
    clock: tuple[float, float, float] | None = None
    audited: float = 0.0
    audited_s: float | None = None


class Contacts(msgspec.Struct):
    """Keyed by node id, so that they carry over from one plan to the next.

    Each query owns the `COUNTERS_PER_QUERY` counters from `counter` up.
    """

    counter: int = 0
    nodes: dict[str, Contact] = msgspec.field(default_factory=dict)
