"""Finding the records that belong to a person, or may do, in order to erase or export them."""

import json
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from solid_memory.backends.resource import FORGOTTEN, app_partition, user_partition
from solid_memory.errors import InvalidInputError
from solid_memory.index.index import Index
from solid_memory.model.data import Memory
from solid_memory.model.fields import LABEL
from solid_memory.model.users import (
    OWNER,
    Person,
    in_tenant,
    label_of,
    person,
    split_tenant,
    stored_user,
)
from solid_memory.plugins.hookspecs import PersonalData
from solid_memory.plugins.registry import get_plugins
from solid_memory.repository.forgotten_texts import partitions_of
from solid_memory.repository.repository import Repository

DIRECTORY = "-directory"
"""The suffix of the framework name under which a fleet records whose store holds a key."""
_NO_HOOK = PersonalData()
_USER, _APP = user_partition(""), app_partition("")


class UserRecords(NamedTuple):
    """The records that a store holds about one person, including forgotten ones."""

    user: str
    """The person's label."""
    memories: list[Memory]
    """The records that belong to them."""
    unclaimed: list[Memory]
    """Records with no user that may be theirs, because their key or collection names them."""
    namesakes: list[str]
    """The labels of the users who have the same id in another tenant, and are other people."""


def checked_label(user: str, tenant: str | None) -> str:
    """Return the label for a user and tenant. Raise `InvalidInputError` for a blank or "*"."""
    if LABEL.clean("user", user).strip() == "*":
        raise InvalidInputError('"*" would stand for everyone; name one user')
    return in_tenant(user, tenant) if tenant is not None else stored_user(user) or user


def find_user(repository: Repository, label: str) -> UserRecords:
    """Return the records of the person with this label."""
    hooks: dict[str, PersonalData] = get_plugins().supplied("personal_data")
    user_id, tenant = split_tenant(label)
    with repository.locked_index() as index:
        # `OWNER` covers all of the owner's labels, but each of those covers only itself.
        who: Person = person(OWNER, repository.owners) if label == OWNER else (label,)
        names = {name.removeprefix(FORGOTTEN) for name in index.catalog().partitions}
        users = [split_tenant(n.removeprefix(_USER)) for n in names if n.startswith(_USER)]
        memories = _memories_in(index, dict.fromkeys(partitions_of(who)))
        userless = _memories_in(index, sorted(name for name in names if name.startswith(_APP)))
        others = [t for id, t in users if id == user_id and t != tenant]
        labels = [user_id if other is None else in_tenant(user_id, other) for other in others]
        namesakes = sorted(each for each in labels if _memories_in(index, partitions_of((each,))))
        # An app may have stored these before it was configured to read a tenant from their
        # namespace.
        without_tenant = _memories_in(index, partitions_of((user_id,))) if tenant else []
    unclaimed = [memory for memory in without_tenant if tenant in memory.collection]
    tenants = {each for _, each in users if each} | {tenant}
    for memory in userless:
        hook = hooks.get(memory.framework or "", _NO_HOOK)
        if (holder := _user_of(memory, hook)) is not None:
            if holder and holder in who:
                memories.append(memory)
        elif user_id in (named := {memory.key, *(hook.labels_of or _collection_labels)(memory)}):
            # A record that names another tenant is not this person's. One that names no tenant is
            # only reported for a person who has none.
            its_tenants = {split_tenant(memory.app or "")[1], *(named & tenants)} - {None}
            if tenant in (its_tenants or {None}):
                unclaimed.append(memory)
    return UserRecords(label, memories, unclaimed, namesakes)


def is_directory_entry(memory: Memory) -> bool:
    """Return whether a record only says which store of a fleet holds something."""
    return (memory.framework or "").endswith(DIRECTORY)


def _memories_in(index: Index, names: Iterable[str]) -> list[Memory]:
    """Return the memories in these partitions, including the forgotten ones."""
    both = [each for name in names for each in (name, FORGOTTEN + name)]
    return [memory for partition in index.partitions(both) for memory in partition.live()]


def _collection_labels(memory: Memory) -> Iterable[str]:
    return memory.collection


def _user_of(memory: Memory, hook: PersonalData) -> str | None:
    """Return whom a record with no user belongs to: "" for no one, or None if that is unknown."""
    if not is_directory_entry(memory):
        user = hook.user_of(memory) if hook.user_of else None
        return label_of(user, split_tenant(memory.app or "")[1])
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(memory.native or "")["user"] or "")
    return None
