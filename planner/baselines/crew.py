"""Sharing a trial's work between this process and one more."""

import os
import signal
from collections import deque
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from multiprocessing import get_context, parent_process
from threading import Thread
from typing import Literal, Self

from planner.baselines.trials import Runs, Trial
from planner.compiled import COMPILING
from planner.progress import listening, report
from runtime.spec import Budget

Task = tuple[Literal["plans", "baselines"], Budget]
STAGE = "Planning, tuning the baselines and running queries"

_adopted: list[Trial] = []


class Crew:
    """A task's result does not depend on who runs it."""

    def __init__(self, trial: Trial, parallel: bool) -> None:
        self._trial = trial
        self._other = None
        if parallel:
            self._other = ProcessPoolExecutor(1, get_context("spawn"), _adopt, (replace(trial),))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._other:
            self._other.shutdown()

    def run(self, tasks: Iterable[Task]) -> dict[Task, dict[str, Runs]]:
        waiting, outer = deque(dict.fromkeys(tasks)), copy_context()
        count, results = len(waiting), dict[Task, dict[str, Runs]]()

        def relay(stage: str, *_: int) -> None:
            outer.run(report, stage if stage == COMPILING else STAGE, len(results), count)

        def work(elsewhere: ProcessPoolExecutor | None) -> None:
            while task := _next(waiting):
                if elsewhere:
                    results[task] = elsewhere.submit(_run_adopted, task).result()
                else:
                    relay(STAGE)
                    results[task] = _run(self._trial, task)

        with ThreadPoolExecutor(1) as feeder, listening(relay):
            fed = feeder.submit(work, self._other) if self._other else None
            try:
                work(None)
            finally:
                waiting.clear()
            if fed:
                fed.result()
        return results


def _next(waiting: deque[Task]) -> Task | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


def _run(trial: Trial, task: Task) -> dict[str, Runs]:
    kind, budget = task
    return trial.plans(budget) if kind == "plans" else trial.baselines(budget)


def _adopt(trial: Trial) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # End on Ctrl-C without a second traceback.
    Thread(target=_end_with_parent, daemon=True).start()
    _adopted.append(trial)


def _end_with_parent() -> None:
    """A pool's worker would otherwise wait for ever on a parent that was killed."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _run_adopted(task: Task) -> dict[str, Runs]:
    return _run(_adopted[0], task)
