import codecs
import json

import pytest

import sensorplan
from runtime.planfile import to_bytes, to_json
from tests.files import refusal
from tests.networks import hand_plan


def reloaded(folder, content):
    (folder / "plan").write_bytes(content)
    return sensorplan.load_plan(folder / "plan")


@pytest.mark.parametrize(("name", "start"), [("p.json", b"{"), ("p.bin", b"SPLN"), ("P.BIN", b"S")])
def test_the_name_picks_the_form_and_each_comes_back_whole(tmp_path, name, start):
    plan = hand_plan(name="vergér 北")
    plan.save(str(tmp_path / name))
    assert (tmp_path / name).read_bytes().startswith(start)
    assert sensorplan.load_plan(tmp_path / name) == plan
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_json_that_an_editor_saved_again_is_the_same_plan(tmp_path):
    plan = hand_plan(name="vergér")
    text = json.dumps(json.loads(to_json(plan)), indent=4, sort_keys=True).replace("\n", "\r\n")
    assert reloaded(tmp_path, codecs.BOM_UTF8 + text.encode()) == plan


def test_an_edited_plan_is_refused(tmp_path):
    edited = to_json(hand_plan()).replace(b'"sensing": 12.0', b'"sensing": 99.0')
    assert "damaged or edited" in refusal(reloaded, tmp_path, edited)


@pytest.mark.parametrize("form", [to_json, to_bytes])
def test_a_plan_cut_anywhere_is_refused_with_its_name(tmp_path, form):
    whole = form(hand_plan()).rstrip(b"\n")
    for size in range(0, len(whole), 7):
        assert refusal(reloaded, tmp_path, whole[:size]).startswith(str(tmp_path / "plan"))


def test_no_changed_byte_goes_unseen(tmp_path):
    whole = to_bytes(hand_plan())
    for at in range(len(whole)):
        assert refusal(reloaded, tmp_path, whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])


def test_a_later_format_asks_for_an_upgrade_whatever_it_holds(tmp_path):
    for content in (b'{"format": "sensorplan", "version": 2, "body": []}', b"SPLN\x02"):
        assert "version 2" in refusal(reloaded, tmp_path, content)


def test_other_files_are_told_apart(tmp_path):
    assert "sensorplan plan" in refusal(reloaded, tmp_path, b"budget: {sensing: 3}\n")
    assert "No such file" in refusal(sensorplan.load_plan, tmp_path / "missing.json")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"tour": (0, 1, 0)}, "twice"), ({"tour": (0, 1, 9)}, "roster"), ({"tour": (0,)}, "stops")],
)
def test_a_plan_that_makes_no_sense_cannot_be_built(changes, cause):
    with pytest.raises(ValueError, match=cause):
        hand_plan(**changes)
