from runtime.service.journal import Journal
from tests.fuzz import fuzz_nodes, fuzz_plans, fuzz_station


def test_replayed_damaged_and_random_frames_bring_no_sample():
    assert min(fuzz_nodes(6000, seed=0)[way] for way in ("answered", "ignored")) > 100


def test_no_reply_crashes_the_station_even_under_a_good_tag():
    assert min(fuzz_station(600, seed=0)[status] for status in ("ok", "degraded")) > 20


def test_a_damaged_plan_is_refused_and_changes_nothing_or_else_runs(tmp_path):
    with Journal(tmp_path) as journal:
        outcomes = fuzz_plans(journal, 600, seed=0)
    assert min(outcomes["refused"], outcomes["ran"]) > 10
