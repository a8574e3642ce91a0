"""Namespace patterns, which say whom a namespace is about, and the filters of a listing.

This module imports no framework, because the command line loads it to erase a user.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import solid_memory

if TYPE_CHECKING:
    from langgraph.store.base import ListNamespacesOp, MatchCondition

Namespace = tuple[str, ...]
UserOf = Callable[[Namespace], str | None]
Shared = Iterable[Sequence[str]] | UserOf | bool

USER, TENANT, ANY = "{user}", "{tenant}", "{any}"
_WILDCARDS = ("*", USER, TENANT, ANY)
_DEFAULT = (("memories", USER), (USER, "memories"))
_USERS = "users"
# A pattern is never this long, so a deeper namespace is judged by its first labels.
_MAX_DEPTH = 100
# Escapes start with "~" because deepagents refuses "%" in a namespace.
_ESCAPE = re.compile("~(2E|00|7E)")
_NEEDS_ESCAPE = re.compile("[.\0]|~(?=2E|00|7E)")


def to_label(user: str) -> str:
    """Return a valid namespace label for any user id, such as an email address.

    LangGraph allows no "." in a label, so this escapes it. `from_label` reverses the change.

    Args:
        user: The user's id.

    Raises:
        InvalidInputError: If the id is empty or is not a string.
    """
    if not isinstance(user, str) or not user:
        raise solid_memory.InvalidInputError("a user id must be a string, and not empty")
    return _NEEDS_ESCAPE.sub(lambda found: f"~{ord(found[0]):02X}", user)


def from_label(label: str) -> str:
    """Return the user id that a namespace label stands for.

    Args:
        label: A label from `to_label`. Any other label is returned unchanged.
    """
    user = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), label)
    return user if user and to_label(user) == label else label


class Patterns:
    """Finds the user of a namespace, from an app's `shared`, `user` and `tenant` settings."""

    def __init__(self, shared: Shared, user: str | None, tenant: str | None = None) -> None:
        self._user, self._tenant = user, tenant
        self._function = shared if callable(shared) else None
        self.are_custom = not isinstance(shared, bool)
        """Whether the app gave its own patterns or function."""
        if isinstance(shared, bool):
            self._patterns = [*_DEFAULT, *([("memories",)] if user else [])]
        else:
            self._patterns = [] if callable(shared) else list(map(self._check_pattern, shared))
        self._cached_match = lru_cache(maxsize=4096)(self._match)

    def shared_user(self, namespace: Namespace) -> str | None:
        """Return the user that a shared namespace is about, or None if it is not shared."""
        return self._function(namespace) if self._function else self._cached_match(namespace)

    def belongs_to(self, namespace: Namespace) -> str | None:
        """Return the user to whom a namespace belongs, whether or not it is shared."""
        for end in range(min(len(namespace), _MAX_DEPTH), 0, -1):
            if user := self._try_shared_user(namespace[:end], is_whole=end == len(namespace)):
                return user
        if namespace[:1] == (_USERS,) and namespace[1:] and not self._is_a_tenant(namespace):
            return from_label(namespace[1])
        return self._user if namespace else None

    def spans_users(self, prefix: Namespace) -> bool:
        """Return whether a prefix ends before the label that names the user or the tenant."""
        return not prefix or any(
            {USER, TENANT}.intersection(pattern[len(prefix) :]) and _fits(pattern, prefix)
            for pattern in self._patterns
        )

    def earlier_users(self, namespace: Namespace) -> set[str]:
        """Return the other users to whom a namespace may have belonged under earlier patterns.

        The default patterns assign ("memories", company, user) to the company. Release 0.1 ignored
        the label that a "*" matched, rather than reading it as a tenant.
        """
        if not self.are_custom or (user := self.belongs_to(namespace)) is None:
            return set()
        has_star = any("*" in each[: each.index(USER)] for each in self._patterns if USER in each)
        earlier = [
            _defaults().belongs_to(namespace),
            has_star and solid_memory.split_tenant(user)[0],
        ]
        return {each for each in map(solid_memory.literal_user, earlier) if each and each != user}

    def namespaces_of(self, user: str, tenant: str | None) -> list[Namespace]:
        """Return the user's shared namespaces, except those whose pattern keeps a wildcard."""
        labels = {USER: to_label(user)}
        if tenant is not None:
            labels |= dict.fromkeys((TENANT, "*"), to_label(tenant))
        filled = (tuple(labels.get(part, part) for part in each) for each in self._patterns)
        return [each for each in filled if set(each).isdisjoint(_WILDCARDS)]

    def _try_shared_user(self, namespace: Namespace, *, is_whole: bool) -> str | None:
        try:
            return self.shared_user(namespace)
        except (IndexError, ValueError):
            if is_whole:
                raise
            return None  # The app's function may expect whole namespaces, and fail on a prefix.

    def _is_a_tenant(self, namespace: Namespace) -> bool:
        """Return whether the app's own patterns give the label after "users" another meaning."""
        return any(
            pattern[0] == _USERS and USER in pattern[2:] and _fits(pattern, namespace)
            for pattern in self._patterns
        )

    def _match(self, namespace: Namespace) -> str | None:
        fitting = (p for p in self._patterns if len(p) == len(namespace) and _fits(p, namespace))
        users = {user for pattern in fitting for user in self._users_in(pattern, namespace)}
        return users.pop() if len(users) == 1 else None

    def _users_in(self, pattern: Namespace, namespace: Namespace) -> list[str | None]:
        first = pattern.index(USER) if USER in pattern else 0
        pairs = list(zip(pattern, namespace, strict=True))
        tenants = [
            label
            for at, (part, label) in enumerate(pairs)
            if part == TENANT or (part == "*" and at < first)
        ]
        named: list[str | None] = [from_label(label) for part, label in pairs if part == USER]
        users = named or [self._user]
        if not tenants:
            return users
        # No label holds a ".", so joining several with one is unambiguous.
        tenant = from_label(tenants[0]) if len(tenants) == 1 else ".".join(tenants)
        is_named = solid_memory.literal_user(tenant) is not None
        return [
            solid_memory.in_tenant(user, tenant)
            if user and is_named and solid_memory.literal_user(user)
            else None
            for user in users
        ]

    def _check_pattern(self, pattern: Sequence[str]) -> Namespace:
        if isinstance(pattern, str) or not all(isinstance(part, str) for part in pattern):
            raise solid_memory.InvalidInputError(
                f'shared takes a list of tuples, such as [("memories", "{USER}")]'
            )
        checked = tuple(pattern)
        if USER not in checked and self._user is None:
            raise solid_memory.InvalidInputError(
                f"the shared pattern {checked} has no {USER}; add one, or set user="
            )
        before = checked[: checked.index(USER)] if USER in checked else ()
        if self._tenant is not None and (TENANT in checked or "*" in before):
            raise solid_memory.InvalidInputError(
                f"the shared pattern {checked} names a tenant, and so does tenant=; "
                f"remove one, or write {ANY} for a label that is no tenant"
            )
        return checked


