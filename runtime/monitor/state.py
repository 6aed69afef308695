"""What a monitor knows, and its budgets.

`policies`, and all that it calls, are plain functions that touch only the numeric fields of one
`Bandit` and a sequence of `Arm`s. `Monitor` runs them as they are. The experiments compile them
over numpy records with the same fields, so they must stay within what numba accepts.

In the paper's symbols, `plays` is t_k, `total` is S_k and `elapsed + 1` is n.
"""

import math

from msgspec import Struct

BEST, B_KL_UCB, B_UCB1, BALANCE_BWK, PD_BWK = range(5)
IDLE = -1
NEVER = 1 << 62
# 49 slots at 1/49 must buy a sample, though in floats they come to a hair less.
ROUNDING = 1e-9


class Arm(Struct, array_like=True):
    """One node. Its budget is counted in charges, and gains `recharge` at the end of each slot.

    `ready` is the value of `elapsed` from which it is available. `index` is a policy's cached
    view of it, out of date if `stale`. `share` belongs to Balance-BwK and `price` to PD-BwK.
    The last reward and its slot are noted for `best` alone.
    """

    credit: float
    recharge: float = 0.0
    capacity: float = math.inf
    spent: float = 0.0
    plays: int = 0
    total: float = 0.0
    rests_until: int = 0
    ready: int = 0
    index: float = 0.0
    stale: bool = True
    share: float = 0.0
    price: float = 0.0
    last_reward: float = 0.0
    last_slot: int = 0


class Bandit(Struct):
    """The settings, the clock and a policy's own notes.

    `horizon` is 0 if unknown, and `noise` is 0 for rewards from 0 to 1. Cached indices hold up to
    `fresh_until`. Before `lead_until`, no available arm but `leader` has an index above `rival`.
    The `pair_` sums are what `spells` estimates `persistence` from.
    """

    policy: int
    per_event: bool
    size: int
    horizon: int
    noise: float
    random: int = 1
    elapsed: int = 0
    fresh_until: int = -1
    leader: int = 0
    lead_until: int = 0
    rival: float = 0.0
    radius: float = 0.0
    price_step: float = 0.0
    time_price: float = 0.0
    pair_products: float = 0.0
    pair_noise: float = 0.0
    pair_variance: float = 0.0
    persistence: float = 0.0


def left(arm: Arm, elapsed: int) -> float:
    """Return the arm's budget after `elapsed` slots, if it is not played until then."""
    return min(arm.capacity, arm.credit + arm.recharge * elapsed - arm.spent)


def set_left(arm: Arm, elapsed: int, budget: float) -> None:
    arm.credit = min(budget, arm.capacity) + arm.spent - arm.recharge * elapsed
    schedule(arm)


def schedule(arm: Arm) -> None:
    """Work out when the arm's budget next covers a whole charge and its rest is over."""
    missing = 1 + arm.spent - arm.credit
    if arm.capacity < 1 or missing > arm.recharge * NEVER:
        arm.ready = NEVER
    elif missing > 0:
        arm.ready = max(arm.rests_until, math.ceil((missing - ROUNDING) / arm.recharge))
    else:
        arm.ready = arm.rests_until
    arm.stale = True


def record(bandit: Bandit, arm: Arm, reward: float) -> None:
    """Count and charge one play, and end the slot."""
    if left(arm, bandit.elapsed) == arm.capacity:
        set_left(arm, bandit.elapsed, arm.capacity)  # What a full battery could not hold is lost.
    arm.plays += 1
    arm.total += reward
    arm.spent += reward if bandit.per_event else 1.0
    schedule(arm)
    bandit.elapsed += 1
