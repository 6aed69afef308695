"""Plans from history beside the simple rules. `python -m benchmarks.history DATA_DIR`"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.pages import main, publish
from benchmarks.processes import SENSORPLAN, measure
from planner.fitted.backtest import backtest
from planner.fitted.ordering import greedy_order
from planner.network import Network
from runtime.answer import Answer
from runtime.spec import Budget, Node, Question, Schedule
from sensorplan import Station, load_network, load_plan, plan
from tests.histories import SHAPES, ask, names, network_of, weather

PAGE = "history"
SPLITS, SHARES, QUERIES = (0.5, 0.6, 0.7), (0.1, 0.2), 600
ALARMS = (("molene", "lowest", 0.0), ("beijing-pm25", "highest", 250.0))


def logs(data: Path, name: str) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.yaml")
        history = (data / name / "readings.csv").resolve()
        path.write_text(f"budget: {{average: 1}}\nhistory: '{history}'\n", encoding="utf-8")
        return load_network(path)


def all_logs(data: Path) -> dict[str, Network]:
    return {p.parent.name: logs(data, p.parent.name) for p in sorted(data.glob("*/readings.csv"))}


class Split:
    """The earlier rows to fit, and the later ones in which half the nodes read, as `scores`."""

    def __init__(self, network: Network, share: float, most: int | None = None) -> None:
        history, cut = network.history, int(share * len(network.history.times_s))
        earlier = replace(history, times_s=history.times_s[:cut], values=history.values[:cut])
        self.network = replace(network, history=earlier)
        full = np.flatnonzero(np.isfinite(history.values).mean(axis=1) >= 0.5)
        later, sign = full[full >= cut][:most], network.question.sign
        self.times_s, self.scores = history.times_s[later], sign * history.values[later]
        self.count = len(history.ids)
        past = sign * history.values[full[full < cut]]
        self.order = greedy_order(past, 1, np.ones(self.count))[0]

    def run(self, **changes) -> tuple[list[Answer], np.ndarray]:
        """Return our answers and their regrets. Naming a node with no reading scores the median."""
        network = replace(self.network, **changes)
        station, answers, regrets = Station(plan(network)), [], []
        for at_s, row in zip(self.times_s, self.scores, strict=True):
            scores = {name: x for name, x in zip(network.history.ids, row, strict=True) if x == x}
            readings = {name: network.question.sign * float(x) for name, x in scores.items()}
            answers.append(station.query(readings.get, datetime.fromtimestamp(at_s, UTC)))
            named = next(iter(answers[-1].chosen), None)
            regrets.append(np.nanmax(row) - scores.get(named, np.nanmedian(row)))
        return answers, np.array(regrets)

    def shortlist(self, reads: float) -> np.ndarray:
        """Return the best score that each query finds at the head of the order."""
        rows = zip(self.scores[:, self.order], self._counts(reads), strict=True)
        return np.array([row[np.isfinite(row)][:count].max() for row, count in rows])

    def winners(self, reads: float, kept: int, share: float = np.inf) -> np.ndarray:
        """Re-read the last `kept` winners, then rotate. No node is in over `share` of queries."""
        used, ranked, turn, found = np.zeros(self.count), [], 0, []
        for query, (row, count) in enumerate(zip(self.scores, self._counts(reads), strict=True)):
            able = (np.isfinite(row) & (used < share * (query + 1))).tolist()
            asked = [node for node in ranked if able[node]][: min(kept, count)]
            for node in self.order[turn:] + self.order[:turn]:
                if len(asked) == count:
                    break
                turn = (turn + 1) % self.count
                if able[node] and node not in asked:
                    asked.append(node)
            used[asked] += 1
            ranked = sorted(asked, key=lambda node: -row[node])
            found.append(row[ranked[0]] if ranked else np.nanmedian(row))
        return np.array(found)

    def regret(self, found: np.ndarray) -> float:
        return float((np.nanmax(self.scores, axis=1) - found).mean())

    def _counts(self, reads: float) -> list[int]:
        return np.diff(np.ceil(reads * np.arange(len(self.scores) + 1))).astype(int).tolist()


def savings(network: Network, splits=SPLITS) -> Iterator[tuple[float, float]]:
    """Yield each trial's saving, and the share of its budget that it spent."""
    for split in (Split(network, share, QUERIES) for share in splits):
        curve: list[float] = []
        for budget in (max(1.0, share * split.count) for share in SHARES):
            answers, regrets = split.run(budget=Budget(average=budget))
            spent, regret = np.mean([answer.spent.total for answer in answers]), regrets.mean()
            while not curve or min(curve) > regret:
                reads = len(curve) + 1
                rules = split.shortlist(reads), split.winners(reads, max(1, reads // 2))
                curve.append(min(*map(split.regret, rules), *curve))
            enough = next(k for k, reached in enumerate(curve, 1) if reached <= regret)
            ends = [curve[enough - 1], curve[max(0, enough - 2)]]
            needed = np.interp(regret, ends, [enough, max(1, enough - 1)])
            yield needed / max(spent, 0.9 * budget if regret else 1), spent / budget


def _saving_rows(networks: dict[str, Network], splits=SPLITS) -> list[list[str]]:
    rows, means = [], []
    for name, network in networks.items():
        ratios, spent = zip(*savings(network, splits), strict=True)
        means.append(geometric_mean(ratios))
        size = "{:,} × {:,}".format(*network.history.values.shape)
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        rows.append([name, size, f"{means[-1]:.2f}×", spread, f"{max(spent):.0%}"])
    return [*rows, ["geometric mean", "", f"**{geometric_mean(means):.2f}×**", "", ""]]


SAVING = ("data", "rows × nodes", "saving", "range of trials", "most of the budget spent")


def saving(data: Path) -> None:
    publish(PAGE, "saving", SAVING, _saving_rows(all_logs(data)))


def shifted(data: Path) -> None:
    networks, rows = all_logs(data), []
    for shift in (-0.03, 0.03):
        splits = [share + shift for share in SPLITS]
        ratios = [row[2] for row in _saving_rows(networks, splits)]
        rows.append([", ".join(f"{share:.0%}" for share in splits), *ratios])
    publish(PAGE, "shifted", ("fitted on", *networks, "geometric mean"), rows)


def shapes(_: Path) -> None:
    networks = {name: shape(Budget()) for name, shape in SHAPES.items()}
    publish(PAGE, "shapes", SAVING, _saving_rows(networks, (0.5,)))


def questions(data: Path) -> None:
    rows = []
    asked = {"highest": Question(), "lowest": Question("lowest"), "top 3": Question(top=3)}
    for name, network in all_logs(data).items():
        budget = Budget(average=0.15 * len(network.nodes))
        for label, question in asked.items():
            (row,) = backtest(replace(network, question=question, budget=budget), [1.0]).rows
            regrets = (f"{s.regret:.3g}" for s in (row.plan, row.shortlist, row.last_winners))
            rows.append([name, label, *regrets, f"{row.saving:.2f}×", f"{row.plan.coverage:.1%}"])
    header = ("data", "question", "our regret", "shortlist", "last winners", "saving", "coverage")
    publish(PAGE, "questions", header, rows)


def lifetime(data: Path) -> None:
    split, share, reads = Split(logs(data, "beijing-pm25"), 0.5), 0.2, 7
    battery = share * len(split.scores)
    answers, regrets = split.run(
        nodes=tuple(Node(node.id, battery=battery) for node in split.network.nodes),
        budget=Budget(lifetime_s=float(np.ptp(split.times_s)) + 3600),
        schedule=Schedule(3600),
    )
    ids = split.network.history.ids
    calls = [{visit.node for visit in answer.visits if visit.count} for answer in answers]
    used = np.cumsum([[name in called for name in ids] for called in calls], axis=0)
    empty = np.append(used.max(axis=1) > battery - 1, True).argmax()
    ours = regrets.mean()
    rows = [["our plan", f"{used[-1].sum() / len(used):.2f}", f"{ours:.2f}", "1"]]
    for kept in range(4):
        theirs = split.regret(split.winners(reads, kept, share))
        label = f"the last {kept} winners, the rest in rotation"
        rows.append([label, reads, f"{theirs:.2f}", f"{theirs / ours:.2f}"])
    publish(PAGE, "lifetime", ("method", "readings a query", "mean regret", "over ours"), rows)
    header = ("queries", "readings in a battery", "most used", "queries before one is empty")
    publish(PAGE, "batteries", header, [[len(used), int(battery), used.max(), empty]])


def alarms(data: Path) -> None:
    rows = []
    for name, find, level in ALARMS:
        question = Question(find, alarm=level)
        split = Split(replace(logs(data, name), question=question), 0.5)
        reads, bar = 0.15 * split.count, question.sign * level
        answers, _ = split.run(budget=Budget(average=reads))
        crossed = np.nanmax(split.scores, axis=1) > bar
        raised, doubted = np.array([(answer.alarm, answer.doubt) for answer in answers]).T
        missed = crossed & ~raised
        winners = [split.winners(reads, kept) for kept in range(int(reads))]
        theirs = [
            int((crossed & (found <= bar)).sum()) for found in (split.shortlist(reads), *winners)
        ]
        spent = np.mean([answer.spent.total for answer in answers]) / reads
        caught = f"{1 - missed.sum() / crossed.sum():.1%}"
        ours = [caught, missed.sum(), (missed & doubted).sum(), (raised & ~crossed).sum()]
        label = f"{name}, {find}, {level:g}"
        rows.append([label, crossed.sum(), *ours, f"{spent:.0%}", theirs[0], min(theirs[1:])])
    header = ("data", "alarm hours", "caught", "missed", "missed with doubt", "false alarms")
    rivals = ("budget spent", "shortlist missed", "last winners missed")
    publish(PAGE, "alarms", header + rivals, rows)


def speed(_: Path) -> None:
    rows = []
    for count in (100, 1000):
        values = weather(8760 + 200, count)
        times_s = network_of(values, Budget()).history.times_s
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            table, header = np.c_[times_s, values][:8760], ",".join(("time", *names(count)))
            np.savetxt(folder / "logs.csv", table, "%.10g", ",", header=header, comments="")
            spec = f"budget: {{average: {count // 10}}}\nhistory: logs.csv\n"
            (folder / "network.yaml").write_text(spec, encoding="utf-8")
            used = measure([SENSORPLAN, "plan", "network.yaml", "-o", "plan.bin"], folder)
            assert used.status == 0, used.output
            station = Station(load_plan(folder / "plan.bin"))
            size_kb = (folder / "plan.bin").stat().st_size / 1000
        start = time.process_time()
        ask(station, values[8760:], 8760)
        query_ms = 1000 * (time.process_time() - start) / 200
        cells = (used.cpu_s, used.peak_mb, size_kb, query_ms)
        rows.append([f"{count:,}", *(f"{x:,.{int(x < 100)}f}" for x in cells)])
    header = ("nodes", "plan (CPU s)", "peak memory (MB)", "plan.bin (kB)", "a query (CPU ms)")
    publish(PAGE, "speed", header, rows)


if __name__ == "__main__":
    main(speed, saving, shifted, questions, lifetime, alarms, shapes)
