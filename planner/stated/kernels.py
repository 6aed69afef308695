"""Compiled passes over one chain, for every situation in which a visit can begin.

A situation, or *cell*, is a row (the energy spent so far) and a column (the level to beat). Tables
over cells are flat, row after row. `afford[u]` is how many rows, from the first, can pay for the
step out of state u; one more entry holds the number of rows. A rule is a *window* of rewards for
each layer, inside which it reads on.
"""

import numpy as np

from planner.compiled import compiled
from planner.stated.chains import Chain, Floats, Ints

NEVER = -1e30


@compiled
def locate(points: Floats, x: float) -> tuple[int, float]:
    """Return the interval of rising `points` that holds x, and how far along it x lies."""
    low, high = 0, len(points) - 1
    if high == 0 or x <= points[0]:
        return 0, 0.0
    while high - low > 1:
        middle = (low + high) // 2
        if points[middle] <= x:
            low = middle
        else:
            high = middle
    return low, min(1.0, (x - points[low]) / (points[high] - points[low]))


@compiled
def stopping_values(
    reward: Floats, charge: Floats, onward: Floats, rows: Floats, levels: Floats, share: float
) -> Floats:
    """Return `[state, cell]`: the worth of ending the visit, given `onward[row, column]`.

    Ending in state u adds `charge[u]` to the spending, and moves the level to beat `share` of the
    way up to `reward[u]`.
    """
    height, width = onward.shape
    values = np.empty((len(reward), height * width))
    after = np.empty((height, width))
    for u in range(len(reward)):
        if u == 0 or charge[u] != charge[u - 1]:
            for b in range(height):
                row, part = locate(rows, rows[b] + charge[u])
                above = min(row + 1, height - 1)
                for z in range(width):
                    after[b, z] = onward[row, z] + part * (onward[above, z] - onward[row, z])
        column, part = locate(levels, reward[u])
        right, out = min(column + 1, width - 1), values[u]
        if share == 1.0:
            for b in range(height):
                won = after[b, column] + part * (after[b, right] - after[b, column])
                for z in range(width):
                    out[b * width + z] = won if levels[z] < reward[u] else after[b, z]
            continue
        for z in range(width):
            column, part = locate(levels, levels[z] + share * max(0.0, reward[u] - levels[z]))
            right = min(column + 1, width - 1)
            for b in range(height):
                out[b * width + z] = after[b, column] + part * (after[b, right] - after[b, column])
    return values


@compiled
def look_ahead(
    chain: Chain, values: Floats, gain: Floats, afford: Ints, last_gasp: Floats, optimise: bool
) -> Floats:
    """Return `[state, cell]`: what reading on is worth over stopping. A step also earns `gain`.

    With `optimise`, later steps are chosen at their best and `values` becomes the optimum, which
    is Lemma 3.2. Without it the visit ends after the one step. Where no step can be taken,
    reading on is worth `last_gasp[state, cell]`, if that table is not empty.
    """
    states, cells = values.shape
    width = cells // afford[-1]
    advantage = np.empty((states, cells))
    for u in range(states - 1, -1, -1):
        paid_for = afford[u] * width if chain.first[u + 1] > chain.first[u] else 0
        ahead, here = advantage[u], values[u]
        for cell in range(paid_for):
            ahead[cell] = gain[u] - here[cell]
        for edge in range(chain.first[u], chain.first[u + 1]):
            chance, there = chain.chance[edge], values[chain.child[edge]]
            for cell in range(paid_for):
                ahead[cell] += chance * there[cell]
        for cell in range(paid_for, cells):
            ahead[cell] = last_gasp[u, cell] - here[cell] if len(last_gasp) else NEVER
        if optimise:
            for cell in range(cells):
                here[cell] += max(0.0, ahead[cell])
    return advantage


@compiled
def flow(
    chain: Chain, layer: Ints, low: Floats, high: Floats, reach: Floats, go: Floats, met: Ints
) -> int:
    """Follow one rule. List the states that it reaches in `met`, and return how many they are.

    For those, `reach` gets the chance of arriving and `go` of reading on. The caller must zero
    their `reach` before the next call. Most rules touch a small share of a deep chain.
    """
    reach[0], count, start, end = 1.0, 0, 0, 1
    while start < end:
        states, start, end = range(start, end), len(reach), 0
        for u in states:
            if reach[u] == 0.0:
                continue
            met[count], count, go[u] = u, count + 1, 0.0
            if reach[u] < 1e-13 or chain.first[u + 1] == chain.first[u]:
                continue
            reward, bottom, top = chain.reward[u], low[layer[u]], high[layer[u]]
            if chain.width > 0:
                half = chain.width / 2
                inside = (min(top - reward, half) - max(bottom - reward, -half)) / chain.width
            else:
                inside = 1.0 if bottom < reward < top else 0.0
            if inside > 0:
                go[u] = moving = reach[u] * inside
                for edge in range(chain.first[u], chain.first[u + 1]):
                    child = chain.child[edge]
                    reach[child] += moving * chain.chance[edge]
                    start, end = min(start, child), max(end, child + 1)
    return count


