import sqlite3
from contextlib import closing

import pytest

from runtime.errors import InputError, OperationError
from runtime.service import journal as module
from runtime.service.journal import Entry, Journal, JournalReader, StoredPlan


def test_a_failed_commit_stores_nothing(tmp_path):
    with Journal(tmp_path) as journal:
        journal.commit({"count": 1}, Entry("answer", 5.0, b"{}"))
        with pytest.raises(OperationError):
            journal.commit({"count": 2}, Entry("answer", None, b"{}"))
        with JournalReader(tmp_path) as reader:
            assert reader.load("count", int) == 1
            assert reader.entries("answer") == [(1, b"{}")]


def test_entries_are_selected_by_kind_id_time_and_count(tmp_path):
    with Journal(tmp_path) as journal:
        for count in range(6):
            journal.commit({}, Entry("event" if count == 4 else "answer", count * 10.0, b"{}"))
        assert [id for id, _ in journal.entries("answer", after=1, limit=2)] == [2, 3]
        assert [id for id, _ in journal.entries("answer", since_s=30.0)] == [4, 6]
        assert (journal.before_last("answer", 2), journal.before_last("answer", 9)) == (3, 0)


def test_retention_counts_running_time_and_ignores_the_date(tmp_path, monkeypatch):
    now = [1000.0]
    monkeypatch.setattr(module.time, "monotonic", lambda: now[0])
    with Journal(tmp_path, keep_s=100) as journal:
        for at_s in (0.0, 4e9):
            journal.commit({}, Entry("answer", at_s, b"{}"))
            now[0] += 60
    now[0] = 0.0
    with Journal(tmp_path, keep_s=100) as journal:
        now[0] += 30
        journal.commit({}, Entry("answer", 8e9, b"{}"))
        assert len(journal.entries("answer")) == 3
        now[0] += 30
        journal.commit({}, Entry("answer", 0.0, b"{}"))
        assert [id for id, _ in journal.entries("answer")] == [2, 3, 4]


def test_plans_form_a_bounded_stack(tmp_path):
    with Journal(tmp_path) as journal:
        for name in "abcdefghijkl":
            journal.push_plan(StoredPlan(name, 0.0, b""), {})
        journal.pop_plan({})
        assert "".join(plan.hash for plan in journal.plans(99)) == "kjihgfedc"


def test_a_folder_has_one_station_and_one_lasting_id(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "LOCK_WAIT_S", 0)
    with Journal(tmp_path / "a b?#") as journal:
        first = journal.id
        with pytest.raises(OperationError, match="another station"):
            Journal(tmp_path / "a b?#")
    with Journal(tmp_path / "a b?#") as again, Journal(tmp_path / "other") as other:
        assert first == again.id != other.id
    assert (tmp_path / "other").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [("user_version = 2", "schema version 2"), ("application_id = 7", "not a sensorplan journal")],
)
def test_another_schema_is_refused_and_left_alone(tmp_path, change, cause):
    Journal(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as database:
        database.execute(f"PRAGMA {change}")
    before = (tmp_path / "journal.sqlite").read_bytes()
    with pytest.raises(InputError, match=cause):
        Journal(tmp_path)
    assert (tmp_path / "journal.sqlite").read_bytes() == before


def test_a_damaged_journal_is_named(tmp_path):
    (tmp_path / "journal.sqlite").write_bytes(b"junk" * 500)
    with pytest.raises(OperationError, match="damaged"):
        Journal(tmp_path)
