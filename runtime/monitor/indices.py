"""B-KL-UCB, B-UCB1 and `best`: play the available arm whose confidence bound is highest.

They differ in the bound's level. The choice is always that of computing every index afresh, but
little is computed. Each arm caches a ceiling on its index that holds for a stretch of slots, only
arms whose ceilings could win are looked at exactly, and a clear leader needs just one comparison.
"""

import math
from collections.abc import Sequence

from runtime.monitor.divergence import divergence, upper_bound
from runtime.monitor.state import B_KL_UCB, B_UCB1, IDLE, Arm, Bandit, left

# Ceilings last for this fraction of the time scale: longer makes them loose, shorter dear.
STRETCH = 400
# Bolder values lower the mean regret of `best` further, but let its worst runs pass B-KL-UCB's.
CAUTION = 1.1
CROWDING = 1 / 3


def exploration(slot: int) -> float:
    """Return the paper's f(n)."""
    log_slot = math.log(slot)
    return log_slot + 3 * math.log(log_slot) if log_slot > 1 else log_slot


def level(bandit: Bandit, arm: Arm, elapsed: int) -> float:
    """Return the evidence, in nats, that rules a rate out for a played arm.

    For `best` it is the log of what a wrong verdict would forgo: the plays that the arm could
    still get, for each that it has had. A crowd of arms lowers it, since each pays for the caution.
    Mixed rewards raise it, since they give an arm more ways to have been unlucky.
    """
    if bandit.policy == B_KL_UCB:
        return exploration(elapsed + 1)
    if bandit.policy == B_UCB1:
        return math.log(elapsed + 1)
    slots = bandit.horizon - elapsed if elapsed < bandit.horizon else elapsed
    plays = max(0.0, left(arm, elapsed)) + arm.recharge * slots
    if bandit.per_event:
        plays *= (arm.plays + 1) / (arm.total + 1)
    mean = 0.5 if bandit.noise else arm.total / arm.plays
    stake = min(plays, slots) * (1 / arm.plays + mean * (1 - mean))
    return CAUTION * math.log(1 + stake * math.pow(bandit.size, -CROWDING))


def choose_by_index(bandit: Bandit, arms: Sequence[Arm]) -> int:
    if bandit.elapsed < bandit.lead_until:
        leader = arms[bandit.leader]
        if leader.ready <= bandit.elapsed and _exceeds(bandit, leader, bandit.rival):
            return bandit.leader
    return rank(bandit, arms)


def _noise(bandit: Bandit) -> float:
    """UCB1's bonus is that of a Gaussian with twice the rewards' greatest sd."""
    if bandit.policy == B_UCB1:
        return 2 * bandit.noise if bandit.noise else 1.0
    return bandit.noise


def _index(bandit: Bandit, arm: Arm, elapsed: int) -> float:
    if arm.plays == 0:
        return math.inf
    limit = level(bandit, arm, elapsed) / arm.plays
    return upper_bound(arm.total / arm.plays, limit, _noise(bandit))


def _exceeds(bandit: Bandit, arm: Arm, value: float) -> bool:
    """Say whether the arm's index is above `value`, which is cheaper than finding the index."""
    if arm.plays == 0 or arm.total > value * arm.plays:
        return True
    evidence = arm.plays * divergence(arm.total / arm.plays, value, _noise(bandit))
    return evidence < level(bandit, arm, bandit.elapsed)


def rank(bandit: Bandit, arms: Sequence[Arm]) -> int:
    """Find the arm with the highest ceiling, and make it the leader if it truly leads."""
    now = bandit.elapsed
    # Only `best` with a horizon ahead has levels that fall with time.
    falling = bandit.policy not in (B_KL_UCB, B_UCB1) and now < bandit.horizon
    expired = now > bandit.fresh_until
    if expired and falling:
        bandit.fresh_until = now + (bandit.horizon - 1 - now) // STRETCH
    elif expired:
        bandit.fresh_until = now + now // STRETCH + bandit.size
    peak = now if falling else bandit.fresh_until

    top, first, second, tied = IDLE, -math.inf, -math.inf, False
    until = bandit.fresh_until + 1
    for number, arm in enumerate(arms):
        if arm.ready > now:
            arm.stale = True
            until = min(until, arm.ready)
            continue
        if expired or arm.stale:
            arm.index, arm.stale = _index(bandit, arm, peak), False
        if arm.index > second:
            if arm.index > first:
                top, first, second, tied = number, arm.index, first, False
            elif arm.index < first:
                second = arm.index
            else:
                tied = True
    if top == IDLE:
        return IDLE
    bandit.leader, bandit.rival, bandit.lead_until = top, first if tied else second, until
    if _exceeds(bandit, arms[top], second):
        return top
    bandit.lead_until = 0
    return _settle(bandit, arms, top)


def _settle(bandit: Bandit, arms: Sequence[Arm], top: int) -> int:
    """Compare exact indices among the arms whose ceilings leave the matter open."""
    ceiling = arms[top].index
    highest = _index(bandit, arms[top], bandit.elapsed)
    for number, arm in enumerate(arms):
        if highest < arm.index != ceiling and arm.ready <= bandit.elapsed:
            ceiling = arm.index  # Arms with equal ceilings have equal records, so one will do.
            index = _index(bandit, arm, bandit.elapsed)
            if index > highest:
                top, highest = number, index
    return top
