"""From a network to a plan, by whichever planner the network calls for."""

from numbers import Integral

from msgspec.structs import replace

from planner.network import Network
from planner.remarks import remarks
from runtime.errors import InputError
from runtime.plan import Plan

METHODS = ("best", "paper")


def plan(network: Network, method: str = "best", seed: int = 0) -> Plan:
    """Work out a fixed order of visits and a stopping rule for each node.

    `paper` is Guha and Munagala's policy. The same network and seed give the same bytes.
    """
    if method not in METHODS:
        raise InputError(f"method must be 'best' or 'paper', not {method!r}")
    if not isinstance(seed, Integral) or int(seed) < 0:
        raise InputError(f"seed must be a whole number from 0 up, not {seed!r}")
    if not isinstance(network, Network):
        raise InputError("plan() takes a network, as load_network(path) returns")
    made = _by_planner(network, method, int(seed))
    notes = (*made.forecast.notes, *remarks(network, made))
    return replace(made, forecast=replace(made.forecast, notes=notes))


def _by_planner(network: Network, method: str, seed: int) -> Plan:
    if network.travel.relay:
        from planner.relay import refuse_relay, with_routes
        from planner.stated.planning import plan_stated

        refuse_relay(network)
        return with_routes(plan_stated(network, method, seed), network)
    budget, fitted = network.budget, any(node.prior is None for node in network.nodes)
    alarmed = network.question.alarm is not None and budget.average is not None
    if method == "best" and (fitted or alarmed or budget.lifetime_s is not None):
        from planner.fitted.planning import plan_fitted

        return plan_fitted(network, seed)
    if fitted:
        from planner.fitted.independent import independent_priors

        network = independent_priors(network)
    from planner.stated.planning import plan_stated

    return plan_stated(network, method, seed)
