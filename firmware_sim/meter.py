"""What one emulated node really did and spent. It shares nothing with the station's accounts."""

from dataclasses import dataclass


@dataclass(slots=True)
class Meter:
    """`sensing` prices the readings at the node's `cost`. `calls` counts wake-ups for visits.

    `upkeep` counts a sleeping node's other wake-ups. The times are its radio's; sending and
    receiving happen while it listens.
    `drawn` is how far its battery is below full, `used` all that it has consumed, `idled` the
    part of that which time alone took, and `flat_s` when the battery first ran out.
    """

    readings: int = 0
    sensing: float = 0.0
    calls: int = 0
    upkeep: int = 0
    reboots: int = 0
    sending_s: float = 0.0
    receiving_s: float = 0.0
    listening_s: float = 0.0
    sleeping_s: float = 0.0
    drawn: float = 0.0
    used: float = 0.0
    idled: float = 0.0
    flat_s: float | None = None
