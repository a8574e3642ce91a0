"""The one filter language: conditions on JSON values, compiled to functions."""

import operator
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from solid_memory.errors import InvalidInputError, LimitError
from solid_memory.index.words import fold, fold_label
from solid_memory.model.limits import NESTING_DEPTH
from solid_memory.model.times import parse_time

Predicate = Callable[[Any], bool]

_MISSING = object()
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_RANGES = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def compile_filter(condition: object, depth: int = 0) -> Predicate:
    """Compile a filter into a function that tests a JSON value.

    Args:
        condition: A value to compare with, or a mapping from field names and operators to
            conditions, such as `{"age": {"$gte": 18}}`. A dotted name reaches a nested field.
        depth: How deeply the condition is nested in another. Leave it at 0.

    Returns:
        A function that returns whether a value meets the condition.

    Raises:
        InvalidInputError: If an operator is unknown or has the wrong type of operand, or a key is
            not a string.
        LimitError: If the condition is nested too deeply.
    """
    if depth > NESTING_DEPTH:
        raise LimitError(f"a filter may be nested at most {NESTING_DEPTH} deep")
    if not isinstance(condition, Mapping):
        return _equals(condition)
    if not condition:
        return lambda value: isinstance(value, dict)
    tests = []
    for key, operand in condition.items():
        if not isinstance(key, str):
            raise InvalidInputError("a filter's keys must be strings")
        make = _operator if key.startswith("$") else _field
        tests.append(make(key, operand, depth + 1))
    return _all(tests)


def _all(tests: list[Predicate]) -> Predicate:
    if len(tests) == 1:
        return tests[0]

    def passes(value: object) -> bool:
        for test in tests:  # noqa: SIM110 - all() is three times slower, for every record
            if not test(value):
                return False
        return True

    return passes


def _field(key: str, condition: object, depth: int) -> Predicate:
    """Return a test of one field. A key with dots is a path, unless the value has that very key."""
    test, path = compile_filter(condition, depth), key.split(".")

    def passes(value: object) -> bool:
        if not isinstance(value, dict):
            return False
        if key in value:
            return test(value[key])
        for step in path:
            value = value.get(step, _MISSING) if isinstance(value, dict) else _MISSING
        return test(value)

    return passes


def _operator(name: str, operand: object, depth: int) -> Predicate:
    if name in _RANGES:
        return _range(name, operand)
    match name:
        case "$eq":
            return _equals(operand)
        case "$ne":
            return _not(_equals(operand))
        case "$in" | "$nin":
            among = _any([_equals(each) for each in _as_list(name, operand)])
            return among if name == "$in" else _not(among)
        case "$exists":
            return lambda value: (value is not _MISSING) == bool(operand)
        case "$contains" | "$icontains":
            convert: Callable[[str], str] = fold if name == "$icontains" else str
            part = convert(_as_string(name, operand))
            return lambda value: isinstance(value, str) and part in convert(value)
        case "$ieq":
            label = fold_label(_as_string(name, operand))
            return lambda value: isinstance(value, str) and fold_label(value) == label
        case "$some":
            test = compile_filter(operand, depth)
            return lambda value: (
                test(value) or (isinstance(value, list | tuple) and any(map(test, value)))
            )
        case "$and" | "$or":
            tests = [compile_filter(each, depth) for each in _as_list(name, operand)]
            return _all(tests) if name == "$and" else _any(tests)
        case "$not":
            return _not(compile_filter(operand, depth))
    raise InvalidInputError(f"there is no filter operator {name!r}")


def _as_string(name: str, operand: object) -> str:
    if not isinstance(operand, str):
        raise InvalidInputError(f"{name} takes a string")
    return operand


def _as_list(name: str, operand: object) -> list[object]:
    if not isinstance(operand, list | tuple):
        raise InvalidInputError(f"{name} takes a list")
    return list(operand)


def _any(tests: list[Predicate]) -> Predicate:
    return lambda value: any(test(value) for test in tests)


def _not(test: Predicate) -> Predicate:
    return lambda value: not test(value)


def _equals(wanted: object) -> Predicate:
    if wanted is None:
        return lambda value: value is None or value is _MISSING
    if isinstance(wanted, str):
        return lambda value: value == wanted
    return lambda value: _same(value, wanted)


def _same(value: object, wanted: object) -> bool:
    """Return whether two values are equal as JSON, in which true is not 1."""
    if isinstance(value, list) and isinstance(wanted, list | tuple):
        return len(value) == len(wanted) and all(map(_same, value, wanted))
    if isinstance(value, dict) and isinstance(wanted, Mapping):
        return value.keys() == wanted.keys() and all(_same(value[k], wanted[k]) for k in value)
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)


def _range(name: str, bound: object) -> Predicate:
    """Return a test for an operator such as `$gt`. Two ISO 8601 strings are compared as times."""
    compare = _RANGES[name]
    if type(bound) is not bool and isinstance(bound, int | float):
        return lambda value: type(value) in (int, float) and compare(value, bound)
    if isinstance(bound, datetime) and bound.tzinfo:
        return lambda value: (other := _as_time(value)) is not None and compare(other, bound)
    if not isinstance(bound, str):
        raise InvalidInputError(f"{name} takes a number or a string")
    moment = _as_time(bound)

    def passes(value: object) -> bool:
        if not isinstance(value, str):
            return False
        other = moment and _as_time(value)
        return bool(compare(other, moment) if other and moment else compare(value, bound))

    return passes


def _as_time(value: object) -> datetime | None:
    if isinstance(value, str):
        return parse_time(value) if _DATE.match(value) else None
    return value if isinstance(value, datetime) else None
