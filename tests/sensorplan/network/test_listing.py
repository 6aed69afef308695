"""A CSV of nodes gives the nodes that the same keys give inline."""

import pytest

from tests.files import NORMAL, load, refusal

ROUTE = "budget: {sensing: 5}\ntravel: {model: plane, start: [0, 0]}\n"
INLINE = """nodes:
  - {id: 007, at: [1200.5, -2], cost: [3, 0.5], valid: [0, 40], listen: {every: 1m, for: 2s},
     prior: {kind: normal, mean: 20.25, sd: 1, noise: 0.5}}
  - {id: no, at: [3, 4], prior: {kind: discrete, values: [1, 2.5], probabilities: [0.25, 0.75]}}
"""
CLEAN = """\
id,x,y,cost,valid_min,valid_max,listen.every,listen.for,kind,mean,sd,noise,values,probabilities
007,1200.5,-2,3 0.5,0,40,1m,2s,normal,20.25,1,0.5,,
no,3,4,,,,,,discrete,,,,1 2.5,0.25 0.75
"""


def listed(folder, text, head=ROUTE):
    return load(folder, f"{head}nodes: nodes.csv", {"nodes.csv": text})


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffStation,North field\r\n\r\n" + CLEAN.replace("\n", ",\r\n,,,\r\n"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("id,x,y", "Node ID, X (m), Y (m)").replace("mean", "Prior.Mean"),
        CLEAN.replace("normal", "").replace("discrete", "Discrete").replace("25 0.75", "25|75%"),
        CLEAN.replace("3 0.5", '"[3, 0.5]"').replace("1 2.5", '"1, 2.5"') + "Total,1203.5,2\n",
        CLEAN.replace(",sd,", ",Std dev,").replace("x,y", "x_m,y_m"),
        CLEAN.replace("no,3,4,,", "no,3,4,NA,"),
    ],
)
def test_a_csv_gives_the_same_nodes_as_the_yaml(tmp_path, text):
    assert listed(tmp_path, text).nodes == load(tmp_path, ROUTE + INLINE).nodes


def test_degrees_are_found_by_name_and_other_columns_are_reported(tmp_path):
    head = f"budget: {{sensing: 5}}\ndefaults: {{prior: {NORMAL}}}\n"
    network = listed(tmp_path, "Longitude,Latitude,id,owner\n2.35,48.85,a,me\n", head)
    assert network.nodes[0].at == (48.85, 2.35)
    assert network.travel.geographic
    assert "did not use the columns 'owner'" in network.notes[0]


@pytest.mark.parametrize(
    "cells", ["48.85°;-2.51°", "48,85 N;2,51 w", "N 48° 51';W 2° 30.6'", "48°51'0\"N;2°30'36\"W"]
)
def test_degrees_read_as_a_receiver_shows_them(tmp_path, cells):
    head = f"budget: {{sensing: 5}}\ndefaults: {{prior: {NORMAL}}}\n"
    assert listed(tmp_path, f"id;lat;lon\na;{cells}\n", head).nodes[0].at == (48.85, -2.51)
    assert "should be a number" in refusal(listed, tmp_path, "id,lat,lon\na,2.5W,48N\n", head)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x,y\n1,2\n", "line 1: the file starts with 'x,y', and has no header with an `id`"),
        ("id,x,y\n", "lists no nodes"),
        ("id,x,y\na,1,2\n\na,3,4\n", "line 4: the id 'a' is repeated from line 2"),
        ("id,x,y\na,1,2\n,3,4\n", "line 3: the row has no id"),
        ("id,x,y\na,1,north\n", "line 2: nodes.at is 'north', but should be a number"),
        ("id,x,y\na,1,2\nb,,\n", "line 3: node 'b' has no position"),
        ("id,x,y,cost\na,1,2,-1\n", "line 2: nodes.cost is '-1.0', but should be at least 0"),
        ("id,x,y,cots\na,1,2,1\n", "unknown column 'cots'; did you mean 'cost'?"),
        ('id,x,y,cost\na,1,2,"3,1"\n', "line 2: the cost '3,1' is ambiguous"),
        ("id,x,y,mean\na,1,2,24%\n", "line 2: '24%' is ambiguous"),
        ("id,x\na,1\n", "x and y go together"),
        ("id,x,y,X\na,1,2,3\n", "two columns are headed 'x'"),
        ("id,x (km),y (km)\na,1,2\n", "should be in metres"),
        ("id,lat,lon\na,1,2\n", "set travel.model to globe"),
        ("id\n" + "".join(f"{i}\n" for i in range(20_001)), "more than 20,000 nodes"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_csv_is_refused_with_its_own_line(tmp_path, text, expected):
    message = refusal(listed, tmp_path, text, f"{ROUTE}defaults: {{prior: {NORMAL}}}\n")
    assert "nodes.csv" in message
    assert expected in message
