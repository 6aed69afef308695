"""Durations as people write them: 15m, 1h30m, 365 days."""

import re

_UNITS = {
    0.001: "ms millisecond milliseconds",
    1: "s sec secs second seconds",
    60: "m min mins minute minutes",
    3600: "h hr hrs hour hours",
    86_400: "d day days",
    604_800: "w week weeks",
    31_536_000: "y yr year years",
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}
_PART = r"(\d{1,12}(?:\.\d+)?|\.\d+) ?([a-z]+) ?"


def parse_duration(text: str) -> float:
    """Return the seconds in `text`. Raises ValueError."""
    lowered = text.strip().lower()
    parts = re.findall(_PART, lowered) if re.fullmatch(f"(?:{_PART})+", lowered) else []
    if not parts or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError("should be a number with a unit, such as 30s, 15m, 1h30m or 365d")
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in parts)
    if not 0 < seconds <= 1000 * _SECONDS["y"]:
        raise ValueError("should be longer than zero, and at most 1000y")
    return float(seconds)


def format_duration(seconds: float) -> str:
    """Write a duration in the largest unit that divides it."""
    unit = next((unit for unit in "dhm" if seconds % _SECONDS[unit] == 0), "s")
    return f"{seconds / _SECONDS[unit]:.10g}{unit}"
