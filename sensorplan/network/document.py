"""YAML as dicts, lists and text that remember their lines.

Scalars stay as typed, and the models give them their types, so that the ids `no`, `001` and `1e3`
survive. The tree is built from libyaml's events: that is several times quicker than PyYAML's own
composer, and lets a limit stop the reading as soon as it is passed.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.events import (
    AliasEvent,
    DocumentEndEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
)

from runtime.spec import MAX_NODES
from sensorplan.problems import Place, Problems, quoted

MAX_BYTES = 50_000_000
MAX_DEPTH = 20
TOO_MANY_NODES = f"there are more than {MAX_NODES:,} nodes, which is the limit"
_TOO_LARGE = f"the file expands past {MAX_BYTES // 1_000_000} MB, which is the limit"
_NULLS = frozenset(["", "~", "null", "Null", "NULL"])
_NAMING_KEYS = frozenset(["id", "start", "next", "name"])
Key = str | int


class Mapping(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


class Items(list[Any]):
    __slots__ = ("lines",)
    lines: list[int]


@dataclass(frozen=True)
class Document:
    path: Path
    root: Mapping

    def place(self, *keys: Key) -> Place:
        """Return where the value at `keys` stands, or else the nearest thing that would hold it."""
        return Place(self.path, self.trace(keys)[0])

    def trace(self, keys: Sequence[Key]) -> tuple[int, list[Key]]:
        """Follow those of `keys` that are in the file. Return the line and the keys used."""
        value: Any = self.root
        line, used = 0, []
        for key in keys:
            in_items = isinstance(value, Items) and isinstance(key, int) and key < len(value)
            if in_items or (isinstance(value, Mapping) and key in value):
                line, value = value.lines[key], value[key]
                used.append(key)
        return line, used


def read_document(path: Path, problems: Problems) -> Document:
    """Read a YAML file. Repeated keys go to `problems`; what stops the reading is raised."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Place(path).error(_TOO_LARGE)
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        root = _Builder(content, path, problems).document()
    except OSError as error:
        raise Place(path).error(f"cannot be read: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        place = Place(path, content.count(b"\n", 0, error.position) + 1)
        raise place.error(f"this is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, path, content) from None
    if not isinstance(root, Mapping):
        raise Place(path).error("this is not a network: it should hold keys such as `budget:`")
    return Document(path, root)


def _syntax_error(error: yaml.MarkedYAMLError, path: Path, content: bytes) -> Exception:
    line = error.problem_mark.line + 1 if error.problem_mark else 0
    cause = f"this is not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" {error.context} from line {error.context_mark.line + 1}"
    lines = content.splitlines()
    text = b"".join(lines[line - 1 : line])
    if text.lstrip(b" ").startswith(b"\t"):
        cause += "; indent with spaces, not tabs"
    elif "\N{NO-BREAK SPACE}".encode() in b"".join(lines[max(0, line - 2) : line]):
        cause += "; there is a no-break space, as pasted text may; retype the spaces"
    elif text.startswith(b"```"):
        cause += "; remove the ``` lines that came with the pasted text"
    elif b"\\" in text:
        cause += "; put a path with backslashes in single quotes"
    elif b"*" in text:
        cause += "; put a pattern that starts with * in quotes"
    return Place(path, line).error(cause)


class _Builder:
    """`size` counts the characters read so far, with each alias at the size of what it names."""

    def __init__(self, content: bytes, path: Path, problems: Problems) -> None:
        self.event: Any = yaml.CBaseLoader(content).get_event
        self.path = path
        self.problems = problems
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.size = 0

    def document(self) -> Any:
        self.event()
        root = None
        while type(start := self.event()) is yaml.DocumentStartEvent:
            if (value := self.value(self.event(), 0)) and root:
                raise self.place(start).error("a second YAML document starts here; keep one")
            root = root or value
            assert type(self.event()) is DocumentEndEvent
        return root

    def place(self, event: Any) -> Place:
        return Place(self.path, event.start_mark.line + 1)

    def value(self, event: Any, depth: int, key: str = "") -> Any:
        kind, before = type(event), self.size
        value: Any
        if kind is ScalarEvent:
            value = event.value
            self.size += len(value) + 2
            if value in _NULLS and not event.style and not (value and key in _NAMING_KEYS):
                value = None
        elif kind is AliasEvent:
            return self.alias(event)
        elif depth > MAX_DEPTH:
            raise self.place(event).error(f"this is nested more than {MAX_DEPTH} deep")
        else:
            self.size += 2
            is_roster = depth == 1 and key == "nodes"
            value = (
                self.mapping(depth) if kind is MappingStartEvent else self.items(depth, is_roster)
            )
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def alias(self, event: Any) -> Any:
        if event.anchor not in self.anchors:
            raise self.place(event).error(f"no finished &{event.anchor} comes before this alias")
        value, size = self.anchors[event.anchor]
        self.size += size
        if self.size > MAX_BYTES:
            raise self.place(event).error(_TOO_LARGE)
        return value

    def items(self, depth: int, is_roster: bool) -> Items:
        items = Items()
        items.lines = []
        while type(event := self.event()) is not SequenceEndEvent:
            if is_roster and len(items) == MAX_NODES:
                raise self.place(event).error(TOO_MANY_NODES)
            items.lines.append(event.start_mark.line + 1)
            items.append(self.value(event, depth + 1))
        return items

    def mapping(self, depth: int) -> Mapping:
        mapping = Mapping()
        lines = mapping.lines = {}
        while type(event := self.event()) is not MappingEndEvent:
            line = event.start_mark.line + 1
            if type(event) is not ScalarEvent:
                raise self.place(event).error("a key should be plain text")
            key = event.value
            self.size += len(key) + 2
            if key in lines:
                cause = f"the key {quoted(key)} is repeated from line {lines[key]}; keep one"
                self.problems.add(self.place(event), cause)
            lines[key] = line
            mapping[key] = self.value(self.event(), depth + 1, key)
        if "<<" in mapping:
            self.merge(mapping)
        return mapping

    def merge(self, mapping: Mapping) -> None:
        sources = mapping.pop("<<")
        for source in sources if isinstance(sources, Items) else [sources]:
            if not isinstance(source, Mapping):
                raise Place(self.path, mapping.lines["<<"]).error("`<<` should name a mapping")
            for key in source:
                if key not in mapping:
                    mapping[key], mapping.lines[key] = source[key], source.lines[key]
