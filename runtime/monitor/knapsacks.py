"""Balance-BwK and PD-BwK (the paper's Algorithms 2 and 3), with unavailable arms masked."""

import math
from collections.abc import Sequence

from runtime.monitor.state import IDLE, Arm, Bandit

# Park and Miller's generator, whose products fit the 64-bit integers of compiled code.
MODULUS = 2**31 - 1
MULTIPLIER = 48_271


def prepare(bandit: Bandit, arms: Sequence[Arm]) -> None:
    """Set the paper's C_rad, and log(1 + ε)."""
    bandit.radius = math.log(bandit.horizon * bandit.size * (bandit.size + 1))
    budgets = [_whole_budget(bandit, arm) for arm in arms]
    smallest = min([bandit.horizon, *(budget for budget in budgets if budget >= 1)])
    bandit.price_step = math.log1p(math.sqrt(math.log(bandit.size + 1) / smallest))


def choose_balanced(bandit: Bandit, arms: Sequence[Arm]) -> int:
    """Draw from the phase's distribution. A phase ends early if all of its arms are spent."""
    mass = 0.0
    if bandit.elapsed <= bandit.fresh_until:
        for arm in arms:
            if arm.ready <= bandit.elapsed:
                mass += arm.share
    if mass == 0:
        mass = _deal_shares(bandit, arms)
    bandit.random = bandit.random * MULTIPLIER % MODULUS
    mass *= bandit.random / MODULUS
    for number, arm in enumerate(arms):
        if arm.share and arm.ready <= bandit.elapsed:
            mass -= arm.share
            if mass <= 0:
                return number
    return IDLE


def choose_priced(bandit: Bandit, arms: Sequence[Arm]) -> int:
    """Pick the most reward for the price. Prices are logarithms, in units of `price_step`."""
    chosen, highest = IDLE, 0.0
    for number, arm in enumerate(arms):
        if arm.ready > bandit.elapsed:
            continue
        if arm.plays == 0:
            return number
        if arm.stale:
            arm.index, arm.stale = _most_reward(bandit, arm), False
        if arm.index > highest:
            price = math.exp((arm.price - bandit.time_price) * bandit.price_step)
            worth = arm.index / (1 + price * _least_use(bandit, arm))
            if worth > highest:
                chosen, highest = number, worth
    return chosen


def raise_prices(bandit: Bandit, arm: Arm) -> None:
    if arm.plays:
        arm.price += _least_use(bandit, arm)
        bandit.time_price += 1


def _deal_shares(bandit: Bandit, arms: Sequence[Arm]) -> float:
    """Start a phase: the most promising arms each get the share of slots that they can pay for."""
    bandit.fresh_until = bandit.elapsed + bandit.size - 1
    for arm in arms:
        arm.share = 0.0
        if arm.stale:
            arm.index, arm.stale = _most_reward(bandit, arm), False
    mass = 0.0
    while mass < 1:
        top, highest = IDLE, 0.0
        for number, arm in enumerate(arms):
            if arm.index > highest and not arm.share and arm.ready <= bandit.elapsed:
                top, highest = number, arm.index
        if top == IDLE:
            break
        arm = arms[top]
        use = _least_use(bandit, arm) * bandit.horizon
        arm.share = min(1 - mass, max(1.0, _whole_budget(bandit, arm)) / use) if use else 1 - mass
        mass += arm.share
    return mass


def _whole_budget(bandit: Bandit, arm: Arm) -> float:
    return arm.credit + arm.recharge * bandit.horizon


def _radius(bandit: Bandit, arm: Arm) -> float:
    return (math.sqrt(bandit.radius * arm.total) + bandit.radius) / arm.plays


def _most_reward(bandit: Bandit, arm: Arm) -> float:
    """Return the paper's u."""
    return min(1.0, arm.total / arm.plays + _radius(bandit, arm)) if arm.plays else 1.0


def _least_use(bandit: Bandit, arm: Arm) -> float:
    """Return the paper's L."""
    if not bandit.per_event:
        return 1.0
    return max(0.0, arm.total / arm.plays - _radius(bandit, arm)) if arm.plays else 0.0
