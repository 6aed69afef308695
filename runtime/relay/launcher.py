"""Launching a relayed query, and launching it again past radios that are down.

A token that was not acknowledged may still have arrived. So a relaunch keeps the launch number and
starts where that copy would have to pass, and the node there lets only one of them through. What
the other copy could have spent on the way is presumed spent, and the relaunch's own fares must
come out of a reserve: the part of the budget that neither copy could use.
"""

import math
from dataclasses import dataclass, field
from itertools import dropwhile

from runtime.caller import Caller
from runtime.node import frames
from runtime.node.lookup import rank
from runtime.node.token import PAUSED, STALE, STUCK, Token, unpack_token
from runtime.relay.installer import HOPS_PER_REPLY, Installer
from runtime.relay.routes import relay_tries
from runtime.relay.slices import Walk

_POLL_S = 0.5
_TYPICAL_TRIES = 4  # As a multiple of those expected.
_FLOAT32_MARGIN = 1e-6


@dataclass
class Journey:
    """`token` is the last word of the query. `presumed` is what it may have spent beyond that.

    `passed` counts the stops that it got past, and `silent` lists those it had to leave out.
    """

    token: Token
    travel: float = 0.0
    presumed: float = 0.0
    written_off: float = 0.0
    passed: int = 0
    silent: list[int] = field(default_factory=list)
    complete: bool = True


