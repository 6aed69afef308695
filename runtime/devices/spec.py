"""Where an existing MQTT device publishes its reading, and how to ask it for a fresh one."""

from runtime.record import Positive, Record, require

# Three of Tasmota's default reporting periods, so that one lost message is not an outage.
DEFAULT_MAX_AGE_S = 900.0
DEFAULT_WAIT_S = 3.0
MAX_TOPIC_BYTES = 65_535


def check_topic(topic: str) -> None:
    require(0 < len(topic.encode()) <= MAX_TOPIC_BYTES, "a topic needs 1 to 65,535 bytes")
    require(
        not set(topic) & set("+#\0"), f"the topic {topic!r} must name one device, with no + or #"
    )


class Source(Record, frozen=True):
    """`path` leads to the reading in a message's JSON, and is empty for a bare number.

    `time` leads to the message's own timestamp, where it has one.
    """

    topic: str
    path: tuple[str, ...] = ()
    time: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_topic(self.topic)


class Request(Record, frozen=True):
    """Publishing `payload` on `topic` brings a reading, on `reply` if that is set."""

    topic: str
    payload: str = ""
    reply: Source | None = None

    def __post_init__(self) -> None:
        check_topic(self.topic)


class Device(Record, frozen=True):
    """A value older than `max_age_s` is unknown. Without a `request` the device only pushes.

    `wait_s` is the longest wait for a reading: after a request, or after listening has begun.
    """

    source: Source
    request: Request | None = None
    max_age_s: Positive = DEFAULT_MAX_AGE_S
    wait_s: Positive = DEFAULT_WAIT_S

    def __post_init__(self) -> None:
        if self.request:
            heard = [source.topic for source in self.sources]
            require(self.request.topic not in heard, "a request needs a topic of its own")

    @property
    def sources(self) -> tuple[Source, ...]:
        if self.request and self.request.reply:
            return self.source, self.request.reply
        return (self.source,)
