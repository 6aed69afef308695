"""Cutting a plan into the slice that each radio holds: its routes, link keys and rules."""

import json
import math
import struct
import zlib
from functools import cached_property
from itertools import accumulate
from typing import Any

from runtime.keys import Keys
from runtime.node import frames
from runtime.node.lookup import pick
from runtime.node.relay import SLICE_VERSION, mask
from runtime.node.rule import to_steps
from runtime.node.stop import RULE
from runtime.plan import Plan
from runtime.purse import with_slack
from runtime.relay.routes import relay_tries
from runtime.stated.posterior import Posterior
from runtime.stated.rules import SKIP, BandRule, StatedRules

PIECE_BYTES = 28  # With an offset and a size, this fills a frame of 51 bytes.
PACKAGE_HEAD_BYTES = 8
_LINK_KEY_BYTES = 16
_WINDOW_BITS = 10  # A node needs 2 ** 10 bytes to inflate its slice.
_ACCOUNTS = {"sensing": (1, 0), "travel": (0, 1), "total": (1, 1)}


class Walk:
    """What a relayed plan costs, in energy and time, stop by stop."""

    def __init__(self, plan: Plan) -> None:
        assert plan.routes is not None
        assert isinstance(plan.rules, StatedRules)
        self.plan, self.routes, self.rules = plan, plan.routes, plan.rules
        self.nodes = [plan.nodes[index] for index in plan.tour]
        self.homes = [plan.travel.per_packet * home for home in plan.routes.homes]
        self.reached = list(accumulate(plan.legs[k][k + 1] for k in range(len(plan.tour))))
        self.round_trips = [there + plan.legs[k + 1][0] for k, there in enumerate(self.reached)]
        # One more than a rule allows, to confirm a surprise.
        limits = [max((rule.limit for rule in rules), default=-1) + 1 for rules in self.band_rules]
        self.work_s = [node.reading_s * most for node, most in zip(self.nodes, limits, strict=True)]
        self.allowances = [
            max(node.cost_of(most), min(most, 2) * node.cost[0])
            for node, most in zip(self.nodes, limits, strict=True)
        ]

    @cached_property
    def band_rules(self) -> list[list[BandRule]]:
        return [[r for r in stop.rules if isinstance(r, BandRule)] for stop in self.rules.stops]

    def level(self, value: float) -> float:
        return (self.plan.question.sign * value - self.rules.origin) / self.rules.scale


def cut_slices(walk: Walk, keys: Keys, hop_s: float) -> list[bytes]:
    """Return each radio's slice, compressed. `hop_s` is how long an acknowledgement may take."""
    radios, stops = walk.routes.radios, len(walk.nodes)
    held: list[dict[str, Any]] = [
        {"version": SLICE_VERSION, "index": -1, "stop": None, "links": [], "in": [], "out": []}
        for _ in radios
    ]

    def link(radio: int, other: int) -> int:
        label = json.dumps(sorted([radios[radio], radios[other]]))
        key = keys.derive(b"link:" + label.encode())[:_LINK_KEY_BYTES]
        signer = frames.Signer(keys.node(radios[radio]))
        entry, links = (radios[other], mask(key, signer, radios[other]).hex()), held[radio]["links"]
        if entry not in links:
            links.append(entry)
        return int(links.index(entry))

    for stop, onward in enumerate(_onward_tables(walk.rules)):
        held[stop] |= {"index": stop, "stop": _terms(walk, stop, onward)}
    for stop in range(1, stops):
        for sender, receiver, transmissions in walk.routes.hops(stop):
            # A stop does not acknowledge again while it takes its readings.
            wait_s = hop_s + (walk.work_s[stop] / 4 if receiver == stop else 0.0)
            patience = (relay_tries(transmissions), math.ceil(1000 * wait_s))
            held[sender]["out"].append((stop, link(sender, receiver), *patience))
            held[receiver]["in"].append((stop, link(receiver, sender)))
    texts = (json.dumps(each, separators=(",", ":"), ensure_ascii=False) for each in held)
    return [zlib.compress(text.encode(), 9, _WINDOW_BITS) for text in texts]


def _terms(walk: Walk, index: int, onward: list[str]) -> dict[str, Any]:
    plan, rules, node = walk.plan, walk.rules, walk.nodes[index]
    stop, posterior = rules.stops[index], Posterior(node, plan.digits)
    budget, alarm = plan.budget, plan.question.alarm
    return {
        "sign": plan.question.sign,
        "digits": plan.digits,
        "origin": rules.origin,
        "scale": rules.scale,
        "accept": rules.accept,
        "alarm": None if alarm is None else to_steps(alarm, plan.digits),
        "limits": [_slack(limit) for limit in (budget.sensing, budget.travel, budget.total)],
        "account": _ACCOUNTS[rules.account],
        "spent_edges": rules.spent_edges,
        "best_edges": rules.best_edges,
        "rules": [
            struct.pack(RULE, rule.limit, rule.anchor, rule.follows, *rule.lows, *rule.highs).hex()
            for rule in walk.band_rules[index]
        ],
        "choice": _choice(rules, index),
        "onward": onward,
        "unit": stop.unit,
        "ceiling": _slack(stop.ceiling),
        "mean": posterior.mean,
        "level": walk.level(posterior.mean),
        "weight": posterior.weight,
        "usual": posterior.usual,
        "valid": node.valid and [max(-1e308, node.valid[0]), min(1e308, node.valid[1])],
        "cost": node.cost,
        "max_readings": node.max_readings,
        "reached": walk.reached[index],
        "round_trip": walk.round_trips[index],
        "further": walk.round_trips[min(index + 1, len(walk.nodes) - 1)],
        "cheapest": min((later.cost[0] for later in walk.nodes[index + 1 :]), default=0.0),
    }


def _slack(limit: float | None) -> float | None:
    return None if limit is None else with_slack(limit)


def _choice(rules: StatedRules, index: int) -> tuple[str, ...]:
    """The paper's policy has no table: it runs a stop's one rule."""
    stop = rules.stops[index]
    return stop.choice if rules.accept is None else ("a" if stop.rules else SKIP,)


def _onward_tables(rules: StatedRules) -> list[list[str]]:
    """Return, for each stop, a table like its `choice` that says if any later stop is visited."""
    columns = range(len(rules.best_edges) + 1)
    wanted = [[False for _ in columns] for _ in range(len(rules.spent_edges) + 1)]
    tables = []
    for index in reversed(range(len(rules.stops))):
        rows = [_without_repeats(["a" if cell else SKIP for cell in row]) for row in wanted]
        tables.append(_without_repeats(["".join(row) for row in rows]))
        choice = _choice(rules, index)
        for number, row in enumerate(wanted):
            row[:] = [row[column] or pick(choice, number, column) >= 0 for column in columns]
    return tables[::-1]


def _without_repeats(items: list[str]) -> list[str]:
    """Drop the repeats at the end, which a lookup supplies."""
    while items[-2:-1] == items[-1:]:
        items.pop()
    return items
