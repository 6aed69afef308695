"""`sensorplan run`: one query on a real link."""

import typer

from sensorplan.commands.options import DEFAULT_KEY_FILE, AsJson, KeyFile, PlanFile
from sensorplan.commands.station_options import (
    DEFAULT_STOP_WAIT,
    BrokerUrl,
    LinkUrl,
    StopWait,
    seconds,
)


def run(
    plan_file: PlanFile,
    link: LinkUrl,
    broker: BrokerUrl = None,
    key_file: KeyFile = DEFAULT_KEY_FILE,
    stop_wait: StopWait = DEFAULT_STOP_WAIT,
    as_json: AsJson = False,
) -> None:
    """Run one query on real nodes. It exits with 1 if it got no data."""
    from runtime.errors import OperationError
    from runtime.keys import Keys, load_keys
    from runtime.links.address import parse_broker, parse_link
    from runtime.links.connection import connect
    from runtime.plan import load_plan
    from runtime.planfile import digest
    from runtime.service.records import answer_record
    from runtime.service.runner import Runner
    from runtime.station import Station
    from sensorplan.answers import say_answer
    from sensorplan.operating import stop_signal
    from sensorplan.terminal import say_json, warn

    addresses = parse_link(link), parse_broker(broker) if broker else None
    stop_wait_s = seconds("--stop-wait", stop_wait)
    plan = load_plan(plan_file)
    keys = Keys.generate() if all(node.device for node in plan.nodes) else load_keys(key_file)

    def silent(node_id: str) -> None:
        warn(f"no answer from {node_id}; is it on, in range, and keyed by {key_file}?")

    with stop_signal() as stop, connect(*addresses) as connection:
        if not connection.wait_until_up(stop, 3.0):
            warn(f"waiting for an answer on {addresses[0]}")
            if not connection.wait_until_up(stop):
                raise OperationError(connection.link.trouble)
        runner = Runner(Station(plan), keys, connection, stop, stop_wait_s, silent=silent)
        outcome, trouble = runner.query()
    record = answer_record(plan, digest(plan), outcome, trouble)
    (say_json if as_json else say_answer)(record)
    if outcome.answer.status == "no_data":
        if not trouble and not any(visit.replied for visit in outcome.answer.visits):
            warn(f"error: no node answered on {addresses[0]}")
        raise typer.Exit(1)
