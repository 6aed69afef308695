"""A rule's figures as small SVG pictures."""

import math
from collections.abc import Callable
from itertools import groupby

from sensorplan.show.figures import Allowances, Beliefs, Corridor, Figure, Usual, Wager
from sensorplan.show.markup import Element, label, line, path_of, shortened, svg, tag
from sensorplan.show.wording import Voice

WIDTH, HEIGHT = 300.0, 150.0
LEFT, RIGHT, TOP, BOTTOM = 46.0, 292.0, 20.0, 118.0
_MOST_NAMED_STATES = 12
_MOST_STATES = 300


def picture(figure: Figure, voice: Voice) -> Element:
    match figure:
        case Corridor():
            return _corridor(figure, voice)
        case Allowances():
            return _allowances(figure, voice)
        case Beliefs():
            return _beliefs(figure, voice)
        case Wager():
            return _wager(figure, voice)
        case Usual():
            return _usual(figure, voice)


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    """Map `low..high` onto `start..end`, holding what lies outside at the ends."""
    span = high - low or 1.0
    return lambda value: start + (end - start) * min(1.0, max(0.0, (value - low) / span))


def _chart(up: str, across: str, *marks: Element) -> Element:
    frame = tag("rect", x=LEFT, y=TOP, width=RIGHT - LEFT, height=BOTTOM - TOP, cls="frame")
    titles = label(0, 11, up, "start"), label((LEFT + RIGHT) / 2, HEIGHT - 4, across)
    return svg(WIDTH, HEIGHT, f"{up}, by {across}", frame, *marks, *titles)


def _y_tick(y: float, text: str) -> Element:
    return label(LEFT - 5, y + 3.5, text, "end")


def _x_tick(x: float, text: str, anchor: str = "middle") -> Element:
    return label(x, BOTTOM + 13, text, anchor)


def _corridor(band: Corridor, voice: Voice) -> Element:
    if band.limit == 1:
        text = label(WIDTH / 2 - 34, 19, "one reading, then on", "start")
        return svg(WIDTH, 30, "One reading", tag("circle", cx=104, cy=15, r=6, cls="on"), text)
    sides = [side for side in (*band.lows, *band.highs) if math.isfinite(side)]
    low, high = min(sides, default=0.0), max(sides, default=0.0)
    pad = 0.3 * (high - low) or voice.spread
    y = _scale(low - pad, high + pad, BOTTOM, TOP)
    place = math.log if band.limit > 16 else float
    along = _scale(place(1), place(band.limit), LEFT, RIGHT)
    ends = [along(place(count)) for count in (*band.counts, band.limit)]
    marks = []
    for start, end, below, above in zip(ends, ends[1:], band.lows, band.highs, strict=False):
        if below <= above:
            size = {"width": end - start + 0.3, "height": y(below) - y(above)}
            marks.append(tag("rect", x=start, y=y(above), cls="band", **size))
    if band.relative and low - pad < 0 < high + pad:
        marks.append(line(LEFT, y(0), RIGHT, y(0), "rule"))
    if band.lows[0] <= band.highs[0]:
        middle = (y(band.lows[0]) + y(band.highs[0])) / 2
        marks.append(label(LEFT + 5, max(middle + 3, TOP + 12), "read again", "start", "ink"))
    marks += [
        label(RIGHT - 5, at, "stop", "end")
        for at, side in ((TOP + 12, band.highs[-1]), (BOTTOM - 5, band.lows[-1]))
        if math.isfinite(side)
    ]
    for side in {low, high} if sides else ():
        marks.append(_y_tick(y(side), "+" * (band.relative and side > 0) + voice.number(side)))
    marks += [_x_tick(LEFT, "1"), _x_tick(RIGHT, f"{band.limit:,}", "end")]
    return _chart(
        f"estimate less {voice.rival}" if band.relative else "estimate", "readings taken", *marks
    )


