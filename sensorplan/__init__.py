"""Find which sensor reads highest on a fraction of the energy of polling every node.

Names load on first use, so that a station or `--help` never pays for the planner's libraries.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from planner.planning import plan as plan
    from planner.tours.orienteering import orienteer as orienteer
    from runtime.answer import Answer as Answer
    from runtime.errors import InputError as InputError
    from runtime.monitor.monitor import Monitor as Monitor
    from runtime.plan import Plan as Plan
    from runtime.plan import load_plan as load_plan
    from runtime.station import Station as Station
    from sensorplan.network.loading import load_network as load_network

_HOMES = {
    "Answer": "runtime.answer",
    "InputError": "runtime.errors",
    "Monitor": "runtime.monitor.monitor",
    "Plan": "runtime.plan",
    "Station": "runtime.station",
    "load_network": "sensorplan.network.loading",
    "load_plan": "runtime.plan",
    "orienteer": "planner.tours.orienteering",
    "plan": "planner.planning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'sensorplan' has no attribute {name!r}")
    globals()[name] = getattr(import_module(_HOMES[name]), name)
    return globals()[name]
