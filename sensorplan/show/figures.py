"""What a rule looks like, as numbers in the readings' unit. `pictures` draws them."""

from typing import NamedTuple


class Corridor(NamedTuple):
    """After `counts[i]` readings, a visit goes on while the estimate is in `lows[i]..highs[i]`.

    An open side is infinite. If `relative`, these are offsets from the level to beat.
    """

    counts: list[int]
    lows: list[float]
    highs: list[float]
    limit: int
    relative: bool


class Allowances(NamedTuple):
    """`limits[row][column]` is the most readings, or 0 for a skip. Edges part rows and columns."""

    spent_edges: list[float]
    best_edges: list[float]
    limits: list[list[int]]


class Beliefs(NamedTuple):
    """A node's states: `(name, readings so far, reward, reads on)`, and the moves among them."""

    states: list[tuple[str, int, float, bool]]
    moves: list[tuple[int, int]]


class Wager(NamedTuple):
    """A call is worth its price while the node, with these `sds`, trails by at most `gaps`."""

    sds: list[float]
    gaps: list[float]


class Usual(NamedTuple):
    """The range of nine readings in ten, within the range that covers every node's."""

    low: float
    middle: float
    high: float
    span: tuple[float, float]


Figure = Corridor | Allowances | Beliefs | Wager | Usual


class Telling(NamedTuple):
    """One stop's rule, in sentences and in figures."""

    words: list[str]
    figures: list[Figure]
