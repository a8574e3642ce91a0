"""The types beyond JSON that LangGraph's database stores take, in the form that they give back."""

from dataclasses import fields, is_dataclass
from datetime import date, time
from enum import Enum
from typing import Any
from uuid import UUID

from solid_memory import InvalidInputError, LimitError

_PLAIN = frozenset({str, float, bool, type(None)})
# An integer is read back only if it takes at most 4,300 characters, with its sign.
_TOO_LOW, _TOO_HIGH = -(10**4299), 10**4300


def as_json(value: object) -> Any:
    """Any other type is left for the store to refuse."""
    try:
        return _converted(value)
    except RecursionError:
        raise LimitError("the value is nested too deep") from None


def _converted(value: object) -> object:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, dict):
        return {_checked(key): _converted(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_converted(item) for item in value]
    if isinstance(value, Enum):
        return _converted(value.value)
    if isinstance(value, date | time):
        return value.isoformat()
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: _converted(getattr(value, each.name)) for each in fields(value)}
    return str(value) if isinstance(value, UUID) else _checked(value)


def _checked(value: object) -> object:
    if isinstance(value, int) and not _TOO_LOW < value < _TOO_HIGH:
        raise InvalidInputError(
            "an integer may be at most 4,300 characters long; store a longer one as a string"
        )
    return value
