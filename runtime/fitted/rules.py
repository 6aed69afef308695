"""How a plan stores a model fitted to history, and the prices that turn it into a rule.

The model works on *levels*: readings put through a `Warp`, and negated for `lowest`. A node's level
is its mean, plus waves of the day, week and year, plus noise, plus a rough drift at each time
scale, plus a smooth drift between each scale and the next. Each of these parts is correlated across
the nodes of a `Group`.
"""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import ArrayLike, NDArray

from runtime.record import Index, Record, require

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Modest = Annotated[float, Meta(ge=-1e60, le=1e60)]
Amount = Annotated[float, Meta(ge=0, le=1e60)]
Scale = Annotated[float, Meta(ge=1e-60, le=1e60)]
Share = Annotated[float, Meta(ge=0, le=1)]
Seconds = Annotated[float, Meta(ge=1e-6, le=1e15)]

MOST_READINGS = 256
MAX_GROUP = 340
MAX_LEVEL = 1e4
MAX_RECENT = 16
_SINH_LIMIT = 60.0


def pack(values: ArrayLike) -> bytes:
    """Store levels as half floats, whose three digits are more than a history can justify."""
    return np.asarray(np.clip(values, -MAX_LEVEL, MAX_LEVEL), "<f2").tobytes()


def unpack(data: bytes, columns: int) -> Floats:
    return np.frombuffer(data, "<f2").astype(np.float64).reshape(-1, columns)


def _check_packed(data: bytes, columns: int, least: int, most: int) -> None:
    rows, ragged = divmod(len(data), 2 * columns)
    require(not ragged and least <= rows <= most, "a table of the model has the wrong size")
    exponents = np.frombuffer(data, "<u2") & 0x7C00
    require((exponents != 0x7C00).all(), "a table of the model is not finite")


class Warp(Record, frozen=True):
    """`stretch * asinh((reading - origin) / scale)`: a logarithm far above `scale`, else linear."""

    origin: Modest
    scale: Scale
    stretch: Annotated[float, Meta(ge=1e-6, le=1e12)]

    def level(self, readings: ArrayLike) -> Floats:
        levels: Floats = self.stretch * np.arcsinh(
            (np.asarray(readings) - self.origin) / self.scale
        )
        return levels

    def offset(self, levels: Floats) -> Floats:
        """Return readings less `origin`. It is odd, so it serves for negated levels too."""
        bounded = np.minimum(np.maximum(levels / self.stretch, -_SINH_LIMIT), _SINH_LIMIT)
        return self.scale * np.sinh(bounded)


class Group(Record, frozen=True):
    """Nodes that are modelled jointly. Packed tables have a column for each.

    `waves` has a cosine row for each of the rules' periods, and then the sine rows. `parts` has a
    table for the noise, each rough drift and each smooth one: the first row is each node's own
    standard deviation, and the others are factor loadings. `answers` is how often each node gave a
    reading. `recent` holds levels at the rules' `recent_s`, from which a new station starts.
    """

    nodes: Annotated[tuple[Index, ...], Meta(min_length=1, max_length=MAX_GROUP)]
    means: tuple[Annotated[float, Meta(ge=-MAX_LEVEL, le=MAX_LEVEL)], ...]
    answers: tuple[Share, ...]
    parts: tuple[bytes, ...]
    waves: bytes = b""
    recent: tuple[tuple[Annotated[float, Meta(ge=-MAX_LEVEL, le=MAX_LEVEL)] | None, ...], ...] = ()

    def __post_init__(self) -> None:
        size = len(self.nodes)
        sizes = {len(self.means), len(self.answers), *map(len, self.recent)}
        require(sizes == {size}, "a group's lists differ in length")
        for part in self.parts:
            _check_packed(part, size, 1, size + 1)


class Model(Record, frozen=True):
    """`usual` spans the history's levels. `reach` is a 90% interval's half-width in sds."""

    warp: Warp
    groups: tuple[Group, ...] = ()
    scales_s: Annotated[tuple[Seconds, ...], Meta(min_length=1, max_length=4)] = (1.0,)
    periods_s: Annotated[tuple[Seconds, ...], Meta(max_length=64)] = ()
    recent_s: Annotated[tuple[Modest, ...], Meta(max_length=MAX_RECENT)] = ()
    usual: tuple[Modest, Modest] = (0.0, 0.0)
    reach: Annotated[float, Meta(gt=0, le=100)] = 1.645

    def __post_init__(self) -> None:
        waves = 2 * len(self.periods_s)
        require(all(2 * a <= b for a, b in pairwise(self.scales_s)), "time scales are too close")
        for group in self.groups:
            require(len(group.parts) == 2 * len(self.scales_s), "a group lacks a time scale")
            require(len(group.recent) == len(self.recent_s), "a group lacks a recent row")
            _check_packed(group.waves, len(group.nodes), waves, waves)

    @property
    def nodes(self) -> list[int]:
        return [node for group in self.groups for node in group.nodes]


class FittedRules(Record, frozen=True, tag="fitted", tag_field="kind"):
    """Visit a stop when its expected gain is worth its energy at these prices.

    `price` is per unit of any energy, and `node_prices` per unit of each node's battery, both in
    the readings' unit. A stop is overdue after `1 / sweep` queries without a call. On a mesh,
    `senders` lists for each roster node who pays what share of a call on it. `simple` replaces
    the expected gain by a simple rule, where that did better on the history. However much of
    `budget.average` is left over, the price stays at `least_price` or above.
    """

    model: Model
    price: Scale
    node_prices: tuple[Amount, ...] = ()
    sweep: Share = 0.0
    senders: tuple[tuple[tuple[Index, Share], ...], ...] = ()
    simple: Literal["shortlist", "winners"] | None = None
    least_price: Scale = 1e-60

    def check(self, nodes: int, stops: int) -> None:
        """Raise ValueError unless the model fits a roster and a tour of these sizes."""
        modelled = self.model.nodes
        senders = [sender for shares in self.senders for sender, _ in shares]
        require(len(set(modelled)) == len(modelled), "a node is in two groups")
        require(max(modelled + senders, default=0) < nodes, "the model names a missing node")
        require(len(self.node_prices) in (0, nodes), "the prices do not match the roster")
        require(len(self.senders) in (0, nodes), "the senders do not match the roster")
