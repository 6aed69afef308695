"""Meeting nodes that sleep between listening windows, and keeping those windows lined up.

A HELLO costs a sleeping node nothing, so the station greets it across the whole span in which its
window may lie. Each answer carries the node's clock, from which the station learns its drift and
sets its period to match. Times here are Unix seconds, mapped onto the link's clock by `set_clock`.
"""

import math
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from runtime.caller import Call, Caller
from runtime.contacts import Rhythm
from runtime.node import frames
from runtime.node.program import LINGER_MS
from runtime.peer import Reply
from runtime.spec import Listen, Node
from runtime.station import Station
from runtime.windows import window_offsets

UNKNOWN_DRIFT = 1000e-6  # Far worse than any crystal, so that a drift is soon measured.
WANDER = 20e-6  # What temperature may add to a drift that has been measured.
GREETINGS_PER_WINDOW = 8
_CLOCK_JUMP_S = 0.25
_SHORTEST_WAIT_S = 0.1
_LONGEST_BACK_OFF = 6  # A lost node is searched for at least once in 2 ** 6 periods.


def greeting_gap_s(listen: Listen) -> float:
    return listen.for_s / GREETINGS_PER_WINDOW


class Sleepers:
    """`upkeep` totals the energy of wake-ups that served no visit. Batteries are charged for it."""

    def __init__(self, station: Station, caller: Caller) -> None:
        self.offsets = window_offsets(station.plan)
        self.upkeep = 0.0
        self._station = station
        self._caller = caller
        self._nodes = station.plan.nodes
        self._index = {self._nodes[index].id: index for index in self.offsets}
        self._epoch_s: float | None = None
        self._beat_s = 0.0
        self._searches: dict[int, float] = {}

    def set_clock(self, at: datetime) -> None:
        """Say what time it is. If the wall clock has jumped, the windows stay where they were."""
        plan = self._station.plan
        zone = ZoneInfo(plan.schedule.timezone if plan.schedule else plan.timezone)
        offset = at.astimezone(zone).utcoffset() or timedelta()
        between_s = plan.schedule and plan.schedule.between_s
        self._beat_s = (between_s[0] if between_s else 0.0) - offset.total_seconds()
        epoch_s = at.timestamp() - self._caller.link.now()
        jump_s = 0.0 if self._epoch_s is None else epoch_s - self._epoch_s
        if self._epoch_s is None or abs(jump_s) > _CLOCK_JUMP_S:
            self._epoch_s = epoch_s
            self._searches.clear()
            for contact in self._caller.contacts.nodes.values():
                if contact.rhythm:
                    contact.rhythm.opens_s += jump_s
                    contact.rhythm.told_s += jump_s
                if contact.clock:
                    contact.clock = (contact.clock[0] + jump_s, *contact.clock[1:])

    def rouse(self, index: int, until_s: float) -> Reply | None:
        """Wait for the node's window and return its status, or None if it is missed or too late.

        Meanwhile, any other node that has never been met is sought and lined up.
        """
        peer, listen = self._caller.peer(self._nodes[index].id), self._listen(index)
        limit_s = until_s + self._epoch()
        if self._is_stranger(index):
            opens_s, closes_s = self._now(), self._now() + listen.every_s + listen.for_s
        else:
            opens_s, closes_s = self._window(index)
        if opens_s >= limit_s:
            return None
        first = True
        while (now_s := self._now()) < min(closes_s, limit_s) and not self._caller.stopping():
            sought = [index] if now_s >= opens_s else []
            if not (first and sought):
                sought += [k for k in self.offsets if k != index and self._is_stranger(k)]
            first = False
            if not sought:
                self._sleep(opens_s)
            elif status := self._sweep(sought, limit_s):
                if status.peer is peer:
                    return status
                self._tune(status, limit_s)
        if self._now() >= closes_s:
            searched = self.offsets if self._is_stranger(index) else ()
            for missing in {index, *filter(self._is_stranger, searched)}:
                self._caller.peer(self._nodes[missing].id).contact.misses += 1
        return None

    def hurry(self, call: Call, status: Reply) -> None:
        """Shorten a call's wait, so that a retry finds the node awake and keeps the next window."""
        round_trip_s = status.heard_s - status.request.sent_s
        wait_s = min(max(4 * round_trip_s, _SHORTEST_WAIT_S), LINGER_MS / 3000)
        call.wait_s = min(call.wait_s, max(wait_s, 1.5 * round_trip_s))

    def line_up(self, status: Reply, until_s: float) -> None:
        """Correct the windows of a node that is awake, if they have strayed or soon will."""
        index, contact = self._index[status.peer.id], status.peer.contact
        if not self._needs_telling(index, early=2.0):
            return
        listen, doubt_s = self._listen(index), (status.heard_s - status.request.sent_s) / 2 + 1e-3
        then_s = status.heard_s + self._epoch() - doubt_s
        first_s, first_uptime_s, first_doubt_s = contact.clock or (then_s, status.uptime_s, doubt_s)
        rate, error = 1.0, UNKNOWN_DRIFT
        if then_s > first_s:
            measured = (status.uptime_s - first_uptime_s) / (then_s - first_s)
            spread = (doubt_s + first_doubt_s) / (then_s - first_s)
            if (spread < UNKNOWN_DRIFT or abs(measured - 1) > 2 * spread) and 0.5 < measured < 2:
                rate, error = measured, spread + WANDER
        contact.clock = (first_s, first_uptime_s, first_doubt_s)
        opens_s = then_s + (self._slot_s(index) - then_s) % listen.every_s
        body = frames.pack_windows(
            round(1000 * (status.uptime_s + (opens_s - then_s) * rate)),
            max(1, round(1e6 * listen.every_s * rate)),
            math.ceil(1000 * listen.for_s),
        )
        call = Call(status.peer, self._caller.patience)
        call.until_s = until_s
        self.hurry(call, status)
        # A node that reboots meanwhile has a new clock, to which these times do not apply.
        if self._caller.call(call, frames.LISTEN, body) and contact.boot == status.boot:
            contact.rhythm = Rhythm(opens_s, listen.every_s, then_s, error)
        elif call.exposed:
            contact.misses = max(1, contact.misses)

    def tend(self, until_s: float) -> None:
        """Until then, look for lost nodes and correct drifting ones. Return once none is due."""
        limit_s = until_s + self._epoch()
        while (now_s := self._now()) < limit_s and not self._caller.stopping():
            due = {index: self._due_s(index, limit_s) for index in self.offsets}
            if ready := [index for index, due_s in due.items() if due_s <= now_s]:
                if status := self._sweep(ready, limit_s):
                    self._tune(status, limit_s)
            elif (next_s := min(due.values(), default=math.inf)) < limit_s:
                self._sleep(next_s)
            else:
                return

    def _due_s(self, index: int, limit_s: float) -> float:
        """Return when a node should next be greeted for upkeep alone."""
        contact, listen = self._caller.peer(self._nodes[index].id).contact, self._listen(index)
        if contact.rhythm and not contact.misses:
            self._searches.pop(index, None)
            opens_s, closes_s = self._window(index, at_leisure=True)
            if not self._needs_telling(index, 1.0, min(limit_s, closes_s)):
                return math.inf
            if closes_s - self._now() < 2 * greeting_gap_s(listen):
                contact.misses = 1
            return opens_s
        start_s = self._searches.setdefault(index, self._now())
        if self._now() > start_s + listen.every_s + listen.for_s:
            contact.misses += 1
            start_s += listen.every_s * 2 ** min(contact.misses, _LONGEST_BACK_OFF)
            start_s = self._searches[index] = max(start_s, self._now())
        return start_s

    def _tune(self, status: Reply, limit_s: float) -> None:
        node = self._nodes[self._index[status.peer.id]]
        self._charge(node)
        self.line_up(status, limit_s - self._epoch())

    def _charge(self, node: Node) -> None:
        self.upkeep += node.wake
        self._station.accounts.charge(node, node.wake, self._now())

    def _sweep(self, indices: list[int], limit_s: float) -> Reply | None:
        """Greet each node once, and return the first status that any of them gives."""
        caller = self._caller
        peers = [caller.peer(self._nodes[index].id) for index in indices]
        for peer in peers:
            caller.greet(peer)
        gap_s = min(greeting_gap_s(self._listen(index)) for index in indices)
        until_s = min(self._now() + gap_s, limit_s) - self._epoch()
        while reply := caller.listen(until_s):
            fresh = reply.heard_s - reply.request.sent_s < caller.patience.reply_s + gap_s
            if fresh and reply.request.frame[0] == frames.HELLO and reply.peer in peers:
                strayed = reply.peer.contact.misses > 0
                caller.adopt(reply)
                if strayed:
                    reply.peer.contact.rhythm = None
                return reply
        return None

    def _window(self, index: int, at_leisure: bool = False) -> tuple[float, float]:
        """Return the next span in which the node's window may be open.

        In a query the span ends early, so that a dead node costs the next one its window only if
        that has slid too. `at_leisure`, it covers all that the node's clock could have lost.
        """
        listen, now_s = self._listen(index), self._now()
        rhythm = self._caller.peer(self._nodes[index].id).contact.rhythm
        opens_s, every_s, slide_s = self._slot_s(index), listen.every_s, 0.0
        if rhythm:
            opens_s, every_s = rhythm.opens_s, rhythm.every_s
            beat_s = now_s - math.remainder(now_s - opens_s, every_s)
            slide_s = min(rhythm.error * abs(beat_s - rhythm.told_s), every_s / 4)
        last_s = opens_s + listen.for_s - greeting_gap_s(listen) + (slide_s if at_leisure else 0.0)
        opens_s += math.ceil((now_s - last_s) / every_s) * every_s
        late_s = slide_s if at_leisure else min(slide_s, listen.for_s / 4)
        return opens_s - slide_s, opens_s + listen.for_s + late_s

    def _needs_telling(self, index: int, early: float, at_s: float | None = None) -> bool:
        """Say whether the windows may be a quarter of their length (over `early`) out of place."""
        listen, rhythm = (
            self._listen(index),
            self._caller.peer(self._nodes[index].id).contact.rhythm,
        )
        if rhythm is None or rhythm.every_s != listen.every_s:
            return True
        misplaced_s = abs(math.remainder(rhythm.opens_s - self._slot_s(index), listen.every_s))
        age_s = max(0.0, (self._now() if at_s is None else at_s) - rhythm.told_s)
        slide_s = rhythm.error * age_s if age_s > listen.every_s / 2 else 0.0
        return early * (misplaced_s + slide_s) > listen.for_s / 4

    def _is_stranger(self, index: int) -> bool:
        contact = self._caller.peer(self._nodes[index].id).contact
        return contact.rhythm is None and not contact.misses

    def _sleep(self, until_s: float) -> None:
        while self._caller.listen(until_s - self._epoch() + 1e-6):
            pass

    def _slot_s(self, index: int) -> float:
        return self._beat_s + self.offsets[index]

    def _listen(self, index: int) -> Listen:
        listen = self._nodes[index].listen
        assert listen is not None
        return listen

    def _epoch(self) -> float:
        assert self._epoch_s is not None
        return self._epoch_s

    def _now(self) -> float:
        return self._caller.link.now() + self._epoch()
