"""The nodes' end of a real link: a broker, a serial port, or a pty made for the purpose."""

import os
import select
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from runtime.errors import InputError
from runtime.link import Link
from runtime.links.address import BrokerAddress, PortAddress
from runtime.links.connection import connect
from runtime.node.wire import PING, PONG, Decoder, encode


@contextmanager
def nodes_end(address: BrokerAddress | PortAddress) -> Iterator[Link]:
    """A serial address that names nothing yet becomes a link to a new pty."""
    port = address.port if isinstance(address, PortAddress) else ""
    if port and "://" not in port and os.name == "posix" and not Path(port).exists():
        if Path(port).absolute().is_relative_to("/dev") and not port.startswith("/dev/shm/"):
            raise InputError(
                f"{port}: no such port; for a pty, name a new file, as in serial:nodes"
            )
        with pty_at(Path(port)) as pty:
            yield pty
    else:
        with connect(address, for_nodes=True) as connection:
            yield connection.link


class Pty:
    """Stands where the bridge would, so it answers pings."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self._decoder = Decoder()
        self._frames: deque[bytes] = deque()

    def send(self, node_id: str, frame: bytes) -> None:
        with suppress(BlockingIOError):  # Nobody is reading, so the bytes are lost, as on a wire.
            os.write(self.descriptor, encode(frame))

    def receive(self, timeout_s: float) -> bytes | None:
        deadline_s = time.monotonic() + timeout_s
        while not self._frames:
            left_s = max(0.0, deadline_s - time.monotonic())
            if not select.select([self.descriptor], [], [], left_s)[0]:
                return None
            for frame in self._decoder.feed(os.read(self.descriptor, 4096)):
                if frame == PING:
                    self.send("", PONG)
                else:
                    self._frames.append(frame)
        return self._frames.popleft()

    def now(self) -> float:
        return time.monotonic()


@contextmanager
def pty_at(path: Path) -> Iterator[Pty]:
    import tty

    with ExitStack() as stack:
        ours, theirs = os.openpty()
        stack.callback(os.close, ours)
        stack.callback(os.close, theirs)  # Held open, so that a station may come and go.
        tty.setraw(theirs)
        os.set_blocking(ours, False)
        path.unlink(missing_ok=True)  # At most a dangling link, from an emulator that was killed.
        path.symlink_to(os.ttyname(theirs))
        stack.callback(path.unlink, missing_ok=True)
        yield Pty(ours)
