"""How a plan stores the way that a relayed query takes."""

import math
from typing import Annotated

from msgspec import Meta

from runtime.node.token import NO_STOP
from runtime.record import Index, NonNegative, Record, require

MAX_STOPS = NO_STOP
MAX_TRIES = 255
_HOP_FAILURE = 1e-6
Transmissions = Annotated[float, Meta(ge=1, le=1e12)]


def tries_for(transmissions: float) -> int:
    """Return the cap on tries for a hop that is expected to take so many."""
    miss = max(1 - 1 / transmissions, 0.1)
    return min(MAX_TRIES, math.ceil(math.log(_HOP_FAILURE) / math.log(miss)))


def relay_tries(transmissions: float) -> int:
    """Return a relayed hop's cap, which holds on a link that has faded to half its delivery.

    Giving up too soon is dear: the query may have got across, and the report home is then wasted.
    """
    return tries_for(2 * transmissions)


class Routes(Record, frozen=True):
    """`radios` lists the stops in order, and then the mere forwarders between them.

    `homes` holds each one's expected transmissions to or from the station. `legs[k]` holds the hops
    from stop k to stop k + 1, each as the radio reached and the expected transmissions. It is
    empty where the best way is through the station.
    """

    radios: tuple[str, ...]
    homes: tuple[NonNegative, ...]
    legs: tuple[tuple[tuple[Index, Transmissions], ...], ...]

    def check(self, order: tuple[str, ...]) -> None:
        require(len(order) <= MAX_STOPS, "a relayed tour is too long")
        require(self.radios[: len(order)] == order, "the routes do not match the tour")
        require(len(set(self.radios)) == len(self.radios) == len(self.homes), "a radio is amiss")
        require(len(self.legs) == max(0, len(order) - 1), "the routes do not match the tour")
        for stop, leg in enumerate(self.legs, start=1):
            reached = [radio for radio, _ in leg]
            require(reached[-1:] in ([], [stop]), "a route does not end at its stop")
            require(max(reached, default=0) < len(self.radios), "a route names a missing radio")
            require(len({stop - 1, *reached}) == len(leg) + 1, "a route has a loop")

    def hops(self, stop: int) -> list[tuple[int, int, float]]:
        """Return the sender, receiver and expected transmissions of each hop into a stop."""
        leg = self.legs[stop - 1] if stop else ()
        senders = [stop - 1, *(radio for radio, _ in leg)]
        return [(sender, *hop) for sender, hop in zip(senders, leg, strict=False)]
