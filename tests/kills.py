"""Kill a busy station again and again, then hold its journal against what others saw."""

import json
import math
import random
import time
from contextlib import suppress
from dataclasses import dataclass

from runtime.errors import OperationError
from runtime.keys import create_keys
from runtime.planfile import digest, to_bytes
from runtime.service import inbox
from runtime.service.journal import Journal
from runtime.service.ledger import INTERRUPTED, Ledger
from runtime.service.orders import Deploy
from runtime.service.records import numbered
from runtime.service.remote import FolderChannel, Remote
from runtime.spec import Budget, Schedule
from tests.brokers import PATIENCE_S, Listener
from tests.networks import hand_plan
from tests.stations import UNHURRIED, Process, four_fleet, in_thread, nodes_on, sensing

AVERAGE = 9.0
PLANS = [
    hand_plan(budget=Budget(total=total, average=AVERAGE), overdraft=30.0, schedule=Schedule(0.001))
    for total in (12.0, 14.0)
]


@dataclass
class Audit:
    """`lost` counts answers that were printed or published and are not in the journal as they were.

    `unbooked` names the nodes whose own meters show more than the station's accounts.
    """

    acknowledged: int
    lost: int
    doubled: int
    written_off: int
    deploys: int
    unbooked: list[str]
    confirmed: float
    metered: float
    presumed: float
    books_agree: bool


class Severed(FolderChannel):
    """Gives up on a station as soon as it is known to be dead."""

    def __init__(self, folder, dead):
        super().__init__(folder)
        self._dead = dead

    def receive(self, timeout_s):
        if self._dead.is_set():
            raise OperationError("killed")
        return super().receive(timeout_s)


def kill_repeatedly(folder, url, kills, seed):
    """One kill in five falls in start-up. The rest fall among queries and deploys."""
    rng, keys, state = random.Random(seed), create_keys(folder / "network.key"), folder / "state"
    fleet, printed, deploys, start_s = four_fleet(keys=keys, seed=seed), [], [], 0.0
    with Journal(state) as journal:
        Ledger(journal).deploy(to_bytes(PLANS[0]))
    (state / inbox.FOLDER_NAME).mkdir()

    def keep_deploying(dead):
        remote = Remote(Severed(state, dead), "state", keys.deploy, PATIENCE_S)
        with suppress(OperationError):
            while True:
                deploys.append(remote.order(Deploy(to_bytes(PLANS[len(deploys) % 2]))))

    with nodes_on(url, fleet), Listener(url, "sensorplan/answer/+") as listener:
        for kill in range(kills):
            started_s = time.monotonic()
            with (
                in_thread(keep_deploying),
                Process(folder, "station", "--link", url + UNHURRIED, "--json") as station,
            ):
                if kill % 5 == 4:
                    time.sleep(rng.uniform(0.7, 1.0) * start_s)
                else:
                    station.until(lambda: station.out)
                    start_s = time.monotonic() - started_s
                    time.sleep(rng.uniform(0.0, 0.4))
            printed += [line.strip().encode() for line in station.out if line.endswith("\n")]
    return _audit(state, {*printed, *listener.payloads()}, fleet, len(deploys))


def _audit(state, acknowledged, fleet, deploys):
    with Journal(state) as journal:
        ledger = Ledger(journal)
        stored = [numbered(*entry) for entry in journal.entries("answer")]
    answers, accounts = [json.loads(text) for text in stored], ledger.books.accounts
    balance = sum(AVERAGE - answer["spent"]["total"] for answer in answers)
    booked = {node: battery.spent for node, battery in accounts.batteries.items()}
    return Audit(
        acknowledged=len(acknowledged),
        lost=len(acknowledged - set(stored)),
        doubled=len(answers) - len({answer["at"] for answer in answers}),
        written_off=sum(answer["trouble"] == INTERRUPTED for answer in answers),
        deploys=deploys,
        unbooked=[
            node
            for node, meter in fleet.meters.items()
            if meter.sensing + 0.5 * meter.calls > booked.get(node, 0.0)
        ],
        confirmed=sum(answer["spent"]["sensing"] for answer in answers),
        metered=sensing(fleet),
        presumed=sum(answer["spent"]["presumed"] for answer in answers),
        books_agree=accounts.queries == len(answers)
        and math.isclose(accounts.balance, balance, abs_tol=1e-6)
        and ledger.plan_hash in map(digest, PLANS),
    )
