"""Latitudes and longitudes as a GPS receiver or a map shows them."""

import re

_PART = r"(\d+(?:[.,]\d+)?) ?"
_SECONDS = rf"{_PART}(?:[\"\u2033\u201d]|'')"
_MINUTES = rf"{_PART}['\u2032\u2019] ?(?:{_SECONDS})?"
_ANGLE = re.compile(rf"([-+NSEW]?) ?{_PART}(?:[°º] ?(?:{_MINUTES})?)? ?([NSEW]?)")


def in_degrees(cell: str, sides: str) -> str:
    """Rewrite 48°51'N or 2.35 W as signed degrees, and leave any other cell as it is.

    `sides` is "NS" or "EW": the positive one first.
    """
    match = _ANGLE.fullmatch(cell.upper())
    if not match or not re.search("[°ºNSEW]", match[0]):
        return cell
    side = match[1] + match[5]
    whole, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0")[1:4])
    if side not in ("", "+", "-", *sides) or max(minutes, seconds) >= 60:
        return cell
    degrees = whole + minutes / 60 + seconds / 3600
    return f"{-degrees if side in ('-', sides[1]) else degrees:.9f}"
