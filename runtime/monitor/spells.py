"""How `best` follows events that come in spells, as frost and smog do.

The paper's samples are independent. Real ones are not: an event makes the next more likely, and a
quiet hour says little about a node's year. `persistence` is the correlation between a node's
rewards in adjacent slots, less a margin of error, so it stays 0 for independent samples.
"""

import math
from collections.abc import Sequence

from runtime.monitor.indices import rank
from runtime.monitor.state import IDLE, ROUNDING, Arm, Bandit

STANDARD_ERRORS = 3.0


def note_reward(bandit: Bandit, arm: Arm, reward: float) -> None:
    """Take in a reward before it is recorded. All arms share one estimate."""
    mean = arm.total / max(1, arm.plays)
    before = arm.last_reward - mean
    if arm.last_slot == bandit.elapsed - 1 and abs(before) > ROUNDING * (bandit.noise or 1.0):
        product = before * (reward - mean)
        bandit.pair_products += product
        bandit.pair_noise += product * product
        bandit.pair_variance += before * before
        proven = bandit.pair_products - STANDARD_ERRORS * math.sqrt(bandit.pair_noise)
        bandit.persistence = min(1.0, proven / bandit.pair_variance) if proven > 0 else 0.0
    arm.last_reward, arm.last_slot = reward, bandit.elapsed


def choose_in_spells(bandit: Bandit, arms: Sequence[Arm]) -> int:
    """Pull each index towards the arm's last reward, by as much of that as still lingers."""
    chosen = rank(bandit, arms)
    if chosen == IDLE or arms[chosen].plays == 0:
        return chosen
    highest = -math.inf
    for number, arm in enumerate(arms):
        if arm.ready <= bandit.elapsed and max(arm.index, arm.last_reward) > highest:
            lingers = bandit.persistence ** float(bandit.elapsed - arm.last_slot)
            forecast = arm.index + lingers * (arm.last_reward - arm.index)
            if forecast > highest:
                chosen, highest = number, forecast
    return chosen
