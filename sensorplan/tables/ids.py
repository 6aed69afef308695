"""Node ids as they come out of tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable


def clean_id(cell: str) -> str:
    """Undo what files do to text: split accents, and the apostrophe that disarms a formula."""
    text = unicodedata.normalize("NFC", cell.strip())
    return text[1:] if re.match(r"'[=+\-@\t\r']", text) else text


def match_ids(found: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map each id that a file holds to the known id that it stands for, or else to itself.

    Spreadsheets change letter case and turn 007 into 7 or 7.0. Such an id matches when exactly one
    id in the file and one known id, neither otherwise taken, differ in no other way.
    """
    names = {name: name for name in found}
    alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in names.keys() - set(known):
        alike[_loosely(name)][0].append(name)
    for name in set(known) - names.keys():
        alike[_loosely(name)][1].append(name)
    for theirs, ours in alike.values():
        if len(theirs) == len(ours) == 1:
            names[theirs[0]] = ours[0]
    return names


def _loosely(name: str) -> str:
    number = re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", name)
    return number[1] if number else unicodedata.normalize("NFC", name).casefold()
