"""The `sensorplan` command, and the one place where errors become messages and exit codes."""

import sys

import typer

from runtime.errors import InputError, OperationError
from sensorplan.commands.regret import regret

app = typer.Typer(
    help="Find which sensor reads highest on a fraction of the energy of polling every node.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

for command in (regret,):
    app.command()(command)


def main() -> None:
    try:
        app()
    except (InputError, OperationError, OSError) as error:
        from sensorplan.terminal import warn

        warn(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
