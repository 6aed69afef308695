"""From the keys of a `prior` to the prior itself."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

from runtime.priors import Beta, Dirichlet, Discrete, Normal, Outcome, Prior, State, States
from sensorplan.network.models import PriorEntry, StateEntry
from sensorplan.problems import listed, quoted, suggestion

_KINDS: dict[str, Any] = {
    "normal": Normal,
    "beta": Beta,
    "dirichlet": Dirichlet,
    "discrete": Discrete,
    "states": States,
}


class PriorError(ValueError):
    """`keys` lead from the prior to the part at fault."""

    def __init__(self, cause: str, *keys: str) -> None:
        super().__init__(cause)
        self.keys = keys


def build_prior(own: PriorEntry | None, default: PriorEntry | None) -> Prior:
    """Complete a node's prior from the default one, where the two are of a kind."""
    keys = _stated(own)
    if default and _kinds_open_to(keys) & _kinds_open_to(_stated(default)):
        keys = _stated(default) | keys
    kind = keys.pop("kind", None) or _implied_kind(keys)
    wanted = _KINDS[kind].__struct_fields__
    if strays := [key for key in keys if key not in wanted]:
        raise PriorError(f"a {kind} prior takes {listed(wanted)}, not {listed(strays)}", strays[0])
    if len(keys) < len(wanted):
        raise PriorError(f"a {kind} prior needs {listed(key for key in wanted if key not in keys)}")
    if kind == "states":
        keys = {"states": _ordered_states(keys["states"])}
    elif "values" in keys and len(set(keys["values"])) < len(keys["values"]):
        raise PriorError("a value is listed twice", "values")
    try:
        prior: Prior = _KINDS[kind](**keys)
    except ValueError as error:
        named = [state.name for state in keys.get("states", ()) if repr(state.name) in str(error)]
        raise PriorError(str(error), wanted[-1], *named[:1]) from None
    return prior


def _stated(entry: PriorEntry | None) -> dict[str, Any]:
    return {key: value for key, value in vars(entry).items() if value is not None} if entry else {}


def _kinds_open_to(keys: dict[str, Any]) -> set[str]:
    """Return the kind that the keys state, or that they complete, or else any."""
    complete = {
        kind for kind, record in _KINDS.items() if keys.keys() == {*record.__struct_fields__}
    }
    return {keys["kind"]} if "kind" in keys else complete or set(_KINDS)


def _implied_kind(keys: dict[str, Any]) -> str:
    if len(kinds := _kinds_open_to(keys)) == 1:
        return kinds.pop()
    raise PriorError(f"the prior needs a `kind`: one of {', '.join(_KINDS)}")


def _ordered_states(entries: dict[str, StateEntry]) -> tuple[State, ...]:
    """Put each state before its successors. A visit starts at the one that none leads to."""
    sources: dict[str, list[str]] = {name: [] for name in entries}
    for name, entry in entries.items():
        for outcome in entry.outcomes:
            if outcome.next not in entries:
                cause = f"state {quoted(name)} leads to {quoted(outcome.next)}, which is not listed"
                raise PriorError(cause + suggestion(outcome.next, entries), "states", name)
            sources[outcome.next].append(name)
    try:
        order = list(TopologicalSorter(sources).static_order())
    except CycleError as error:
        cycle = error.args[1]
        cause = f"the states form a cycle, {listed(cycle)}; a state may not be reached twice"
        raise PriorError(cause, "states", cycle[-2]) from None
    if len(starts := [name for name in entries if not sources[name]]) > 1:
        cause = f"no reading leads to the states {listed(starts)}; only one may be the start"
        raise PriorError(cause, "states", starts[1])
    index = {name: rank for rank, name in enumerate(order)}
    return tuple(
        State(
            name,
            entries[name].reward,
            tuple(Outcome(o.reading, index[o.next], o.probability) for o in entries[name].outcomes),
            entries[name].cost,
        )
        for name in order
    )
