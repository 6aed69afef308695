"""Keys that are each sound but have no meaning together. docs/network.md lists them."""

from runtime.spec import Node
from sensorplan.network.document import Document
from sensorplan.network.models import NetworkFile
from sensorplan.problems import Problems, quoted, suggestion

_COLLECTORS = ("plane", "globe", "matrix")
_MODELS_OF_KEY = {
    "per_metre": ("plane", "globe"),
    "per_packet": ("mesh",),
    "relay": ("mesh",),
    "links": ("mesh",),
    "matrix": ("matrix",),
    "return": (*_COLLECTORS, "mesh"),
}


def check_sections(
    file: NetworkFile, document: Document, problems: Problems, for_planning: bool
) -> None:
    """Check all that can be checked before any other file is read."""

    def refuse(condition: object, key: str, cause: str) -> None:
        if condition:
            problems.add(document.place(*key.split(".")), cause)

    budget, travel, query = file.budget, file.travel, file.query
    limits = budget.model_fields_set
    refuse(
        for_planning and not limits,
        "budget",
        "the network needs a `budget` with a limit, such as `sensing` or `average`",
    )
    refuse(not (file.nodes or file.history), "nodes", "there are no `nodes` and no `history`")
    refuse(
        budget.lifetime and not file.schedule,
        "budget.lifetime",
        "budget.lifetime needs a `schedule`, to know how many queries it must last",
    )
    refuse(
        "travel" in limits
        and travel.model == "none"
        and (limits == {"travel"} or "model" not in travel.model_fields_set),
        "budget.travel",
        "budget.travel limits nothing while travel is free; set travel.model",
    )
    refuse(
        query.objective == "collect" and query.top > 1,
        "query.top",
        "query.top has no meaning with `objective: collect`, which names no winners",
    )
    refuse(
        travel.relay and file.history,
        "travel.relay",
        "travel.relay needs stated priors: with `history` only the station holds the belief",
    )
    refuse(
        file.schedule and file.schedule.between and len(set(file.schedule.between)) == 1,
        "schedule.between",
        "schedule.between starts and ends at the same time; leave it out to query all day",
    )
    refuse(
        travel.start is None and travel.model in (*_COLLECTORS, "mesh"),
        "travel",
        f"travel on a {travel.model} needs `start`: where the station stands or sets out from",
    )
    stated = travel.model_dump(by_alias=True, exclude_defaults=True)
    for key, model in (("links", "mesh"), ("matrix", "matrix")):
        refuse(key in stated and getattr(file, key), key, f"`{key}` is given twice; keep one")
        if getattr(file, key):
            stated[key] = getattr(file, key)
        refuse(
            travel.model == model and key not in stated,
            "travel",
            f"travel on a {model} needs `{key}`, the path of a CSV",
        )
    for key, models in _MODELS_OF_KEY.items():
        refuse(
            key in stated and travel.model not in models,
            key if key in document.root else f"travel.{key}",
            f"`{key}` is for travel.model {' or '.join(models)}, not {travel.model}",
        )
    problems.settle()


def check_nodes(file: NetworkFile, document: Document, nodes: tuple[Node, ...]) -> None:
    """Check the sections against the finished roster."""
    problems = Problems()
    if file.query.top > len(nodes):
        cause = f"query.top is {file.query.top}, but there are only {len(nodes)} nodes"
        problems.add(document.place("query", "top"), cause)
    if file.budget.lifetime and all(node.battery is None for node in nodes):
        cause = "budget.lifetime needs the nodes' `battery`; give it under `defaults`"
        problems.add(document.place("budget", "lifetime"), cause)
    if "model" not in file.travel.model_fields_set and any(node.wake for node in nodes):
        cause = "`wake` is paid only on a star; add `travel: {model: star}`"
        problems.add(document.place("defaults", "wake"), cause)
    if file.travel.model not in ("none", "star") and any(node.device for node in nodes):
        cause = "a `device` is reached through its broker, so travel.model must be none or star"
        problems.add(document.place("travel", "model"), cause)
    ids = dict.fromkeys(node.id for node in nodes)
    for index, name in enumerate(file.emulation.dead):
        if name not in ids and file.travel.model != "mesh":
            cause = f"emulation.dead names {quoted(name)}, which is not a node"
            problems.add(document.place("emulation", "dead", index), cause + suggestion(name, ids))
    problems.settle()
