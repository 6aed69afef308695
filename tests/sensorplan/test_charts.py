import pytest

from runtime.errors import InputError
from sensorplan.charts import Curve, save_chart, save_csv

CURVES = [
    Curve("_a $x^$ <b>", [1, 2], [3, 4], [0.1, 0.2]),
    Curve("bound", [1, 2], [1, 1], reference=True),
]


def test_svg_keeps_text_literal_and_repeats_exactly(tmp_path):
    for name in ("one.svg", "two.svg"):
        save_chart(tmp_path / name, "Title", "x", "y", CURVES, marks=[1.5])
    content = (tmp_path / "one.svg").read_text()
    assert ">_a $x^$ &lt;b&gt;<" in content
    assert content == (tmp_path / "two.svg").read_text()


def test_the_suffix_picks_the_format(tmp_path):
    save_chart(tmp_path / "chart.PNG", "Title", "x", "y", CURVES, log_x=True, log_y=True)
    assert (tmp_path / "chart.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"\.svg or \.png"):
        save_chart(tmp_path / "chart.gif", "Title", "x", "y", CURVES)


def test_csv_defuses_formulas_but_not_numbers(tmp_path):
    save_csv(tmp_path / "t.csv", ["name", "value"], [["=1+1", -2.5], ["a,b", None]])
    assert (tmp_path / "t.csv").read_text() == 'name,value\n\'=1+1,-2.5\n"a,b",\n'