@compiled
def arrivals(chain: Chain, afford: Ints) -> Ints:
    """Return how many rows can pay their way to each state."""
    arrives = np.full(len(chain.reward), afford[-1])
    for u in range(len(arrives)):
        for edge in range(chain.first[u], chain.first[u + 1]):
            arrives[chain.child[edge]] = afford[u]
    return arrives


@compiled
def rule_gains(
    chain: Chain, low: Floats, high: Floats, step_gain: Floats, afford: Ints, columns: Ints
) -> Floats:
    """Return `[rule, row, column]`: each rule's worth over skipping, in the given columns.

    Windows are `[rule, column, layer]`, and `step_gain` is `look_ahead` without `optimise`.
    """
    rules, width, height = low.shape[0], low.shape[1], afford[-1]
    gains, arrives = np.zeros((rules, height, width)), arrivals(chain, afford)
    reach, go, met = np.zeros(len(arrives)), np.zeros(len(arrives)), np.empty_like(arrives)
    column, total = np.zeros((len(arrives), height)), np.zeros(height)
    for z in columns:
        for u in range(len(arrives)):
            for b in range(arrives[u]):
                column[u, b] = step_gain[u, b * width + z] * (
                    step_gain[u, b * width + z] > NEVER / 2
                )
        for rule in range(rules):
            for k in range(flow(chain, chain.layer, low[rule, z], high[rule, z], reach, go, met)):
                u = met[k]
                reach[u] = 0.0
                if go[u] > 1e-9:
                    for b in range(height):
                        total[b] += go[u] * column[u, b]
            for b in range(height):
                gains[rule, b, z], total[b] = total[b], 0.0
    return gains


@compiled
def advance(
    chain: Chain,
    layer: Ints,
    low: Floats,
    high: Floats,
    choice: Ints,
    mass: Floats,
    charge: Floats,
    afford: Ints,
    rows: Floats,
    levels: Floats,
    share: float,
    accept: float,
    cut_ends: bool,
) -> tuple[Floats, Floats, Floats]:
    """Carry `mass[row, column]` through a visit by rule `choice[row, column]`.

    Return the mass that goes on to the next stop and, by `[row, state]`, the mass that stopped
    by its rule and the mass that was cut short by the budget. Mass that stops at `accept` or
    above ends the query, as does mass cut short if `cut_ends`.
    """
    height, width, states = mass.shape[0], mass.shape[1], len(chain.reward)
    onward = np.zeros((height, width))
    stopped, cut = np.zeros((height, states)), np.zeros((height, states))
    reach, go, met = np.zeros(states), np.zeros(states), np.empty(states, np.int64)
    users, arrives = np.empty(height, np.int64), arrivals(chain, afford)
    to_row, row_part = np.empty((states, height), np.int64), np.empty((states, height))
    for u in range(states):
        for b in range(height):
            if u and charge[u] == charge[u - 1]:
                to_row[u, b], row_part[u, b] = to_row[u - 1, b], row_part[u - 1, b]
            else:
                to_row[u, b], row_part[u, b] = locate(rows, rows[b] + charge[u])
    for z in range(width):
        for rule in range(low.shape[0]):
            used = 0
            for b in range(height):
                if choice[b, z] == rule and mass[b, z] > 1e-14:
                    users[used], used = b, used + 1
            if used == 0:
                continue
            for k in range(flow(chain, layer, low[rule, z], high[rule, z], reach, go, met)):
                u = met[k]
                ends, reach[u] = reach[u] - go[u], 0.0
                if ends == 0.0 and users[used - 1] < afford[u]:
                    continue
                rise = share * max(0.0, chain.reward[u] - levels[z])
                column, part = locate(levels, levels[z] + rise)
                right = min(column + 1, width - 1)
                for user in range(used - 1, -1, -1):
                    b = users[user]
                    if ends == 0.0 and b < afford[u]:
                        break
                    if b >= arrives[u]:
                        continue
                    stops = mass[b, z] * ends
                    short = mass[b, z] * go[u] if b >= afford[u] else 0.0
                    stopped[b, u] += stops
                    cut[b, u] += short
                    moves = (stops if chain.reward[u] < accept else 0.0) + (
                        0.0 if cut_ends else short
                    )
                    row, lower = to_row[u, b], moves * row_part[u, b]
                    below = min(row + 1, height - 1)
                    onward[row, column] += (moves - lower) * (1 - part)
                    onward[row, right] += (moves - lower) * part
                    onward[below, column] += lower * (1 - part)
                    onward[below, right] += lower * part
    return onward, stopped, cut
