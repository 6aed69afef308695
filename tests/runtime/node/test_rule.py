"""The integer rule, against the same rule worked in fractions."""

import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.node.lookup import cost_of, readings_within
from runtime.node.rule import OPEN, Band, Table, from_steps, take_readings, to_steps

knots = st.tuples(*[st.integers(-OPEN, OPEN)] * 4)


def visit(rule, readings, valid=None, digits=0):
    ahead = iter(readings)
    return take_readings(rule, digits, valid, lambda: next(ahead, None))


@given(st.lists(st.integers(-60, 60), min_size=8, max_size=8), st.integers(1, 9), knots, knots)
def test_a_band_stops_where_the_sum_leaves_its_lines(readings, unit, lows, highs):
    lows, highs = [-abs(knot) for knot in lows], [abs(knot) for knot in highs]
    centre, head = 3, -2

    def line(knots, count):
        """With 7 checks, the knots stand at counts 1, 2, 4 and 7."""
        k = 0 if count < 2 else 1 if count < 4 else 2
        start, end = (1, 2, 4, 7)[k : k + 2]
        return knots[k] + (knots[k + 1] - knots[k]) * Fraction(count - start, end - start)

    def inside(count):
        excess = Fraction(sum(readings[:count]) - count * centre, unit)
        position = max(-OPEN, min(OPEN, head + math.floor(excess + Fraction(1, 2))))
        return line(lows, count) <= position <= line(highs, count)

    count = next((count for count in range(1, 8) if not inside(count)), 8)
    report, taken = visit(Band(8, centre, unit, head, 6, lows, highs), readings), readings[:count]
    assert (report.count, report.total) == (count, sum(taken))
    assert (report.low, report.high) == (min(taken), max(taken))


def test_a_table_follows_the_nearest_listed_reading():
    table = Table(5, {0: ((0, 2), (10, 1)), 1: ((0, 2), (10, 3))})
    reports = [visit(table, readings) for readings in ([4, 9], [6, 1], [9, 12, 0])]
    assert [(report.count, report.state) for report in reports] == [(1, 2), (2, 2), (2, 3)]


@pytest.mark.parametrize("junk", [122.0, math.nan, -math.inf])
def test_an_invalid_reading_ends_the_visit_and_is_left_out(junk):
    report = visit(Band(5), [20.5, junk, 21.0], valid=(-40, 60), digits=1)
    assert (report.count, report.total, report.fault) == (1, 205, True)


def test_a_missing_reading_is_no_fault():
    report = visit(Band(5), [1.0])
    assert (report.count, report.fault) == (1, False)


def test_steps_round_alike_on_both_sides_of_zero():
    assert [to_steps(x, 1) for x in (0.25, -0.25, 0.24, -0.24)] == [3, -3, 2, -2]
    assert from_steps(to_steps(21.37, 7), 7) == 21.37
    assert from_steps(to_steps(2.5e6, -3), -3) == 2.5e6


@given(st.lists(st.integers(0, 4), min_size=1, max_size=4), st.integers(0, 30))
def test_readings_within_is_the_most_that_can_be_paid_for(costs, energy):
    each = (costs + costs[-1:] * 12)[:12]
    assert [cost_of(costs, n) for n in range(13)] == [sum(each[:n]) for n in range(13)]
    most = max(n for n in range(13) if sum(each[:n]) <= energy)
    assert readings_within(costs, 12, energy) == most
