"""Frames through a serial port, behind which stand a bridge and many nodes, or one node.

The link is up once the other end has answered a ping. So a board that restarts as the port opens
costs no node a call, and a stranger that takes over the port's name is sent no frames.
"""

import errno
import logging
import sys
import time
from collections import deque

import serial

from runtime.errors import InputError, OperationError
from runtime.links.address import PortAddress
from runtime.node.wire import PING, PONG, Decoder, encode

if sys.platform == "win32":
    _FAILURES = (OSError,)
else:
    import termios

    _FAILURES = (OSError, termios.error)  # SerialException is an OSError.

log = logging.getLogger(__name__)

READ_S = 0.02  # Fixed, since changing a port's time-out reconfigures it.
WRITE_S = 10.0
PING_S = 0.25
FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 0.25, 4.0
LONGEST_FRAME = 1 << 16


class PortLink:
    """`for_nodes` takes the nodes' end, for an emulator."""

    def __init__(self, address: PortAddress, for_nodes: bool = False) -> None:
        self.address = address
        self.trouble = ""
        self._for_nodes = for_nodes
        self._port: serial.Serial | None = None
        self._decoder = Decoder(LONGEST_FRAME)
        self._frames: deque[bytes] = deque(maxlen=4096)
        self._greeted = False
        self._busy = False
        self._next_try_s = 0.0
        self._backoff_s = FIRST_BACKOFF_S

    @property
    def noise(self) -> int:
        """How many runs of bytes were no frame: boot banners, damage, or another reader's work."""
        return self._decoder.discarded

    def start(self, patient: bool = False) -> None:
        """Open the port. A `patient` caller may start before the adapter is plugged in."""
        self._open()
        if self._port is None and (self._busy or not patient):
            raise OperationError(self.trouble)

    def close(self) -> None:
        port, self._port, self._greeted = self._port, None, False
        if port is not None:
            try:
                port.close()
            except _FAILURES:
                log.debug("%s did not close cleanly", self.address)

    def up(self, wait_s: float) -> bool:
        deadline_s = time.monotonic() + wait_s
        self._work(wait=False)
        while not self._greeted and time.monotonic() < deadline_s:
            self._work(wait=True)
        return self._greeted

    def send(self, node_id: str, frame: bytes) -> None:
        if self._greeted:
            self._write(frame)

    def receive(self, timeout_s: float) -> bytes | None:
        deadline_s = time.monotonic() + timeout_s
        while not self._frames:
            self._work(wait=timeout_s > 0)
            if not self._frames and time.monotonic() >= deadline_s:
                return None
        return self._frames.popleft()

    def now(self) -> float:
        return time.monotonic()

    def _work(self, wait: bool) -> None:
        """Take the next step towards being up, and read what has come."""
        if not self._greeted and time.monotonic() >= self._next_try_s:
            if self._port is None:
                self._open()
            else:
                self._next_try_s = time.monotonic() + PING_S
                self._write(PING)
        if self._port is None:
            time.sleep(READ_S * wait)
            return
        try:
            data = self._port.read(max(int(wait), self._port.in_waiting))
        except _FAILURES as error:
            self._lose(error)
            return
        for frame in self._decoder.feed(data):
            if frame == PONG:
                self._greet()
            elif frame != PING:
                self._frames.append(frame)
            elif self._for_nodes:
                self._write(PONG)

    def _open(self) -> None:
        address = self.address
        try:
            port = serial.serial_for_url(
                address.port, address.baud, timeout=READ_S, exclusive=True, do_not_open=True
            )
            if not address.port.startswith("rfc2217:"):  # It refuses a time-out on writing.
                port.write_timeout = WRITE_S
            port.dtr, port.rts = address.dtr, address.rts  # Before opening: they may hold a reset.
            port.open()
        except ValueError as error:
            raise InputError(f"{address}: {error}") from error
        except _FAILURES as error:
            code = error.args[0] if error.args else None
            self._busy = code in (errno.EAGAIN, errno.EBUSY)
            self.trouble = f"cannot open {address}: {_cause(code) or error}"
            self._back_off()
            return
        self._port = port
        self.trouble = (
            f"nothing answers on {address}; check the baud rate and that the board runs the "
            "bridge, try ?dtr=off&rts=off, or add ?handshake=off for a transparent radio"
        )
        if self._for_nodes or not address.handshake:
            self._greet()

    def _greet(self) -> None:
        self._greeted, self.trouble, self._backoff_s = True, "", FIRST_BACKOFF_S

    def _write(self, frame: bytes) -> None:
        try:
            if self._port is not None:
                self._port.write(encode(frame))
        except _FAILURES as error:
            self._lose(error)

    def _lose(self, error: Exception) -> None:
        self.close()
        self.trouble = f"lost {self.address}: {error}"
        log.warning("%s (trying again)", self.trouble)
        self._back_off()

    def _back_off(self) -> None:
        self._next_try_s = time.monotonic() + self._backoff_s
        self._backoff_s = min(2 * self._backoff_s, LONGEST_BACKOFF_S)


def _cause(code: object) -> str | None:
    if code in (errno.EAGAIN, errno.EBUSY):
        return "another program has the port"
    if code == errno.EACCES:
        return "permission denied; add this user to the port's group, often dialout"
    if code == errno.ENOENT:
        return "no such port; `python -m serial.tools.list_ports` lists them"
    return None