def _allowances(grid: Allowances, voice: Voice) -> Element:
    rows, columns = len(grid.limits), len(grid.limits[0])
    width, height = (RIGHT - LEFT) / columns, (BOTTOM - TOP) / rows
    most = max(map(max, grid.limits)) or 1
    marks = []
    for row, limits in enumerate(grid.limits):
        x = LEFT
        for limit, run in groupby(limits):
            length = width * len(list(run))
            if limit:
                shade = f"{0.15 + 0.85 * limit / most:.2f}"
                box = {"x": x, "y": BOTTOM - height * (row + 1), "width": length, "height": height}
                marks.append(
                    tag("rect", tag("title", f"up to {limit}"), cls="cell", opacity=shade, **box)
                )
            x += length
    for at in _few(len(grid.spent_edges)):
        marks.append(_y_tick(BOTTOM - height * (at + 1), f"{grid.spent_edges[at]:.4g}"))
    for at in _few(len(grid.best_edges)):
        marks.append(_x_tick(LEFT + width * (at + 1), voice.number(grid.best_edges[at])))
    key = label(RIGHT, 11, f"blank: skip; darkest: up to {most:,}", "end")
    chart = _chart("spent so far", voice.rival if grid.best_edges else "", *marks, key)
    return tag("details", tag("summary", "The most readings, case by case"), chart)


def _few(count: int) -> list[int]:
    return sorted({0, count // 2, count - 1}) if count else []


def _beliefs(graph: Beliefs, voice: Voice) -> Element:
    states = graph.states[:_MOST_STATES]
    rewards = [reward for _, _, reward, _ in states]
    x = _scale(0, max(count for _, count, _, _ in states), LEFT + 30, RIGHT - 30)
    y = _scale(min(rewards), max(rewards), BOTTOM - 8, TOP + 18)
    places = [(x(count), y(reward)) for _, count, reward, _ in states]
    marks = [
        line(*places[a], *places[b], "link") for a, b in graph.moves if max(a, b) < len(states)
    ]
    for (name, _, _, reads_on), (cx, cy) in zip(states, places, strict=True):
        marks.append(
            tag("circle", tag("title", name), cx=cx, cy=cy, r=4, cls="on" if reads_on else "off")
        )
        if len(states) <= _MOST_NAMED_STATES:
            marks.append(label(cx, cy - 7, shortened(name, 12), cls="ink"))
    marks += [_y_tick(y(reward), voice.number(reward)) for reward in {min(rewards), max(rewards)}]
    return _chart("estimate; filled states read again", "readings taken", *marks)


def _wager(wager: Wager, voice: Voice) -> Element:
    widest, furthest = wager.sds[-1], max(wager.gaps[-1], wager.sds[-1])
    x, y = _scale(0, widest, LEFT, RIGHT), _scale(0, 1.1 * furthest, BOTTOM, TOP)
    curve = [(x(sd), y(gap)) for sd, gap in zip(wager.sds, wager.gaps, strict=True)]
    return _chart(
        "how far behind the best it seems",
        "doubt about that gap (sd)",
        tag("polygon", points=path_of([(LEFT, BOTTOM), *curve, (RIGHT, BOTTOM)]), cls="band"),
        label(RIGHT - 5, BOTTOM - 5, "call", "end", "ink"),
        label(LEFT + 5, TOP + 12, "skip", "start"),
        _y_tick(y(furthest), voice.number(furthest)),
        _y_tick(BOTTOM, "0"),
        _x_tick(RIGHT, voice.number(widest), "end"),
    )


def _usual(usual: Usual, voice: Voice) -> Element:
    x = _scale(*usual.span, LEFT, RIGHT)
    return svg(
        WIDTH,
        50,
        "Its usual readings, among all nodes'",
        label(0, 11, "its usual readings, among all nodes'", "start"),
        line(LEFT, 26, RIGHT, 26, "link"),
        tag(
            "rect", x=x(usual.low), y=20, width=x(usual.high) - x(usual.low), height=12, cls="band"
        ),
        tag("circle", cx=x(usual.middle), cy=26, r=3, cls="on"),
        label(LEFT, 46, voice.number(usual.span[0])),
        label(RIGHT, 46, voice.number(usual.span[1]), "end"),
    )
