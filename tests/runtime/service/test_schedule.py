from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runtime.service.clock import JumpWatch
from runtime.service.schedule import Timetable, next_slot, open_slot, queries_per_day
from runtime.spec import DAY_S, Schedule

H = 3600.0
NIGHTS = Schedule(900.0, (20 * H, 8 * H), "Europe/Paris")
TODAY = datetime(2026, 1, 10, tzinfo=UTC).timestamp()


def slots(schedule, start, end):
    zone = ZoneInfo(schedule.timezone)
    at_s, end_s = (
        datetime.fromisoformat(at).replace(tzinfo=zone).timestamp() for at in (start, end)
    )
    found = []
    while (at_s := next_slot(schedule, at_s)) < end_s:
        found.append(datetime.fromtimestamp(at_s, zone).strftime("%H:%M"))
    return found


@pytest.mark.parametrize(
    ("day", "next_day", "count"),
    [("01-10", "01-11", 48), ("03-28", "03-29", 44), ("10-24", "10-25", 52)],
)
def test_a_night_runs_evenly_through_a_change_of_summer_time(day, next_day, count):
    night = slots(NIGHTS, f"2026-{day}T12:00", f"2026-{next_day}T12:00")
    assert (night[0], night[-1], len(night)) == ("20:00", "07:45", count)


@pytest.mark.parametrize("start", ["2026-03-27", "2026-10-23"])
def test_long_periods_keep_their_place_on_the_clock(start):
    end = start[:-2] + str(int(start[-2:]) + 4)
    daily = Schedule(DAY_S, (6 * H, 7 * H), "Europe/Paris")
    assert slots(daily, start, end) == ["06:00"] * 4
    twice = Schedule(12 * H, None, "Europe/Paris")
    assert slots(twice, start, end) == ["12:00", "00:00"] * 3 + ["12:00"]


def test_a_time_that_the_clock_skips_or_repeats_is_served_once():
    daily = Schedule(DAY_S, (2.5 * H, 2.75 * H), "Europe/Paris")
    assert slots(daily, "2026-03-28", "2026-03-31") == ["02:30", "03:30", "02:30"]
    assert slots(daily, "2026-10-24", "2026-10-27") == ["02:30"] * 3


def test_hours_are_local_where_the_offset_is_not_whole():
    hourly = Schedule(H, None, "Asia/Kolkata")
    assert slots(hourly, "2026-01-01T09:10", "2026-01-01T11:30") == ["10:00", "11:00"]


@given(
    st.sampled_from([1800.0, 2100.0, 2 * H, 7 * H, DAY_S, 3 * DAY_S]),
    st.none() | st.tuples(st.integers(0, 23), st.integers(0, 23)),
)
def test_queries_per_day_is_the_count_of_slots(every_s, hours):
    schedule = Schedule(every_s, hours and (hours[0] * H, hours[1] * H))
    found = slots(schedule, "2026-01-01T00:00:01", "2026-01-22T00:00:01")
    assert len(found) == pytest.approx(21 * queries_per_day(schedule))


@given(
    st.sampled_from([0.1, 900.0, 2 * H, DAY_S, 2 * DAY_S]),
    st.none() | st.tuples(st.integers(0, 95), st.integers(0, 95)),
    st.sampled_from(["Europe/Paris", "America/Santiago", "Australia/Lord_Howe"]),
    st.sampled_from(["1970-01-01", "2026-03-29", "2026-04-04", "2026-09-06", "2026-10-25"]),
    st.floats(-DAY_S, DAY_S),
)
def test_the_next_slot_is_open_when_it_comes(every_s, quarters, zone, day, offset_s):
    schedule = Schedule(every_s, quarters and (quarters[0] * 900.0, quarters[1] * 900.0), zone)
    now_s = datetime.fromisoformat(f"{day}T00:00Z").timestamp() + offset_s
    slot = next_slot(schedule, now_s)
    assert slot > now_s
    assert open_slot(schedule, slot + 0.01) == slot


def served(wall_clock, timetable=None):
    """Return the steady times at which queries start in two hours, at one every 15 minutes."""
    timetable = timetable or Timetable()
    return [t for t in range(0, 7200, 2) if timetable.take(Schedule(900.0), wall_clock(t), t)]


@pytest.mark.parametrize("jump_s", [-TODAY, -DAY_S, -900, -10, 10, 700, 900, DAY_S, 2e9])
def test_scenario_18_a_jump_brings_no_burst_and_no_lock_out(jump_s):
    starts = served(lambda t: TODAY + t + jump_s * (t > 1803))
    gaps = [later - earlier for earlier, later in zip(starts, [*starts[1:], 7200], strict=True)]
    assert min(gaps[:-1]) >= 450
    assert max(gaps) <= 1800


def test_a_restart_neither_repeats_a_slot_nor_waits_for_one_served_in_the_future():
    assert served(lambda t: TODAY + t, Timetable(TODAY))[0] == 900
    assert served(lambda t: TODAY + t, Timetable(TODAY + 2e9))[0] == 0


def test_a_late_slot_is_not_served_once_its_window_has_closed():
    daily = Schedule(DAY_S, (6 * H, 7 * H))
    assert open_slot(daily, TODAY + 6.9 * H) == TODAY + 6 * H
    assert open_slot(daily, TODAY + 7.1 * H) is None


def test_a_first_boot_that_learns_the_date_moves_the_accounts_with_it():
    watch = JumpWatch(None, TODAY - 200 * DAY_S, 0)
    assert watch.jump(TODAY - 200 * DAY_S + 50, 50) == 0
    assert watch.jump(TODAY + 100, 100) == 200 * DAY_S
    assert watch.jump(TODAY + 900, 900) == 0


def test_days_spent_switched_off_are_counted_once_the_date_is_known():
    watch = JumpWatch(TODAY, 0, 0)
    assert watch.jump(10, 10) == -TODAY
    assert watch.jump(TODAY + 3 * DAY_S + 20, 20) == TODAY
    resumed = JumpWatch(TODAY, TODAY + 5, 0)
    assert resumed.jump(TODAY + 3 * DAY_S, 20) == 0


def test_decades_are_never_taken_for_a_stop():
    assert JumpWatch(1000, TODAY, 0).jump(TODAY, 0) == TODAY - 1000
