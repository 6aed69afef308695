"""One self-contained HTML page: no script, and nothing fetched."""

from importlib.resources import files
from xml.etree.ElementTree import tostring

from runtime.plan import Plan
from runtime.planfile import digest
from sensorplan.show.explanation import Explanation, StopView
from sensorplan.show.markup import Element, tag
from sensorplan.show.pictures import picture
from sensorplan.show.sitemap import site_map
from sensorplan.show.wording import percent

MOST_PICTURED_STOPS = 150
_MOST_BARS = 15
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def page(explanation: Explanation) -> str:
    plan = explanation.plan
    drawing, caption = site_map(explanation)
    style = tag("style")
    style.text = (files("sensorplan.show") / "page.css").read_text(encoding="utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", f"{plan.name}: plan"),
        tag("link", rel="icon", href="data:,"),
        style,
    )
    body = tag(
        "body",
        tag("header", tag("h1", plan.name), tag("p", plan.question.in_words())),
        _headline(explanation),
        *(tag("p", note, cls="note") for note in plan.forecast.notes),
        tag(
            "div",
            tag("section", tag("h2", "Map"), tag("figure", drawing, tag("figcaption", caption))),
            tag("section", tag("h2", "Where the energy goes"), *_energy(explanation)),
            cls="pair",
        ),
        *_stops(explanation),
        *_left_out(explanation),
        tag("footer", f"sensorplan, method {plan.method}, plan {digest(plan)}"),
    )
    html = tostring(tag("html", head, body, lang="en"), "unicode", method="html")
    return f"<!doctype html>\n{html}\n"


def _headline(explanation: Explanation) -> Element:
    plan, voice = explanation.plan, explanation.voice
    forecast = plan.forecast
    verb = "Collects" if plan.question.objective == "collect" else "Finds"
    figures = {f"{verb}, on average": (voice.number(forecast.expected), plan.question.unit)}
    if forecast.regret is not None:
        figures["Short of the best by"] = voice.number(forecast.regret), plan.question.unit
    visits = sum(stop.chance for stop in explanation.stops)
    figures["Visits a query"] = f"{visits:.1f}", f"of {len(plan.nodes):,} nodes"
    if forecast.travel and plan.budget.total is None and plan.budget.average is None:
        # With budgets of their own, the two need not be in one unit.
        figures["Spends on readings"] = _amount(forecast.sensing), ""
        figures[f"Spends on {_travel_word(plan)}"] = _amount(forecast.travel), ""
    else:
        figures["Spends a query"] = _amount(forecast.spent), ""
    tiles = [
        tag("div", tag("dt", name), tag("dd", f"{figure} ", tag("small", unit)))
        for name, (figure, unit) in figures.items()
    ]
    return tag("dl", *tiles)


def _travel_word(plan: Plan) -> str:
    return "travel" if plan.travel.is_route else "calls"


def _energy(explanation: Explanation) -> list[Element]:
    plan = explanation.plan
    forecast, budget = plan.forecast, plan.budget
    sensing, travel = forecast.sensing, forecast.travel
    meters = [
        ("Readings", sensing, 0.0, budget.sensing),
        (_travel_word(plan).title(), 0.0, travel, budget.travel),
    ]
    meters = [meter for meter in meters if meter[1] or meter[2] or meter[3] is not None]
    for name, limit in (("Total", budget.total), ("Average", budget.average)):
        if limit is not None:
            meters.append((name, sensing, travel, limit))
    totals = [
        _bar(name, s, t, limit or forecast.spent, "" if limit is None else f" of {_amount(limit)}")
        for name, s, t, limit in meters
    ]
    calls = not plan.travel.is_route
    shares = [(stop.id, stop.sensing, calls * stop.chance * stop.leg) for stop in explanation.stops]
    shares.sort(key=lambda share: -share[1] - share[2])
    most = max((s + t for _, s, t in shares), default=0.0)
    shown = [share for share in shares[:_MOST_BARS] if share[1] + share[2] > most / 1000]
    parts = [tag("h3", "A query's mean, against the budget"), tag("table", *totals, cls="bars")]
    if shown:
        parts += [
            tag("h3", "Readings and calls, by node" if calls and travel else "Readings, by node"),
            tag("table", *(_bar(*share, most) for share in shown), cls="bars"),
        ]
        if rest := [s + t for _, s, t in shares[len(shown) :]]:
            others = f"{len(rest):,} more, together: {_amount(round(sum(rest) / most, 3) * most)}"
            parts.append(tag("p", others, cls="note"))
    return parts


def _bar(name: str, sensing: float, travel: float, full: float, limit: str = "") -> Element:
    parts = [
        tag("span", cls=kind, title=kind, style=f"width:{min(1, amount / full):.1%}")
        for kind, amount in (("readings", sensing), ("travel", travel))
        if amount and full
    ]
    track = tag("div", *parts, cls="track" if limit else "")
    amount = _amount(sensing + travel) + limit
    return tag("tr", tag("th", name, title=name), tag("td", track), tag("td", amount))


def _stops(explanation: Explanation) -> list[Element]:
    cards = [_card(stop, explanation) for stop in explanation.stops]
    common = " ".join(explanation.common) if cards else "The plan visits no node."
    return [tag("h2", "Stops, in order"), tag("p", common), tag("ol", *cards, cls="stops")]


def _card(stop: StopView, explanation: Explanation) -> Element:
    facts = f"visited in {percent(stop.chance)} of queries"
    if explanation.plan.travel.is_route:
        facts += f"; travel {_amount(stop.leg)}"
    figures = stop.figures if stop.rank <= MOST_PICTURED_STOPS else []
    return tag(
        "li",
        tag("h3", tag("span", str(stop.rank)), tag("bdi", stop.id)),
        tag("p", facts, cls="note"),
        tag("p", stop.rule),
        *(picture(figure, explanation.voice) for figure in figures),
        id=f"stop-{stop.rank}",
    )


def _left_out(explanation: Explanation) -> list[Element]:
    rows = [
        tag("tr", tag("th", ", ".join(ids)), tag("td", reason))
        for reason, ids in explanation.left_out_by_reason().items()
    ]
    return [tag("h2", "Left out"), tag("table", *rows, cls="reasons")] if rows else []


def _amount(energy: float) -> str:
    return f"{energy:,.0f}" if energy >= 1000 else f"{energy:.3g}"
