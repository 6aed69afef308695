"""The kinds of value that network.yaml holds. Each arrives as text."""

import re
import unicodedata
import zoneinfo
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    WithJsonSchema,
    model_validator,
)

from runtime.spec import DAY_S
from sensorplan.durations import parse_duration
from sensorplan.problems import suggestion

# Far beyond any real quantity, yet small enough that its square and sums stay finite.
LARGEST = 1e30
T = TypeVar("T")


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _empty_is_absent(cls, given: Any) -> Any:
        if isinstance(given, dict) and None in given.values():
            known = {field.alias or name for name, field in cls.model_fields.items()}
            return {k: value for k, value in given.items() if value is not None or k not in known}
        return given


def _duration(given: object) -> float:
    return parse_duration(str(given))


def _lifetime(given: object) -> float:
    if re.fullmatch(r"\d\d? ?m", str(given), re.IGNORECASE):
        raise ValueError("m means minutes; give months in days, such as 180d")
    return _duration(given)


def _delay(given: object) -> float:
    return 0.0 if re.fullmatch(r"0(\.0*)? ?m?s?", str(given)) else _duration(given)


def _time_of_day(given: object) -> float:
    match = re.fullmatch(r"(\d\d?):([0-5]\d)(?::([0-5]\d))?", str(given))
    if match:
        hours, minutes, seconds = (int(part) for part in match.groups("0"))
        if (total := 3600 * hours + 60 * minutes + seconds) <= DAY_S:
            return total % DAY_S
    raise ValueError("should be a time on the 24-hour clock, such as 20:00")


def _timezone(name: str) -> str:
    try:
        zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        hint = suggestion(name, sorted(zoneinfo.available_timezones()))
        raise ValueError(f"should be a time zone's name, such as Europe/Paris{hint}") from None
    return name


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError("should be a text encoding, such as cp1252 or utf-16") from None
    return name


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _as_list(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _rising(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] >= pair[1]:
        raise ValueError("should be [low, high], with low below high")
    return pair


def _lowered(given: object) -> object:
    return given.lower() if isinstance(given, str) else given


Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST)]
Amount = Annotated[float, Field(ge=0, le=LARGEST)]
Weight = Annotated[float, Field(gt=0, le=LARGEST)]
Chance = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[
    str,
    Field(min_length=1),
    AfterValidator(_composed),
    WithJsonSchema({"type": ["string", "number"]}),
]
Duration = Annotated[float, BeforeValidator(_duration), WithJsonSchema({"type": "string"})]
Lifetime = Annotated[float, BeforeValidator(_lifetime), WithJsonSchema({"type": "string"})]
Delay = Annotated[float, BeforeValidator(_delay), WithJsonSchema({"type": ["string", "number"]})]
TimeOfDay = Annotated[float, BeforeValidator(_time_of_day), WithJsonSchema({"type": "string"})]
Timezone = Annotated[str, AfterValidator(_timezone)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Position = Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)]
Range = Annotated[tuple[Number, Number], AfterValidator(_rising)]
Costs = Annotated[
    tuple[Amount, ...],
    Field(min_length=1),
    BeforeValidator(_as_list, json_schema_input_type=Amount | list[Amount]),
]
Texts = Annotated[
    tuple[Text, ...],
    Field(min_length=1),
    BeforeValidator(_as_list, json_schema_input_type=Text | list[Text]),
]
Choice = Annotated[T, BeforeValidator(_lowered)]
