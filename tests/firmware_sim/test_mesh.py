import pytest

from firmware_sim.emulation import Emulation
from firmware_sim.link import EmulatedLink
from firmware_sim.mesh import ACK_BYTES, Layout, MeshFleet
from firmware_sim.profiles import RADIOS
from runtime.caller import Caller, Patience
from runtime.relay.routes import tries_for
from tests.emulated import KEYS, draws_for
from tests.networks import FOUR_NODES, hand_plan


def both_ways(**rates):
    return {way: rate for (a, b), rate in rates.items() for way in ((a, b), (b, a))}


def greet(deliveries, name, times=1, **faults):
    """Greet a node from the station `s`. Return the fleet, and how many greetings were answered."""
    signals, emulation = draws_for(hand_plan()), Emulation(**faults)
    fleet = MeshFleet(Layout("s", deliveries), FOUR_NODES, KEYS, signals, emulation, 0, 0.0)
    caller, answered = Caller(KEYS, EmulatedLink(fleet), patience=Patience(attempts=1)), 0
    for _ in range(times):
        caller.greet(caller.peer(name))
        answered += caller.listen(caller.link.now() + 1) is not None
    return fleet, answered


def test_a_hop_is_repeated_until_its_acknowledgement_is_heard():
    fleet, answered = greet({("s", "a"): 0.8, ("a", "s"): 0.5}, "a", 2000)
    assert answered == 2000
    assert fleet.packets / 2000 == pytest.approx(2 / (0.8 * 0.5), rel=0.05)


def test_forwarders_pay_and_a_dead_one_is_routed_around():
    links = both_ways(sa=1.0, ab=1.0, sc=1.0, cd=1.0, db=1.0)
    meters = greet(links, "b")[0].meters
    assert [meters[name].used for name in "abcd"] == [2, 1, 0, 0]
    fleet, answered = greet(links, "b", dead=("a",))
    assert (answered, [fleet.meters[name].used for name in "abcd"]) == (1, [0, 1, 2, 2])


def test_tries_at_a_dead_node_are_capped_and_metered():
    fleet, answered = greet(both_ways(sa=0.5), "a", dead=("a",))
    assert (answered, fleet.packets) == (0, tries_for(4.0))
    assert 0.75 ** tries_for(4.0) <= 1e-6 < 0.75 ** (tries_for(4.0) - 1)


def test_a_link_that_works_one_way_only_carries_nothing():
    fleet, answered = greet({("s", "a"): 1.0, ("a", "s"): 0.0}, "a")
    assert (answered, fleet.packets) == (0, 0)


def test_a_profile_meters_sending_receiving_and_idling_in_joules():
    fleet, radio = greet(both_ways(sa=1.0), "a", radio="sx1276-sf7")[0], RADIOS["sx1276-sf7"]
    fleet.advance(100.0)
    meter, hello, status = fleet.meters["a"], 19, 27
    sending_s = radio.airtime_s(status) + radio.airtime_s(ACK_BYTES)
    assert meter.receiving_s == pytest.approx(radio.airtime_s(hello) + radio.airtime_s(ACK_BYTES))
    assert meter.used == pytest.approx(
        sending_s * radio.sending_w + (100 - sending_s) * radio.listening_w
    )
