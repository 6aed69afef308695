"""Finding the reading, and the time at which it was taken, in a device's message."""

import json
import math
from datetime import datetime
from typing import NamedTuple

from runtime.devices.spec import Source

LONGEST_MESSAGE = 1 << 18
MILLISECONDS_FROM = 1e11  # As seconds this is the year 5138, and as milliseconds 1973.
_WORDS = {"on": 1.0, "true": 1.0, "off": 0.0, "false": 0.0} | dict.fromkeys(
    ("none", "null", "unknown", "unavailable"), math.nan
)


class Message(NamedTuple):
    """`value` is NaN where the device says that it has none.

    `stamp` is the message's own timestamp as sent. `at_s` is its Unix time, unless it has no zone.
    """

    value: float
    stamp: str | None = None
    at_s: float | None = None


def read_message(source: Source, payload: bytes) -> Message:
    """Raises ValueError, saying what the message holds instead."""
    if len(payload) > LONGEST_MESSAGE:
        raise ValueError(f"it is longer than {LONGEST_MESSAGE:,} bytes")
    if not source.path:
        return Message(_number(payload.decode(errors="replace")))
    try:
        document = json.loads(payload, parse_int=float)
    except (ValueError, RecursionError):
        raise ValueError(f"it is not JSON: {payload[:40]!r}") from None
    value = _number(_follow(document, source.path))
    try:
        stamp = _follow(document, source.time) if source.time else None
    except ValueError:
        stamp = None
    return Message(value) if stamp is None else Message(value, str(stamp), _instant(stamp))


def _follow(document: object, path: tuple[str, ...]) -> object:
    for key in path:
        if isinstance(document, list):
            document = {str(place): item for place, item in enumerate(document)}
        if not isinstance(document, dict):
            raise ValueError(f"it has {document!r:.40} where {key!r} should be")
        if key not in document:
            raise ValueError(f"it has no {key!r}, only {list(document)!r:.200}")
        document = document[key]
    return document


def _number(found: object) -> float:
    text = str(found).strip().lower()
    try:
        return _WORDS[text] if text in _WORDS else float(text)
    except ValueError:
        raise ValueError(f"{found!r:.80} is not a number") from None


def _instant(stamp: object) -> float | None:
    try:
        if isinstance(stamp, float):
            return stamp / 1000 if stamp > MILLISECONDS_FROM else stamp
        at = datetime.fromisoformat(str(stamp))
        return at.timestamp() if at.tzinfo else None
    except ValueError:
        return None
