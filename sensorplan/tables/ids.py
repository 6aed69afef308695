"""Node ids as they come out of tables."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from sensorplan.problems import quoted


def clean_id(cell: str) -> str:
    """Undo what files do to text: padding, split accents, and a formula's leading apostrophe."""
    text = unicodedata.normalize("NFC", cell.rstrip("\0").strip())
    return text[1:] if re.match(r"'[=+\-@\t\r']", text) else text


def natural_order(name: str) -> tuple[str, str]:
    """A sorting key that puts n2 before n10, so that a file's order of columns decides nothing."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(24), name.casefold()), name


def match_ids(found: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """Map each id that a file holds to the known id that it stands for, or else to itself.

    Spreadsheets change letter case and turn 007 into 7 or 7.0, and people type pump-house as Pump
    House. Such an id matches when exactly one id in the file and one known id, neither otherwise
    taken, differ in no other way.
    """
    names = {name: name for name in found}
    if all(name in known for name in names):
        return names
    alike: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for name in names.keys() - set(known):
        alike[_loosely(name)][0].append(name)
    for name in set(known) - names.keys():
        alike[_loosely(name)][1].append(name)
    for theirs, ours in alike.values():
        if len(theirs) == len(ours) == 1:
            names[theirs[0]] = ours[0]
    return names


def match_spellings(counts: Mapping[str, int], known: Collection[str]) -> dict[str, str]:
    """Like `match_ids`, for ids that are typed on many rows, and now and then in another way.

    Such a slip is taken for the id that is at least twice as common, unless it is known itself.
    """
    usual: dict[str, str] = {}
    meant = {}
    for name in sorted(counts, key=counts.__getitem__, reverse=True):
        first = usual.setdefault(_loosely(name), name)
        meant[name] = first if 2 * counts[name] <= counts[first] and name not in known else name
    names = match_ids(meant.values(), known)
    return {name: names[meant[name]] for name in counts}


def match_places(counts: Mapping[str, int], known: Collection[str]) -> dict[str, str]:
    """Like `match_spellings`, for a way's ends, where a slip may be as common as the known id."""
    alike = defaultdict(list)
    for name in known:
        alike[_loosely(name)].append(name)
    names = match_spellings(counts, known)
    return {n: own[0] if len(own := alike[_loosely(n)]) == 1 else names[n] for n in counts}


def respellings(names: Mapping[str, str]) -> str:
    """Say which ids were taken for others, or nothing if none was."""
    changed = [(name, meant) for name, meant in names.items() if name != meant]
    if not changed:
        return ""
    more = f", and likewise {len(changed) - 1} more" if len(changed) > 1 else ""
    return f"took the id {quoted(changed[0][0])} for {quoted(changed[0][1])}{more}"


@lru_cache(maxsize=1 << 15)
def _loosely(name: str) -> str:
    number = re.fullmatch(r"0*([0-9]+)(?:[.,]0+)?", name)
    folded = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
    return number[1] if number else re.sub(r"[\s_-]+", " ", folded)
