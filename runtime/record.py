"""The base of everything that is stored: frozen, typed, and checked as it is decoded."""

from typing import Annotated

import msgspec

Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Index = Annotated[int, msgspec.Meta(ge=0)]


class Record(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Subclasses repeat `frozen=True`, which type checkers do not inherit."""


def require(condition: object, message: str) -> None:
    """Check an invariant in `__post_init__`, where decoding reports it with the field's path."""
    if not condition:
        raise ValueError(message)
