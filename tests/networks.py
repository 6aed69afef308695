"""The four-node network that the tests share, and a plan for it written by hand."""

from runtime.plan import Forecast, Plan
from runtime.priors import Normal
from runtime.spec import Budget, Node, Travel
from runtime.stated.rules import BandRule, StatedRules, Stop

FOUR_YAML = """\
name: four
query: {find: highest, unit: degC}
budget: {sensing: 12, travel: 4}
travel: {model: star}
defaults: {wake: 0.5, valid: [-40, 60]}
nodes:
  - {id: a, prior: {kind: normal, mean: 21, sd: 2, noise: 1}}
  - {id: b, prior: {kind: normal, mean: 20.5, sd: 2, noise: 1}}
  - {id: c, prior: {kind: normal, mean: 20, sd: 2, noise: 1}}
  - {id: d, prior: {kind: normal, mean: 10, sd: 1, noise: 1}}
"""

FOUR_NODES = tuple(
    Node(name, Normal(mean, sd, 1.0), wake=0.5, valid=(-40.0, 60.0))
    for name, mean, sd in [("a", 21.0, 2.0), ("b", 20.5, 2.0), ("c", 20.0, 2.0), ("d", 10.0, 1.0)]
)


def hand_plan(**changes):
    """Visit a, b and c. Read each up to 4 times, while it is within about 1 of the best (or 21)."""
    rule = BandRule(4, anchor=21.0, follows=True, lows=(-12, -15, -15, -15), highs=(12, 15, 15, 15))
    stop = Stop((rule,), ("a",), unit=0.1)
    fields = {
        "name": "four",
        "method": "best",
        "nodes": FOUR_NODES,
        "tour": (0, 1, 2),
        "digits": 7,
        "rules": StatedRules(0.0, 1.0, (stop, stop, stop)),
        "forecast": Forecast(22.1, 5.0, 1.5, visits=(1.0, 1.0, 1.0), energy=(1.8, 1.6, 1.6)),
        "budget": Budget(sensing=12.0, travel=4.0),
        "travel": Travel("star"),
    }
    return Plan(**fields | changes)
