import subprocess
import sys

import numpy as np
import pytest
import yaml

import sensorplan
from firmware_sim.emulation import Emulation
from runtime.priors import Beta, Dirichlet, Discrete, Normal, Outcome, State, States
from runtime.spec import Budget, Listen, Node, Question, Schedule, Travel
from tests.files import NORMAL, load, refusal, write

BUDGET = "budget: {sensing: 5}\n"
NODES = f"nodes: [{{id: a, at: [0, 1], prior: {NORMAL}}}, {{id: b, at: [2, 3], prior: {NORMAL}}}]\n"
FILES = {
    "logs.csv": "time,a,b\n2024-01-01 00:00,1,2\n2024-01-01 01:00,3,4\n",
    "links.csv": "from,to,delivery\nhub,a,0.9\na,b,0.8\n",
    "costs.csv": ",a,b\na,0,1\nb,2,0\n",
}
COIN = """
    budget: {sensing: 5}
    nodes:
      - id: a
        prior:
          kind: states
          states:
            fresh:
              reward: 0.5
              cost: 2
              outcomes:
                - {reading: 1, next: good, probability: 0.5}
                - {reading: 0, next: bad, probability: 0.5}
            bad: {reward: 0}
            good: {reward: 1}
"""


def one_node(keys):
    return f"{BUDGET}nodes:\n  - {{id: a, {keys}}}\n"


def test_every_section_reaches_the_network(tmp_path):
    text = """
        name: orchard
        query: {find: Lowest, top: 2, unit: degC, alarm: 0.5, deadline: 1m30s}
        schedule: {every: 15 min, between: [20:00, "08:00"], timezone: Europe/Paris}
        budget: {average: 1.5, total: 8, lifetime: 365d, sensing: }
        travel: {model: star}
        defaults: {cost: 0.02, wake: 0.15, battery: 9e3, idle: 5, valid: [-40, 60]}
        nodes:
          - {id: b, cost: [3, 1], listen: {every: 1m, for: 500ms}, reading_time: 2s}
          - {id: a, wake: 0, recharge: 1, max_readings: 4}
        history: .\\logs.csv
        emulation: {loss: 0.1, delay: 20ms, jitter: 0, dead: [a]}
    """
    network = load(tmp_path, text, FILES)
    shared = {"battery": 9000, "idle": 5, "valid": (-40, 60)}
    assert network.name == "orchard"
    assert network.question == Question("lowest", 2, "select", "degC", 0.5, 90)
    assert network.schedule == Schedule(900, (72_000, 28_800), "Europe/Paris")
    assert network.budget == Budget(total=8, average=1.5, lifetime_s=365 * 86_400)
    assert network.nodes == (
        Node("b", cost=(3, 1), wake=0.15, listen=Listen(60, 0.5), reading_s=2, **shared),
        Node("a", cost=(0.02,), recharge=1, max_readings=4, **shared),
    )
    assert network.history.values.tolist() == [[2, 1], [4, 3]]
    assert network.emulation == Emulation(loss=0.1, delay_s=0.02, dead=("a",))


def test_ids_stay_as_typed(tmp_path):
    ids = ["001001", "no", "1e3", "null", "1_000", "12:30", "2024-01-01", "1.10"]
    text = f"{BUDGET}defaults: {{prior: {NORMAL}}}\nnodes:\n" + "".join(f"- id: {i}\n" for i in ids)
    assert [node.id for node in load(tmp_path, text).nodes] == ids


@pytest.mark.parametrize(
    ("keys", "prior"),
    [
        (NORMAL, Normal(20, 1, 1)),
        ("{kind: beta, a: 1, b: 2}", Beta(1, 2)),
        ("{kind: dirichlet, values: [0, 5], counts: [3, 1]}", Dirichlet((0, 5), (3, 1))),
        ("{values: [0, 5], probabilities: [0.9, 0.1]}", Discrete((0, 5), (0.9, 0.1))),
    ],
)
def test_each_kind_of_prior(tmp_path, keys, prior):
    assert load(tmp_path, one_node(f"prior: {keys}")).nodes[0].prior == prior


def test_states_are_put_before_their_successors(tmp_path):
    fresh = State("fresh", 0.5, (Outcome(1, 2, 0.5), Outcome(0, 1, 0.5)), cost=2)
    assert load(tmp_path, COIN).nodes[0].prior == States((fresh, State("bad", 0), State("good", 1)))


