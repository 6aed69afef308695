"""Seeded fuzzing of the frame and plan parsers. Each run counts outcomes, and lets crashes out.

A tag or a checksum stops nearly all random damage, so half of the inputs are sealed again after
it. Those stand for a faulty node or planner, and reach the code behind the check.
"""

import hashlib
import json
import lzma
from collections import Counter
from random import Random

import msgspec

from firmware_sim.emulation import Emulation
from firmware_sim.link import EmulatedLink
from firmware_sim.mesh import MeshFleet
from runtime import planfile
from runtime.driver import Driver
from runtime.errors import InputError
from runtime.node import frames
from runtime.service.ledger import Ledger
from runtime.station import Station
from tests.emulated import KEYS, NOON, TABLED, draws_for, readings_taken, rig
from tests.networks import hand_plan
from tests.relays import layout, mesh_network, mesh_plan

ODD_VALUES = (None, True, -1, 0, 1, 255, 2**63, 0.5, -1e308, 1e308, 5e-324, "", "a", [], [0], {})


def damage(rng, data):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at, size = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 4])
        fill = rng.choice(
            [rng.randbytes(size), b"\xff" * size, b"\x7f\xf0\0\0"[:size], bytes(size)]
        )
        data[at : at + size] = rng.choice([fill, fill, fill, b""])
    return bytes(data)


def _rigs():
    network = mesh_network()
    plan = mesh_plan(network)
    fleet = MeshFleet(layout(network), plan.nodes, KEYS, draws_for(plan), Emulation(), 0, 0.0)
    link = EmulatedLink(fleet)
    return [rig(), rig(TABLED), (Driver(Station(plan), KEYS, link), link)]


def fuzz_nodes(rounds, seed):
    """Nodes hear old frames, as they were or damaged. None may bring a sample."""
    rng, outcomes = Random(seed), Counter()
    for driver, link in _rigs():
        heard, boards = [], link.fleet.boards
        for board in boards.values():
            board.hear = _tapped(board, heard)
        for _ in range(3):
            driver.query(NOON)
        old, before = list(heard), readings_taken(link)
        for _ in range(rounds // 3):
            board, frame = rng.choice(old)
            frame = rng.choice([frame, damage(rng, frame), frame[:3] + rng.randbytes(48)])
            outcomes["answered" if board.hear(frame, link.now()) else "ignored"] += 1
        link.wait_until(link.now() + 60)
        assert readings_taken(link) == before
    return outcomes


def _tapped(board, heard):
    hear = board.hear
    return lambda frame, now_s: heard.append((board, frame)) or hear(frame, now_s)


def fuzz_station(rounds, seed):
    """Half of the nodes' replies are damaged, with their own keys or without."""
    rng, outcomes = Random(seed), Counter()
    for driver, link in _rigs():
        driver.query(NOON)
        for board in link.fleet.boards.values():
            board.program._signer = _Faulty(KEYS.node(board.node.id), rng)
        for _ in range(rounds // 3):
            outcomes[driver.query(NOON).answer.status] += 1
    return outcomes


class _Faulty(frames.Signer):
    def __init__(self, key, rng):
        super().__init__(key)
        self._rng = rng

    def seal(self, message, context=b""):
        rng, chance = self._rng, self._rng.random()
        if chance < 0.25:
            return damage(rng, super().seal(message, context))
        head, body = message[: frames.HEADER_BYTES], message[frames.HEADER_BYTES :]
        return super().seal(head + damage(rng, body) if chance < 0.5 else message, context)


def fuzz_plans(journal, rounds, seed, plans=()):
    """Deploy damaged plans. Each is refused and changes nothing, or is taken up and answers."""
    rng, outcomes, ledger = Random(seed), Counter(), Ledger(journal)
    plans = [hand_plan(), TABLED, mesh_plan(mesh_network()), *plans]
    files = [form(plan) for plan in plans for form in (planfile.to_bytes, planfile.to_json)]
    texts = [msgspec.json.encode(plan) for plan in plans]
    for _ in range(rounds):
        sealed = rng.random() < 0.5
        file = _resealed(rng, rng.choice(texts)) if sealed else damage(rng, rng.choice(files))
        before = ledger.plan_hash
        try:
            ledger.deploy(file)
        except InputError:
            assert ledger.plan_hash == before == "".join(plan.hash for plan in journal.plans())
            outcomes["refused"] += 1
        else:
            assert sealed or ledger.plan_hash in map(planfile.digest, plans)
            Station(ledger.station.plan).query(lambda _: rng.gauss(20, 5), NOON)
            outcomes["ran"] += 1
    return outcomes


def _resealed(rng, text):
    """Put an odd value somewhere in a plan, under a good checksum."""
    document = inside = json.loads(text)
    while True:
        key = rng.choice(list(inside) if isinstance(inside, dict) else range(len(inside)))
        if not (isinstance(inside[key], dict | list) and inside[key]) or rng.random() < 0.1:
            break
        inside = inside[key]
    inside[key] = rng.choice(ODD_VALUES)
    filters = [planfile._FILTERS[0] | {"preset": 0}]
    body = lzma.compress(json.dumps(document).encode(), lzma.FORMAT_RAW, filters=filters)
    return planfile.MAGIC + bytes([planfile.VERSION]) + hashlib.sha256(body).digest()[:8] + body
