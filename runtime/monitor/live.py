"""A watch on a real link and the wall clock."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from runtime.caller import Caller, Patience
from runtime.keys import Keys
from runtime.links.broker import Broker
from runtime.links.connection import Connection
from runtime.monitor.sampling import Sampler
from runtime.monitor.watch import Event, Watch
from runtime.service.clock import JumpWatch
from runtime.service.schedule import Timetable, next_slot
from runtime.spec import Schedule

log = logging.getLogger(__name__)

TICK_S = 0.25


def publish_events(watch: Watch, broker: Broker | None) -> None:
    """Send what is waiting. An event is not retained, since it says nothing about the present."""
    if broker is None:
        watch.progress.unsent.clear()
    else:
        topic = broker.address.topic("event", watch.terms.subject.network)
        watch.publish(partial(broker.publish, topic))


def watch_live(
    watch: Watch,
    keys: Keys,
    connection: Connection,
    schedule: Schedule,
    slots: float,
    stop: threading.Event,
    on_event: Callable[[Event], None],
) -> None:
    """Run up to `slots` slots. None is run while the link is down, so no node gets the blame."""
    progress, link = watch.progress, connection.link
    caller = Caller(keys, link, progress.contacts, Patience(connection.timeout_s), stop.is_set)
    connection.devices.follow(watch.terms.nodes)
    sampler, timetable = Sampler(caller, connection.devices), Timetable(progress.served_s)
    clock = JumpWatch(watch.books.saved_s, time.time(), time.monotonic())

    def now_s() -> float:
        if jump_s := clock.jump(time.time(), time.monotonic()):
            log.warning("the clock was set by %+.0f s; the accounts moved with it", jump_s)
            watch.books.accounts.shift(jump_s)
        return time.time()

    watch.begin(now_s())
    while slots > 0 and not stop.is_set():
        at_s = now_s()
        if link.up(0) and timetable.take(schedule, at_s, time.monotonic()):
            progress.served_s = timetable.served_s
            slots -= 1
            if event := watch.slot(sampler, at_s):
                on_event(event)
        else:
            stop.wait(min(TICK_S, next_slot(schedule, at_s) - at_s))
        publish_events(watch, connection.broker)
    watch.save(now_s())
