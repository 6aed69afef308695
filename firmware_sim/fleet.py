"""Emulated nodes and the air between them and the station. The caller supplies the time."""

import math
from collections.abc import Sequence
from heapq import heappop, heappush
from random import Random

import msgspec

from firmware_sim.board import Board
from firmware_sim.emulation import Emulation
from firmware_sim.signals import Scene, Signals
from runtime.keys import Keys
from runtime.node import frames
from runtime.spec import Node


class Delivery(msgspec.Struct):
    """A frame from `node` that reaches the station at `at_s`."""

    at_s: float
    node: str
    frame: bytes


class Fleet:
    """Faults are drawn from `seed`. The nodes boot just before `now_s`, or before the first frame.

    `trail` lists the nodes called since `begin`, in order.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        keys: Keys,
        signals: Signals,
        emulation: Emulation | None = None,
        seed: int = 0,
        now_s: float | None = None,
    ) -> None:
        self.emulation = emulation = emulation or Emulation()
        self.trail: list[Board] = []
        self.scene = Scene(signals)
        self._rng = Random(seed)
        self._keys = keys
        self._started = now_s is not None
        self._events: list[tuple[float, int, bool, Board, bytes]] = []
        self._posted = 0
        self._is_faulty = any((emulation.loss, emulation.duplicates, emulation.corruption))
        self._is_plain = not (self._is_faulty or emulation.jitter_s or emulation.radio)
        self.boards = {
            node.id: Board(
                node, keys.node(node.id), self.scene, i, emulation, self._rng, now_s or 0.0
            )
            for i, node in enumerate(nodes)
        }
        self.meters = {name: board.meter for name, board in self.boards.items()}
        self._by_address: dict[int, list[Board]] = {}
        for board in self.boards.values():
            self._by_address.setdefault(board.program.address, []).append(board)
        self._origin_s = 0.0

    @property
    def next_s(self) -> float:
        """When the next frame in flight arrives."""
        return self._events[0][0] + self._origin_s if self._events else math.inf

    def begin(self, run: int) -> None:
        """Move the world to a numbered run."""
        self.scene.begin(run)
        self.trail = []

    def post(self, frame: bytes, now_s: float, node_id: str | None = None) -> None:
        """Send a frame from the station. Without `node_id`, it goes to the node that it is for."""
        now_s = self._local(now_s)
        board = self._addressee(frame) if node_id is None else self.boards.get(node_id)
        if board is None or not frame:
            return
        if not self.scene.follows and (not self.trail or self.trail[-1] is not board):
            self.trail.append(board)
        board.called(frame, now_s)
        self._carry(board, frame, now_s, True)

    def collect(self, until_s: float) -> Delivery | None:
        """Run on until a frame reaches the station, or return None if none does by `until_s`."""
        events, until_s = self._events, until_s - self._origin_s
        while events and events[0][0] <= until_s:
            at_s, _, to_node, board, frame = heappop(events)
            if not to_node:
                if frame[0] == frames.STATUS:
                    board.refused(at_s)
                return Delivery(at_s + self._origin_s, board.node.id, frame)
            if reply := self._deliver(board, frame, at_s):
                self._carry(board, reply, board.now_s, False)
        return None

    def reboot(self, node_id: str, now_s: float) -> None:
        self.boards[node_id].reboot(self._local(now_s))

    def advance(self, now_s: float) -> None:
        """Bring every meter up to date."""
        for board in self.boards.values():
            board.advance(self._local(now_s))

    def _local(self, now_s: float) -> float:
        if not self._started:
            self._started, self._origin_s = True, now_s
        return now_s - self._origin_s

    def _addressee(self, frame: bytes) -> Board | None:
        for board in self._by_address.get(frames.address_in(frame), ()):
            if frames.Signer(self._keys.node(board.node.id)).accepts(frame):
                return board
        return None

    def _deliver(self, board: Board, frame: bytes, at_s: float) -> bytes | None:
        if not self.emulation.reboots or self._rng.random() >= self.emulation.reboots:
            return board.hear(frame, at_s)
        if self._rng.random() < 0.5:
            board.hear(frame, at_s)
        board.reboot(at_s)
        return None

    def _carry(self, board: Board, frame: bytes, at_s: float, to_node: bool) -> None:
        if self._is_plain:
            self._enqueue(at_s + self.emulation.delay_s, to_node, board, frame)
            return
        if self.emulation.radio:
            (board.receive if to_node else board.transmit)(len(frame))
        self._schedule(board, frame, at_s, to_node)

    def _schedule(self, board: Board, frame: bytes, at_s: float, to_node: bool) -> None:
        emulation = self.emulation
        for copy in self._copies(frame) if self._is_faulty else (frame,):
            jitter_s = emulation.jitter_s and emulation.jitter_s * self._rng.random()
            self._enqueue(at_s + emulation.delay_s + jitter_s, to_node, board, copy)

    def _enqueue(self, at_s: float, to_node: bool, board: Board, frame: bytes) -> None:
        self._posted += 1
        heappush(self._events, (at_s, self._posted, to_node, board, frame))

    def _copies(self, frame: bytes) -> list[bytes]:
        emulation, rng, copies = self.emulation, self._rng, []
        for _ in range(1 + (rng.random() < emulation.duplicates)):
            if rng.random() < emulation.loss:
                continue
            copy = bytearray(frame)
            if rng.random() < emulation.corruption:
                copy[rng.randrange(len(copy))] ^= 1 << rng.randrange(8)
            copies.append(bytes(copy))
        return copies
