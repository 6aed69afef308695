import math

import pytest
from msgspec.structs import replace

from runtime.accounts import Accounts
from runtime.legs import Legs
from runtime.purse import Purse
from runtime.spec import Budget, Travel
from tests.networks import FOUR_NODES, hand_plan


def purse_for(accounts=None, **changes):
    plan = hand_plan(**changes)
    return Purse(plan, Legs(plan), accounts or Accounts(), 0.0)


@pytest.mark.parametrize(
    ("budget", "left"),
    [
        (Budget(sensing=5), 5 - 2),
        (Budget(total=5), 5 - 2 - 0.5 - 0.5),
        (Budget(sensing=5, travel=1), 5 - 2),
        (Budget(sensing=5, travel=0.9), -math.inf),
    ],
)
def test_the_tightest_limit_decides_after_the_next_call(budget, left):
    purse = purse_for(budget=budget)
    purse.call(0)
    purse.sense(0, 2.0)
    assert purse.available(1) == pytest.approx(left)


def test_an_average_allows_its_savings_and_the_overdraft():
    purse = purse_for(Accounts(balance=-3.0), budget=Budget(average=2), overdraft=10.0)
    assert purse.available(0) == pytest.approx(2 - 3 + 10 - 0.5)


def test_a_node_pays_for_its_own_call_from_its_battery():
    nodes = tuple(replace(node, battery=4.0) for node in FOUR_NODES)
    purse = purse_for(nodes=nodes)
    purse.call(0)
    purse.sense(0, 2.0)
    assert (purse.available(0), purse.available(1)) == (4 - 2.5 - 0.5, 4 - 0.5)


def test_the_way_home_is_kept():
    places = [(3.0, 0.0), (3.0, 4.0), (9.0, 9.0), (0.0, 1.0)]
    nodes = tuple(replace(node, at=at) for node, at in zip(FOUR_NODES, places, strict=True))
    travel = Travel("plane", (0.0, 0.0), returns=True)
    purse = purse_for(nodes=nodes, travel=travel, budget=Budget(total=15))
    purse.call(0)
    assert purse.available(1) == pytest.approx(15 - 3 - 4 - 5)
    assert purse.available(2) < 0
