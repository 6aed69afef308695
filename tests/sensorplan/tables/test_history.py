"""Every ordinary way to write one small history reads as the numbers that it was written from."""

import gzip
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorplan.network.history import read_history
from sensorplan.tables.history import grid, header, logfile, reading
from tests.files import load, refusal, write

IDS = ("007", "no", "NA")
TIMES = [datetime(2024, 1, 30, 22, tzinfo=UTC) + timedelta(hours=hour) for hour in range(8)]
VALUES = np.array(
    [
        [18.5, -2.25, 1003.5],
        [18.5, -2.0, 1004.0],
        [18.75, np.nan, 1004.0],
        [19.0, -1.5, 998.25],
        [19.0, -1.5, 997.0],
        [17.5, 0.0, 997.5],
        [17.0, 0.5, 999.0],
        [16.5, 1.0, 999.5],
    ]
)
PARIS = ZoneInfo("Europe/Paris")


def iso(time):
    return f"{time:%Y-%m-%d %H:%M:%S}"


def wide(stamp=iso, number=repr, blank="", sep=",", head="time", rows=slice(None)):
    lines = [sep.join([head, *IDS])]
    for time, values in list(zip(TIMES, VALUES.tolist(), strict=True))[rows]:
        lines.append(sep.join([stamp(time), *(number(v) if v == v else blank for v in values)]))
    return "\n".join(lines) + "\n"


def readings():
    for time, values in zip(TIMES, VALUES.tolist(), strict=True):
        yield from ((time, node, v) for node, v in zip(IDS, values, strict=True) if v == v)


def long(head, row):
    return "\n".join([head, *(row(*one) for one in readings())]) + "\n"


def home_assistant():
    lines = ["entity_id,state,last_changed"]
    for node, values in zip(IDS, VALUES.T.tolist(), strict=True):
        states = [repr(v) if v == v else "unavailable" for v in values]
        changes = [i for i, state in enumerate(states) if i == 0 or state != states[i - 1]]
        lines += [f"{node},{states[i]},{TIMES[i]:%Y-%m-%dT%H:%M:%S}.000Z" for i in changes]
    return "\n".join(lines) + "\n"


def history(folder, files, options="", more=""):
    files = files if isinstance(files, dict) else {"logs.csv": files}
    path = next(iter(files)) if len(files) == 1 else "logs/**/*.*"
    text = f"budget: {{average: 1}}\nhistory: {{path: '{path}', {options}}}\n{more}"
    return load(folder, text, files).history


def assert_is_the_sample(found):
    assert sorted(found.ids) == sorted(IDS)
    assert found.step_s == 3600
    assert found.times_s.tolist() == [time.timestamp() for time in TIMES]
    np.testing.assert_array_equal(found.values[:, [found.ids.index(i) for i in IDS]], VALUES)


def comma(value):
    return repr(value).replace(".", ",")


