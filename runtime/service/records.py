"""An answer as it is journalled, published and printed."""

from typing import Any

import msgspec

from runtime.driver import Outcome
from runtime.plan import Plan

AnswerRecord = dict[str, Any]


def answer_record(plan: Plan, plan_hash: str, outcome: Outcome, trouble: str = "") -> AnswerRecord:
    """Return the answer's fields, with what a reader needs who has no plan at hand."""
    answer = outcome.answer
    fields = msgspec.to_builtins(answer)
    fields["spent"]["total"] = answer.spent.total
    if plan.question.objective == "collect":
        fields["collected"] = answer.collected
    link = {name: getattr(outcome, name) for name in ("attempts", "refusals", "ignored", "upkeep")}
    return {
        "network": plan.name,
        "question": plan.question.in_words(),
        **fields,
        "relayed": plan.routes is not None,
        "clashes": outcome.clashes,
        "trouble": trouble or None,
        "duration_s": round(outcome.duration_s, 6),
        "link": link,
        "plan": plan_hash,
    }


def numbered(entry_id: int, json: bytes) -> bytes:
    """Put a journal entry's id at the head of its JSON object."""
    return b'{"id":%d,%b' % (entry_id, json[1:])


def warnings_in(record: AnswerRecord) -> list[str]:
    """Return, in words, all that an operator should not overlook in an answer."""
    faulty = [visit["node"] for visit in record["visits"] if visit["fault"]]
    lists = {
        "two nodes answer to the id": record["clashes"],
        "a reading outside `valid` from": faulty,
        "no reading from": [node for node in record["silent"] if node not in faulty],
        "a reading far outside all expectation from": record["flagged"],
    }
    notes = [
        record["alarm"] and "ALARM: a reading is past the alarm level",
        record["doubt"] and "no reading is past the alarm level, but one could not be ruled out",
        record["trouble"],
        *(f"{lead} {', '.join(nodes)}" for lead, nodes in lists.items() if nodes),
        record["drift"],
    ]
    return [note for note in notes if note]
