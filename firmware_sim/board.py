"""One emulated node: the real node program, with a sensor, a clock and a battery around it."""

import json
import math
import zlib
from collections.abc import Callable
from random import Random

from firmware_sim.emulation import Emulation
from firmware_sim.meter import Meter
from firmware_sim.profiles import RADIOS, SENSORS
from firmware_sim.signals import Scene
from runtime.node import frames
from runtime.node.lookup import cost_of
from runtime.node.program import LINGER_MS, Program
from runtime.node.relay import Relay
from runtime.priors import States
from runtime.spec import DAY_S, Node
from runtime.windows import listen_ms

# What dying sensors report: an SHT11 on a low battery, a DS18B20 just reset or cut off, and NaN.
JUNK = (122.153, 85.0, -127.0, math.nan)
_LINGER_S = LINGER_MS / 1000
_UP_AT_START_S = 1.0


class Board:
    """Its sensor is number `index` of the `scene`.

    Without a radio profile the battery pays `wake` and `idle`; with one, for the radio's real time.
    On a mesh it pays for each packet that it sends instead of `wake`.
    """

    def __init__(
        self,
        node: Node,
        key: bytes,
        scene: Scene,
        index: int,
        emulation: Emulation,
        rng: Random,
        now_s: float,
    ) -> None:
        self.node = node
        self.meter = Meter()
        self.dead = node.id in emulation.dead
        self.pays_wake = True
        self._busy_until_s = now_s
        self._is_flat = False
        self._send: Callable[[bytes], None] | None = None
        self._key = key
        self._scene, self._index = scene, index
        self._rng = rng
        self._fault_chance = emulation.sensor_faults
        self._junk = [x for x in JUNK if node.valid and not node.valid[0] <= x <= node.valid[1]]
        self._radio = RADIOS[emulation.radio] if emulation.radio else None
        self._joules = SENSORS[emulation.sensor] if emulation.sensor else None
        self._states = node.prior if isinstance(node.prior, States) else None
        self._rate = 1 + rng.uniform(-1e-6, 1e-6) * emulation.drift_ppm
        self.now_s = now_s
        self._taken: list[float] = []
        self._refused_s = self._heard_s = -math.inf
        self._last_call = b""
        self._visited = False
        self._sleeps = node.listen is not None
        self._start(rng.getrandbits(24), now_s - _UP_AT_START_S)

    def reboot(self, now_s: float) -> None:
        self.advance(now_s)
        self.meter.reboots += 1
        self._start((self.program.boot + 1) & frames.MAX_BOOT, self.now_s)

    def called(self, frame: bytes, now_s: float) -> None:
        """Count a frame that the station sent, whether or not it arrives.

        The request that follows a refusal finds the node awake. A sleeper counts what it hears.
        """
        corrects = (
            now_s - self._refused_s <= _LINGER_S
            and frame[0] != frames.HELLO
            and frame != self._last_call
        )
        self._refused_s, self._last_call = -math.inf, frame
        if not corrects and not self._sleeps:
            self.meter.calls += 1
            self._wake()

    def refused(self, now_s: float) -> None:
        """Note that this node's STATUS has reached the station."""
        self._refused_s = now_s

    def relay_through(self, send: Callable[[bytes], None]) -> None:
        """Run the program that also relays, from now on."""
        self._send = send
        self._start(self.program.boot, self._booted_s)

    def is_alive(self, now_s: float) -> bool:
        self.advance(now_s)
        return not (self.dead or self._is_flat)

    def time_of(self, uptime_ms: int) -> float:
        """Return a moment at which the node's clock has just reached an uptime."""
        return self._booted_s + (uptime_ms + 0.5) / 1000 / self._rate

    def hear(self, frame: bytes, now_s: float) -> bytes | None:
        """Run the program on a frame. It is deaf while it reads, and replies at its own `now_s`."""
        self.advance(now_s)
        if now_s < self._busy_until_s or self.dead or self._is_flat:
            return None
        if self._sleeps and self.program.rest_ms():
            return None
        reply = self.program.handle(frame)
        if self._sleeps and reply:
            self._count_wake(frame[0], now_s)
        if self._taken:
            self._busy_until_s = self.now_s
            self._pay_for_readings()
        return None if self._is_flat else reply

    def transmit(self, payload_bytes: int, price: float = 0.0) -> None:
        """Meter one packet: by its time on the air under a radio profile, or else at `price`."""
        if self._radio:
            airtime_s = self._radio.airtime_s(payload_bytes)
            self.meter.sending_s += airtime_s
            price = airtime_s * (self._radio.sending_w - self._radio.listening_w)
        self._draw(price)

    def receive(self, payload_bytes: int) -> None:
        """Meter a packet heard. It draws what listening does, which `advance` counts."""
        if self._radio:
            self.meter.receiving_s += self._radio.airtime_s(payload_bytes)

    def advance(self, now_s: float) -> None:
        """Let time pass, and meter it."""
        span_s = now_s - self.now_s
        if span_s <= 0:
            return
        listening_s = self._listening_s(now_s) if self._sleeps else span_s
        self.now_s = now_s
        meter, radio = self.meter, self._radio
        meter.listening_s += listening_s
        meter.sleeping_s += span_s - listening_s
        if radio:
            idle = listening_s * radio.listening_w + (span_s - listening_s) * radio.sleeping_w
        else:
            idle = self.node.idle * span_s / DAY_S
        meter.idled += idle
        self._draw(idle, self.node.recharge * span_s / DAY_S, span_s)

    def _start(self, boot: int, at_s: float) -> None:
        windows = listen_ms(self.node)
        self._booted_s = at_s
        kind = Relay if self._send else Program
        self.program = kind(self.node.id, self._key, boot, self._read, self._uptime_ms, windows)
        if self._send and isinstance(self.program, Relay):
            self.program.equip(self._send, lambda data: json.loads(zlib.decompress(data)))

    def _uptime_ms(self) -> int:
        return int((self.now_s - self._booted_s) * self._rate * 1000)

    def _read(self) -> float | None:
        scene = self._scene
        if scene.follows and not self._taken:
            scene.follow(self._index, self.program)
        value = scene.read(self._index)
        if value is None:
            return None
        if self._fault_chance and self._rng.random() < self._fault_chance:
            value = self._rng.choice(self._junk or [math.nan])
        self._taken.append(value)
        if self.node.reading_s:
            done_ms = self._uptime_ms() + int(self.node.reading_s * 1000)
            self.program.awake_until_ms = max(self.program.awake_until_ms, done_ms)
            self.advance(self.now_s + self.node.reading_s)
        return value

    def _pay_for_readings(self) -> None:
        count, states = len(self._taken), self._states
        cost = self._walk_cost(states) if states else cost_of(self.node.cost, count)
        self._taken.clear()
        self.meter.readings += count
        self.meter.sensing += cost
        self._draw(self._joules[0] + (count - 1) * self._joules[1] if self._joules else cost)

    def _walk_cost(self, prior: States) -> float:
        state, cost, costs = prior.states[0], 0.0, self.node.cost
        for nth, value in enumerate(self._taken):
            cost += costs[min(nth, len(costs) - 1)] if state.cost is None else state.cost
            if state.outcomes:
                nearest = min([(abs(o.reading - value), o.next) for o in state.outcomes])
                state = prior.states[nearest[1]]
        return cost

    def _count_wake(self, kind: int, now_s: float) -> None:
        """Frames in quick succession share a wake-up, which is upkeep unless it brings a visit."""
        if now_s - self._heard_s > _LINGER_S:
            self.meter.upkeep += 1
            self._visited = False
            self._wake()
        self._heard_s = self.now_s
        if kind in (frames.BAND, frames.TABLE) and not self._visited:
            self._visited = True
            self.meter.upkeep -= 1
            self.meter.calls += 1

    def _wake(self) -> None:
        if self.pays_wake and not self._radio:
            self._draw(self.node.wake)

    def _listening_s(self, now_s: float) -> float:
        """Return how much of the time from the last event to `now_s` the radio was on."""
        assert self.program.windows is not None
        opens_ms, every_us, for_ms = self.program.windows
        start_ms, end_ms = ((t - self._booted_s) * self._rate * 1000 for t in (self.now_s, now_s))
        drowsy_ms = min(max(start_ms, self.program.awake_until_ms), end_ms)

        def open_until(at_ms: float) -> float:
            beats, phase_ms = divmod(at_ms - opens_ms, every_us / 1000)
            return beats * min(for_ms, every_us / 1000) + min(phase_ms, for_ms)

        on_ms = drowsy_ms - start_ms + open_until(end_ms) - open_until(drowsy_ms)
        return on_ms / 1000 / self._rate

    def _draw(self, energy: float, gained: float = 0.0, span_s: float = 0.0) -> None:
        meter, battery = self.meter, self.node.battery
        meter.used += energy
        if battery is None:
            return
        meter.drawn = max(0.0, meter.drawn + energy - gained)
        self._is_flat = meter.drawn > battery * (1 + 1e-9)
        if self._is_flat:
            if meter.flat_s is None:
                share = (meter.drawn - battery) / (energy - gained) if span_s else 0.0
                meter.flat_s = self.now_s - share * span_s
            meter.drawn = min(meter.drawn, battery * (1 + 1e-6) + 1e-12)
