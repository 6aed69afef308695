"""One log file as a series of readings for each of its nodes."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorplan.problems import listed, quoted, suggestion
from sensorplan.tables.history.cells import Cells, Coded, Numbers
from sensorplan.tables.history.clock import Floats
from sensorplan.tables.history.columns import COUNTERS, REMARKS, counts_rows, is_aside, takes_turns
from sensorplan.tables.history.header import Header
from sensorplan.tables.history.layout import VALUE_KEYS, Layout, find_layout
from sensorplan.tables.history.options import MAX_HISTORY_NODES, TOO_MANY_NODES, Options, setting
from sensorplan.tables.history.quantities import (
    are_mixed,
    is_bare_quantity,
    names_quantity,
    quantity_of,
)
from sensorplan.tables.history.timing import Timing
from sensorplan.tables.ids import clean_id
from sensorplan.tables.sheet import key_of

# A table past this size is slow to parse. This many rows of it show each node about 25 times.
_PROBED_CELLS = 1_000_000
_PROBES = 25 * MAX_HISTORY_NODES


class Series(NamedTuple):
    """A NaN value ends the one before it, which matters where a value stands for `hold_s`."""

    times_s: Floats
    values: Floats
    hold_s: float = 0.0


@dataclass
class Log:
    """A file's series by name. `lone` says that the file is one logger's, with one column.

    `measure` is the heading of a column of readings, with the unit that its cells state.
    """

    header: Header
    series: dict[str, Series] = field(default_factory=dict)
    lone: bool = False
    wide: bool = False
    measure: str = ""
    order: str | None = None
    notes: list[str] = field(default_factory=list)


def read_log(header: Header) -> Log:
    if not header.sheet.sample:
        return Log(header, notes=[f"{header.sheet.place()}: has no rows yet"])
    return _Reader(header, header.options).read()


class _Reader:
    def __init__(self, header: Header, options: Options) -> None:
        self.header, self.options, self.log = header, options, Log(header)
        self.here = header.sheet.place(header.sheet.header.line)
        self.layout: Layout = find_layout(header, options)
        labels, quantity, unit, _ = self.layout
        if not (options.roster or options.value):
            self._refuse_too_many_nodes()
        as_text = {*header.times, *header.spare, *labels, quantity or 0, unit or 0}
        self.cells = Cells(header.sheet, as_text, options)
        self.timing = Timing(header, self.cells, options, self.log.notes)
        self.rows = self.timing.dated
        self.log.order = self.timing.order
        # Home Assistant writes a row only when a value changes.
        by_change = key_of(header.headings[header.times[0]]) in ("last_changed", "last_updated")
        self.hold_s = options.hold or (np.inf if by_change else 0.0)

    def read(self) -> Log:
        nodes = self._node_column()
        columns = self._readings()
        if nodes is None:
            self._read_wide(columns)
        else:
            self._read_long(nodes, columns)
        return self.log

    def _refuse_too_many_nodes(self) -> None:
        """Count nodes from the headings or from some rows, so as not to parse the file first."""
        headings, labels = self.header.headings, self.layout.labels
        names = {
            heading
            for at in self.layout.values
            if key_of(heading := headings[at]) not in COUNTERS
            and not (is_aside(heading) or REMARKS.match(key_of(heading)))
        }
        if labels and self.header.cells > _PROBED_CELLS:
            # A column of ids repeats them, unlike one that numbers the rows.
            seen = Counter(row.cell(labels[0]) for row in self.header.sheet.scattered(_PROBES))
            names = {name for name, count in seen.items() if name and count > 3}
        if sum(map(self.options.keeps, names)) > MAX_HISTORY_NODES:
            raise self.here.error(TOO_MANY_NODES)

    def _note(self, text: str) -> None:
        self.log.notes.append(f"{self.header.sheet.place()}: {text}")

    def _coded(self, column: int) -> Coded:
        """Return a column of names, over the dated rows, with equal names under one code."""
        codes, texts = self.cells.coded(column)
        codes = codes[self.rows]
        used = np.bincount(codes, minlength=len(texts)) > 0
        index: dict[str, int] = {}
        merged = [
            index.setdefault(clean_id(t), len(index)) if u else 0
            for t, u in zip(texts, used, strict=True)
        ]
        return Coded(np.array(merged, dtype=np.intp)[codes], list(index))

    def _node_column(self) -> Coded | None:
        """Of the columns that may name nodes, take the one that tells the rows apart."""
        labels, quantity = self.layout.labels, self.layout.quantity
        columns = {at: self._coded(at) for at in labels}
        if self.options.node:
            return reduce(_paired, columns.values())
        columns = {at: c for at, c in columns.items() if not self._numbers_rows(at, c)}
        if not columns:
            return None
        finest = max(columns, key=lambda at: len(columns[at].texts))
        nodes = columns[finest]
        if len(nodes.texts) == 1 and "_field" in self.header.headings and not self.options.value:
            assert quantity is not None
            fields = self._coded(quantity)
            if len(fields.texts) > 1:
                self.layout = self.layout._replace(labels=(quantity,))
                return fields
        for at, other in columns.items():
            pairs = nodes.codes * len(other.texts) + other.codes
            if at != finest and len(np.unique(pairs)) > len(nodes.texts):
                names = [self.header.headings[column] for column in (finest, at)]
                mend = f"choose one, as in {setting('node', quoted(names[0]))}, or list both"
                raise self.here.error(f"either of {listed(names)} may name the nodes; {mend}")
        return nodes

    def _numbers_rows(self, column: int, coded: Coded) -> bool:
        """Whether a column headed `id` only counts the rows, as a database's does."""
        counts = len(coded.texts) == len(coded.codes) > 2 and all(map(str.isdigit, coded.texts))
        return counts and key_of(self.header.headings[column]) == "id"

    def _readings(self) -> dict[int, Numbers]:
        """Return the columns of readings, without counters, remarks and summaries."""
        headings = self.header.headings
        columns = self.cells.numbers(self.layout.values, self.rows)
        named = {*self.options.roster, self.options.value}
        keys = set(map(key_of, headings))
        left_out, asides = [], []
        for at, (values, junk, _) in list(columns.items()):
            key, read = key_of(headings[at]), np.count_nonzero(~np.isnan(values))
            if headings[at] in named:
                continue
            may_count = key in COUNTERS or at < self.header.times[0]
            if (may_count and counts_rows(values)) or (
                not read and (not key or REMARKS.match(key) or "S/N" in headings[at])
            ):
                del columns[at]
            elif not read and junk.any():
                del columns[at]
                left_out.append(headings[at])
            elif not headings[at]:
                raise self.here.error(f"column {at + 1} holds numbers but has no heading")
            elif is_aside(headings[at], keys) and not self._asks_for(headings[at]):
                asides.append(at)
        for at in asides if len(asides) < len(columns) else ():
            del columns[at]
            left_out.append(headings[at])
        if left_out:
            self._note(f"did not take {listed(left_out)} for readings")
        if not columns:
            raise self.here.error(f"no column holds numbers, among {listed(headings)}")
        return columns

    def _asks_for(self, heading: str) -> bool:
        value = self.options.value
        return heading in self.options.only or bool(value and names_quantity(heading, value))

    def _chosen(self, names: dict[int, str]) -> list[int]:
        """Return the keys of the names that the `value` option picks."""
        wanted = self.options.value
        assert wanted is not None
        exact = [at for at, name in names.items() if name.casefold() == wanted.casefold()]
        return exact or [at for at, name in names.items() if names_quantity(name, wanted)]

    def _several(self, names: list[str], nodes_too: bool) -> Exception:
        kinds = [quantity_of(name) for name in names]
        shared = kinds[0] if kinds.count(kinds[0]) > 1 else None
        short = shared or re.split(r",| \(", names[0])[0]
        mend = f"choose one, as in {setting('value', quoted(short))}"
        if nodes_too:
            mend += f", or if each is a node, set {setting('only', quoted('*'))}"
        return self.here.error(f"there are several kinds of value, {listed(names)}; {mend}")

    def _no_such_value(self, names: list[str]) -> Exception:
        wanted = str(self.options.value)
        mend = suggestion(wanted, names) or f"; there are {listed(names)}"
        return self.here.error(f"history.value is {quoted(wanted)}, which is not in the file{mend}")

    def _read_wide(self, columns: dict[int, Numbers]) -> None:
        options = self.options
        names = {at: clean_id(self.header.headings[at]) for at in columns}
        if options.value:
            if not (chosen := self._chosen(names)):
                raise self._no_such_value(list(names.values()))
            names = {at: names[at] for at in chosen}
        if len(set(names.values())) < len(names):
            twice = next(n for n in names.values() if list(names.values()).count(n) > 1)
            raise self.here.error(f"two columns are headed {quoted(twice)}; rename or remove one")
        self.log.wide, self.log.lone = True, len(names) == 1
        if len(names) > 1:
            names = {at: name for at, name in names.items() if options.keeps(name)}
            stated = [self._unit(at, columns[at]) for at in names]
            one_device = "entry_id" in self.header.headings and len(names) > 1
            settled = options.only or any(name in options.roster for name in names.values())
            if not settled and (one_device or are_mixed(list(names.values()), stated)):
                raise self._several(list(names.values()), nodes_too=True)
            if not settled:
                self._check_all_are_nodes(list(names.values()))
                self._check_none_holds_ids({n: columns[at].values for at, n in names.items()})
        if names:
            self.timing.check_one_clock(list(names))
            self._set_measure(first := min(names), columns[first])
        seconds = self.timing.seconds(np.zeros(np.count_nonzero(self.rows), dtype=np.intp))
        self._check_cells({at: columns[at] for at in names})
        self._check_times_differ(seconds, {name: columns[at].values for at, name in names.items()})
        for at, name in names.items():
            values = columns[at].values
            # An empty cell is another column's turn, and does not end a value that is held.
            rows = ~np.isnan(values) if self.hold_s else slice(None)
            self.log.series[name] = Series(seconds[rows], values[rows], self.hold_s)

    def _unit(self, column: int, numbers: Numbers) -> str:
        below = self.header.units.cell(column) if self.header.units else ""
        return below or min(numbers.units, default="")

    def _set_measure(self, column: int, numbers: Numbers) -> None:
        self.log.measure = f"{self.header.headings[column]} ({self._unit(column, numbers)})"

    def _check_none_holds_ids(self, columns: dict[str, Floats]) -> None:
        """A long table of numbered nodes, each with its own times, can pass for a wide one."""
        first, *others = list(columns) or [""]
        is_word = others and len(first) > 1 and not any(map(str.isdigit, first))
        if is_word and takes_turns(columns[first]) and not takes_turns(columns[others[0]]):
            mend = f"say so with {setting('node', quoted(first))}"
            raise self.here.error(
                f"{quoted(first)} seems to number the nodes; {mend}."
                f" If every column is a node, set `only: '*'`"
            )

    def _check_all_are_nodes(self, names: list[str]) -> None:
        """Beside `north` or `plot`, a column headed `humidity` or `value` is hardly a node."""
        bare = [name for name in names if is_bare_quantity(name) or key_of(name) in VALUE_KEYS]
        others = [name for name in names if name not in bare and not quantity_of(name)]
        if not (bare and others):
            return
        if len(others) > 1:
            mend = f"leave it out, as in {setting('ignore', quoted(bare[0]))}"
        else:
            mend = f"if that holds ids, say so with {setting('node', quoted(others[0]))}"
        raise self.here.error(
            f"{quoted(bare[0])} looks like a quantity, unlike {listed(others, 3)}; {mend}."
            f" To read it alone, use `value`; if every column is a node, set `only: '*'`"
        )

    def _check_times_differ(self, seconds: Floats, columns: dict[str, Floats]) -> None:
        """Many values to a time mean a long table whose column of ids was taken for readings."""
        times = len(np.unique(seconds))
        for values in columns.values() if 3 * times <= 2 * len(seconds) else ():
            if 2 * len(np.unique((seconds + 1j * values)[~np.isnan(values)])) >= 3 * times:
                likely = quoted(min(columns, key=lambda name: len(np.unique(columns[name]))))
                raise self.here.error(
                    f"many rows have the same time; name the column of node ids, as in"
                    f" {setting('node', likely)}, or list the columns of date and hour under `time`"
                )

    def _read_long(self, nodes: Coded, columns: dict[int, Numbers]) -> None:
        options, layout = self.options, self.layout
        names = {at: self.header.headings[at] for at in columns}
        chosen = self._chosen(names) if options.value else []
        generic = [at for at, name in names.items() if key_of(name) in VALUE_KEYS]
        candidates = chosen or generic or list(names)
        if len(candidates) > 1:
            raise self._several([names[at] for at in candidates], nodes_too=False)
        column = candidates[0]
        kept = np.array([options.keeps(name) for name in nodes.texts], dtype=bool)
        keep = kept[nodes.codes]
        wanted = None if chosen else options.value
        if layout.quantity is not None and layout.quantity not in layout.labels[:1]:
            kinds = self._coded(layout.quantity)
            present = {int(at): kinds.texts[at] for at in np.unique(kinds.codes[keep])}
            picked = self._chosen(present) if wanted else list(present)
            if len(picked) > 1:
                raise self._several([present[at] for at in picked], nodes_too=False)
            if present and not picked:
                raise self._no_such_value(list(present.values()))
            keep &= np.isin(kinds.codes, picked)
        elif wanted:
            if not (picked := self._chosen(dict(enumerate(nodes.texts)))):
                raise self._no_such_value([*names.values(), *nodes.texts])
            keep &= np.isin(nodes.codes, picked)
        if "" in nodes.texts:
            nameless = keep & (nodes.codes == nodes.texts.index(""))
            self._note(f"dropped {nameless.sum()} row(s) that name no node")
            keep &= ~nameless
        values, junk, units = columns[column]
        self._set_measure(column, columns[column])
        self._split(nodes, values, junk, keep)
        self._check_nodes_told_apart(nodes, keep, column)
        self._check_cells({column: Numbers(values, junk & keep, units)})
        self._check_one_quantity(keep & ~np.isnan(values))

    def _split(
        self, nodes: Coded, values: Floats, junk: NDArray[np.bool_], keep: NDArray[np.bool_]
    ) -> None:
        seconds = self.timing.seconds(nodes.codes)
        rows = np.flatnonzero(keep)
        rows = rows[np.argsort(nodes.codes[rows], kind="stable")]
        sizes = np.bincount(nodes.codes[rows], minlength=len(nodes.texts))
        if np.count_nonzero(sizes) > MAX_HISTORY_NODES and not self.options.roster:
            raise self.here.error(TOO_MANY_NODES)
        worded = []
        for name, own in zip(nodes.texts, np.split(rows, np.cumsum(sizes)[:-1]), strict=True):
            if junk[own].any() and np.isnan(values[own]).all():
                worded.append(name)
                keep[own] = False
            elif len(own):
                self.log.series[name] = Series(seconds[own], values[own], self.hold_s)
        if worded:
            self._note(f"left out {listed(worded)}, whose values are not numbers")

    def _check_nodes_told_apart(self, nodes: Coded, keep: NDArray[np.bool_], value: int) -> None:
        """A node with several rows to each time may be several, by block or by depth."""
        if not self.log.series:
            return
        name = max(self.log.series, key=lambda name: len(self.log.series[name].values))
        times_s, values, _ = self.log.series[name]
        distinct = len(np.unique(times_s))
        if 3 * distinct > 2 * len(times_s) or 3 * distinct > 2 * len(
            np.unique(times_s + 1j * values)
        ):
            return
        rows = keep & (nodes.codes == nodes.texts.index(name))
        for at in (at for at in self.layout.values if at != value):
            codes = self._coded(at).codes[rows]
            is_few = len(np.unique(codes)) * distinct <= 2 * len(codes)
            if is_few and len(np.unique(times_s + 1j * codes)) > 0.95 * len(codes):
                label, other = (self.header.headings[c] for c in (self.layout.labels[0], at))
                raise self.here.error(
                    f"{quoted(name)} has a reading for each {quoted(other)}; if each is a node, set"
                    f" `node: {[label, other]}` under `history` (with init, --node for each)"
                )

    def _check_one_quantity(self, rows: NDArray[np.bool_]) -> None:
        names, units = list(self.log.series), []
        if self.layout.unit is not None:
            codes, texts = self._coded(self.layout.unit)
            units = [texts[code] for code in np.unique(codes[rows])]
        settled = self.options.only or any(name in self.options.roster for name in names)
        if not settled and are_mixed(names, units):
            mend = f"choose nodes by a pattern, as in {setting('only', quoted('*temperature*'))}"
            raise self.here.error(f"{listed(names)} do not all measure one quantity; {mend}")

    def _check_cells(self, columns: dict[int, Numbers]) -> None:
        for at, (_, _, units) in columns.items():
            if len(units) > 1:
                cause = (
                    f"{quoted(self.header.headings[at])} mixes the units {listed(sorted(units))}"
                )
                raise self.here.error(f"{cause}; convert them to one")
        spoilt = {at: junk for at, (_, junk, _) in columns.items() if junk.any()}
        if spoilt:
            at, junk = next(iter(spoilt.items()))
            row = int(np.flatnonzero(self.rows)[np.argmax(junk)])
            count = sum(int(junk.sum()) for junk in spoilt.values())
            cause = f"{quoted(self.cells.cell(row, at))} is not a number"
            self.log.notes.append(f"{self.cells.place(row)}: {cause}; dropped {count} such cell(s)")


def _paired(first: Coded, second: Coded) -> Coded:
    """Join two columns that name a node together, such as a block and a tree in it."""
    pairs, codes = np.unique(first.codes * len(second.texts) + second.codes, return_inverse=True)
    places = (divmod(int(pair), len(second.texts)) for pair in pairs)
    return Coded(
        codes, ["-".join(filter(None, (first.texts[i], second.texts[j]))) for i, j in places]
    )