@cache
def _defaults() -> Patterns:
    return Patterns(True, None)


def _fits(pattern: Namespace, namespace: Namespace) -> bool:
    """Return whether a pattern matches a namespace, up to the length of the shorter one."""
    pairs = zip(pattern, namespace, strict=False)
    return all(part == label or part in _WILDCARDS for part, label in pairs)


def personal_data() -> solid_memory.PersonalData:
    """Return hooks that use the default patterns to find the user of an item that has none."""

    def user_of(memory: solid_memory.Memory) -> str | None:
        return _defaults().belongs_to(memory.collection)

    def labels_of(memory: solid_memory.Memory) -> list[str]:
        one_person = (memory.app or "").partition(" for ")[2]
        return [*map(from_label, (*memory.collection, memory.key or "")), one_person]

    return solid_memory.PersonalData(user_of, labels_of)


def filter_namespaces(namespaces: Iterable[Namespace], op: ListNamespacesOp) -> list[Namespace]:
    """Return the requested page of the sorted namespaces that match a listing's conditions."""
    for condition in op.match_conditions or ():
        namespaces = [namespace for namespace in namespaces if _matches(condition, namespace)]
    if op.max_depth is not None:
        namespaces = dict.fromkeys(namespace[: op.max_depth] for namespace in namespaces)
    return list(namespaces)[op.offset : op.offset + op.limit]


def _matches(condition: MatchCondition, namespace: Namespace) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise solid_memory.InvalidInputError(f"there is no match type {condition.match_type!r}")
    path = condition.path
    if len(path) > len(namespace):
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - len(path)
    return all(part in ("*", label) for part, label in zip(path, namespace[start:], strict=False))
