"""`sensorplan show`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runtime.errors import InputError
from sensorplan.commands.options import AsJson, PlanFile
from sensorplan.outputs import check_output

if TYPE_CHECKING:
    from sensorplan.show.explanation import Explanation


def show(
    plan_file: PlanFile,
    html: Annotated[
        Path | None, typer.Option(help="Write a page with a map and each rule as a picture.")
    ] = None,
    geojson: Annotated[Path | None, typer.Option(help="Write the route and the nodes.")] = None,
    origin: Annotated[
        str | None, typer.Option(metavar="LAT,LON", help="For GeoJSON: where x = y = 0 lies.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Print the order, each node's rule in words, and why any node was left out."""
    import json

    from runtime.files import replace_file
    from runtime.plan import load_plan
    from sensorplan.outlook import outlook_fields
    from sensorplan.show.explanation import explain
    from sensorplan.show.geojson import feature_collection, parse_origin
    from sensorplan.show.page import page
    from sensorplan.terminal import say, say_json

    if html:
        check_output(html, (".html", ".htm"), plan_file, geojson)
    if geojson:
        check_output(geojson, (".geojson", ".json"), plan_file)
    if origin and not geojson:
        raise InputError("--origin places a --geojson file, and none is asked for")
    explanation = explain(load_plan(plan_file))
    texts = {}
    if geojson:
        features = feature_collection(explanation, parse_origin(origin) if origin else None)
        texts[geojson] = json.dumps(features) + "\n"
    if html:
        texts[html] = page(explanation)
    for path, text in texts.items():
        replace_file(path, text.encode())
    if as_json:
        say_json(
            outlook_fields(explanation.plan)
            | explanation.fields()
            | {"files": list(map(str, texts))}
        )
        return
    _say_explanation(explanation)
    for path in texts:
        say(f"Wrote {path}.")


def _say_explanation(explanation: "Explanation") -> None:
    from shutil import get_terminal_size
    from textwrap import TextWrapper

    from sensorplan.outlook import say_outlook
    from sensorplan.show.wording import percent
    from sensorplan.terminal import say

    width = min(get_terminal_size((100, 24)).columns, 100)

    def say_wrapped(text: str, indent: str = "") -> None:
        say(TextWrapper(max(width, 40), indent, indent, break_on_hyphens=False).fill(text))

    say_outlook(explanation.plan)
    if explanation.stops:
        say()
        say_wrapped(" ".join(explanation.common))
        say()
    for stop in explanation.stops:
        say(f"{stop.rank:>3}. {stop.id} (visited in {percent(stop.chance)} of queries)")
        say_wrapped(stop.rule, " " * 5)
    if explanation.left_out:
        say("\nLeft out:")
    for reason, ids in explanation.left_out_by_reason().items():
        say_wrapped(", ".join(ids), " " * 2)
        say_wrapped(reason, " " * 5)