def test_defaults_and_anchors_complete_a_node(tmp_path):
    text = """
        budget: {sensing: 5}
        defaults:
          prior: {kind: normal, sd: 2, noise: 1}
          device: {preset: tasmota, path: DHT.T, max_age: 2m}
        nodes:
          - &first {id: a, cost: 3, prior: {mean: 7}}
          - {<<: *first, id: b, prior: {kind: beta, a: 1, b: 1}, device: {name: shed}}
    """
    a, b = load(tmp_path, text).nodes
    assert (a.prior, b.prior, b.cost) == (Normal(7, 2, 1), Beta(1, 1), (3,))
    assert (a.device.source.topic, b.device.source.topic) == ("tele/a/SENSOR", "tele/shed/SENSOR")
    assert b.device.max_age_s == 120


@pytest.mark.parametrize(
    ("nodes", "fitted"),
    [
        ("", {"a": True, "b": True}),
        ("nodes: [{id: b}]", {"b": True}),
        (f"nodes: [{{id: a}}, {{id: c, prior: {NORMAL}}}]", {"a": True, "c": False}),
        (f"nodes: [{{id: c, prior: {NORMAL}}}]", {"c": False, "a": True, "b": True}),
        (f"nodes: [{{id: a}}, {{id: c}}]\ndefaults: {{prior: {NORMAL}}}", {"a": True, "c": False}),
    ],
)
def test_history_speaks_for_nodes_that_state_no_prior(tmp_path, nodes, fitted):
    network = load(tmp_path, f"{BUDGET}history: logs.csv\n{nodes}", FILES)
    assert {node.id: node.prior is None for node in network.nodes} == fitted


def test_a_pattern_does_not_take_the_links_for_a_log(tmp_path):
    text = f"{BUDGET}history: 'l*.csv'\ntravel: {{model: mesh, links: links.csv, start: hub}}"
    assert load(tmp_path, text, FILES).history.ids == ("a", "b")


@pytest.mark.parametrize(
    ("keys", "travel"),
    [
        ("{model: plane, start: b, return: yes}", Travel("plane", (2, 3), "b", returns=True)),
        ("{model: globe, start: [48, 2]}", Travel("globe", (48, 2), geographic=True)),
        ("{model: matrix, matrix: costs.csv, start: [2, 3]}", Travel("matrix", (2, 3), "b")),
        ("{model: mesh, start: hub}\nlinks: links.csv", Travel("mesh", None, "hub")),
    ],
)
def test_travel_starts_at_a_position_or_an_id(tmp_path, keys, travel):
    assert load(tmp_path, f"{BUDGET}{NODES}travel: {keys}", FILES).travel == travel


def test_a_node_may_be_an_id_alone_or_of_another_kind_than_the_default(tmp_path):
    text = f"{BUDGET}defaults: {{prior: {NORMAL}}}\nnodes: [001, {{id: b, prior: {{a: 1, b: 2}}}}]"
    priors = {node.id: node.prior for node in load(tmp_path, text).nodes}
    assert priors == {"001": Normal(20, 1, 1), "b": Beta(1, 2)}


@pytest.mark.parametrize(
    ("text", "mend"),
    [
        (one_node("lat: 1"), "give the position as `at"),
        (one_node("mean: 1"), "it belongs under `prior`"),
        (f"budget: 5\n{NODES}", "among sensing, travel, total"),
        (f"budget: {{lifetime: 6m}}\n{NODES}", "m means minutes"),
        (f"{BUDGET}{NODES}travel: {{model: globe, start: 48.8, 2.3}}", "position in brackets"),
    ],
)
def test_a_common_slip_gets_its_mend(tmp_path, text, mend):
    assert mend in refusal(load, tmp_path, text)


def test_degrees_on_a_plane_are_pointed_out(tmp_path):
    text = f"{BUDGET}{NODES}travel: {{model: plane, start: a}}"
    assert load(tmp_path, text).notes == ()
    text = text.replace("0, 1", "48.85, 2.35").replace("2, 3", "48.86, 2.34")
    assert "use travel.model globe" in load(tmp_path, text).notes[0]


def test_wake_is_charged_on_a_star_alone(tmp_path):
    network = load(tmp_path, f"{BUDGET}{NODES}travel: {{model: none}}\ndefaults: {{wake: 2}}")
    assert network.nodes[0].wake == 0
    assert "`wake` is not charged" in network.notes[0]


def test_a_device_that_only_pushes_has_one_free_reading(tmp_path):
    network = load(tmp_path, f"{BUDGET}{NODES}defaults: {{cost: 2, device: {{topic: t}}}}")
    assert (network.nodes[0].cost, network.nodes[0].max_readings) == ((0,), 1)
    assert "only push" in network.notes[0]


def test_monitoring_needs_no_budget_prior_or_history(tmp_path):
    network = load(tmp_path, "nodes: [{id: a}]\nhistory: later.csv", for_planning=False)
    assert network.nodes == (Node("a"),)


