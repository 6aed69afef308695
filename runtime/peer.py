"""The station's end of its conversation with one node: sealing requests and matching replies."""

import secrets
from collections import deque

import msgspec

from runtime.contacts import COUNTERS_PER_QUERY, Contact
from runtime.node import frames
from runtime.node.frames import HEADER_BYTES, TAG_BYTES

_REMEMBERED_REQUESTS = 8
# Two stations that continued from the same counter could make the same request, and the second
# would get the first one's stored reply. So each skips ahead by a random amount.
_LONGEST_SKIP = 2048
# Even a node that keeps time with an RC oscillator is right to within this factor.
_CLOCK_DOUBT = 0.9
_ANSWERS = {
    frames.BAND: frames.REPORT,
    frames.TABLE: frames.REPORT,
    frames.LISTEN: frames.LISTENING,
    frames.INSTALL: frames.RECEIPT,
    frames.AUDIT: frames.RECEIPT,
}


class Request(msgspec.Struct, eq=False):
    """`boots` holds the boot ids that answered, of nodes that were up before it was first sent."""

    frame: bytes
    tag: bytes
    sent_s: float
    sends: int = 0
    boots: tuple[int, ...] = ()


class Reply(msgspec.Struct):
    peer: "Peer"
    request: Request
    kind: int
    boot: int
    counter: int
    body: bytes
    heard_s: float

    @property
    def uptime_s(self) -> float:
        """The node's clock, which a STATUS or a LISTENING carries."""
        return (frames.unpack_uptime(self.body) or 0) / 1000

    @property
    def rebooted_meanwhile(self) -> bool:
        """Whether the node may have started after the request was first sent."""
        waited_s = self.heard_s - self.request.sent_s
        return self.kind == frames.STATUS and self.uptime_s * _CLOCK_DOUBT <= waited_s


class Peer:
    def __init__(self, node_id: str, key: bytes, contact: Contact) -> None:
        self.id = node_id
        self.address = frames.address_of(node_id)
        self.contact = contact
        self._signer = frames.Signer(key)
        self._counter = 0
        self._recent: deque[Request] = deque(maxlen=_REMEMBERED_REQUESTS)

    def hello(self, now_s: float) -> Request:
        """Ask for the node's status. Random fields make sure that the answer is a fresh one."""
        boot, counter, query = secrets.randbits(24), secrets.randbits(32), secrets.randbits(8)
        return self._seal(
            frames.pack_header(frames.HELLO, self.address, boot, counter, query), now_s
        )

    def request(self, kind: int, body: bytes, base: int, query: int, now_s: float) -> Request:
        """Make a request with a new counter. `base` is the first that the query owns."""
        contact = self.contact
        assert contact.boot is not None
        counter = base + contact.offset
        if not self._counter < counter <= frames.MAX_COUNTER:
            counter = min(max(self._counter + 1, counter), frames.MAX_COUNTER)
            contact.offset = max(contact.offset, counter - base - COUNTERS_PER_QUERY + 1)
        self._counter = counter
        header = frames.pack_header(kind, self.address, contact.boot, counter, query)
        return self._seal(header + body, now_s)

    def match(self, frame: bytes, now_s: float) -> Reply | None:
        """Return the frame as a reply if it is this node's answer to a recent request."""
        for request in self._recent:
            if self._signer.accepts(frame, request.tag):
                kind, boot, counter, _ = frames.unpack_header(frame)
                if kind != frames.STATUS and kind != _ANSWERS.get(request.frame[0]):
                    return None
                body = frame[HEADER_BYTES:-TAG_BYTES]
                reply = Reply(self, request, kind, boot, counter, body, now_s)
                rebooted = kind == frames.STATUS and reply.rebooted_meanwhile
                if not (rebooted or boot in request.boots):
                    request.boots += (boot,)
                return reply
        return None

    def adopt(self, status: Reply, base: int) -> None:
        """Take the node's word for its boot id and counter."""
        contact = self.contact
        if status.boot != contact.boot:
            contact.rhythm, contact.clock, contact.audited = None, None, 0.0
        if status.boot != contact.boot or status.counter > max(self._counter, base - 1):
            self._counter = status.counter + 1 + secrets.randbelow(_LONGEST_SKIP)
            contact.offset = max(0, self._counter - base)
        contact.boot = status.boot
        contact.misses = 0

    def _seal(self, message: bytes, now_s: float) -> Request:
        frame = self._signer.seal(message)
        request = Request(frame, frame[-TAG_BYTES:], now_s)
        self._recent.appendleft(request)
        return request
