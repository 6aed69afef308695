"""Answers for people and for spreadsheets, from their JSON records."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from runtime.service.records import AnswerRecord, warnings_in
from sensorplan.terminal import say, say_table

_ESTIMATE = ("node", "value", "low", "high", "chance", "source")
_ANSWER_HEADINGS = ("id", "time", "status", "rank", *_ESTIMATE)
_QUERY_HEADINGS = ("runner_up", "alarm", "spent", "presumed", "notes", "plan")


def say_answer(record: AnswerRecord) -> None:
    say(record["question"])
    say(_verdict(record))
    ranked = [(str(rank), one) for rank, one in enumerate(record["estimates"], 1)]
    ranked += [("runner-up", record["runner_up"])] if record["runner_up"] else []
    if ranked:
        rows = ((rank, *_estimate_cells(one)) for rank, one in ranked)
        say_table(("", "node", "value", "90% interval", "chance", "source"), rows)
    if record["alarm_chance"] is not None:
        say(f"Chance that a node is past the alarm level: {record['alarm_chance']:.0%}")
    spent, visits = record["spent"], record["visits"]
    presumed = f", {spent['presumed']:.4g} presumed" if spent["presumed"] else ""
    parts = f"{spent['sensing']:.4g} sensing, {spent['travel']:.4g} travel{presumed}"
    say(f"Spent {spent['total']:.4g}: {parts}.")
    if not record["relayed"]:  # A relayed query brings home only its leaders' visits.
        called, readings = {visit["node"] for visit in visits}, sum(v["count"] for v in visits)
        say(f"Nodes called: {len(called)}. Readings: {readings}.")
    if upkeep := record["link"]["upkeep"]:
        say(f"{upkeep_in_words(record['relayed'])} cost {upkeep:.4g} more.")
    for warning in warnings_in(record):
        say(f"! {warning}")


def upkeep_in_words(relayed: bool) -> str:
    return "Installing and auditing the relay" if relayed else "Lining up sleeping nodes"


def answer_line(record: AnswerRecord) -> str:
    head = f"#{record['id']} {_time(record)} {record['question']} {_verdict(record)}"
    return "; ".join([head, f"spent {record['spent']['total']:.4g}", *warnings_in(record)])


def answer_rows(records: Iterable[AnswerRecord]) -> Iterator[tuple[object, ...]]:
    """One row for each node named. What the query spent stands in its first row only."""
    yield _ANSWER_HEADINGS + _QUERY_HEADINGS
    for record in records:
        spent, runner_up = record["spent"], record["runner_up"] or {}
        notes = "; ".join(warnings_in(record))
        query = [runner_up.get("node"), int(record["alarm"]), spent["total"], spent["presumed"]]
        query += [notes, record["plan"][:12]]
        estimates: list[dict[str, object]] = record["estimates"] or [{}]
        for rank, one in enumerate(estimates, 1):
            head = (record["id"], _time(record), record["status"], rank if one else None)
            yield tuple(map(_tidy, (*head, *map(one.get, _ESTIMATE), *query)))
            query = [None] * len(query)


def reading_rows(records: Iterable[AnswerRecord]) -> Iterator[tuple[object, ...]]:
    """One row for each node read in each query, with the mean of its good readings."""
    yield ("time", "node", "value")
    for record in records:
        means: dict[str, tuple[int, float]] = {}
        for visit in record["visits"]:
            if visit["count"]:
                count, mean = means.get(visit["node"], (0, 0.0))
                count += visit["count"]
                share = visit["count"] / count
                means[visit["node"]] = (count, mean + (visit["mean"] - mean) * share)
        yield from ((_time(record), node, mean) for node, (_, mean) in means.items())


def event_rows(records: Iterable[dict[str, Any]]) -> Iterator[tuple[object, ...]]:
    yield ("id", "time", "node", "value")
    yield from ((event["id"], _time(event), event["node"], event["value"]) for event in records)


def _tidy(cell: object) -> object:
    return float(f"{cell:.10g}") if isinstance(cell, float) else cell


def _verdict(record: AnswerRecord) -> str:
    if record["status"] == "no_data":
        return "No data"
    named = ", ".join(f"{one['node']} ({one['value']:.5g})" for one in record["estimates"])
    found = f"Sum {record['collected']:.6g}" if "collected" in record else named
    return found if record["status"] == "ok" else f"{found}, degraded"


def _estimate_cells(one: dict[str, Any]) -> tuple[str, ...]:
    age = f", last read {one['age_s']:.0f} s ago" if one["age_s"] else ""
    interval = f"{one['low']:.5g} to {one['high']:.5g}"
    return one["node"], f"{one['value']:.5g}", interval, f"{one['chance']:.0%}", one["source"] + age


def _time(record: AnswerRecord) -> str:
    return datetime.fromisoformat(record["at"]).isoformat(timespec="seconds")
