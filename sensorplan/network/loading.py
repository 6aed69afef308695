"""`load_network`: from a network.yaml and the files that it names to a checked `Network`."""

import os
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from planner.network import History, Network
from runtime.spec import Budget, Question, Schedule
from sensorplan.network.combinations import check_nodes, check_sections
from sensorplan.network.document import Document, read_document
from sensorplan.network.models import HistorySection, NetworkFile, NodeKeys
from sensorplan.network.paths import beside
from sensorplan.network.roster import Roster
from sensorplan.network.travel import build_travel
from sensorplan.network.validation import validate
from sensorplan.problems import Problems


@dataclass(frozen=True, eq=False, kw_only=True)
class LoadedNetwork(Network):
    """A network with what only commands need. `notes` say what was dropped or not used."""

    path: Path
    notes: tuple[str, ...] = ()
    history_section: HistorySection | None = None


def load_network(path: str | os.PathLike[str]) -> LoadedNetwork:
    """Read a network.yaml. Raises InputError with the file, line and cause of each fault."""
    problems = Problems()
    document = read_document(Path(path), problems)
    file = validate(NetworkFile, document, problems)
    check_sections(file, document, problems)
    roster = _listed_nodes(file, document)
    history = None
    if file.history:
        from sensorplan.network.history import load_history

        history, roster = load_history(file, document, roster)
    nodes = roster.build(dict.fromkeys(history.ids) if history else None, problems)
    check_nodes(file, document, nodes)
    ways = build_travel(file, document, roster, nodes)
    notes = ways.notes + (history.notes if history else ())
    if file.travel.model != "star" and any(node.wake for node in nodes):
        nodes = tuple(structs.replace(node, wake=0.0) for node in nodes)
        notes += (f"`wake` is not charged with travel.model {file.travel.model}, only on a star",)
    query, budget = file.query, file.budget
    return LoadedNetwork(
        path=document.path,
        notes=notes,
        history_section=file.history,
        name=file.name or document.path.stem,
        nodes=nodes,
        budget=Budget(**budget.model_dump(exclude={"lifetime"}), lifetime_s=budget.lifetime),
        question=Question(**query.model_dump(exclude={"deadline"}), deadline_s=query.deadline),
        travel=ways.travel,
        schedule=_schedule(file, history),
        history=history,
        links=ways.links,
        matrix=ways.matrix,
    )


def _listed_nodes(file: NetworkFile, document: Document) -> Roster:
    defaults = file.defaults or NodeKeys.model_validate({})
    if not isinstance(file.nodes, str):
        return Roster(file.nodes or [], defaults, document, document)
    from sensorplan.network.listing import read_listing

    entries, listing = read_listing(beside(document, file.nodes, "nodes"), file.travel.model)
    return Roster(entries, defaults, listing, document)


def _schedule(file: NetworkFile, history: History | None) -> Schedule | None:
    if file.schedule is None:
        return None
    timezone = file.schedule.timezone or (history.timezone if history else "UTC")
    return Schedule(file.schedule.every, file.schedule.between, timezone)
