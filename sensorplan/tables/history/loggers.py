"""Several files as one history: which are one node's, and whether they measure alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from sensorplan.problems import quoted
from sensorplan.tables.history.layout import VALUE_KEYS
from sensorplan.tables.history.logfile import Log, Series
from sensorplan.tables.history.options import Options, setting
from sensorplan.tables.history.quantities import is_bare_quantity, quantity_of, scale_of
from sensorplan.tables.ids import clean_id
from sensorplan.tables.sheet import key_of

_DATE = r"(?:(?:19|20)\d\d[-_.]?[01]\d(?:[-_.]?[0-3]\d)?|\d\d[-_.]\d\d[-_.](?:19|20)\d\d)"
# What a download adds to a logger's name: its date, or the number of a copy.
_DOWNLOAD = re.compile(rf"^{_DATE}[ _-]+(?=\D)|(?<=[^\W_])(?:[ _-]+{_DATE}(?!\d).*| ?\(\d+\)$)")


def name_loggers(logs: Sequence[Log], options: Options, notes: list[str]) -> None:
    """Name a file of one column after its path, unless the heading is the node's own name."""
    headings = Counter(name for log in logs for name in log.series)
    paths = [log.header.sheet.source.path for log in logs]
    series = [one for log in logs for one in log.series.values()]
    names = _names(paths, series, options)
    named: dict[str, list[Path]] = defaultdict(list)
    for log, path, name in zip(logs, paths, names, strict=True):
        ((heading, one),) = log.series.items()
        common = options.value or headings[heading] > 1 or key_of(heading) in VALUE_KEYS
        if heading not in options.roster and (
            common or quantity_of(heading) or name in options.roster
        ):
            log.series = {name: one}
            named[name].append(path)
    if joined := [(name, own) for name, own in named.items() if len(own) > 1]:
        name, (first, second, *_) = joined[0]
        more = f", and likewise for {len(joined) - 1} more" if len(joined) > 1 else ""
        notes.append(f"took {first} and {second} for one node, {quoted(name)}{more}")


def _names(paths: Sequence[Path], series: Sequence[Series], options: Options) -> list[str]:
    """Return the first way of naming the files under which no two nodes would be merged."""
    stems = [clean_id(Path(path.name.removesuffix(".gz")).stem) for path in paths]
    folders = [clean_id(path.resolve().parent.name) for path in paths]
    if len(set(stems)) == 1 < len(paths):
        return folders
    undated = [stem if stem in options.roster else _DOWNLOAD.sub("", stem) for stem in stems]
    if len(set(undated)) == len(paths) and not any(name in options.roster for name in undated):
        undated = stems
    both = [f"{folder}-{name}" for folder, name in zip(folders, stems, strict=True)]
    for names in (undated, stems, folders, both):
        files = defaultdict(list)
        for name, one in zip(names, series, strict=True):
            files[name].append(one)
        pairs = (pair for own in files.values() for pair in pairwise(own))
        if not any(_disagree(one, other) or _disagree(other, one) for one, other in pairs):
            return names
    return stems


def check_not_loggers(logs: Sequence[Log]) -> None:
    """Files with the same columns are parts of one table, unless they disagree over one period."""
    for first, second in pairwise(logs):
        if not first.series or first.series.keys() != second.series.keys():
            continue
        name = next(iter(first.series))
        if _disagree(first.series[name], second.series[name]):
            cause = (
                f"it has the columns and period of {first.header.sheet.place()}, but other readings"
            )
            mend = (
                f"if each file is one node, choose a column, as in {setting('value', quoted(name))}"
            )
            raise second.header.sheet.place().error(f"{cause}; {mend}")


def _disagree(one: Series, other: Series) -> bool:
    """Whether most of `other` lies in the period of `one`, and does not repeat it."""
    first, last = one.times_s.min(initial=np.inf), one.times_s.max(initial=-np.inf)
    within = (other.times_s > first) & (other.times_s < last) & ~np.isnan(other.values)
    if 2 * within.sum() <= len(within):
        return False
    repeats = np.isin(other.times_s + 1j * other.values, one.times_s + 1j * one.values)
    return bool(2 * repeats[within].sum() < within.sum())


def check_alike(logs: Sequence[Log], options: Options) -> None:
    """Refuse files in both °C and °F, and loggers of different quantities that nobody chose."""
    kept = [log for log in logs if any(map(options.keeps, log.series))]
    _refuse_two({scale_of(log.measure): log for log in kept}, "convert them to one unit")
    if not (options.only or options.roster):
        loggers = [log for log in kept if log.lone and is_bare_quantity(log.measure)]
        mend = f"leave some out, or if each is a node, set {setting('only', quoted('*'))}"
        _refuse_two({quantity_of(log.measure): log for log in loggers}, mend)


def _refuse_two(examples: dict[str | None, Log], mend: str) -> None:
    found = [(kind, log.header.sheet.place()) for kind, log in examples.items() if kind]
    if len(found) > 1:
        (kind, place), (other, elsewhere) = found[:2]
        raise place.error(f"this holds {kind}, but {elsewhere} holds {other}; {mend}")
