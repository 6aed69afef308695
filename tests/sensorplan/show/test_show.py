import json
import re
import subprocess
from html import escape
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest
from msgspec import convert, to_builtins
from msgspec.structs import replace
from typer.testing import CliRunner

import sensorplan
from runtime.plan import Plan
from runtime.spec import Budget, Question, Travel
from sensorplan.cli import app
from tests.files import refusal
from tests.networks import FOUR_NODES, hand_plan
from tests.programs import program

EXAMPLES = Path(__file__).parents[3] / "examples"
HOSTILE = ['"><script>alert(1)</script>', "[red]=1+1\x1b[2J", "</title><img src=x>&amp;", "w" * 300]
# The page itself may run no script, so a page around it measures it at a set width.
PROBE = """<iframe style="width:{width}px;height:800px;border:0" srcdoc="{page}" onload="
  const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  document.title = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    stops: all('.stops bdi').map((name) => name.textContent),
    foreign: all('script, img, iframe').length,
    fetched: this.contentWindow.performance.getEntriesByType('resource').length,
    pictures: all('.stops svg').map((picture) => box(picture).width),
    mapped: all('.map a').map((dot) => page.querySelector(dot.getAttribute('href')).id),
    beside: box(all('.bars')[0]).left >= box(all('.map')[0]).right,
  }})"></iframe>"""


def show(folder, plan, *options):
    plan.save(folder / "plan.json")
    arguments = ["show", str(folder / "plan.json"), *map(str, options)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def placed(places, travel):
    nodes = tuple(replace(node, at=at) for node, at in zip(FOUR_NODES, places, strict=True))
    plan = hand_plan(nodes=nodes, travel=travel, budget=Budget(sensing=12))
    return convert(to_builtins(plan), Plan)  # Whole numbers become floats, as a file holds them.


def hostile_plan():
    nodes = tuple(replace(node, id=name) for node, name in zip(FOUR_NODES, HOSTILE, strict=True))
    return hand_plan(nodes=nodes, name=HOSTILE[2], question=Question(unit=HOSTILE[0]))


@pytest.mark.parametrize("name", ["drone", "mesh", "orchard", "leaks"])
def test_each_example_plans_and_every_node_is_accounted_for(tmp_path, name):
    network = sensorplan.load_network(EXAMPLES / name / "network.yaml")
    plan = sensorplan.plan(network)
    shown = json.loads(show(tmp_path, plan, "--json", "--html", tmp_path / "plan.html"))
    assert tuple(stop["id"] for stop in shown["stops"]) == plan.order != ()
    told = [entry["id"] for entry in shown["stops"] + shown["left_out"]]
    assert sorted(told) == sorted(node.id for node in network.nodes)
    page = (tmp_path / "plan.html").read_text(encoding="utf-8")
    cards = [fromstring(card) for card in re.findall("<li .*?</li>", page)]
    assert [card.find("svg") is not None for card in cards] == [True] * len(plan.order)
    assert not re.search(r"\b(nan|inf)\b", page)
    drawing = fromstring(re.search("<svg.*?</svg>", page)[0])
    legs = len(drawing.findall("line[@class='route']"))
    assert legs == (len(plan.order) + 1 if plan.travel.is_route else 0)
    spokes = len(drawing.findall("line[@class='link']"))
    assert name == "mesh" or spokes == len(plan.order) * (name == "orchard")


def test_ids_cannot_drive_the_terminal(tmp_path):
    text = show(tmp_path, hostile_plan())
    assert "\x1b" not in text
    assert "2. [red]=1+1\\x1b[2J (visited" in text


@pytest.mark.parametrize("width", [1280, 360])
def test_the_page_fits_a_browser_and_keeps_ids_as_text(tmp_path, width):
    show(tmp_path, hostile_plan(), "--html", tmp_path / "plan.html")
    page = (tmp_path / "plan.html").read_text(encoding="utf-8")
    probe = "<meta charset=utf-8>" + PROBE.format(width=width, page=escape(page))
    (tmp_path / "probe.html").write_text(probe, encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--disable-component-update", f"--user-data-dir={tmp_path / 'profile'}"]
    command = [program("chromium"), *flags, "--dump-dom", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(fromstring(re.search("<title>.*?</title>", dom)[0]).text)
    assert seen["stops"] == [name.replace("\x1b", "\\x1b") for name in HOSTILE[:3]]
    assert (seen["overflow"], seen["foreign"], seen["fetched"]) == (0, 0, 0)
    assert len(seen["pictures"]) == 3
    assert min(seen["pictures"]) > 250
    assert seen["mapped"] == ["stop-1", "stop-2", "stop-3"]
    assert seen["beside"] == (width > 1000)


def features(folder, plan, *options):
    show(folder, plan, "--geojson", folder / "route.geojson", *options)
    return json.loads((folder / "route.geojson").read_text(encoding="utf-8"))["features"]


def test_geojson_gives_the_route_with_longitude_first(tmp_path):
    places = [(48.1, 2.1), (48.2, 2.2), (48.3, 358), (48.4, 2.4)]
    travel = Travel("globe", (48, 2), returns=True, geographic=True)
    route, *points = features(tmp_path, placed(places, travel))
    assert route["geometry"] == {
        "type": "LineString",
        "coordinates": [[2, 48], [2.1, 48.1], [2.2, 48.2], [-2, 48.3], [2, 48]],
    }
    roles = [(p["properties"]["role"], p["properties"].get("order")) for p in points]
    assert roles == [("start", None), ("stop", 1), ("stop", 2), ("stop", 3), ("left out", None)]


def test_metres_become_degrees_only_from_an_origin(tmp_path):
    plan = placed([(0, 1111.95), (1111.95, 0), (5, 5), (6, 6)], Travel("plane", (0, 0)))
    assert "--origin" in refusal(features, tmp_path, plan, "--html", tmp_path / "plan.html")
    assert [path.name for path in tmp_path.iterdir()] == ["plan.json"]
    line = features(tmp_path, plan, "--origin", "60,-10")[0]["geometry"]["coordinates"]
    assert line[1] == pytest.approx([-10, 60.01])
    assert line[2] == pytest.approx([-9.98, 60])


def test_outputs_that_have_no_meaning_are_refused(tmp_path):
    assert "needs positions" in refusal(features, tmp_path, hand_plan())
    assert "named twice" in refusal(show, tmp_path, hand_plan(), "--html", tmp_path / "plan.json")
    assert "latitude and longitude" in refusal(features, tmp_path, hand_plan(), "--origin", "north")


@pytest.mark.parametrize("option", ["--html", "--geojson"])
def test_a_file_of_another_kind_is_never_replaced(tmp_path, option):
    (network := tmp_path / "network.yaml").write_text("mine")
    assert "exists and was kept" in refusal(show, tmp_path, hand_plan(), option, network)
    assert network.read_text() == "mine"


def test_a_node_out_of_reach_is_given_its_distance(tmp_path):
    plan = placed([(0, 1), (1, 0), (1, 1), (3000, 4000)], Travel("plane", (0, 0)))
    assert "5,000 m from the start" in show(tmp_path, replace(plan, unreachable=(3,)))
