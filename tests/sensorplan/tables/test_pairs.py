"""Links, K7 traces and cost matrices."""

import gzip
from math import inf

import pytest

from sensorplan.tables.links import read_links
from sensorplan.tables.matrix import read_matrix
from tests.files import refusal, write

LINKS = {("01", "b"): 0.9, ("b", "01"): 0.85, ("b", "hub"): 0.0}
K7 = '{"node_count": 3, "channels": [11, 12]}\ndatetime,src,dst,channel,mean_rssi,pdr,tx_count\n'


def links(folder, text, name="links.csv"):
    write(folder, {name: text})
    return {link[:2]: link.delivery for link in read_links(folder / name, ["01", "b"])[0]}


def matrix(folder, text):
    write(folder, {"costs.csv": text})
    found = read_matrix(folder / "costs.csv", ["01", "b", "c"])
    order = [found.ids.index(name) for name in ("01", "b", "c")]
    return found.costs[order][:, order].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "from,to,delivery\n01,b,0.9\nb,01,0.85\nb,hub,0\n",
        "\ufeffSurvey\r\n\r\nFrom;To;Delivery;\r\n1;B;0,9;\r\n;;;\r\nB;1;0,85;\r\nB;hub;0;\r\n",
        "from,to,delivery\n01,b,0.9\nB,01,0.85\nb,hub,0\n",
        "pdr\tdst\tsrc\n90%\tb\t01\n85 %\t01\tb\n0%\thub\tb\n100%\tb\tb\n",
        'source, target, delivery (%)\n"01", "b", 90\nb, 01, 85\nb, hub, 0\nTotal,,175\n',
    ],
)
def test_links_read_alike_however_they_are_saved(tmp_path, text):
    assert links(tmp_path, text) == LINKS


def test_a_trace_is_averaged_over_time_and_then_over_channels(tmp_path):
    rows = ["t,0,4,11,-50,1.0,", "t,0,4,11.0,-50,0.5,", "t,0,4,12,-50,0.25,"]
    rows += ["t,4,0,11,-80,0.8,", "t,4,5,,-60,0.9,", "t,5,4,11,,1,", "t,5,4,12,,1,", "t,5,4,,,0,"]
    found = links(tmp_path, gzip.compress((K7 + "\n".join(rows)).encode()), "trace.k7.gz")
    assert found == {("0", "4"): 0.5, ("4", "0"): 0.4, ("4", "5"): 0.9, ("5", "4"): 0.5}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (K7 + "t,0,4,11,-50,0.01,100\nt,4,0,11,-50,0.0099,100\n", "100 times too small"),
        ("from,to,delivery\na,b,0.5\nb,a,90\n", "line 3: delivery is 90, but should be a share"),
        ("from,to,delivery\na,b,-0.5\n", "line 2: delivery is '-0.5', not a number"),
        ("from,to,delivery\na,b,0,5\n", "line 2: the row has 4 cells"),
        ("from,to,delivery\na,b,0.5\na,b,0.6\n", "line 3: 'a' to 'b' has another value on line 2"),
        ("from,to,delivery\na,,0.5\n", "line 2: the row needs an id"),
        ("from,to,rssi\na,b,-70\n", "no column is headed `delivery`"),
        ("a,b,0.5\n", "has no header such as"),
        ("from,to,delivery\n", "lists no links"),
        ("from,to,delivery\né,b,1\n".encode("cp1252"), "save it as CSV UTF-8"),
    ],
)
def test_bad_links_are_refused(tmp_path, text, expected):
    assert expected in refusal(links, tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        ",01,b,c\n01,0,1.5,\nb,2,0,3\nc,4,5,0\n",
        "Minutes on foot\n\nfrom/to;1;B;c\nc;4;5;-\n1;-;1,5;inf\nB;2;-;3\n",
        '"01","b","c"\n"01",0,1.5,NA\n"b",2,0,3\n"c",4,5,0\n',
        "id,01,B,c,Remarks\n01,0,1.5,,steep\nb,2,0,3\nc,4,5,0\n",
        "01,b,c\n0,1.5,x\n2,0,3\n4,5,0\n",
        "from,to,minutes\n01,b,1.5\nb,01,2\nb,c,3\nc,01,4\nc,b,5\n",
    ],
)
def test_a_matrix_reads_alike_in_each_layout(tmp_path, text):
    assert matrix(tmp_path, text) == [[0, 1.5, inf], [2, 0, 3], [4, 5, 0]]


@pytest.mark.parametrize(
    "text",
    [
        ",01,b,c\n01,0\nb,2,0\nc,,3,0\n",
        "from,to,cost\n01,b,2\nc,b,3\n",
        "from,to,cost\n01,b,2\nc,B,3\n",
    ],
)
def test_costs_given_one_way_only_hold_both_ways(tmp_path, text):
    assert matrix(tmp_path, text) == [[0, 2, inf], [2, 0, 3], [inf, 3, 0]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",a,b\na,0,1\nb,-1,0\n", "line 3: '-1' is not a cost"),
        (",a,b,c\na,0,5,7\nb,0,0,3\nc,0,0,0\n", "one side of the diagonal are 0"),
        (",a,b,c\na,0,5,7\nb,0,3\nc,0\n", "line 3: each row is shorter"),
        (",a,b\na,0,far\nb,1,0\n", "line 2: 'far' is not a cost"),
        (",a,b\na,0,1\nc,1,0\n", "not so for 'b', 'c'"),
        (",a,b\na,0,1,5\nb,1,0\n", "line 2: the row has 4 cells"),
        (',a,b\na,0,"1,250"\nb,980,0\n', "line 2: '1,250' may mean 1250 or 1.25"),
    ],
)
def test_a_bad_matrix_is_refused(tmp_path, text, expected):
    assert expected in refusal(matrix, tmp_path, text)
