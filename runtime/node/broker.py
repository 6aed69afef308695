"""A board's MQTT connection, at QoS 0, through a client with the interface of `umqtt.simple`."""

import select
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

STALL_MS = 5000
LONGEST_FRAME = 2048
_LONGEST_BACK_OFF_MS = 30_000


class _Socket:
    """Stands in for the client's socket, which would wait for ever on half a packet.

    It also sends each packet in one piece, and skips a payload too long for a small heap.
    """

    def __init__(self, sock: "Any") -> None:
        sock.setblocking(False)
        self._sock = sock
        self._poll = select.poll()
        self._unsent = b""

    def setblocking(self, _: bool) -> None:
        pass

    def close(self) -> None:
        self._sock.close()

    def ready(self, event: int, timeout_ms: int) -> bool:
        self._poll.register(self._sock, event)
        return bool(self._poll.poll(timeout_ms))

    def write(self, data: bytes, size: "int | None" = None) -> None:
        self._unsent += bytes(data)[:size]

    def flush(self) -> None:
        while self._unsent:
            self._await(select.POLLOUT)
            self._unsent = self._unsent[self._sock.write(self._unsent) or 0 :]

    def read(self, size: int) -> bytes:
        self.flush()
        data, wanted = b"", size <= LONGEST_FRAME
        while size:
            self._await(select.POLLIN)
            part = self._sock.read(min(size, 256))
            if part == b"":
                raise OSError("the broker closed the connection")
            if part:
                size -= len(part)
                data += part if wanted else b""
        return data

    def _await(self, event: int) -> None:
        if not self.ready(event, STALL_MS):
            raise OSError("the connection stalled")


class Broker:
    """`connect()` returns a connected client. A failure drops it, and a later call retries."""

    def __init__(
        self,
        connect: "Callable[[], Any]",
        request_topic: bytes,
        reply_topic: bytes,
        keepalive_ms: int,
        uptime_ms: "Callable[[], int]",
    ) -> None:
        self._connect = connect
        self._request_topic = request_topic
        self._reply_topic = reply_topic
        self._keepalive_ms = keepalive_ms
        self._uptime_ms = uptime_ms
        self._client: Any = None
        self._frames: list[bytes] = []
        self._pinged_ms = self._heard_ms = self._retry_ms = self._back_off_ms = 0

    def send(self, frame: bytes) -> None:
        try:
            if self._client:
                self._client.publish(self._reply_topic, frame)
                self._client.sock.flush()
        except Exception as error:  # umqtt reports a bad packet with whatever exception comes.
            self._fail(error)

    def receive(self, timeout_ms: int) -> "bytes | None":
        try:
            if self._client is None:
                self._open(timeout_ms)
            elif not self._frames:
                self._listen(min(timeout_ms, self._keepalive_ms // 4))
        except Exception as error:
            self._fail(error)
        return self._frames.pop(0) if self._frames else None

    def close(self) -> None:
        if self._client:
            self._client.sock.close()
        self._client = None

    def _open(self, timeout_ms: int) -> None:
        early_ms = self._retry_ms - self._uptime_ms()
        if early_ms > 0:
            time.sleep(min(early_ms, timeout_ms) / 1000)
            return
        client = self._client = self._connect()
        client.sock = _Socket(client.sock)
        client.set_callback(lambda _, frame: self._frames.append(frame))
        client.subscribe(self._request_topic)
        self._pinged_ms = self._heard_ms = self._uptime_ms()
        self._back_off_ms = 0

    def _listen(self, timeout_ms: int) -> None:
        client, now_ms = self._client, self._uptime_ms()
        if now_ms - self._pinged_ms >= self._keepalive_ms // 2:
            self._pinged_ms = now_ms
            client.ping()
            client.sock.flush()
        if client.sock.ready(select.POLLIN, timeout_ms):
            client.wait_msg()
            self._heard_ms = self._uptime_ms()
        elif self._uptime_ms() - self._heard_ms > 2 * self._keepalive_ms:
            raise OSError("the broker answers no ping")

    def _fail(self, error: Exception) -> None:
        print("mqtt:", repr(error))
        self.close()
        self._back_off_ms = min(2 * self._back_off_ms + 100, _LONGEST_BACK_OFF_MS)
        self._retry_ms = self._uptime_ms() + self._back_off_ms
