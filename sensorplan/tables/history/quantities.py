"""Telling columns that are nodes from columns that are different quantities of one device."""

import re
from collections.abc import Sequence

from sensorplan.tables.sheet import key_of

_WORDS = {
    "temperature": r"(air|soil|water)?(temp(erature)?|tc)[cf]?|celsius|fahrenheit",
    "humidity": r"rh|hum|humid(ity)?",
    "battery": r"batt?|battery|battv|vbat|volts?|voltage",
    "pressure": r"pressure|baro|hpa|mbar",
    "signal": r"rssi|snr|lqi|linkquality",
    "light": r"lux|illuminance|light",
    "moisture": r"moisture|vwc",
    "dew point": r"dewpt|dewpoint|dew",
    "power": r"power",
    "energy": r"energy|kwh",
    "wind": r"wind|windspeed",
    "rain": r"rain|rainfall|precipitation",
    "CO2": r"co2",
    "PM10": r"pm10",
    "PM2.5": r"pm2[._]?5",
    "NO2": r"no2",
    "ozone": r"o3|ozone",
}
_PATTERNS = {name: re.compile(rf"(?<![a-z])(?:{words})(?![a-z])") for name, words in _WORDS.items()}
_QUALIFIERS = ("air", "soil", "relative", "level", "avg", "pct", "percent", "c", "f", "v", "mv")
_UNIT = re.compile(r"%|\b(?:hpa|kpa|mbar|ppm|lux|m/s)\b")
_SCALE = re.compile(r"(?:[°º] ?|(?<![a-z])deg(?:rees?)?[ _]?)([cf])(?![a-z])|(celsius|fahrenheit)")


def scale_of(text: str) -> str | None:
    """Return the scale of temperature that a heading or a unit names."""
    match = _SCALE.search(text.casefold())
    return f"°{(match[1] or match[2])[0].upper()}" if match else None


def unit_in(text: str) -> str:
    """Return the well-known unit that `text` names, or nothing."""
    return scale_of(text) or next(iter(_UNIT.findall(text.casefold())), "")


def quantity_of(name: str) -> str | None:
    """Return the quantity that a heading or id names last, as in `light_well_temperature`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).casefold()
    found = [(m.start(), kind) for kind, p in _PATTERNS.items() for m in p.finditer(words)]
    return max(found)[1] if found else None


def is_bare_quantity(heading: str) -> bool:
    """Whether a heading names a quantity and no place, unlike `rain garden` or `temp 2`."""
    words = [word for word in key_of(heading).split("_") if word not in _QUALIFIERS]
    return bool(words) and all(any(p.fullmatch(word) for p in _PATTERNS.values()) for word in words)


def are_mixed(names: Sequence[str], units: Sequence[str]) -> bool:
    """Whether these names, or the units that go with them, speak of more than one quantity."""
    named = set(map(unit_in, names)) - {""}
    kinds = {quantity_of(name) for name in names} - {None}
    return max(len(kinds), len(named), len(set(units) - {""})) > 1


def names_quantity(name: str, wanted: str) -> bool:
    """Whether `name` holds `wanted` as whole words, in any case, or names the same quantity."""
    pattern = rf"(?<![^\W_]){re.escape(wanted.casefold())}(?![^\W\d_])"
    if re.search(pattern + (r"(?!\d)" if wanted[-1].isdigit() else ""), name.casefold()):
        return True
    kind = quantity_of(wanted)
    return kind is not None and kind.casefold() == wanted.casefold() and kind == quantity_of(name)
