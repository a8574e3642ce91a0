"""Translation of mem0's filters into the core's JSON filters."""

from collections.abc import Collection, Mapping
from typing import Any

from solid_memory import InvalidInputError, literal_user
from solid_memory_mem0.mapping import SESSION_FIELDS

Filter = Mapping[str, Any]

_GROUPS = {"AND": "$and", "$and": "$and", "OR": "$or", "$or": "$or", "NOT": "$not", "$not": "$not"}
_POSITIVE = ("eq", "gt", "gte", "lt", "lte", "in", "contains", "icontains")
_NEGATIVE = {"ne": "$eq", "nin": "$in"}
_PRESENT = {"$ne": None}


def translate(filters: Filter, optional: Collection[str] = ()) -> dict[str, Any]:
    """Return the core's JSON filter for a mem0 filter.

    A record that lacks a field named in `optional` passes the condition on that field, except
    inside a `NOT` group.
    """
    parts: list[Any] = []
    for key, condition in filters.items():
        if group := _GROUPS.get(key):
            inner = [
                translate(each, () if group == "$not" else optional)
                for each in _members(key, condition)
            ]
            parts.append({"$not": {"$or": inner}} if group == "$not" else {group: inner})
        elif key in optional:
            parts += [{"$or": [{key: None}, {key: test}]} for test in _tests(condition)]
        else:
            parts += [{key: test} for test in _tests(condition)]
    return {"$and": parts} if parts else {}


def _members(name: str, group: object) -> list[Filter]:
    if not isinstance(group, list) or not all(isinstance(each, Mapping) for each in group):
        raise InvalidInputError(f"{name} takes a list of filters")
    return group


def _tests(condition: object) -> list[dict[str, Any]]:
    """Return the core's conditions for one field's condition. All of them must hold."""
    if isinstance(condition, list | tuple):
        condition = {"in": condition}
    elif not isinstance(condition, Mapping):
        return [_PRESENT if condition == "*" else {"$some": {"$eq": condition}}]
    tests: list[dict[str, Any]] = []
    for name, operand in condition.items():
        if name in _POSITIVE:
            tests.append({"$some": {f"${name}": operand}})
        elif name in _NEGATIVE:
            tests += [_PRESENT, {"$not": {"$some": {_NEGATIVE[name]: operand}}}]
        else:
            raise InvalidInputError(f"there is no filter operator {name!r}")
    return tests


def named_user(filters: Filter) -> str | None:
    """Return the user that every match must have, or None unless the filters name exactly one."""
    condition = filters.get("user_id")
    if isinstance(condition, Mapping):
        condition = condition.get("eq", condition.get("in"))
    if isinstance(condition, list) and len(condition) == 1:
        condition = condition[0]
    nested = [
        named_user(each) for key in ("AND", "$and") for each in _members(key, filters.get(key, []))
    ]
    users = {literal_user(condition), *nested} - {None}
    return users.pop() if len(users) == 1 else None


def session_ids(filters: Filter, *, wildcards: bool = False) -> dict[str, str]:
    """Return the user, agent and run ids that a write or a deletion is for.

    With `wildcards`, the agent or the run may be "*", provided that a user is named.
    """
    given = {name: filters.get(name) for name in SESSION_FIELDS}
    ids = {name: str(value).strip() for name, value in given.items() if value is not None}
    if not ids:
        hint = "; reset() erases all" if wildcards else ""
        raise InvalidInputError(f"give a user_id, an agent_id or a run_id{hint}")
    for name, value in ids.items():
        if not value or isinstance(given[name], Mapping | list | tuple | set):
            raise InvalidInputError(f"{name} must be one id, and not blank")
        if value == "*" and (name == "user_id" or not (wildcards and "user_id" in ids)):
            raise InvalidInputError(f'{name}="*" would stand for everyone; name one id')
    return ids
