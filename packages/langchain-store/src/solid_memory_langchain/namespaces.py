"""Which user a namespace is about, and which namespaces a listing asks for."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from langgraph.store.base import ListNamespacesOp, MatchCondition

from solid_memory import InvalidInputError

Namespace = tuple[str, ...]
UserOf = Callable[[Namespace], str | None]
Shared = Iterable[Sequence[str]] | UserOf | bool

USER = "{user}"
_DEFAULT = (("memories", USER), (USER, "memories"))
# With "~" rather than "%", which deepagents refuses in a namespace.
_ESCAPE = re.compile("~(2E|00|7E)")
_UNFIT = re.compile("[.\0]|~(?=2E|00|7E)")


def to_label(user: str) -> str:
    """A namespace label for any user id, such as an email address. `from_label` reverses it."""
    if not isinstance(user, str) or not user:
        raise InvalidInputError("a user id must be a string, and not empty")
    return _UNFIT.sub(lambda found: f"~{ord(found[0]):02X}", user)


def from_label(label: str) -> str:
    """The user id that a label stands for. One that `to_label` would not give stands for itself."""
    user = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), label)
    return user if user and to_label(user) == label else label


def user_finder(shared: Shared, user: str | None) -> UserOf:
    """A function from a namespace to the one user that it is about, if there is one."""
    if callable(shared):
        return shared
    patterns = _patterns(shared, user)

    @lru_cache(maxsize=4096)
    def user_of(namespace: Namespace) -> str | None:
        users: set[str | None] = set()
        for pattern in patterns:
            if len(pattern) == len(namespace):
                pairs = list(zip(pattern, namespace, strict=True))
                if all(part in (label, "*", USER) for part, label in pairs):
                    named = [from_label(label) for part, label in pairs if part == USER]
                    users.update(named or [user])
        return users.pop() if len(users) == 1 else None

    return user_of


def spans_users(shared: Shared, user: str | None, prefix: Namespace) -> bool:
    """Whether a prefix stops short of the label that would say whose namespace it is."""
    patterns = () if callable(shared) else _patterns(shared, user)
    return not prefix or any(
        USER in pattern[len(prefix) :]
        and all(part in (label, "*") for part, label in zip(pattern, prefix, strict=False))
        for pattern in patterns
    )


def _patterns(shared: Iterable[Sequence[str]] | bool, user: str | None) -> list[Namespace]:
    if isinstance(shared, bool):
        return [*_DEFAULT, *([("memories",)] if user else [])]
    return [_checked(pattern, user) for pattern in shared]


def _checked(pattern: Sequence[str], user: str | None) -> Namespace:
    if isinstance(pattern, str) or not all(isinstance(part, str) for part in pattern):
        raise InvalidInputError(f'shared takes a list of tuples, such as [("memories", "{USER}")]')
    if USER not in pattern and user is None:
        raise InvalidInputError(
            f"the shared pattern {tuple(pattern)} has no {USER}; add one, or set user="
        )
    return tuple(pattern)


def listed(namespaces: Iterable[Namespace], op: ListNamespacesOp) -> list[Namespace]:
    """One page of the sorted namespaces that match."""
    for condition in op.match_conditions or ():
        namespaces = [namespace for namespace in namespaces if _matches(condition, namespace)]
    if op.max_depth is not None:
        namespaces = dict.fromkeys(namespace[: op.max_depth] for namespace in namespaces)
    return list(namespaces)[op.offset : op.offset + op.limit]


def _matches(condition: MatchCondition, namespace: Namespace) -> bool:
    if condition.match_type not in ("prefix", "suffix"):
        raise InvalidInputError(f"there is no match type {condition.match_type!r}")
    path = condition.path
    if len(path) > len(namespace):
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - len(path)
    return all(part in ("*", label) for part, label in zip(path, namespace[start:], strict=False))
