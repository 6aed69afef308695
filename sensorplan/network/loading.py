"""`load_network`: from a network.yaml and the files that it names to a checked `Network`."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from firmware_sim.emulation import Emulation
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
    emulation: Emulation = field(default_factory=Emulation)
    notes: tuple[str, ...] = ()
    history_section: HistorySection | None = None


def load_network(
    path: str | os.PathLike[str], *, for_planning: bool = True, with_history: bool = False
) -> LoadedNetwork:
    """Read a network.yaml. Raises InputError with the file, line and cause of each fault.

    Unless it is `for_planning`, a network needs no budget or priors, and its history is read only
    `with_history`, or where nothing else names the nodes.
    """
    problems = Problems()
    document = read_document(Path(path), problems)
    file = validate(NetworkFile, document, problems)
    check_sections(file, document, problems, for_planning)
    roster = _listed_nodes(file, document)
    history = None
    if file.history and (for_planning or with_history or not roster.entries):
        from sensorplan.network.history import load_history

        history, roster = load_history(file, document, roster)
    nodes = roster.build(dict.fromkeys(history.ids) if history else (), for_planning)
    check_nodes(file, document, nodes)
    ways = build_travel(file, document, roster, nodes)
    notes = roster.notes + ways.notes + (history.notes if history else ())
    if file.travel.model != "star" and any(node.wake for node in nodes):
        nodes = tuple(structs.replace(node, wake=0.0) for node in nodes)
        notes += (f"`wake` is not charged with travel.model {file.travel.model}, only on a star",)
    if pushing := sum(node.device.request is None for node in nodes if node.device):
        notes += (
            f"{pushing} device(s) only push their readings, so no plan can save their energy",
        )
    query, budget = file.query, file.budget
    return LoadedNetwork(
        path=document.path,
        emulation=_emulation(file, document),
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

    listing = read_listing(beside(document, file.nodes, "nodes"), file.travel.model)
    return Roster(
        listing.entries, defaults, listing.document, document, listing.geographic, listing.notes
    )


def _emulation(file: NetworkFile, document: Document) -> Emulation:
    keys = file.emulation.model_dump()
    try:
        return Emulation(delay_s=keys.pop("delay"), jitter_s=keys.pop("jitter"), **keys)
    except ValueError as error:
        place = document.place("emulation", str(error).split()[0])
        raise place.error(f"emulation.{error}") from None


def _schedule(file: NetworkFile, history: History | None) -> Schedule | None:
    if file.schedule is None:
        return None
    timezone = file.schedule.timezone or (history.timezone if history else "UTC")
    return Schedule(file.schedule.every, file.schedule.between, timezone)