class Launcher:
    def __init__(self, walk: Walk, caller: Caller, installer: Installer) -> None:
        self._walk, self._caller, self._installer = walk, caller, installer
        self._addresses = [frames.address_of(radio) for radio in walk.routes.radios]
        self._hops = [walk.routes.hops(stop) for stop in range(len(walk.nodes))]

    def run(
        self, token: Token, limits: tuple[float, float, float], at_s: float, until_s: float
    ) -> Journey:
        """Send a token along the tour within the sensing, travel and total `limits`."""
        walk, journey = self._walk, Journey(token)
        self._limits, self._at_s, self._until_s = limits, at_s, until_s
        self._heard: set[bytes] = set()
        token.launch = self._installer.next_launch()
        token.row = rank(walk.rules.spent_edges, 0.0)
        if walk.plan.budget.average is not None:
            token.cap = min(limits[2], 1e38) * (1 - _FLOAT32_MARGIN)
        refused = unanswered = False
        while (stop := self._next_stop(journey)) is not None:
            token = self._launch(journey, stop)
            result = self._await(token)
            if result is None:
                self._installer.doubt_all()
                if unanswered:
                    self._abandon(journey, token)
                    break
                unanswered, result = True, (token, -1)
            elif result[0].flags & STALE:
                journey.travel += 2 * walk.homes[stop]
                if refused:
                    journey.complete = False
                    break
                refused = True
                self._catch_up(token)
                continue
            if not self._take_in(journey, *result):
                break
        return journey

    def _catch_up(self, token: Token) -> None:
        """Another station has launched since. Find out how far its numbers went."""
        self._installer.doubt_all()
        self._installer.tend(self._at_s, self._until_s, self._until_s)
        token.launch = self._installer.next_launch()

    def _next_stop(self, journey: Journey) -> int | None:
        """Return the next stop that is up, if there is time and budget for it."""
        walk, caller = self._walk, self._caller
        stop = self._first_up(journey.passed)
        journey.silent += range(journey.passed, stop)
        journey.passed = stop
        if stop == len(walk.nodes):
            return None
        if caller.link.now() >= self._until_s or caller.stopping():
            journey.complete = False
            return None
        sensing = journey.token.sensing + walk.nodes[stop].cost[0]
        if self._affords(sensing, journey.travel + journey.presumed + 2 * walk.homes[stop]):
            return stop
        journey.complete = not journey.travel
        return None

    def _first_up(self, stop: int) -> int:
        stops = range(stop, len(self._walk.nodes))
        return next((k for k in stops if self._installer.is_up(k, self._at_s)), stops.stop)

    def _affords(self, sensing: float, travel: float) -> bool:
        sensing_limit, travel_limit, total_limit = self._limits
        return sensing <= sensing_limit and travel <= min(travel_limit, total_limit - sensing)

    def _launch(self, journey: Journey, stop: int) -> Token:
        walk, token, is_up = self._walk, journey.token, self._installer.is_up
        token.stop = token.until = stop
        token.flags &= ~(PAUSED | STUCK)
        for hops in self._hops[stop + 1 :]:
            if not hops or not all(is_up(radio, self._at_s) for _, radio, _ in hops):
                break
            token.until += 1
        token.detour = 0.0
        if stop or journey.travel:
            detour = journey.travel + journey.presumed + walk.homes[stop] - walk.reached[stop]
            token.detour = detour + abs(detour) * _FLOAT32_MARGIN
        frame = self._installer.signers[stop].seal(token.pack(frames.LAUNCH, self._addresses[stop]))
        self._caller.tally.attempts += 1
        self._caller.link.send(walk.routes.radios[stop], frame)
        return token

    def _take_in(self, journey: Journey, token: Token, sender: int) -> bool:
        """Account for a token that has come home, and say whether to launch it again.

        A `sender` of -1 means that nothing came, and `token` is as it was launched.
        """
        walk, stop = self._walk, token.stop
        if not math.isclose(token.detour, journey.token.detour, rel_tol=1e-5, abs_tol=1e-9):
            # The copy given up for lost got there first, and knows nothing of the relaunch.
            token.detour = journey.token.detour + walk.reached[journey.token.stop]
            token.detour -= walk.reached[max(0, journey.token.stop - 1)]
            journey.written_off = 0.0
        journey.token = token
        journey.travel = walk.reached[stop] + token.detour - journey.presumed
        if sender >= 0:
            journey.travel += walk.homes[sender]
        if sender >= 0 and not token.flags & STUCK:
            journey.passed = stop + 1
            return bool(token.flags & PAUSED)
        suspect = next((to for at, to, _ in self._hops[stop] if at == sender), stop)
        self._installer.doubt(suspect)
        journey.passed = stop
        restart = self._first_up(stop)
        if self._has_reserve(journey, token, restart):
            self._write_off(journey, slice(stop, restart))
            return True
        late = self._await(token) if sender >= 0 else None
        if late is None or late[0].flags & STALE:
            journey.travel -= self._uncrossed(stop, sender)
            self._abandon(journey, token)
            return False
        token.detour = late[0].detour = token.detour + walk.homes[sender]
        return self._take_in(journey, *late)

    def _uncrossed(self, stop: int, sender: int) -> float:
        """Return the fares from a radio that is stuck to its stop, which can only be presumed.

        Home is no further from that radio than by way of the stop, so its report fits the budget.
        """
        hops = dropwhile(lambda hop: hop[0] != sender, self._hops[stop])
        return self._walk.plan.travel.per_packet * sum(count for _, _, count in hops)

    def _write_off(self, journey: Journey, skipped: slice) -> None:
        """Presume that the lost copy worked the stops before the relaunch, and ended at one."""
        walk, token, (sensing_limit, _, total_limit) = self._walk, journey.token, self._limits
        journey.presumed += max(walk.homes[skipped], default=0.0)
        room = min(sensing_limit, total_limit - journey.travel - journey.presumed) - token.sensing
        lost = max(0.0, min(sum(walk.allowances[skipped]), room))
        token.sensing += lost
        journey.written_off += lost

    def _at_worst(self, token: Token) -> tuple[float, float]:
        """Return the most that a token could spend in all, on sensing and on travel."""
        walk, (sensing_limit, travel_limit, _) = self._walk, self._limits
        sensing = token.sensing + sum(walk.allowances[token.stop : token.until + 1])
        travel = walk.round_trips[token.until] + token.detour
        return min(sensing, sensing_limit), min(travel, travel_limit)

    def _has_reserve(self, journey: Journey, token: Token, restart: int) -> bool:
        walk = self._walk
        if restart == len(walk.nodes):
            return False
        sensing, travel = self._at_worst(token)
        checkpoint = journey.travel + journey.presumed - walk.reached[token.stop] - token.detour
        fares = checkpoint + walk.homes[token.stop] + 2 * walk.homes[restart]
        return self._affords(sensing, travel + fares)

    def _abandon(self, journey: Journey, token: Token) -> None:
        """Presume the worst of a token that may still be on its way."""
        sensing, travel = self._at_worst(token)
        unknown = sensing - token.sensing + max(0.0, travel - journey.travel)
        room = self._limits[2] - token.sensing - journey.travel
        journey.presumed = max(0.0, min(unknown, room))
        journey.silent.append(token.stop)
        journey.complete = False

    def _await(self, sent: Token) -> tuple[Token, int] | None:
        """Wait for word of a token, and return it with the radio that sent it."""
        caller, link = self._caller, self._caller.link
        until_s = min(link.now() + self._longest_s(sent), self._until_s)
        while (left_s := until_s - link.now()) > 0 and not caller.stopping():
            frame = link.receive(min(left_s, _POLL_S))
            if frame is None or frame in self._heard:
                continue
            result = self._open(frame)
            if result and self._follows(result[0], sent):
                self._heard.add(frame)
                return result
            caller.tally.ignored += 1
        return None

    def _follows(self, token: Token, sent: Token) -> bool:
        stops = len(self._walk.nodes)
        return (
            token.launch == sent.launch
            and sent.stop <= token.stop <= token.until < stops
            and len(token.leaders) == len(sent.leaders)
            and math.isfinite(token.sensing + token.detour)
            and all(
                level < math.inf and (stop < stops or not n) for level, stop, n, _ in token.leaders
            )
        )

    def _open(self, frame: bytes) -> tuple[Token, int] | None:
        address = frames.address_in(frame)
        if address < 0 or frame[0] != frames.RESULT:
            return None
        for radio, signer in enumerate(self._installer.signers):
            if self._addresses[radio] == address and signer.accepts(frame):
                token = unpack_token(frame)
                return None if token is None else (token, radio)
        return None

    def _longest_s(self, token: Token) -> float:
        """Return how long a token may take: slow hops throughout, and one that fails."""
        reply_s, stops = self._caller.patience.reply_s, range(token.stop, token.until + 1)
        expected = [count for stop in stops for _, _, count in self._hops[stop]]
        most = max(map(relay_tries, expected), default=0)
        work_s = [self._walk.work_s[stop] for stop in stops]
        hops_s = (_TYPICAL_TRIES * sum(expected) + most) * reply_s / HOPS_PER_REPLY
        return 2 * reply_s + hops_s + sum(work_s) + most * max(work_s) / 4
