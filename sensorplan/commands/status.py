"""`sensorplan status`: a station's plan, its last answer, and each node's health and energy."""

from datetime import datetime
from typing import TYPE_CHECKING

from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile
from sensorplan.commands.station_options import DEFAULT_PLACE, DEFAULT_WAIT, Place, StationId, Wait

if TYPE_CHECKING:
    from runtime.service.status import NodeStatus, Status


def status(
    place: Place = DEFAULT_PLACE,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    station: StationId = "",
    wait: Wait = DEFAULT_WAIT,
    as_json: AsJson = False,
) -> None:
    """Show a station's plan and last answer, and each node's health, energy and lifetime."""
    import msgspec

    from runtime.service.orders import ReadStatus
    from runtime.service.status import Status
    from sensorplan.operating import reader
    from sensorplan.terminal import say_json

    with reader(place, key_file, station, wait) as read:
        found = msgspec.json.decode(read(ReadStatus()), type=Status)
    (say_json if as_json else _say_status)(found)


def _say_status(found: "Status") -> None:
    from sensorplan.answers import answer_line
    from sensorplan.terminal import say, say_table

    say(f"Station {found.station} is {'running' if found.running else 'NOT running'}.")
    if found.trouble:
        say(f"! {found.trouble}")
    if found.plan is None:
        say("It has no plan yet; send one with `sensorplan deploy`.")
        return
    say(f"{found.network}: {found.question}")
    previous = f"; a rollback returns to {found.previous[:12]}" if found.previous else ""
    say(f"Plan {found.plan[:12]}, deployed {_local(found.deployed)}{previous}.")
    upcoming = f"; the next is at {_local(found.next_query)}" if found.next_query else ""
    say(f"Queries so far: {found.queries}{upcoming}.")
    if found.balance is not None:
        side = "Saved" if found.balance >= 0 else "Overspent"
        say(f"{side} against `budget.average`: {abs(found.balance):.4g}.")
    if found.last_answer:
        say(f"Last answer: {answer_line(found.last_answer)}")
        if found.last_answer["relayed"]:
            say("Queries are relayed, so each node's energy is as of its last audit.")
    if mortal := [(node.days_left, node.id) for node in found.nodes if node.days_left is not None]:
        days, first = min(mortal)
        say(f"First battery to run out: {first}, in {days:.0f} days.")
    say()
    headings = ("node", "state", "last contact", "last value", "spent", "energy left", "days left")
    say_table(headings, map(_cells, found.nodes))


def _cells(node: "NodeStatus") -> tuple[str, ...]:
    numbers = (node.last_value, node.spent, node.energy_left)
    return (
        node.id,
        node.state,
        _local(node.last_contact),
        *("-" if number is None else f"{number:.6g}" for number in numbers),
        "-" if node.days_left is None else f"{node.days_left:.0f}",
    )


def _local(at: datetime | None) -> str:
    return "never" if at is None else f"{at.astimezone():%Y-%m-%d %H:%M:%S %Z}"