def test_several_faults_are_told_at_once(tmp_path):
    text = f"""
        budjet: {{sensing: 5}}
        query: {{find: lowets}}
        nodes:
          - {{id: a, cost: -1, prior: {NORMAL}}}
          - {{id: b, id: c, prior: {{kind: normal, mean: .nan, sd: 1, nosie: 1}}}}
    """
    assert refusal(load, tmp_path, text).replace(f"  {tmp_path}/", "").splitlines()[1:] == [
        "network.yaml, line 1: unknown key 'budjet'; did you mean 'budget'?",
        "network.yaml, line 2: query.find is 'lowets', but should be 'highest' or 'lowest';"
        " did you mean 'lowest'?",
        "network.yaml, line 4: nodes.cost is '-1', but should be at least 0",
        "network.yaml, line 5: nodes.prior.mean is '.nan', but should be a number",
        "network.yaml, line 5: the key 'id' is repeated from line 5; keep one",
        "network.yaml, line 5: unknown key 'nosie' in nodes.prior; did you mean 'noise'?",
    ]


def test_a_fault_in_defaults_is_told_once(tmp_path):
    text = BUDGET + "defaults: {prior: {kind: beta, a: 1, b: 1, sd: 1}}\nnodes:\n"
    message = refusal(load, tmp_path, text + "".join(f"- id: {i}\n" for i in range(50)))
    assert "line 2: for node '0', '1', '2' and 47 more, a beta prior takes" in message
    assert "\n" not in message


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]\n" for i in range(9)
)
VALID = BUDGET + NODES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", "this is not a network"),
        (FILES["logs.csv"], "this is not a network"),
        ("budget:\n\tsensing: 5", "line 2: this is not valid YAML"),
        ("budget: {sensing: 5\nnodes: []", "flow mapping from line 1"),
        (BUDGET + "history: *.csv", "put a pattern that starts with * in quotes"),
        (VALID + "---\n" + VALID, "line 3: a second YAML document"),
        ("a: &a [*a]", "no finished &a"),
        (BOMB, "expands past 50 MB"),
        ("a: " + "[" * 30 + "]" * 30, "nested more than 20 deep"),
        ("nodes: [" + "a, " * 20_001 + "]", "more than 20,000 nodes"),
        (
            f"{BUDGET}history: logs.csv\nnodes: [{', '.join(f'{{id: {i}}}' for i in range(2001))}]",
            "2,000",
        ),
        (NODES, "needs a `budget`"),
        (BUDGET, "no `nodes` and no `history`"),
        ("budget: 5\n" + NODES, "line 1: budget is '5', but should hold keys and values"),
        ("budget: {sensing: 1,5}\n" + NODES, "write decimals with a point"),
        ("budget: {sensing:5}\n" + NODES, "put a space after the colon"),
        ("budget: {sensing: inf}\n" + NODES, "should be a finite number"),
        (VALID + "find: lowest", "line 3: unknown key 'find'; it belongs under `query`"),
        (VALID + "schedule: {every: 15}", "should be a number with a unit"),
        (VALID + "schedule: {evry: 15m}", "did you mean 'every'?"),
        (VALID + "schedule: {every: 1h, timezone: Europe/Pari}", "did you mean 'Europe/Paris'?"),
        (VALID + "schedule: {every: 1h, between: [8pm, 8:00]}", "24-hour clock"),
        (VALID + "schedule: {every: 1h, between: ['08:00']}", "between needs two entries"),
        (VALID + "schedule: {every: 1h, between: [8:00, 8:00]}", "starts and ends at the same"),
        (VALID + "emulation: {radio: wifi}", "line 3: emulation.radio must be one of"),
        (VALID + "emulation: {dead: [c]}", "names 'c', which is not a node"),
        (BUDGET + "history: log.csv", "is not there; did you mean 'logs.csv'?"),
        (BUDGET + "history: {path: logs.csv, date: dmy}", "did you mean 'dates'?"),
        (BUDGET + "history: logs.csv\nnodes: [{id: a}, {id: c}]", "the history has no such id"),
        (one_node("cost: 1"), "line 3: for node 'a', there is no `prior`"),
        (one_node("prior: {kind: normal, mean: 1}"), "a normal prior needs 'sd', 'noise'"),
        (one_node("prior: {mean: 1}"), "needs a `kind`"),
        (one_node("prior: {values: [1, 2], probabilities: [0.5, 0.4]}"), "sum to 0.9"),
        (one_node("prior: {values: [1, 1], counts: [1, 1]}"), "a value is listed twice"),
        (one_node(f"prior: {NORMAL}, valid: [9, 1]"), "low below high"),
        (one_node(f"prior: {NORMAL}, valid: [0, 1]"), "mean, 20, is outside"),
        (one_node(f"prior: {NORMAL}, listen: {{every: 1s, for: 2s}}"), "longer than"),
        (one_node(f"prior: {NORMAL}, device: {{path: t}}"), "a device needs a topic"),
        (
            COIN.replace("reward: 1", "reward: 2"),
            "line 7: for node 'a', state 'fresh' breaks the martingale",
        ),
        (COIN.replace("next: bad", "next: fresh"), "the states form a cycle"),
        (COIN.replace("next: bad", "next: badd"), "not listed; did you mean 'bad'?"),
        (COIN.replace("next: bad", "next: good"), "line 13: for node 'a', no reading leads to"),
        (VALID + "query: {top: 3}", "only 2 nodes"),
        (VALID + "query: {top: 2, objective: collect}", "no meaning with `objective: collect`"),
        ("budget: {sensing: 5, travel: 9}\n" + NODES, "limits nothing while travel is free"),
        ("budget: {lifetime: 1y}\n" + NODES, "needs a `schedule`"),
        ("budget: {lifetime: 1y}\nschedule: {every: 1h}\n" + NODES, "needs the nodes' `battery`"),
        (VALID + "defaults: {wake: 1}", "paid only on a star"),
        (
            VALID + "travel: {model: star, relay: true}",
            "`relay` is for travel.model mesh, not star",
        ),
        (VALID + "travel: {model: plane}", "needs `start`"),
        (VALID + "travel: {model: plane, start: c}", "'c', which is not a node"),
        (VALID + "travel: {model: plane, start: [1, 2, 3]}", "has 3 coordinates"),
        (VALID + "travel: {model: globe, start: [116, 40]}", "[latitude, longitude]"),
        (VALID + "travel: {model: mesh, start: a}", "needs `links`"),
        (VALID + "travel: {model: mesh, links: links.csv, start: hubb}", "did you mean 'hub'?"),
        (
            VALID.replace("id: b", "id: c")
            + "travel: {model: matrix, matrix: costs.csv, start: a}",
            "no row for 'c'",
        ),
        (
            VALID + "travel: {model: plane, start: a}\ndefaults: {device: {topic: t}}",
            "none or star",
        ),
        (
            BUDGET
            + "history: logs.csv\ntravel: {model: mesh, links: links.csv, start: a, relay: true}",
            "travel.relay needs stated priors",
        ),
    ],
    ids=lambda value: value[-40:],
)
def test_bad_input_is_refused_by_name(tmp_path, text, expected):
    message = refusal(load, tmp_path, text, FILES)
    assert message.startswith(str(tmp_path / "network.yaml"))
    assert expected in message


