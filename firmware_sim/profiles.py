"""Rough energy of a few common radios and sensors, in joules, from data-sheet currents."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Radio:
    """A packet is on the air for `preamble_s`, and `byte_s` for each byte of its payload."""

    preamble_s: float
    byte_s: float
    sending_w: float
    listening_w: float
    sleeping_w: float

    def airtime_s(self, payload_bytes: int) -> float:
        return self.preamble_s + self.byte_s * payload_bytes


RADIOS = {
    "cc2420": Radio(544e-6, 32e-6, sending_w=0.052, listening_w=0.056, sleeping_w=60e-6),
    "sx1276-sf7": Radio(0.026, 0.0015, sending_w=0.096, listening_w=0.036, sleeping_w=1e-6),
    "sx1276-sf12": Radio(0.66, 0.035, sending_w=0.096, listening_w=0.036, sleeping_w=1e-6),
}

# The energy of a visit's first reading, and of each later one.
SENSORS = {
    "sht3x": (30e-6, 30e-6),
    "scd41": (0.243, 0.243),
    "pms5003": (15.0, 0.5),
}
