"""A relayed query at the station: upkeep, the launch, and an answer from what comes home."""

import math

from runtime.answer import Answer, Spending, Visited
from runtime.caller import Caller
from runtime.executor import Query
from runtime.keys import Keys
from runtime.node.rule import Report, to_steps
from runtime.node.token import ALARM, FAULT, HEARD, NO_STOP, Token
from runtime.relay.installer import Installer
from runtime.relay.launcher import Journey, Launcher
from runtime.relay.slices import Walk
from runtime.stated.standings import Found
from runtime.stated.strategy import DOUBT, StatedStrategy
from runtime.station import Station

_LEVEL_DIGITS = 6  # A level travels as a 32-bit float.


class Relaying:
    def __init__(self, station: Station, caller: Caller, keys: Keys) -> None:
        assert isinstance(station.strategy, StatedStrategy)
        self._station, self._strategy, self._caller = station, station.strategy, caller
        self._walk = Walk(station.plan)
        self.installer = Installer(station, caller, keys, self._walk)
        self._launcher = Launcher(self._walk, caller, self.installer)

    def query(self, query: Query, until_s: float) -> Answer:
        """Run a query that the station has begun, and settle its accounts."""
        plan, at_s, now_s = query.plan, query.at.timestamp(), self._caller.link.now()
        halfway_s = now_s + (until_s - now_s) / 2
        self.installer.tend(at_s, halfway_s, halfway_s)
        levels = [-math.inf] * (plan.question.top + 1)
        if self._walk.rules.accept is None:
            levels[:-1] = [max(level, -1e38) for level in reversed(self._strategy.fallbacks)]
        token = Token(0, [(min(level, 1e38), NO_STOP, 0, 0) for level in levels])
        answer = self._answer(query, self._launcher.run(token, query.purse.left(), at_s, until_s))
        self._station.accounts.settle(answer, plan.budget)
        return answer

    def _answer(self, query: Query, journey: Journey) -> Answer:
        plan, token, top = query.plan, journey.token, query.plan.question.top
        found, visits, flagged = self._leaders(token)
        silent = {plan.tour[stop] for stop in journey.silent}
        named = {plan.tour[stop] for _, stop, _, _ in token.leaders if stop < len(plan.tour)}
        beaten = set(plan.tour[: journey.passed]) - named
        dumb = {plan.tour[s] for x, s, _, _ in token.leaders if x == -math.inf and s != NO_STOP}
        standings = self._strategy.standings
        nodes = standings.best(found, silent | beaten | dumb, top + 1)
        guesses = self._guesses(beaten - silent, token.leaders[-1][0])
        ranking, chance = standings.describe(nodes, guesses | found, flagged)
        troubled = bool(silent or token.flags & FAULT or not journey.complete)
        no_data = not ranking or (troubled and not token.flags & HEARD)
        ranking, alarm = () if no_data else ranking, bool(token.flags & ALARM)
        return Answer(
            at=query.at,
            status="no_data" if no_data else "degraded" if troubled else "ok",
            chosen=tuple(estimate.node for estimate in ranking[:top]),
            estimates=ranking[:top],
            runner_up=ranking[top] if len(ranking) > top else None,
            spent=Spending(
                max(0.0, token.sensing - journey.written_off),
                journey.travel,
                journey.presumed + journey.written_off,
            ),
            visits=visits,
            silent=tuple(plan.order[stop] for stop in dict.fromkeys(journey.silent)),
            flagged=tuple(plan.nodes[node].id for node in flagged),
            alarm=alarm,
            alarm_chance=chance,
            doubt=chance is not None and chance >= DOUBT and not alarm,
        )

    def _leaders(self, token: Token) -> tuple[Found, tuple[Visited, ...], list[int]]:
        """Return the estimates, visits and flags of the leaders that took readings."""
        plan, found, visits, flagged = self._station.plan, {}, [], []
        for level, stop, count, flag in sorted(token.leaders, key=lambda leader: leader[1]):
            if not count:
                continue
            index, node, value = plan.tour[stop], self._walk.nodes[stop], self._value(level)
            posterior = self._strategy.posteriors[index]
            mean = value + min(posterior.weight, 1e6) * (value - posterior.mean) / count
            found[index] = value, self._spread(index, count, mean)
            visits.append(Visited(node.id, count, mean, Spending(node.cost_of(count))))
            flagged += [index] * flag
        return found, tuple(visits), flagged

    def _guesses(self, beaten: set[int], last_level: float) -> Found:
        """All that is known of the other stops is that they fell short of the last leader."""
        if last_level <= -1e37:
            return {}
        guesses = {}
        for index in beaten:
            level = min(self._strategy.prior_levels[index], last_level)
            mean = self._strategy.posteriors[index].mean
            guesses[index] = self._value(level), self._spread(index, 1, mean)
        return guesses

    def _spread(self, index: int, count: int, mean: float) -> float:
        report = Report(count, to_steps(mean * count, self._station.plan.digits))
        return self._strategy.posteriors[index].after(report)[1]

    def _value(self, level: float) -> float:
        rules, sign = self._walk.rules, self._station.plan.question.sign
        places = _LEVEL_DIGITS - math.floor(math.log10(rules.scale))
        return round(sign * (rules.origin + level * rules.scale), places)
