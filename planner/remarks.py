"""What a plan's reader should be told, whichever planner made it."""

from planner.lifetime import lifetime_notes
from planner.network import Network
from runtime.plan import Plan
from runtime.windows import duration_notes

NO_READING = "The budget is too small for any reading, so a node is named unread."
_NAMED = 12


def remarks(network: Network, plan: Plan) -> tuple[str, ...]:
    return (*_reach_notes(plan), *lifetime_notes(network, plan), *duration_notes(plan))


def _reach_notes(plan: Plan) -> tuple[str, ...]:
    names = [plan.nodes[node].id for node in plan.unreachable]
    if not names:
        return ()
    more = f", and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    named = f"Out of reach, or too dear to read within budget: {', '.join(names[:_NAMED])}{more}."
    if len(names) < len(plan.nodes):
        return (named,)
    check = (
        " Check `travel`, and the way home." if plan.travel.model not in ("none", "star") else ""
    )
    return NO_READING + check, named
