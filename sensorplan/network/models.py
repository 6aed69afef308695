"""The keys of network.yaml. The descriptions reach editors through the JSON Schema."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Discriminator, Field, Tag

from runtime.devices.presets import Preset
from runtime.node.rule import MAX_READINGS
from runtime.spec import TravelModel
from sensorplan.network.fields import (
    Amount,
    Chance,
    Choice,
    Costs,
    Delay,
    Duration,
    Encoding,
    Lifetime,
    Number,
    Position,
    Range,
    Section,
    Text,
    Texts,
    TimeOfDay,
    Timezone,
    Weight,
)

PriorKind = Literal["normal", "beta", "dirichlet", "discrete", "states"]
_TEXT_OR_LIST = Discriminator(lambda given: "<text>" if isinstance(given, str) else "<list>")
KeyPath = Annotated[
    Annotated[Text, Tag("<text>")] | Annotated[tuple[Text, ...], Tag("<list>")], _TEXT_OR_LIST
]


class QuerySection(Section):
    """What each query asks."""

    find: Choice[Literal["highest", "lowest"]] = "highest"
    top: int = Field(1, ge=1, description="How many nodes to name.")
    objective: Choice[Literal["select", "collect"]] = Field(
        "select", description="select: name the best. collect: maximise the sum of the readings."
    )
    unit: str = Field("", description="The readings' unit, for display.")
    alarm: Number | None = Field(None, description="A level whose crossing must not be missed.")
    deadline: Duration | None = Field(None, description="The longest that a query may take.")


class ScheduleSection(Section):
    """When the station queries."""

    every: Duration = Field(description="The time between queries, such as 15m.")
    between: tuple[TimeOfDay, TimeOfDay] | None = Field(
        None, description="Query only between these local times, which may span midnight."
    )
    timezone: Timezone | None = Field(None, description="The site's clock, such as Europe/Paris.")


class BudgetSection(Section):
    """Limits on energy, all in the unit of the nodes' costs."""

    sensing: Amount | None = Field(None, description="On readings, in any one query.")
    travel: Amount | None = Field(None, description="On travel or radio, in any one query.")
    total: Amount | None = Field(None, description="On both together, in any one query.")
    average: Amount | None = Field(None, description="On the long-run mean of the total.")
    lifetime: Lifetime | None = Field(None, description="Every battery lasts this long.")


class TravelSection(Section):
    """How a query reaches the nodes, and what that costs."""

    model: Choice[TravelModel] = "none"
    start: (
        Annotated[
            Annotated[Text, Tag("<text>")] | Annotated[Position, Tag("<list>")], _TEXT_OR_LIST
        ]
        | None
    ) = Field(None, description="Where the station or collector stands: a position or an id.")
    returns: bool = Field(False, alias="return", description="Bring the collector home.")
    per_metre: Amount = Field(1.0, description="The cost of a metre, on plane and globe.")
    per_packet: Amount = Field(1.0, description="The cost of a transmission, on a mesh.")
    relay: bool = Field(False, description="On a mesh, pass the query from node to node.")
    links: Text | None = Field(None, description="A CSV of from, to, delivery; or a K7 trace.")
    matrix: Text | None = Field(None, description="A CSV of costs from each row to each column.")


class OutcomeEntry(Section):
    reading: Number
    next: Text = Field(description="The state that this reading leads to.")
    probability: Chance


class StateEntry(Section):
    reward: Number = Field(description="The node's expected value in this state.")
    cost: Amount | None = Field(None, description="Of a reading here, if not the node's own cost.")
    outcomes: tuple[OutcomeEntry, ...] = ()


class PriorEntry(Section):
    """What is believed before any reading. Keys that are left out come from `defaults`."""

    kind: Choice[PriorKind] | None = None
    mean: Number | None = Field(None, description="normal: the mean of the true value.")
    sd: Amount | None = Field(None, description="normal: the sd of the true value.")
    noise: Amount | None = Field(None, description="normal: the sd of one reading.")
    a: Weight | None = Field(None, description="beta: the weight of readings of 1.")
    b: Weight | None = Field(None, description="beta: the weight of readings of 0.")
    values: tuple[Number, ...] | None = Field(None, min_length=1, description="Possible readings.")
    counts: tuple[Weight, ...] | None = Field(None, description="dirichlet: each value's weight.")
    probabilities: tuple[Chance, ...] | None = Field(None, description="discrete: one a value.")
    states: dict[str, StateEntry] | None = Field(
        None, min_length=1, description="states: each by name. The start is led to by none."
    )


class ListenEntry(Section):
    """The node sleeps between these windows."""

    every: Duration
    lasts: Duration = Field(alias="for")


