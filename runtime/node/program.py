"""What a node does with a frame, and when it may sleep. It does no I/O of its own.

A node samples only for an authentic request that names its present boot id and a counter above
any that it has accepted. So nothing need be remembered across a reboot but the boot id itself.
"""

from runtime.node import frames
from runtime.node.frames import HEADER_BYTES, TAG_BYTES
from runtime.node.rule import take_readings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# How long a node stays awake after answering: long enough for a lost reply to be asked for again.
LINGER_MS = 1500
# Anyone can replay a frame, so only this many in a row that bring nothing new put off sleep.
MAX_LINGERS = 24


class Program:
    """`read` gives a reading or None, and `uptime_ms` the time since boot.

    With `listen`, a period and a window in milliseconds, the node sleeps between windows. After
    boot it first listens for one whole period, so that a station can find it and line it up.
    """

    def __init__(
        self,
        node_id: str,
        key: bytes,
        boot: int,
        read: "Callable[[], float | None]",
        uptime_ms: "Callable[[], int]",
        listen: "tuple[int, int] | None" = None,
    ) -> None:
        self.address = frames.address_of(node_id)
        self.boot = boot
        self.counter = 0
        self.query = 0
        self.windows = (0, listen[0] * 1000, listen[1]) if listen else None
        self.awake_until_ms = listen[0] if listen else 0
        self._signer = frames.Signer(key)
        self._read = read
        self._uptime_ms = uptime_ms
        self._request = b""
        self._reply = b""
        self._lingers = 0

    def handle(self, frame: bytes) -> "bytes | None":
        """Return the reply to a frame, or None if it deserves none."""
        if (
            frames.address_in(frame) != self.address
            or not frames.HELLO <= frame[0] <= frames.AUDIT
            or not self._signer.accepts(frame)
        ):
            return None
        if self._lingers and self._uptime_ms() > self.awake_until_ms + LINGER_MS:
            self._lingers = 0
        tag = frame[-TAG_BYTES:]
        reply = self._reply if tag == self._request else self._answer(frame, tag)
        if self.windows and self._lingers < MAX_LINGERS:
            self._lingers += 1
            self.awake_until_ms = max(self.awake_until_ms, self._uptime_ms() + LINGER_MS)
        return reply

    def rest_ms(self) -> int:
        """Return how long the node may sleep from now: 0 while it should listen."""
        if self.windows is None:
            return 0
        now_ms = self._uptime_ms()
        opens_ms, every_us, for_ms = self.windows
        phase_us = (now_ms - opens_ms) * 1000 % every_us
        if now_ms < self.awake_until_ms or phase_us < for_ms * 1000:
            return 0
        return (every_us - phase_us + 999) // 1000

    def _answer(self, frame: bytes, tag: bytes) -> "bytes | None":
        kind, boot, counter, query = frames.unpack_header(frame)
        if kind == frames.HELLO or boot != self.boot or counter <= self.counter:
            return self._seal(frames.STATUS, query, frames.pack_uptime(self._uptime_ms()), tag)
        self.counter, self.query = counter, query
        result = self._act(kind, frame[HEADER_BYTES:-TAG_BYTES])
        if result is None:
            return None
        self._lingers = 0
        self._request, self._reply = tag, self._seal(result[0], query, result[1], tag)
        return self._reply

    def _act(self, kind: int, body: bytes) -> "tuple[int, bytes] | None":
        """Carry out a fresh request, and return its reply's kind and body."""
        if kind == frames.LISTEN:
            windows = frames.unpack_windows(body)
            if windows is None:
                return None
            self.windows, self.awake_until_ms = windows, 0
            return frames.LISTENING, frames.pack_uptime(self._uptime_ms())
        order = frames.unpack_rule(kind, body)
        if order is None:
            return None
        report = take_readings(order[0], order[1], order[2], self._read)
        return frames.REPORT, frames.pack_report(report)

    def _seal(self, kind: int, query: int, body: bytes, request_tag: bytes) -> bytes:
        header = frames.pack_header(kind, self.address, self.boot, self.counter, query)
        return self._signer.seal(header + body, request_tag)
