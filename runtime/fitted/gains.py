"""What reading each stop still ahead is expected to add to the answer, in scores."""

from typing import NamedTuple

import numpy as np

from runtime.fitted.knowledge import Knowledge
from runtime.fitted.rules import Floats, Indices
from runtime.fitted.tails import HEAVY, NORMAL

# Reading a leader also sets the bar for every other node, and for the queries that follow.
LEADER_WORTH = 4.0


class Outlook(NamedTuple):
    """`bars` is the level that each stop must beat, and `favourite` indexes the best of them."""

    gains: Floats
    bars: Floats
    favourite: int


def outlook(known: Knowledge, ahead: Indices, contending: Floats) -> Outlook:
    """Compare each node `ahead` with the one that would take its place in the top.

    That rival may be a node that comes later and is still unread, so a weak early reading does not
    make every node look promising. `contending` is 0 for a possible rival, and -inf for the rest.
    """
    belief, top = known.belief, known.plan.question.top
    levels, standing = belief.levels[ahead], belief.levels + contending
    favourite = int(standing[ahead].argmax())
    ranked = (-standing).argsort()[: top + 1].tolist()
    if len(ranked) < top or standing[ranked[top - 1]] == -np.inf:
        return Outlook(np.full(len(ahead), np.inf), levels, favourite)
    last_in = ranked[top - 1]
    bars, sds = np.full(len(ahead), belief.levels[last_in]), belief.gap_sds(ahead, last_in)
    inside = standing[ahead] >= standing[last_in]
    unopposed = len(ranked) == top or standing[ranked[top]] == -np.inf
    if not unopposed and inside.any():
        bars[inside] = belief.levels[ranked[top]]
        sds[inside] = belief.gap_sds(ahead[inside], ranked[top])
    gaps = (bars - levels) / sds
    chances = HEAVY.chance(gaps)
    warp = known.model.warp
    # The mean excess is capped, since a heavy tail has no mean once it is exponentiated.
    excess = np.minimum(sds * HEAVY.loss(gaps) / chances, 1.5 * warp.stretch)
    raised, plain = warp.offset(np.array([bars + excess, bars]))
    gains = chances * (raised - plain)
    if unopposed:
        gains[inside] = np.inf
    elif known.plan.budget.lifetime_s is not None and inside.any():
        # A leader can be named unread, so its battery pays only for doubt, and for the risk that
        # it has nothing to report.
        doubts = gains * HEAVY.loss(-gaps) * sds / np.maximum(chances * excess, 1e-300)
        leads = warp.offset(levels) - warp.offset(np.median(belief.levels, keepdims=True))
        risks = (1 - known.answers[ahead]) * np.maximum(leads, 0.0)
        gains[inside] = (LEADER_WORTH * doubts + risks)[inside]
    return Outlook(gains, bars, favourite)


def alarm_chances(known: Knowledge, ahead: Indices, alarm: float) -> Floats:
    """Return the chance that each node ahead is past the alarm level."""
    score = known.sign * alarm
    chances = HEAVY.chance(
        (known.level(score) - known.belief.levels[ahead]) / known.belief.sds(ahead)
    )
    if known.sampling.posteriors and (stated := known.stated[ahead]).any():
        means, sds = known.sampling.means[ahead[stated]], known.sampling.sds[ahead[stated]]
        chances[stated] = NORMAL.chance((score - means) / (sds + 1e-100))
    return chances