class DeviceEntry(Section):
    """An existing MQTT device that stands in for a node. Keys left out come from `defaults`."""

    preset: Choice[Preset] | None = None
    name: Text | None = Field(None, description="Its name in its own system, if not the id.")
    topic: Text | None = Field(None, description="Where it publishes.")
    path: KeyPath | None = Field(None, description="The reading's place in its JSON, such as a.b.")
    time: KeyPath | None = Field(None, description="The timestamp's place in its JSON.")
    ask: bool | None = Field(None, description="Whether to request a reading.")
    request_topic: Text | None = None
    request_payload: str | None = None
    reply_topic: Text | None = None
    reply_path: KeyPath | None = None
    max_age: Duration | None = Field(None, description="The oldest reading that may be used.")
    wait: Duration | None = Field(None, description="For a reading, after a request or connecting.")


class NodeKeys(Section):
    """Keys that a node states for itself, or `defaults` for all."""

    prior: PriorEntry | None = None
    at: Position | None = Field(None, description="[x, y] or [x, y, z] in metres, or [lat, lon].")
    cost: Costs | None = Field(None, description="Of one reading (1), or of the first, second, ...")
    wake: Amount | None = Field(None, description="Of each attempt to call it on a star (0).")
    max_readings: int | None = Field(None, ge=1, le=MAX_READINGS, description="In one visit.")
    valid: Range | None = Field(None, description="Readings outside [low, high] are faults.")
    battery: Amount | None = Field(None, description="The energy that it holds.")
    idle: Amount | None = Field(None, description="The energy drawn per day when idle.")
    recharge: Amount | None = Field(None, description="The energy gained per day.")
    listen: ListenEntry | None = None
    reading_time: Delay | None = Field(None, description="How long one reading takes.")
    device: DeviceEntry | None = None


class NodeEntry(NodeKeys):
    """One sensor."""

    id: Text


class HistorySection(Section):
    """Past readings, and the options that settle an ambiguous file."""

    path: Texts = Field(description="A file, a pattern such as logs/*.csv, or a list of them.")
    time: Texts | None = Field(None, description="The column of times, or of dates and times.")
    node: Texts | None = Field(None, description="In a long table, the column(s) of node ids.")
    value: Text | None = Field(None, description="The column or quantity that holds the readings.")
    only: Texts | None = Field(None, description="Keep the ids that match one of these patterns.")
    ignore: Texts | None = Field(None, description="Drop the ids that match one of these patterns.")
    dates: Choice[Literal["dmy", "mdy", "ymd"]] | None = Field(
        None, description="The order of day, month and year."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    timezone: Timezone | None = Field(None, description="Of times that state no offset.")
    every: Duration | None = Field(None, description="Put readings on rows this far apart.")
    hold: Duration | None = Field(None, description="How long a value stands until the next.")
    missing: Texts | None = Field(None, description="Cells that mean no reading, such as -9999.")
    encoding: Encoding | None = Field(None, description="The files' encoding, if it is not UTF-8.")


class EmulationSection(Section):
    """Faults for `simulate` and `emulate`."""

    loss: Chance = Field(0.0, description="The chance that a frame is lost, each way.")
    duplicates: Chance = Field(0.0, description="The chance that a frame arrives twice.")
    corruption: Chance = Field(0.0, description="The chance that a frame is damaged.")
    delay: Delay = Field(0.0, description="The time that a frame takes.")
    jitter: Delay = Field(0.0, description="The most that a frame takes beyond the delay.")
    reboots: Chance = Field(0.0, description="The chance that a node restarts on a frame.")
    sensor_faults: Chance = Field(0.0, description="The chance that a reading is junk.")
    dead: tuple[Text, ...] = Field((), description="Nodes that never answer.")
    drift_ppm: Amount = Field(0.0, description="The largest error of a node's clock.")
    radio: Text | None = Field(None, description="A radio profile, for metering in joules.")
    sensor: Text | None = Field(None, description="A sensor profile, for metering in joules.")


def _path_alone(given: object) -> object:
    return {"path": given} if isinstance(given, str | list) else given


HistoryEntry = Annotated[
    HistorySection, BeforeValidator(_path_alone, json_schema_input_type=HistorySection | Texts)
]


def _id_alone(given: object) -> object:
    return {"id": given} if isinstance(given, str) else given


ListedNode = Annotated[
    NodeEntry, BeforeValidator(_id_alone, json_schema_input_type=NodeEntry | Text)
]
Roster = Annotated[
    Annotated[Text, Tag("<text>")]
    | Annotated[list[ListedNode], Field(min_length=1), Tag("<list>")],
    _TEXT_OR_LIST,
]


class NetworkFile(Section):
    """A sensor network, its question and its budget."""

    name: Text | None = None
    query: QuerySection = Field(default_factory=lambda: QuerySection.model_validate({}))
    schedule: ScheduleSection | None = None
    budget: BudgetSection = Field(default_factory=lambda: BudgetSection.model_validate({}))
    travel: TravelSection = Field(default_factory=lambda: TravelSection.model_validate({}))
    defaults: NodeKeys | None = None
    nodes: Roster | None = Field(None, description="A list of nodes, or the path of a CSV.")
    history: HistoryEntry | None = None
    emulation: EmulationSection = Field(default_factory=lambda: EmulationSection.model_validate({}))
    links: Text | None = Field(None, description="The same as travel.links.")
    matrix: Text | None = Field(None, description="The same as travel.matrix.")
