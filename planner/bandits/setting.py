"""A problem to run the monitor's policies on."""

from dataclasses import dataclass
from fractions import Fraction

from runtime.errors import InputError
from runtime.spec import MAX_NODES

MAX_SLOTS = 10**9
_CLICK_RATES = (3153, 1070, 716, 417, 144, 118, 99, 82, 81, 50, 49, 13)
TABLE_1 = tuple(Fraction(rate, 10_000) for rate in (*_CLICK_RATES, *[0] * 16))
TABLE_1_SLOTS = 28_000


def check_horizon(horizon: int) -> None:
    if not 1 <= horizon <= MAX_SLOTS:
        raise InputError(f"the horizon must be from 1 to {MAX_SLOTS:,} slots")


@dataclass(frozen=True)
class Setting:
    """Each node's true rate, first budget and gain per slot, exact so that k* is.

    With `noise`, rewards are Gaussian about the rates. Otherwise they are 0 or 1.
    """

    rates: tuple[Fraction, ...]
    budgets: tuple[Fraction, ...]
    recharges: tuple[Fraction, ...]
    horizon: int
    charge: str = "sample"
    noise: float = 0.0

    def __post_init__(self) -> None:
        count = len(self.rates)
        if not 1 <= count <= MAX_NODES:
            raise InputError(f"give from 1 to {MAX_NODES:,} rates, not {count:,}")
        check_horizon(self.horizon)
        for name, amounts in (("budget", self.budgets), ("recharge", self.recharges)):
            if len(amounts) != count:
                raise InputError(f"give one {name} for all nodes or {count}, not {len(amounts)}")
            if min(amounts) < 0:
                raise InputError(f"a {name} cannot be negative")
        if not 0 <= self.noise < 1e100:
            raise InputError(f"noise must be a standard deviation, not {self.noise}")
        if not self.noise and not 0 <= min(self.rates) <= max(self.rates) <= 1:
            raise InputError("rates must be from 0 to 1, unless noise makes the rewards Gaussian")

    @classmethod
    def uniform(
        cls,
        rates: tuple[Fraction, ...],
        horizon: int,
        charge: str = "sample",
        budget: Fraction | int = 0,
        recharge: Fraction | int = 0,
    ) -> "Setting":
        """Give every node the same budget and recharge."""
        count = len(rates)
        return cls(
            rates, (Fraction(budget),) * count, (Fraction(recharge),) * count, horizon, charge
        )

    def ranking(self) -> list[int]:
        """Return the nodes' numbers from the highest rate down, which is the paper's order."""
        return sorted(range(len(self.rates)), key=self.rates.__getitem__, reverse=True)
