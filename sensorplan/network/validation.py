"""Holding a document against a model, with faults told in the user's terms."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from sensorplan.network.document import Document, Key
from sensorplan.problems import Place, Problems, quoted, suggestion

Model = TypeVar("Model", bound=BaseModel)
_CAUSES = {
    "float_parsing": "should be a number",
    "float_type": "should be a number",
    "int_parsing": "should be a whole number",
    "int_type": "should be a whole number",
    "finite_number": "should be a finite number",
    "bool_parsing": "should be true or false",
    "bool_type": "should be true or false",
    "string_type": "should be text",
    "string_too_short": "should not be empty",
    "model_type": "should hold keys and values",
    "dict_type": "should hold keys and values",
    "list_type": "should be a list",
    "tuple_type": "should be a list, such as [1, 2]",
    "too_short": "should have at least {min_length} entries",
    "too_long": "should have at most {max_length} entries",
    "greater_than": "should be more than {gt:g}",
    "greater_than_equal": "should be at least {ge:g}",
    "less_than": "should be less than {lt:g}",
    "less_than_equal": "should be at most {le:g}",
    "literal_error": "should be {expected}",
    "value_error": "{error}",
}


def validate(model: type[Model], document: Document, problems: Problems) -> Model:
    """Return the document as a `model`, or raise everything that `problems` then holds."""
    try:
        result = model.model_validate(document.root)
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
        for error in errors:
            if not _is_echo(error, errors, model):
                line, keys = document.trace(error["loc"])
                problems.add(Place(document.path, line), _cause(error, keys, model))
    problems.settle()
    return result


def _is_echo(error: ErrorDetails, errors: list[ErrorDetails], model: type[BaseModel]) -> bool:
    """Whether another error says it better: a list is short for a bad entry, or a key misspelt."""
    *parent, key = error["loc"]
    if error["type"] == "too_short":
        return bool(len(error["input"]) >= error["ctx"]["min_length"])
    if error["type"] != "missing" or not isinstance(error["input"], dict):
        return False
    strangers = error["input"].keys() - _fields_at(model, parent).keys()
    return any(suggestion(stranger, [str(key)]) for stranger in strangers)


def _cause(error: ErrorDetails, keys: list[Key], model: type[BaseModel]) -> str:
    *parent, key = error["loc"]
    given, kind = error["input"], error["type"]
    if kind in ("extra_forbidden", "unexpected_keyword_argument"):
        inside = f" in {_dotted(keys[:-1])}" if keys[:-1] else ""
        return f"unknown key {quoted(key)}{inside}{_mend(str(key), parent, model)}"
    if kind == "missing":
        lack = f"the key {quoted(key)}" if isinstance(key, str) else "two entries"
        return f"{_dotted(keys[:-1] if keys[-1:] == [key] else keys) or 'the file'} needs {lack}"
    context = error.get("ctx", {})
    cause = _CAUSES[kind].format(**context) if kind in _CAUSES else error["msg"]
    if kind == "model_type":
        cause += f", among {', '.join(_fields_at(model, error['loc']))}"
    if not isinstance(given, str) or not given:
        return f"{_dotted(keys)} {cause}"
    if kind == "literal_error":
        cause += suggestion(given, context["expected"].split("'")[1::2])
    if kind == "float_parsing" and "," in given:
        cause += ", with a point for decimals and no comma"
    return f"{_dotted(keys)} is {quoted(given)}, but {cause}"


def _mend(key: str, parent: Sequence[Key], model: type[BaseModel]) -> str:
    known = _fields_at(model, parent)
    if parent[:1] == ["travel"] and re.fullmatch(r"-?[\d.]+", key):
        return "; put a position in brackets, and write decimals with a point"
    if "at" in known and key.lower() in ("x", "y", "z", "lat", "lon", "latitude", "longitude"):
        return "; give the position as `at: [x, y]` or `at: [latitude, longitude]`"
    if key.isdigit():
        return "; write decimals with a point, since a comma starts a new key"
    if ":" in key:
        return "; put a space after the colon"
    homes = [name for name in _fields_at(model, []) if key in _fields_at(model, [name])]
    if key in _fields_at(model, []):
        return "; it belongs at the top level, with no indent"
    homes[:0] = [name for name in known if key in _fields_at(model, [*parent, name])]
    if homes and key.lower() not in known:
        return f"; it belongs under `{homes[0]}`"
    return suggestion(key, known) or f"; the keys here are {', '.join(known)}"


def _fields_at(model: type[BaseModel], keys: Sequence[Key]) -> dict[str, Any]:
    """Return the keys, and their types, that are allowed inside the value at `keys`."""
    fields = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    for index, key in enumerate(keys):
        if key in fields:
            inner = next(_models_in(fields[str(key)]), None)
            return _fields_at(inner, keys[index + 1 :]) if inner else {}
    return fields


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _dotted(keys: Sequence[Key]) -> str:
    """Name a value by its keys. The line already says which entry of a list is meant."""
    return ".".join(key for key in keys if isinstance(key, str))
