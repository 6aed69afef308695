"""Results as files: line charts in SVG or PNG, and the CSV behind them."""

import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

from runtime.errors import InputError
from runtime.files import replace_file
from sensorplan.outputs import check_output
from sensorplan.spreadsheet import write_rows

CHART_SUFFIXES = (".svg", ".png")
_LINE_STYLES = ("-", "--", "-.", ":")


@dataclass(frozen=True)
class Curve:
    """`error` is the half-width of a band around `y`. A `reference` is drawn thin and black."""

    label: str
    x: Sequence[float]
    y: Sequence[float]
    error: Sequence[float] | None = None
    reference: bool = False


def check_chart_name(path: Path) -> None:
    """Refuse a name that `save_chart` would, before long work is spent on its content."""
    if path.suffix.lower() not in CHART_SUFFIXES:
        raise InputError(f"{path}: a chart's name must end in .svg or .png")
    check_output(path, CHART_SUFFIXES)


def save_chart(
    path: Path,
    title: str,
    xlabel: str,
    ylabel: str,
    curves: Iterable[Curve],
    *,
    log_x: bool = False,
    log_y: bool = False,
    marks: Iterable[float] = (),
) -> None:
    """Draw `curves`, with a dotted upright at each of `marks`. Equal data gives equal bytes."""
    check_chart_name(path)
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    content = io.BytesIO()
    with rc_context({"svg.hashsalt": "sensorplan", "svg.fonttype": "none"}):
        figure = Figure(figsize=(7.5, 4.5), dpi=150, layout="constrained")
        axes = figure.subplots()
        lines, labels = [], []
        for curve, style in zip(curves, cycle(_LINE_STYLES)):
            if curve.reference:
                (line,) = axes.plot(curve.x, curve.y, color="black", linewidth=0.8)
            else:
                (line,) = axes.plot(curve.x, curve.y, style, marker=".", markersize=4)
            if curve.error is not None:
                low = [y - error for y, error in zip(curve.y, curve.error, strict=True)]
                high = [y + error for y, error in zip(curve.y, curve.error, strict=True)]
                axes.fill_between(curve.x, low, high, color=line.get_color(), alpha=0.2, lw=0)
            lines.append(line)
            labels.append(_literal(curve.label))
        for mark in marks:
            axes.axvline(mark, color="grey", linestyle=":", linewidth=0.8)
        axes.set(title=_literal(title), xlabel=_literal(xlabel), ylabel=_literal(ylabel))
        axes.set(xscale="log" if log_x else "linear", yscale="log" if log_y else "linear")
        figure.legend(lines, labels, loc="outside right upper", frameon=False)
        kind = path.suffix.lower()[1:]
        figure.savefig(content, format=kind, metadata={"Date": None} if kind == "svg" else None)
    replace_file(path, content.getvalue())


def save_csv(path: Path, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a table that is safe to open in a spreadsheet."""
    content = io.StringIO()
    write_rows(content, (headings, *rows))
    replace_file(path, content.getvalue().encode())


def _literal(text: str) -> str:
    """Keep matplotlib from reading dollar signs as mathematics."""
    return text.replace("$", r"\$")
