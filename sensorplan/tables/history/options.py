"""What a user can say about their logs, and the limits on their size."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

from sensorplan.tables.sheet import Source

MAX_HISTORY_NODES = 2_000
MAX_CELLS = 50_000_000
TOO_MANY_NODES = (
    f"there are more than {MAX_HISTORY_NODES:,} nodes, which is the limit with a history;"
    " list fewer, or choose some with `history.only`"
)
TOO_MANY_CELLS = (
    f"the history has more than {MAX_CELLS // 10**6} million cells, the limit; keep its latest part"
)


@dataclass(frozen=True)
class Options:
    """The keys of `history`, with durations in seconds. docs/history-files.md explains them.

    `roster` holds the ids that the network lists, if it does; other nodes' readings are left out.
    `schedule_s` is the time between queries.
    """

    time: tuple[str, ...] = ()
    node: tuple[str, ...] = ()
    value: str | None = None
    only: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    dates: str | None = None
    decimal: str | None = None
    timezone: str | None = None
    every: float | None = None
    hold: float | None = None
    missing: tuple[str, ...] = ()
    encoding: str | None = None
    roster: Collection[str] = ()
    schedule_s: float | None = None

    def for_file(self, path: Path) -> "Options":
        """Set aside what describes other files, if `log` or `record` wrote this one."""
        with Source(path, "latin-1").open() as file:
            if file.readline(40).rstrip() != "time,node,value":
                return self
        return replace(self, time=(), node=(), value=None)

    def ignores(self, name: str) -> bool:
        return _matches(name, self.ignore)

    def keeps(self, name: str) -> bool:
        return not self.ignores(name) and (not self.only or _matches(name, self.only))


def setting(key: str, value: str) -> str:
    """Spell an option for a message, both as network.yaml and as `init` take it."""
    return f"`{key}: {value}` under `history` (with init, {flag_of(key)} {value})"


def flag_of(key: str) -> str:
    return "--step" if key == "every" else f"--{key}"


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(name == p or fnmatchcase(name.casefold(), p.casefold()) for p in patterns)
