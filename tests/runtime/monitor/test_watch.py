"""The live loop through real frames, judged by the emulator's own meters."""

import json
from contextlib import suppress

import numpy as np
import pytest

from firmware_sim.emulation import Emulation
from firmware_sim.fleet import Fleet
from firmware_sim.link import EmulatedLink
from firmware_sim.signals import Replay
from runtime.caller import Caller
from runtime.errors import InputError
from runtime.monitor.sampling import Sampler
from runtime.monitor.terms import Subject, Terms
from runtime.monitor.watch import Watch
from runtime.service.journal import Journal
from runtime.spec import DAY_S, Budget, Listen, Node, Question
from tests.stations import KEYS

SLOT_S = 600.0
START_S = 1.9e9
FROST = Question("lowest", alarm=0.5)
# a is always past the level, b every other slot, and c sits exactly on it.
READINGS = np.array([[-1.0, -2.0, 0.5], [-1.0, 3.0, 0.5]])


class Site:
    def __init__(self, emulation=None, readings=READINGS, budget=None, charge="sample", **keys):
        self.nodes = tuple(Node(name, **{"wake": 0.5, "valid": (-40, 60)} | keys) for name in "abc")
        self.fleet = Fleet(self.nodes, KEYS, Replay(readings), emulation, now_s=0.0)
        self.link, self.slots = EmulatedLink(self.fleet), 0
        self._settings = (self.nodes, DAY_S / SLOT_S, budget or Budget(), charge)

    def watch(self, journal=None, question=FROST, name="orchard", new_batteries=()):
        watch = Watch(Terms(Subject(name, question, True), *self._settings), journal, new_batteries)
        watch.begin(START_S + self.slots * SLOT_S)
        return watch

    def run(self, watch, slots):
        sampler, events = Sampler(Caller(KEYS, self.link, watch.progress.contacts)), []
        for _ in range(slots):
            self.link.wait_until(self.slots * SLOT_S)
            self.fleet.begin(self.slots)
            self.slots += 1
            events.append(watch.slot(sampler, START_S + (self.slots - 1) * SLOT_S))
        return [event for event in events if event]

    def metered(self):
        return {name: m.sensing + 0.5 * m.calls for name, m in self.fleet.meters.items()}


def samples(watch):
    return {name: standing.samples for name, standing in watch.monitor.standings().items()}


def spent(watch):
    return {name: tally.spent for name, tally in watch.progress.tallies.items()}


def test_the_best_node_goes_first_and_each_stops_at_its_battery():
    site = Site(battery=61.0)
    events = site.run(watch := site.watch(), 50)
    assert samples(watch)["a"] == 40
    assert {(event.node, event.value) for event in events} == {("a", -1.0), ("b", -2.0)}
    site.run(watch, 100)
    assert site.metered() == spent(watch) == dict.fromkeys("abc", 60.0)
    assert watch.progress.tallies["c"].events == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_bad_link_never_overdraws_a_battery(seed):
    site = Site(Emulation(loss=0.3, duplicates=0.2, reboots=0.05), battery=40.0 + seed / 2)
    site.run(watch := site.watch(), 400)
    for name, metered in site.metered().items():
        assert 25 < metered <= spent(watch)[name] <= 40.0 + seed / 2


def test_recharge_and_idle_draw_set_the_pace():
    """A net 30 a day buys 20 samples a day, on top of the 10 that a full battery holds."""
    site = Site(battery=15.0, recharge=36.0, idle=6.0)
    site.run(watch := site.watch(), 5 * 144)
    assert all(106 <= count <= 110 for count in samples(watch).values())
    assert not any(tally.silences for tally in watch.progress.tallies.values())


def test_a_lifetime_keeps_back_the_idle_draw():
    site = Site(budget=Budget(lifetime_s=10 * DAY_S), battery=50.0, idle=2.0)
    site.run(watch := site.watch(), 300)
    assert samples(watch) == dict.fromkeys("abc", 20)


def test_a_query_budget_caps_the_attempts():
    site = Site(Emulation(dead=("a", "b", "c")), budget=Budget(total=2.0))
    site.run(watch := site.watch(), 3)
    assert spent(watch) == dict.fromkeys("abc", 1.0)


def test_under_a_charge_per_event_only_events_drain():
    site = Site(charge="event")
    site.run(watch := site.watch(), 30)
    assert spent(watch) == {name: 1.5 * t.events for name, t in watch.progress.tallies.items()}
    assert samples(watch)["c"] > 0


@pytest.mark.parametrize("reading", [np.nan, -127.0])
def test_a_silent_or_faulty_node_rests_unscored_and_is_taken_back(reading):
    readings = np.array([[reading, 3.0, 3.0]] * 100 + [[-1.0, 3.0, 3.0]] * 200)
    site = Site(readings=readings)
    assert site.run(watch := site.watch(), 100) == []
    assert watch.monitor.standings()["a"].mean is None
    assert watch.progress.tallies["a"].silences == 5  # It rests 4, 8, 16, 32 and 64 slots.
    assert len(site.run(watch, 200)) > 160
    assert watch.monitor.standings()["a"].mean == 1


def test_a_sleeping_node_is_waited_for():
    site = Site(listen=Listen(every_s=70.0, for_s=0.5))
    site.run(watch := site.watch(), 12)
    assert sum(samples(watch).values()) == 12
    assert site.metered() == spent(watch)


def test_a_restart_changes_nothing(tmp_path):
    steady, broken = Site(battery=30.0), Site(battery=30.0)
    expected, events = steady.run(whole := steady.watch(), 60), []
    for _ in range(6):
        with Journal(tmp_path) as journal:
            events += broken.run(watch := broken.watch(journal), 10)
            logged = [json.loads(entry)["id"] for _, entry in journal.entries("event")]
    assert events == expected
    assert logged == [event.id for event in events]
    assert (samples(watch), spent(watch)) == (samples(whole), broken.metered())


def test_a_kill_in_mid_slot_is_charged_once_and_teaches_nothing(tmp_path, monkeypatch):
    site = Site(battery=100.0)
    with Journal(tmp_path) as journal:
        site.run(watch := site.watch(journal), 10)
        before = samples(watch)
        with monkeypatch.context() as patch, suppress(ZeroDivisionError):
            patch.setattr(Watch, "save", lambda *_: 1 / 0)
            site.run(watch, 1)
    for _ in range(2):
        with Journal(tmp_path) as journal:
            watch = site.watch(journal)
        assert samples(watch) == before
        assert sum(spent(watch).values()) == sum(site.metered().values()) + 2 * 0.5
    with Journal(tmp_path) as journal:
        site.run(watch := site.watch(journal), 1)
    assert sum(meter.readings for meter in site.fleet.meters.values()) == 12


def test_a_new_level_forgets_the_rates_but_not_the_batteries(tmp_path):
    site = Site(battery=15.0)
    with Journal(tmp_path) as journal:
        site.run(site.watch(journal), 40)
        with pytest.raises(InputError, match="emulated nodes of 'orchard'"):
            site.watch(journal, name="vineyard")
        watch = site.watch(journal, Question("lowest", alarm=2.0), new_batteries=("b",))
    left = {name: (row.samples, int(row.left)) for name, row in watch.monitor.standings().items()}
    assert left == {"a": (0, 0), "b": (0, 10), "c": (0, 0)}


def test_events_wait_for_the_broker():
    site, sent = Site(), []
    events = site.run(watch := site.watch(), 10)
    watch.publish(lambda _: False)
    watch.publish(lambda message: sent.append(json.loads(message)["id"]) or True)
    watch.publish(sent.append)
    assert sent == [event.id for event in events]
