import math

import pytest

from runtime.accounts import Accounts
from runtime.spec import DAY_S, Node

NODE = Node("a", battery=100.0, idle=3.0, recharge=1.0)


def test_a_battery_pays_for_idling_and_for_queries():
    accounts = Accounts(opened_s=0.0)
    accounts.charge(NODE, 30.0, 5 * DAY_S)
    assert accounts.energy_left(NODE, 10 * DAY_S) == 100 - 30 - 10 * 2
    assert accounts.days_left(NODE, 10 * DAY_S) == 50 / (2 + 3)


def test_a_full_battery_gains_nothing():
    sunny, accounts = Node("a", battery=100.0, recharge=10.0), Accounts(opened_s=0.0)
    accounts.charge(sunny, 40.0, 50 * DAY_S)
    assert [accounts.energy_left(sunny, day * DAY_S) for day in (50, 52, 90)] == [60, 80, 100]
    assert accounts.days_left(sunny, 90 * DAY_S) == math.inf


def test_a_new_battery_is_full_and_starts_its_own_clock():
    accounts = Accounts(opened_s=0.0)
    accounts.charge(NODE, 30.0, DAY_S)
    accounts.replace_battery("a", 20 * DAY_S)
    assert accounts.energy_left(NODE, 21 * DAY_S) == 98
    assert accounts.battery_age_s(NODE, 21 * DAY_S) == DAY_S


def test_a_corrected_clock_drains_nothing():
    accounts = Accounts(opened_s=0.0)
    accounts.charge(NODE, 30.0, DAY_S)
    accounts.shift(1e9)
    assert accounts.energy_left(NODE, 1e9 + DAY_S) == pytest.approx(68)
