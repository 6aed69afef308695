"""One stop of a relayed query, worked by the node itself from its slice of the plan."""

import struct
from binascii import unhexlify

from runtime.node import lookup
from runtime.node.rule import Band, Report, take_readings
from runtime.node.token import ALARM, FAULT, HEARD, Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

RULE = ">HdBbbbbbbbb"  # Limit, anchor, follows, lows and highs. As lists they would fill a heap.
_INFINITY = float("inf")


class Stop:
    """`terms` is what runtime/relay/slices.py wrote. `sensing` totals the readings' cost."""

    def __init__(self, terms: "dict[str, Any]", read: "Callable[[], float | None]") -> None:
        self.sensing = 0.0
        self._terms = terms
        self._read = read
        self._limits = [_INFINITY if limit is None else limit for limit in terms["limits"]]

    def work(self, token: Token) -> bool:
        """Visit this node if its rule says so, and say whether any later stop may be visited."""
        terms = self._terms
        level, count, flagged = terms["level"], 0, False
        band = self._band(token)
        if band:
            report, flagged = self._visit(token, band)
            level, count = self._level(report), report.count
            spent = (token.sensing, terms["reached"] + token.detour)
            account = terms["account"][0] * spent[0] + terms["account"][1] * spent[1]
            token.row = lookup.rank(terms["spent_edges"], account)
        token.enter(level, count, flagged)
        best = token.leaders[-2][0]
        if terms["accept"] is not None and best >= terms["accept"]:
            return False
        return (
            lookup.pick(terms["onward"], token.row, lookup.rank(terms["best_edges"], best)) >= 0
            and self._energy(token, terms["further"]) >= terms["cheapest"]
        )

    def _energy(self, token: Token, round_trip: float) -> float:
        """Return what is left for readings at a stop, with the way there and home paid for."""
        sensing_limit, travel_limit, total_limit = self._limits
        travel: float = round_trip + token.detour
        if travel > travel_limit:
            return -_INFINITY
        return float(min(sensing_limit, min(total_limit, token.cap) - travel) - token.sensing)

    def _band(self, token: Token) -> "Band | None":
        terms = self._terms
        best = token.leaders[-2][0] if terms["accept"] is None else -_INFINITY
        picked = lookup.pick(terms["choice"], token.row, lookup.rank(terms["best_edges"], best))
        if picked < 0:
            return None
        rule = struct.unpack(RULE, unhexlify(terms["rules"][picked]))
        most, anchor, follows = rule[:3]
        energy = self._energy(token, terms["round_trip"])
        if terms["ceiling"] is not None:
            energy = min(energy, terms["ceiling"] - token.sensing)
        limit = lookup.readings_within(terms["cost"], terms["max_readings"], energy)
        limit = most if limit >= most else lookup.round_down(limit)
        if not limit:
            return None
        level, scale = max(best, anchor) if follows else anchor, terms["scale"]
        return lookup.make_band(
            Band(most, lows=rule[3:7], highs=rule[7:]),
            limit,
            terms["origin"] + level * scale,
            terms["unit"] * scale,
            terms["weight"] * (terms["level"] - level) * scale,
            terms["sign"],
            terms["digits"],
        )

    def _visit(self, token: Token, band: Band) -> "tuple[Report, bool]":
        """Take the readings, and one more to confirm a lone surprise."""
        terms, report = self._terms, self._take(token, band)
        flagged = report.count > 0 and lookup.strays(report, terms["usual"], terms["digits"])
        affordable = terms["cost"][0] <= self._energy(token, terms["round_trip"])
        if flagged and affordable and report.count == 1 < terms["max_readings"]:
            second = self._take(token, Band(1))
            if second.count:
                report = lookup.merge(report, second, terms["usual"], terms["digits"])
        return report, flagged

    def _take(self, token: Token, band: Band) -> Report:
        terms = self._terms
        report = take_readings(band, terms["digits"], terms["valid"], self._read)
        cost = lookup.cost_of(terms["cost"], report.count + int(report.fault))
        token.sensing += cost
        self.sensing += cost
        if report.fault or not report.count:
            token.flags |= FAULT
        if report.count:
            token.flags |= HEARD
            extreme = report.high if terms["sign"] > 0 else -report.low
            if terms["alarm"] is not None and extreme > terms["sign"] * terms["alarm"]:
                token.flags |= ALARM
        return report

    def _level(self, report: Report) -> float:
        terms = self._terms
        if not report.count:
            return -_INFINITY
        value = lookup.estimate(terms["weight"], terms["mean"], report, terms["digits"])
        level: float = (terms["sign"] * value - terms["origin"]) / terms["scale"]
        return max(-1e38, min(1e38, level))  # It travels as a 32-bit float.
