"""Finding the price at which spending meets a target."""

import math
from collections.abc import Callable


def price_for(
    spend: Callable[[float], float], target: float, guess: float, slack: float, tries: int
) -> float:
    """Return a price tried whose spending is within `target`, and if possible within `slack` of it.

    Spending falls as the price rises, about as a power of it. If no price tried was high enough,
    the search goes on past `tries`.
    """
    cheap: tuple[float, float] | None = None
    dear: tuple[float, float] | None = None
    price, aim = guess, max(target * (1 - slack / 2), 1e-300)
    for attempt in range(200):
        spent = spend(price)
        point = (math.log(price), math.log(max(spent / aim, 1e-2)))
        if spent <= target:
            dear, found = point, price
            if spent >= target * (1 - slack):
                break
        else:
            cheap = point
        if dear and attempt + 1 >= tries:
            break
        if cheap and dear:
            part = min(0.85, max(0.15, cheap[1] / (cheap[1] - dear[1])))
            price = math.exp(cheap[0] + part * (dear[0] - cheap[0]))
        else:
            price *= math.exp(max(-2.0, min(2.0, 2.2 * 1.5**attempt * point[1])))
    return found
