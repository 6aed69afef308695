"""The `emulation` section of a network: what goes wrong around the nodes, and how often."""

import math
from dataclasses import dataclass

from firmware_sim.profiles import RADIOS, SENSORS


@dataclass(frozen=True)
class Emulation:
    """`loss`, `duplicates` and `corruption` are chances for each frame, in each direction.

    A frame takes `delay_s` and up to `jitter_s` more. `reboots` is the chance that a node restarts
    on hearing a frame, before or after it acts. `sensor_faults` is the chance that a reading is
    junk. `dead` nodes never answer. Each node's clock is off by up to `drift_ppm`. `radio` and
    `sensor` name profiles, by which the meters also count joules.
    """

    loss: float = 0.0
    duplicates: float = 0.0
    corruption: float = 0.0
    delay_s: float = 0.0
    jitter_s: float = 0.0
    reboots: float = 0.0
    sensor_faults: float = 0.0
    dead: tuple[str, ...] = ()
    drift_ppm: float = 0.0
    radio: str | None = None
    sensor: str | None = None

    def __post_init__(self) -> None:
        for key in ("loss", "duplicates", "corruption", "reboots", "sensor_faults"):
            if not 0 <= getattr(self, key) <= 1:
                raise ValueError(f"{key} is a chance from 0 to 1; write 30% as 0.3")
        for key, seconds in (("delay", self.delay_s), ("jitter", self.jitter_s)):
            if not 0 <= seconds < math.inf:
                raise ValueError(f"{key} must be a duration of zero or more")
        if not 0 <= self.drift_ppm <= 50_000:
            raise ValueError("drift_ppm must be from 0 to 50000")
        for key, name, known in (("radio", self.radio, RADIOS), ("sensor", self.sensor, SENSORS)):
            if name is not None and name not in known:
                raise ValueError(f"{key} must be one of {', '.join(known)}")
