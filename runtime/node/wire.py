"""Frames on a byte stream, for both ends of a serial port.

A frame and its CRC-32 stand between two flags. Flags, and the bytes that a console acts on, are
escaped; 0x03 above all, which stops a MicroPython program. A flag always starts afresh, so noise
costs at most the frame that it falls in.
"""

import struct
from binascii import crc32

FLAG = b"\x7e"
# Too short to be frames. Whatever is wired to the port answers one with the other.
PING = b"ping"
PONG = b"pong"
# The escape comes first, so that it is not applied to its own output.
_PAIRS = [(bytes([byte]), bytes([0x7D, byte ^ 0x20])) for byte in b"\x7d\x7e\x03\x04\n\r\x11\x13"]


def encode(frame: bytes) -> bytes:
    data = frame + struct.pack(">I", crc32(frame))
    for byte, escaped in _PAIRS:
        data = data.replace(byte, escaped)
    return FLAG + data + FLAG


class Decoder:
    """`discarded` counts the runs of bytes that were no frame. A run past `longest` is dropped."""

    def __init__(self, longest: int = 1 << 19) -> None:
        self.discarded = 0
        self._buffer = bytearray(longest)  # One that grew would shred a board's small heap.
        self._length = 0

    def feed(self, data: bytes) -> "list[bytes]":
        """Take in bytes as they arrive, and return the frames that they complete."""
        parts, frames = data.split(FLAG), []
        for part in parts[:-1]:
            self._keep(part)
            run, self._length = bytes(memoryview(self._buffer)[: self._length]), 0
            for byte, escaped in reversed(_PAIRS):
                run = run.replace(escaped, byte)
            if len(run) > 4 and run[-4:] == struct.pack(">I", crc32(run[:-4])):
                frames.append(run[:-4])
            elif run:
                self.discarded += 1
        self._keep(parts[-1])
        return frames

    def _keep(self, part: bytes) -> None:
        end = self._length + len(part)
        if end > len(self._buffer):
            self.discarded += 1
            self._length = 0
        else:
            self._buffer[self._length : end] = part
            self._length = end
