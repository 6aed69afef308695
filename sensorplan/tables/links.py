"""A mesh's links: a table of from, to and delivery, or a K7 trace."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean

from planner.network import Link
from sensorplan.problems import listed
from sensorplan.tables.pairs import Pair, by_pair, column_values, ends, pair_header
from sensorplan.tables.sheet import Row, Sheet, Source, open_sheet

_DELIVERY = ("delivery", "pdr", "prr", "delivery_rate", "delivery_ratio", "probability", "p")
# No mesh works if its best link loses nineteen packets in twenty.
_LEAST_BEST_DELIVERY = 0.05


def read_links(path: Path, known: Collection[str] = ()) -> tuple[tuple[Link, ...], tuple[str, ...]]:
    """Return the links as listed, each way apart, and notes. Ids are matched to `known` ones."""
    sheet = open_sheet(Source(path), pair_header, "has no header such as from,to,delivery")
    column = sheet.column(*_DELIVERY)
    if column is None:
        cause = f"no column is headed `delivery`, among {listed(sheet.header.cells)}"
        raise sheet.place(sheet.header.line).error(cause)
    rows = list(sheet.records())
    shares = _shares(sheet, rows, column)
    pairs, change = ends(sheet, rows, known)
    is_trace = sheet.column("channel", "datetime") is not None
    delivery = (_averaged if is_trace else by_pair)(sheet, rows, pairs, shares)
    delivery = {pair: share for pair, share in delivery.items() if pair[0] != pair[1]}
    if not delivery:
        raise sheet.place().error("the file lists no links")
    if (best := max(delivery.values())) < _LEAST_BEST_DELIVERY:
        cause = f"no link delivers more than {best:.1%} of its packets, so no query could cross it"
        mend = "delivery is a share from 0 to 1, and this file's scale looks 100 times too small"
        raise sheet.place().error(f"{cause}; {mend}" if best else cause)
    notes = [f"{sheet.place()}: {change}"] if change else []
    if blank := [row.line for row, share in zip(rows, shares, strict=True) if share is None]:
        notes.append(f"{sheet.place(blank[0])}: no delivery; dropped {len(blank)} such row(s)")
    return tuple(Link(*pair, share) for pair, share in delivery.items()), tuple(notes)


def _shares(sheet: Sheet, rows: Sequence[Row], column: int) -> list[float | None]:
    shares = column_values(sheet, rows, column)
    in_percent = "%" in sheet.header.cells[column]
    for index, (row, share) in enumerate(zip(rows, shares, strict=True)):
        if share and in_percent and "%" not in row.cell(column):
            share = shares[index] = float(f"{share / 100:.15g}")
        if share and share > 1:
            cause = f"delivery is {row.cell(column)}, but should be a share from 0 to 1"
            raise sheet.place(row.line).error(f"{cause}; for percentages, head it `delivery (%)`")
    return shares


def _averaged(
    sheet: Sheet, rows: Sequence[Row], pairs: Sequence[Pair], shares: Sequence[float | None]
) -> dict[Pair, float]:
    """Average a trace over time, then over channels, as a hopping radio would meet them.

    A row with no channel speaks for them all. Radios log only what they hear, so a link delivers
    nothing on a channel that was measured and has no row for it.
    """
    column = sheet.column("channel")
    samples: dict[Pair, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row, pair, share in zip(rows, pairs, shares, strict=True):
        if share is not None:
            channel = "" if column is None else row.cell(column).removesuffix(".0")
            samples[pair][channel].append(share)
    channels = {channel for link in samples.values() for channel in link if channel} or {"any"}
    return {
        pair: fmean(fmean(link[channel] + link[""] or [0.0]) for channel in channels)
        for pair, link in samples.items()
    }
