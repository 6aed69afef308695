"""The text of a new network.yaml."""

import json
import re
from dataclasses import dataclass

from sensorplan.durations import format_duration

_COMMENT_COLUMN = 31
_SAMPLE_NODES = """\
# Replace these with your nodes, or with `history: readings.csv` to learn them from a log.
# `mean` and `sd` say what a node's true value may be; `noise` is the sd of one reading.
nodes:
  - {id: north, prior: {kind: normal, mean: 20.0, sd: 1.5, noise: 0.5}}
  - {id: south, prior: {kind: normal, mean: 21.0, sd: 1.0, noise: 0.5}}
  - {id: east, prior: {kind: normal, mean: 20.5, sd: 2.0, noise: 0.5}}
  - {id: west, prior: {kind: normal, mean: 19.5, sd: 1.0, noise: 0.5}}
"""


@dataclass(frozen=True)
class Draft:
    """`history` holds that section's keys as the user typed them, and is empty without a log."""

    name: str
    find: str
    top: int
    unit: str
    every_s: float
    timezone: str | None
    nodes: int
    average: float
    valid: tuple[float, float] | None
    history: dict[str, str | list[str]]


def network_text(draft: Draft, schema_name: str) -> str:
    valid = "[{:.10g}, {:.10g}]".format(*draft.valid or (-40, 85))
    lines = [
        f"# yaml-language-server: $schema={schema_name}",
        f"name: {_scalar(draft.name)}",
        "",
        "query:",
        _key("find", draft.find, "highest or lowest"),
        _key("top", str(draft.top), "how many nodes to name"),
        _key("unit", _scalar(draft.unit or "degC"), "shown beside readings", on=bool(draft.unit)),
        _key("alarm", "0.5", "a level whose crossing must not be missed", on=False),
        "",
        "schedule:",
        _key("every", format_duration(draft.every_s), "the time between queries"),
        _key("between", '["20:00", "08:00"]', "query only in these hours", on=False),
        _key(
            "timezone",
            _scalar(draft.timezone or "Europe/Paris"),
            "the site's clock, and that of logged times with no offset",
            on=bool(draft.timezone),
        ),
        "",
        "# Energy is in one unit throughout. While `cost` is 1, that unit is one reading.",
        "budget:",
        _key("average", f"{draft.average:g}", f"a query; reading every node costs {draft.nodes}"),
        _key("total", f"{4 * draft.average:g}", "the most that any one query may spend", on=False),
        _key("lifetime", "365d", "every battery lasts this long; needs `battery`", on=False),
        "",
        "travel:",
        _key("model", "star", "the station calls each node; or plane, globe, matrix, mesh"),
        "",
        "defaults:",
        _key("cost", "1", "of one reading"),
        _key("wake", "0", "of one call to a node"),
        _key("valid", valid, "readings outside this are faults", on=bool(draft.valid)),
        _key("battery", "9000", "the energy that a node holds", on=False),
        _key("idle", "5", "the energy that it draws in a day of doing nothing", on=False),
        "",
    ]
    return "\n".join([*lines, _history_text(draft.history) if draft.history else _SAMPLE_NODES])


def _history_text(history: dict[str, str | list[str]]) -> str:
    lines = ["# The nodes, and what they tend to read, come from these logs.", "history:"]
    for key, value in history.items():
        items = [value] if isinstance(value, str) else value
        text = ", ".join(map(_scalar, items))
        lines.append(f"  {key}: {text}" if len(items) == 1 else f"  {key}: [{text}]")
    return "\n".join([*lines, ""])


def _key(key: str, value: str, comment: str, on: bool = True) -> str:
    return f"  {'' if on else '# '}{key}: {value}".ljust(_COMMENT_COLUMN) + f"  # {comment}"


def _scalar(text: str) -> str:
    """Quote whatever any YAML reader could take for something other than text."""
    is_word = re.fullmatch(r"(\.\./)*[A-Za-z][\w./-]*", text, re.ASCII)
    if is_word and text.lower() not in (
        "null",
        "true",
        "false",
        "yes",
        "no",
        "on",
        "off",
        "y",
        "n",
    ):
        return text
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(char if char.isprintable() else f"\\U{ord(char):08x}" for char in quoted)
