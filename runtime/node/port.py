"""A board's serial port to the station: its console, or a UART."""

import select

from runtime.node import wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

LONGEST_FRAME = 2048
_MOST_AT_ONCE = 256


class Port:
    def __init__(self, reader: "BinaryIO", writer: "BinaryIO") -> None:
        self._reader = reader
        self._writer = writer
        self._poll = select.poll()
        self._poll.register(reader, select.POLLIN)
        self._decoder = wire.Decoder(LONGEST_FRAME + LONGEST_FRAME // 4)  # Room for escapes.
        self._frames: list[bytes] = []

    def send(self, frame: bytes) -> None:
        self._writer.write(wire.encode(frame))

    def receive(self, timeout_ms: int) -> "bytes | None":
        """Return a frame, or None after at most `timeout_ms`. The station's pings are answered."""
        if not self._frames and self._poll.poll(timeout_ms):
            for frame in self._decoder.feed(self._read()):
                if frame == wire.PING:
                    self.send(wire.PONG)
                else:
                    self._frames.append(frame)
        return self._frames.pop(0) if self._frames else None

    def _read(self) -> bytes:
        # A console blocks until it has all the bytes asked for, so ask for one at a time.
        data = bytearray()
        while True:
            byte = self._reader.read(1)
            if byte == b"":
                raise EOFError
            data.extend(byte or b"")
            if len(data) >= _MOST_AT_ONCE or not self._poll.poll(0):
                return bytes(data)
