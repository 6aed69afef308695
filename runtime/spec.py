"""The parts of a network's description that a plan carries to the station."""

import math
from typing import Annotated, Literal

from msgspec import Meta

from runtime.devices.spec import Device
from runtime.node import lookup
from runtime.node.rule import MAX_READINGS
from runtime.priors import Prior, States, Step, unroll
from runtime.record import NonNegative, Positive, Record, require

DEFAULT_MAX_READINGS = 1000
MAX_NODES = 20_000
DAY_S = 86_400.0
Position = Annotated[tuple[float, ...], Meta(min_length=2, max_length=3)]
TravelModel = Literal["none", "star", "plane", "globe", "matrix", "mesh"]


class Question(Record, frozen=True):
    """The `query` section."""

    find: Literal["highest", "lowest"] = "highest"
    top: Annotated[int, Meta(ge=1)] = 1
    objective: Literal["select", "collect"] = "select"
    unit: str = ""
    alarm: float | None = None
    deadline_s: Positive | None = None

    @property
    def sign(self) -> int:
        """Multiplying by this turns a reading into a score, of which more is always better."""
        return 1 if self.find == "highest" else -1

    def in_words(self) -> str:
        unit = f" ({self.unit})" if self.unit else ""
        if self.objective == "collect":
            return f"Which readings give the {self.find} sum{unit}?"
        who = "node reads" if self.top == 1 else f"{self.top} nodes read"
        return f"Which {who} {self.find}{unit}?"


class Budget(Record, frozen=True):
    sensing: NonNegative | None = None
    travel: NonNegative | None = None
    total: NonNegative | None = None
    average: NonNegative | None = None
    lifetime_s: Positive | None = None


class Schedule(Record, frozen=True):
    """`between_s` holds two local times as seconds after midnight, and may wrap past it."""

    every_s: Positive
    between_s: tuple[NonNegative, NonNegative] | None = None
    timezone: str = "UTC"


class Listen(Record, frozen=True):
    every_s: Positive
    for_s: Positive


class Node(Record, frozen=True):
    """One sensor. `prior` is None where history speaks for it.

    `wake` is the cost of one attempt to call it. In a plan for a station-driven mesh, the planner
    has set it to the round trip's expected cost. `idle` and `recharge` are per day.
    """

    id: Annotated[str, Meta(min_length=1)]
    prior: Prior | None = None
    at: Position | None = None
    cost: Annotated[tuple[NonNegative, ...], Meta(min_length=1)] = (1.0,)
    wake: NonNegative = 0.0
    max_readings: Annotated[int, Meta(ge=1, le=MAX_READINGS)] = DEFAULT_MAX_READINGS
    valid: tuple[float, float] | None = None
    battery: NonNegative | None = None
    idle: NonNegative = 0.0
    recharge: NonNegative = 0.0
    listen: Listen | None = None
    reading_s: NonNegative = 0.0
    device: Device | None = None

    def __post_init__(self) -> None:
        require(self.valid is None or self.valid[0] < self.valid[1], "valid must be [low, high]")
        if isinstance(self.prior, States):
            self.steps()

    def steps(self) -> tuple[Step, ...]:
        """Return the unrolled states of a node with a `states` prior."""
        assert isinstance(self.prior, States)
        return unroll(self.prior, self.cost, self.max_readings)

    def cost_of(self, readings: int) -> float:
        """Return the cost of a visit's first `readings` readings, warm-up included."""
        return lookup.cost_of(self.cost, readings)

    def readings_within(self, energy: float) -> int:
        """Return how many readings one visit can take on `energy`."""
        return lookup.readings_within(self.cost, self.max_readings, energy)


class Travel(Record, frozen=True):
    """How a query moves. `start` is a position; `start_id` names a node or a mesh's station."""

    model: TravelModel = "none"
    start: Position | None = None
    start_id: str | None = None
    returns: bool = False
    per_metre: NonNegative = 1.0
    per_packet: NonNegative = 1.0
    relay: bool = False
    geographic: bool = False

    @property
    def is_route(self) -> bool:
        """Whether the query moves from node to node, as against the station calling each."""
        return self.model in ("plane", "globe", "matrix") or self.relay


def choose_digits(spread: float, magnitude: float) -> int:
    """Return a plan's `digits`, for readings that vary by about `spread` and stay near `magnitude`.

    Steps are fine enough that rounding decides nothing, and a band's centre still fits 48 bits.
    """
    finest = min(1e8 / max(spread, 1e-20), 1e13 / max(magnitude, spread, 1e-20))
    return max(-30, min(30, math.floor(math.log10(finest))))