CLEAN = wide()
FORMS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "titles": "Orchard logs\nExported,2024-02-02\n\n" + CLEAN,
    "sep line": "sep=;\n" + wide(sep=";"),
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,,\n"),
    "units row": CLEAN.replace("\n", "\n,°C,°C,°C\n", 1),
    "totals row": CLEAN + "Total,144.75,-5.75,8002.75\n",
    "trailing separators": CLEAN.replace("\n", ",,,\n"),
    "spaces and quotes": wide(stamp=lambda t: f'"{iso(t)}"', number='"{}"'.format, sep=", "),
    "tabs": wide(sep="\t"),
    "decimal commas": wide(sep=";", number=comma),
    "quoted decimal commas": wide(number=lambda v: f'"{comma(v)}"'),
    "grouped thousands": wide(number='"{:,.2f}"'.format),
    "grouped by spaces": wide(
        sep=";", number=lambda v: f"{v:_}".replace("_", "\u202f").replace(".", ",")
    ),
    "exponents": wide(number="{:.6E}".format),
    "units in cells": wide(number=lambda v: f"{v} °C".replace("-", "−")),
    "accounting": wide(number=lambda v: f"({-v})" if v < 0 else repr(v)),
    "unavailable": wide(blank="unavailable"),
    "NAN": wide(blank='"NAN"'),
    "a spreadsheet error": wide(blank="#DIV/0!"),
    "infinity": wide(blank="inf"),
    "upper-case heading": wide(head="TIMESTAMP"),
    "foreign heading": wide(head="Zeitpunkt"),
    "no heading on the index": wide(head=""),
    "newest first": wide(rows=slice(None, None, -1)),
    "two downloads joined": wide(rows=slice(5)) + wide(rows=slice(3, None)),
    "a row counter": wide(head="#,time", stamp=lambda t: f"{TIMES.index(t) + 1},{iso(t)}"),
    "a column of remarks": wide(head="time,notes", stamp=lambda t: f'{iso(t)},5" of snow'),
    "offsets": wide(stamp=lambda t: t.astimezone(PARIS).isoformat()),
    "zone names": wide(stamp=lambda t: f"{t.astimezone(PARIS):%Y-%m-%d %H:%M:%S %Z}"),
    "offset in the heading": wide(
        head='"Date Time, GMT-04:00"', stamp=lambda t: iso(t - timedelta(hours=4))
    ),
    "day first": wide(stamp="{:%d/%m/%Y %H:%M}".format),
    "month first": wide(stamp=lambda t: f"{t.month}/{t:%d/%Y %I:%M:%S %p}"),
    "dots": wide(stamp="{:%d.%m.%Y %H.%M}".format),
    "month names": wide(stamp='"{:%a, %d %b %Y %H:%M:%S} GMT"'.format),
    "packed digits": wide(stamp="{:%Y%m%d%H%M}".format),
    "date and time apart": wide(head="Date,Time", stamp="{:%Y-%m-%d,%H:%M}".format),
    "year to hour apart": wide(
        head="year,month,day,hour", stamp=lambda t: f"{t.year},{t.month},{t.day},{t.hour}"
    ),
    "hours and minutes packed": wide(head="Date,Time", stamp="{:%Y-%m-%d,%H%M}".format),
    "French hours": wide(head="Date,Heure", stamp="{:%d/%m/%Y,%Hh%M}".format),
    "each date typed once": wide(
        head="Date,Time", stamp=lambda t: f"{t:%Y-%m-%d}" * (t.hour in (22, 0)) + f",{t:%H:%M}"
    ),
    "Unix's date": wide(stamp="{:%a %b %d %H:%M:%S UTC %Y}".format),
    "JavaScript's Date": wide(
        stamp=lambda t: f"{t.astimezone(PARIS):%a %b %d %Y %H:%M:%S GMT%z} (Central European Time)"
    ),
    "Japanese dates": wide(stamp=lambda t: f"{t.year}年{t.month}月{t.day}日 {t:%H:%M}"),
    "aligned by spaces": wide(sep="   ", head="date time", blank="NA"),
    "a battery and a summary": wide(
        head="time,Battery (V),Max", stamp=lambda t: f"{iso(t)},3.6,1004"
    ),
    "a counter headed by a name": wide(
        head="shed,time", stamp=lambda t: f"{TIMES.index(t) + 1},{iso(t)}"
    ),
    "Unix seconds": wide(stamp=lambda t: f"{t.timestamp():.0f}"),
    "Unix nanoseconds": wide(stamp=lambda t: f"{t.timestamp():.0f}000000000"),
    "serial days": wide(stamp=lambda t: f"{t.timestamp() / 86400 + 25569:.6f}"),
    "an unset clock": CLEAN + "1970-01-01 00:00:07,1,2,3\n",
    "a clock reset to 2000": CLEAN + "2000-01-01 00:00:07,1,2,3\n",
    "a mistyped year": CLEAN + "2042-01-31 06:00:00,1,2,3\n",
    "the day of the year": wide(head="time,DOY", stamp=lambda t: f"{iso(t)},{t:%j}"),
    "a node's flag": wide(head="time,no_QC", stamp=lambda t: f"{iso(t)},0"),
    "a cut last row": CLEAN + "2024-01-31 06:00:00,1",
    "long": long("time,node,value", lambda t, node, v: f"{t.isoformat()},{node},{v}"),
    "long, other names": long("Plot;Datum;Wert", lambda t, node, v: f"{node};{iso(t)};{comma(v)}"),
    "long, from a database": long(
        "id,sensor_id,ts,reading,unit",
        lambda t, node, v: f"{t.hour * 3 + IDS.index(node)},{node},{iso(t)},{v},C",
    ),
    "long, jittered": long(
        "time,node,value",
        lambda t, node, v: (
            f"{iso(t + timedelta(seconds=(7 * t.hour + len(node)) % 41 - 20))},{node},{v}"
        ),
    ),
    "long, one id mistyped": long(
        "time,node,value", lambda t, node, v: f"{iso(t)},{node},{v}"
    ).replace(",no,", ",NO,", 1),
    "Home Assistant": home_assistant(),
    "InfluxDB": "#group,false,false,true,false,false,true,true,true\n"
    "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string\n"
    + long(
        ",result,table,_start,_time,_value,_field,_measurement,probe",
        lambda t, node, v: f",,0,2024-01-01T00:00:00Z,{t:%Y-%m-%dT%H:%M:%SZ},{v},t,air,{node}",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_file_reads_as_the_clean_one(tmp_path, form):
    assert_is_the_sample(history(tmp_path, FORMS[form]))


def per_logger(head, row, name="logs/{}.csv"):
    lines = {node: [head] for node in IDS}
    for time, node, value in readings():
        lines[node].append(row(time, value))
    return {name.format(node): "\n".join(own) + "\n" for node, own in lines.items()}


def downloads(first, second):
    """Each logger was read out twice, and the second file repeats a row of the first."""
    early = per_logger("time,temp", lambda t, v: f"{iso(t)},{v}" * (t <= TIMES[6]), first)
    return early | per_logger("time,temp", lambda t, v: f"{iso(t)},{v}" * (t >= TIMES[6]), second)


HOBO = per_logger(
    '"Plot Title: bed"\n"#","Date Time, GMT+02:00","Temp, °C (LGR S/N: 1)","RH, % (LGR S/N: 1)",'
    '"Stopped (LGR S/N: 1)"',
    lambda t, v: f"{t.hour},{t + timedelta(hours=2):%y.%m.%d %H:%M:%S},{v},50.5,",
)
CAMPBELL = per_logger(
    '"TOA5","site","CR300","1","Std.1","CPU:a.CR300","2","hourly"\n'
    '"TIMESTAMP","RECORD","T107","P"\n"TS","RN","Deg C","mbar"\n"","","Avg","Avg"',
    lambda t, v: f'"{iso(t)}",{TIMES.index(t)},{v},990.1',
    "logs/{}.dat",
)
THINGSPEAK = per_logger(
    "created_at,entry_id,field1,field2", lambda t, v: f"{iso(t)} UTC,{TIMES.index(t)},3,{v}"
)
TWO_QUANTITIES = long(
    "time,station,parameter,value",
    lambda t, node, v: f"{iso(t)},{node},pm10,{v}\n{iso(t)},{node},no2,7",
)
AMBIGUOUS = {
    "HOBO's columns": (HOBO, "dates: ymd", "value: Temp", "several kinds of value"),
    "HOBO's dates": (HOBO, "value: temperature", "dates: ymd", "is ambiguous"),
    "Campbell's columns": (CAMPBELL, "", "value: T107", "several kinds of value"),
    "ThingSpeak's fields": (THINGSPEAK, "", "value: field2", "several kinds of value"),
    "two quantities": (TWO_QUANTITIES, "", "value: pm10", "several kinds of value"),
    "loggers of two quantities": (
        per_logger("time,temperature", lambda t, v: f"{iso(t)},{v}")
        | {"logs/shed.csv": "time,humidity\n2024-01-31 00:00,55\n"},
        "",
        "only: ['0*', 'n?']",
        "shed.csv holds humidity",
    ),
    "a quantity among nodes": (
        wide(head="time,Humidity", stamp=lambda t: f"{iso(t)},55"),
        "",
        "ignore: Humidity",
        "looks like a quantity",
    ),
    "loggers with like columns": (
        per_logger("time,A,B", lambda t, v: f"{iso(t)},{v},1"),
        "",
        "value: A",
        "but other readings",
    ),
    "entities of two kinds": (
        home_assistant()
        + "sensor.a_humidity,50,2024-01-31T00:00:00Z\nsensor.a_battery,9,2024-01-31T00:00:00Z\n",
        "",
        "only: ['0*', 'n?']",
        "do not all measure one quantity",
    ),
    "an old encoding": (
        wide(number="{} °C".format).encode("cp1252"),
        "",
        "encoding: cp1252",
        "not UTF-8",
    ),
    "a zone with two meanings": (
        wide(stamp=lambda t: f"{iso(t + timedelta(hours=8))} CST"),
        "",
        "timezone: Asia/Shanghai",
        "several meanings",
    ),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, case):
    files, given, settling, cause = AMBIGUOUS[case]
    message = refusal(history, tmp_path, files, given)
    assert cause in message
    assert f"`{settling.split(':')[0]}: " in message
    assert_is_the_sample(history(tmp_path, files, ", ".join(filter(None, [given, settling]))))


@pytest.mark.parametrize(
    "files",
    [
        per_logger("time,temperature", lambda t, v: f"{iso(t)},{v}"),
        per_logger("time,x", lambda t, v: f"{iso(t)},{v}", "logs/{}/data.csv"),
        downloads("logs/{}_2024-01-31.csv", "logs/{} 2024-02-01 10_22_11 CET.csv"),
        downloads("logs/{}.csv", "logs/{} (1).csv"),
        downloads("logs/{}/early.csv", "logs/{}/late.csv"),
        downloads("logs/early/{}.csv", "logs/late/{}.csv"),
        {"logs/1.csv": wide(rows=slice(5)), "logs/2.csv": wide(rows=slice(2, None)).lower()},
        {"logs/1.csv.gz": gzip.compress(CLEAN.encode()), "logs/2.csv": "time,node,value\n"},
    ],
)
def test_several_files_make_one_history(tmp_path, files):
    assert_is_the_sample(history(tmp_path, files))


@pytest.mark.parametrize(
    ("names", "ids"),
    [
        (["n/1", "n/2", "s/1"], ("n-1", "n-2", "s-1")),
        (["bed (1)", "bed (2)", "bed (3)"], ("bed (1)", "bed (2)", "bed (3)")),
    ],
)
def test_loggers_of_one_period_are_never_merged(tmp_path, names, ids):
    texts = per_logger("time,temp", lambda t, v: f"{iso(t)},{v}").values()
    found = history(tmp_path, {f"logs/{n}.csv": t for n, t in zip(names, texts, strict=True)})
    assert found.ids == ids
    np.testing.assert_array_equal(found.values, VALUES)


@pytest.mark.parametrize("head", ["time,Temp (°F)", "time,Temp\nTS,Deg F"])
def test_loggers_in_two_scales_are_refused(tmp_path, head):
    files = HOBO | {"logs/shed.csv": f"{head}\n2024-01-31 00:00,55\n"}
    assert "shed.csv holds °F" in refusal(history, tmp_path, files, "value: Temp, dates: ymd")
    assert_is_the_sample(history(tmp_path, files, "value: Temp, dates: ymd, ignore: shed"))


@pytest.mark.parametrize(
    ("heads", "ids"),
    [
        ("first,second", ("first", "second")),
        ("Sensor [1],Sensor [2]", ("Sensor [1]", "Sensor [2]")),
    ],
)
def test_a_node_may_be_headed_like_a_time_or_an_id(tmp_path, heads, ids):
    found = history(tmp_path, f"time,{heads}\n2024-01-01,1,2.5\n2024-01-02,3,4\n")
    assert (found.ids, found.values.tolist()) == (ids, [[1, 2.5], [3, 4]])


def test_two_columns_may_name_a_node_together(tmp_path):
    places = dict(zip(IDS, ["1,10", "1,30", "2,10"], strict=True))
    text = long("time,site,depth,value", lambda t, node, v: f"{iso(t)},{places[node]},{v}")
    assert "`node: ['site', 'depth']`" in refusal(history, tmp_path, text)
    found = history(tmp_path, text, "node: [site, depth]")
    assert found.ids == ("1-10", "1-30", "2-10")
    np.testing.assert_array_equal(found.values, VALUES)


def test_logs_side_by_side_must_share_their_times(tmp_path):
    def pasted(lag):
        return "time,a,time,b\n" + "".join(f"{iso(t)},1,{iso(t + lag)},2\n" for t in TIMES)

    assert history(tmp_path, pasted(timedelta(minutes=3))).values.tolist() == [[1, 2]] * 8
    assert "times of their own" in refusal(history, tmp_path, pasted(timedelta(hours=2)))


def test_a_file_with_ambiguous_dates_takes_the_order_of_the_others(tmp_path):
    files = {"logs/1.csv": "time,a,b\n31/01/2024,1,2\n", "logs/2.csv": "time,a,b\n01/02/2024,3,4\n"}
    assert np.diff(history(tmp_path, files).times_s).tolist() == [86_400]


def test_the_stations_log_reads_beside_the_logs_that_the_options_describe(tmp_path):
    rows = [f"2024-01-31T0{7 + i}:00:02+01:00,{node},{i}" for i, node in enumerate(["no", "007"])]
    files = HOBO | {"logs/station.csv": "\n".join(["time,node,value", *rows, ""])}
    found = history(tmp_path, files, "value: Temp, dates: ymd")
    assert np.diff(found.times_s).tolist() == [3600] * 9
    assert found.values[8, found.ids.index("no")] == 0
    assert found.values[9, found.ids.index("007")] == 1
    assert np.isnan(found.values[8:]).sum() == 4


def test_a_sparse_log_keeps_every_reading_on_its_own_row(tmp_path):
    random = np.random.default_rng(0)
    asked = [(q, node) for q in range(200) for node in random.choice(20, 2, replace=False)]
    rows = [f"{1_700_000_100 + 900 * q},'={node},{q}" for q, node in asked]
    found = history(tmp_path, "\n".join(["time,node,value", *rows]))
    assert found.step_s == 900
    assert np.count_nonzero(~np.isnan(found.values)) == 400
    assert all(found.values[q, found.ids.index(f"={node}")] == q for q, node in asked)


@given(st.lists(st.integers(0, 599), min_size=2, max_size=6), st.integers(0, 100))
def test_loggers_started_at_any_moment_lose_no_reading(tmp_path_factory, starts, seed):
    jitter = np.random.default_rng(seed).integers(-5, 6, (len(starts), 30))
    rows = [
        f"{1_700_000_000 + start + 600 * i + jitter[node, i]},n{node},{i}"
        for node, start in enumerate(starts)
        for i in range(30)
    ]
    found = history(tmp_path_factory.mktemp("logs"), "\n".join(["time,node,value", *rows]))
    assert found.step_s == 600
    for column in found.values.T:
        assert np.flatnonzero(~np.isnan(column)).tolist() == [
            *range(np.nanargmin(column), np.nanargmin(column) + 30)
        ]


@pytest.mark.parametrize("start", ["2024-03-30T22:00Z", "2024-10-26T22:00Z"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("minutes", [20, 60])
def test_clock_changes_leave_no_gap_and_no_double(tmp_path, start, order, minutes):
    times = [datetime.fromisoformat(start) + timedelta(minutes=minutes * i) for i in range(20)]
    rows = [f"{iso(t.astimezone(PARIS))},{n},{i}" for i, t in enumerate(times) for n in "ab"]
    text = "\n".join(["time,node,value", *rows[::order]])
    found = history(tmp_path, text, more="schedule: {every: 1h, timezone: Europe/Paris}")
    assert found.times_s.tolist() == [time.timestamp() for time in times]
    assert found.values.T.tolist() == [list(range(20))] * 2
    assert found.timezone == "Europe/Paris"


def test_a_logger_that_ignores_summer_time_is_read_as_standard_time(tmp_path):
    text = "time,a,b\n" + "".join(f"2024-03-31 0{hour}:00,1,2\n" for hour in range(1, 5))
    found = history(tmp_path, text, "timezone: Europe/Paris")
    start = datetime(2024, 3, 31, tzinfo=UTC).timestamp()
    assert (found.times_s - start).tolist() == [0, 3600, 7200, 10_800]
    assert "standard time" in found.notes[0]


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.000Z"])
def test_a_long_column_of_times_reads_like_a_short_one(tmp_path, form):
    times = [TIMES[0] + timedelta(minutes=i) for i in range(1500)]
    found = history(tmp_path, "time,a,b\n" + "".join(f"{t:{form}},1,2\n" for t in times))
    assert found.times_s.tolist() == [time.timestamp() for time in times]


def test_every_takes_the_nearest_reading_and_hold_carries_one_on(tmp_path):
    text = "time,a,b\n" + "".join(f"2024-01-01 00:{m:02},{m},{'' if m else 7}\n" for m in range(31))
    found = history(tmp_path, text, "every: 10m, hold: 25m")
    np.testing.assert_array_equal(found.values, [[0, 7], [10, 7], [20, 7], [30, np.nan]])


def test_what_is_dropped_is_reported(tmp_path):
    text = CLEAN.replace("17.5", "122").replace("16.5", "oops").replace("17.0", "-9999")
    found = history(
        tmp_path, text, "missing: -9999", "nodes: [{id: '007', valid: [0, 60]}, {id: no}]"
    )
    np.testing.assert_array_equal(found.values[:, 0], [*VALUES[:5, 0], np.nan, np.nan, np.nan])
    assert found.ids == ("007", "no")
    assert "line 9: 'oops' is not a number" in found.notes[0]
    assert "'NA', which `nodes` does not list" in found.notes[1]
    assert "1 reading(s) of '007', such as 122, outside `valid`" in found.notes[2]


def test_ids_that_a_spreadsheet_changed_still_match_the_roster(tmp_path):
    text = CLEAN.replace("007,no", "7,NO")
    assert_is_the_sample(history(tmp_path, text, more="nodes: [{id: 007}, {id: no}, {id: NA}]"))


def test_readings_to_replay_take_the_networks_options_and_keep_faults(tmp_path):
    text = "budget: {average: 1}\ndefaults: {valid: [0, 9]}\nhistory: {path: a.csv, dates: dmy}"
    network = load(tmp_path, text, {"a.csv": "time,a,b\n01/02/2024,1,2\n"})
    write(tmp_path, {"b.csv": "time,B,A\n02/02/2024,122,3\n"})
    later = read_history(tmp_path / "b.csv", network)
    assert (later.times_s - network.history.times_s).tolist() == [86_400]
    assert (later.ids, later.values.tolist()) == (("a", "b"), [[3, 122]])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "the file is empty"),
        ("time,a,b\n", "holds no readings"),
        ("a,b\n1,2\n3,4\n", "no header above rows that hold a date"),
        ("time,a,b\n0,1,2\n1,3,4\n", "line 2: '0' is not a date"),
        ("time,a,a\n2024-01-01,1,2\n", "line 1: two columns are headed 'a'"),
        ("time,a,b\n2024-01-01,1,2\n2024-01-02,1,5,2,5\n", "line 3: the row has 5 cells"),
        ("time,a,b\n2024-01-01,1,2\n2024-01-02,1,5,2\n", "line 3: the row has 4 cells"),
        ('time,a,b\n2024-01-01,"1,2\n2024-01-02,1,2\n', "line 2: a quote opens here"),
        ('time,a,b\n2024-01-01,987,"1,234"\n', "line 2: '1,234' may mean 1234 or 1.234"),
        ("time,a,b\n01/02/2024,1,2\n", "line 2: the date in '01/02/2024' is ambiguous"),
        ("time,a,b\n2024-01-01,1,2\ntime,b,a\n2024-01-02,2,1\n", "line 3: a second table"),
        ("time,a,b\n2024-01-01,1°C,2\n2024-01-02,34°F,2\n", "mixes the units"),
        ("time,a,b\n,°C,°F\n2024-01-01,1,34\n", "several kinds of value"),
        (
            "time,Beet,Wert\n"
            + "".join(f"2024-01-01 00:{m:02},{m % 3},{m}.5\n" for m in range(60)),
            "`node: 'Beet'`",
        ),
        ("time,temp,humidity\n2024-01-01,1,2\n", "several kinds of value"),
        (
            "time,k,x\n" + "".join(f"2024-01-0{d},{k},{d}.5\n" for d in (1, 2) for k in (1, 2, 3)),
            "same time",
        ),
        ("time,tree,temp\n2024-01-01 00:00,1,5\n2024-01-01 00:01,2,6\n", "`node: 'tree'`"),
        ("time,a_temp,a_rh,b_temp,b_rh\n2024-01-01,1,2,3,4\n", "`value: 'temperature'`"),
        ("node,2024-01-01,2024-01-02,2024-01-03,2024-01-04\na,1,2,3,4\n", "transpose"),
        (CLEAN + "soon,1,2,3\n" * 3, "line 10: 'soon' is not a time, nor are many more"),
        ("time," + ",".join(f"n{i}" for i in range(2001)) + "\n2024-01-01" + ",1" * 2001, "2,000"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(tmp_path, text, expected):
    message = refusal(history, tmp_path, text)
    assert "logs.csv" in message
    assert expected in message


def test_a_valid_range_in_the_wrong_unit_is_refused(tmp_path):
    assert "most of them" in refusal(history, tmp_path, CLEAN, more="defaults: {valid: [0, 1]}")


@pytest.mark.parametrize(("module", "form"), [(header, "clean"), (grid, "long")])
def test_too_many_cells_are_refused(tmp_path, monkeypatch, module, form):
    monkeypatch.setattr(module, "MAX_CELLS", 24)
    assert_is_the_sample(history(tmp_path, FORMS[form]))
    monkeypatch.setattr(module, "MAX_CELLS", 23)
    assert "the limit" in refusal(history, tmp_path, FORMS[form])


@pytest.mark.parametrize("by_node", [True, False])
def test_too_many_nodes_in_a_long_table_are_refused_unparsed(tmp_path, monkeypatch, by_node):
    def table(count):
        rows = [(iso(time), f"n{node}") for time in TIMES[:3] for node in range(count)]
        rows.sort(key=lambda row: row[by_node])
        lines = [f"{row},{time},{node},1\n" for row, (time, node) in enumerate(rows)]
        return "id,time,node,value\n" + "".join(lines) + "\n\n"

    monkeypatch.setattr(logfile, "_PROBED_CELLS", 0)
    assert len(history(tmp_path, table(2000)).ids) == 2000
    monkeypatch.delattr(logfile, "Cells")
    assert "more than 2,000 nodes" in refusal(history, tmp_path, table(2001))


@pytest.mark.parametrize(("limit", "most"), [("MAX_HISTORY_NODES", 60), ("MAX_CELLS", 480)])
def test_too_many_files_are_refused_unread(tmp_path, monkeypatch, limit, most):
    text = "time,value\n" + "".join(f"{iso(time)},1\n" for time in TIMES)
    files = {f"logs/{node:02}.csv": text for node in range(60)}
    monkeypatch.setattr(reading, limit, most)
    assert len(history(tmp_path, files).ids) == 60
    assert "the limit" in refusal(history, tmp_path, files | {"logs/01b.csv": "x" * len(text)})
