"""Conversion of the non-JSON types that LangGraph's database stores accept."""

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
    """Return a value with its dates, times, UUIDs, enums and dataclasses converted to JSON.

    The forms are those that the database stores return. Any other type is left unchanged, for the
    store to refuse.
    """
    try:
        return _convert(value)
    except RecursionError:
        raise LimitError("the value is nested too deep") from None


def _convert(value: object) -> object:
    if type(value) in _PLAIN:
        return value
    if isinstance(value, dict):
        return {_check_integer(key): _convert(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_convert(item) for item in value]
    if isinstance(value, Enum):
        return _convert(value.value)
    if isinstance(value, date | time):
        return value.isoformat()
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: _convert(getattr(value, each.name)) for each in fields(value)}
    return str(value) if isinstance(value, UUID) else _check_integer(value)


def _check_integer(value: object) -> object:
    if isinstance(value, int) and not _TOO_LOW < value < _TOO_HIGH:
        raise InvalidInputError(
            "an integer may be at most 4,300 characters long; store a longer one as a string"
        )
    return value
