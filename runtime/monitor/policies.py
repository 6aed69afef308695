"""The five policies behind three calls: `start`, then `choose` and `observe` for each slot.

Ties go to the earlier arm, so callers shuffle the arms first.
"""

from collections.abc import Sequence

from runtime.errors import InputError
from runtime.monitor.indices import choose_by_index
from runtime.monitor.knapsacks import (
    MODULUS,
    choose_balanced,
    choose_priced,
    prepare,
    raise_prices,
)
from runtime.monitor.spells import choose_in_spells, note_reward
from runtime.monitor.state import (
    B_KL_UCB,
    B_UCB1,
    BALANCE_BWK,
    BEST,
    IDLE,
    PD_BWK,
    Arm,
    Bandit,
    record,
    schedule,
)

POLICIES = {
    "best": BEST,
    "b-kl-ucb": B_KL_UCB,
    "b-ucb1": B_UCB1,
    "balance-bwk": BALANCE_BWK,
    "pd-bwk": PD_BWK,
}
CHARGES = ("sample", "event")
MAX_HORIZON = 10**15


def start(
    arms: Sequence[Arm], charge: str, policy: str, horizon: int | None, noise: float, draw: float
) -> Bandit:
    """Check that the settings make sense together. `draw`, from 0 to 1, seeds Balance-BwK."""
    if charge not in CHARGES:
        raise InputError(f"charge must be 'sample' or 'event', not {charge!r}")
    if policy not in POLICIES:
        raise InputError(f"policy must be one of {', '.join(POLICIES)}, not {policy!r}")
    if horizon is not None and not (1 <= horizon <= MAX_HORIZON and horizon == int(horizon)):
        raise InputError(f"horizon must be a whole number of slots, 1 to 1e15, not {horizon!r}")
    if noise and charge == "event":
        raise InputError("Gaussian rewards have no events to charge for: charge per sample")
    bandit = Bandit(POLICIES[policy], charge == "event", len(arms), int(horizon or 0), noise)
    bandit.random = 1 + int(draw * (MODULUS - 1))
    if bandit.policy in (BALANCE_BWK, PD_BWK):
        if horizon is None:
            raise InputError(f"{policy} needs a horizon: give the number of slots, or use best")
        if noise:
            raise InputError(f"{policy} needs bounded rewards, not Gaussian ones: use best")
        prepare(bandit, arms)
    for arm in arms:
        schedule(arm)
    return bandit


def choose(bandit: Bandit, arms: Sequence[Arm]) -> int:
    """Return the arm to play. With none available the slot passes, and the result is `IDLE`."""
    if bandit.policy == BALANCE_BWK:
        number = choose_balanced(bandit, arms)
    elif bandit.policy == PD_BWK:
        number = choose_priced(bandit, arms)
    elif bandit.persistence:
        number = choose_in_spells(bandit, arms)
    else:
        number = choose_by_index(bandit, arms)
    if number == IDLE:
        bandit.elapsed += 1
    return number


def observe(bandit: Bandit, arm: Arm, number: int, reward: float) -> None:
    """Learn from a play of `arm`, which is arm `number`, charge it and end the slot."""
    if bandit.policy == PD_BWK:
        raise_prices(bandit, arm)
    elif bandit.policy == BEST:
        note_reward(bandit, arm, reward)
    if number != bandit.leader:
        bandit.lead_until = 0
    record(bandit, arm, reward)
