"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

NetworkFile = Annotated[Path, typer.Argument(metavar="NETWORK", help="A network.yaml.")]
PlanFile = Annotated[Path, typer.Argument(metavar="PLAN", help="A plan, as .json or .bin.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
KeyFile = Annotated[Path, typer.Option(help="The network's key.")]
DEFAULT_KEY_FILE = Path("network.key")