def test_a_file_that_cannot_be_read_is_refused(tmp_path):
    path = tmp_path / "network.yaml"
    assert "cannot be read" in refusal(sensorplan.load_network, path)
    path.write_bytes("name: a\nquery: {unit: °C}".encode("cp1252"))
    assert "line 2: this is not UTF-8" in refusal(sensorplan.load_network, path)
    with path.open("wb") as file:
        file.truncate(50_000_001)
    assert "50 MB" in refusal(sensorplan.load_network, path)


def test_only_a_history_loads_the_table_library(tmp_path):
    text = f"{BUDGET}nodes: n.csv\ndefaults: {{prior: {NORMAL}}}\n"
    text += "travel: {model: mesh, links: links.csv, start: hub}"
    write(tmp_path, FILES | {"network.yaml": text, "n.csv": "id\na\nb\n"})
    code = "import sys, sensorplan; sensorplan.load_network('network.yaml'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert "sensorplan.tables.links" in loaded
    assert "pandas" not in loaded


def test_the_order_of_a_logs_columns_does_not_reach_the_network(tmp_path):
    rows = [("time", "n10", "n2", "N1"), *((f"2024-01-01 0{k}:00", k, 2 * k, 9) for k in range(5))]
    for columns in ((0, 1, 2, 3), (3, 0, 2, 1)):
        log = "".join(",".join(str(row[k]) for k in columns) + "\n" for row in rows)
        network = load(tmp_path, "budget: {average: 1}\nhistory: log.csv", {"log.csv": log})
        assert [node.id for node in network.nodes] == ["N1", "n2", "n10"]
        assert network.history.values[4].tolist() == [9, 8, 4]


def test_states_may_be_listed_in_any_order(tmp_path):
    resorted = yaml.safe_dump(yaml.safe_load(COIN))
    assert resorted.index("bad:") < resorted.index("fresh:")
    assert load(tmp_path, resorted).nodes[0].prior.states[0].name == "fresh"


def test_a_log_whose_rows_are_mostly_blank_is_read(tmp_path):
    rows = (f"2024-01-01 {k:02}:00,{'' if k % 4 else k},{'' if k % 6 else -k}\n" for k in range(24))
    log = "time,a,b\n" + "".join(rows)
    history = load(tmp_path, "budget: {average: 1}\nhistory: log.csv", {"log.csv": log}).history
    assert history.ids == ("a", "b")
    assert np.nansum(history.values, axis=0).tolist() == [60, -36]
