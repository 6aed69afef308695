"""The `sensorplan` command, and the one place where errors become messages and exit codes."""

import os
import sys

import typer

from runtime.errors import InputError, OperationError
from sensorplan.commands.ask import ask
from sensorplan.commands.battery import battery
from sensorplan.commands.compare import compare
from sensorplan.commands.demo import demo
from sensorplan.commands.deploy import deploy
from sensorplan.commands.emulate import emulate
from sensorplan.commands.firmware import firmware
from sensorplan.commands.init import init
from sensorplan.commands.key import key
from sensorplan.commands.log import log
from sensorplan.commands.monitor import monitor
from sensorplan.commands.plan import plan
from sensorplan.commands.record import record
from sensorplan.commands.regret import regret
from sensorplan.commands.run import run
from sensorplan.commands.schema import schema
from sensorplan.commands.show import show
from sensorplan.commands.simulate import simulate
from sensorplan.commands.station import station
from sensorplan.commands.status import status

app = typer.Typer(
    help="Find which sensor reads highest on a fraction of the energy of polling every node.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (
    demo,
    init,
    compare,
    plan,
    show,
    record,
    monitor,
    regret,
    run,
    simulate,
    emulate,
    key,
    firmware,
    station,
    deploy,
    ask,
    status,
    log,
    battery,
    schema,
):
    app.command()(command)


def main() -> None:
    # Our matrices are small, so further BLAS threads only spin. This must precede numpy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except (InputError, OperationError, OSError) as error:
        from sensorplan.terminal import warn

        warn(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
