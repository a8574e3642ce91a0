"""Finding the texts that were forgotten about a person, and the live memories that repeat them.

Forgetting gives each copy a tombstone. But a copy can also arrive later, or from other software, so
every read by an agent leaves out the copies too.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solid_memory.backends.resource import (
    FORGOTTEN,
    OWNER,
    UNLABELLED,
    app_partition,
    user_partition,
)
from solid_memory.index.column import Mask
from solid_memory.index.index import Index
from solid_memory.index.partition import Partition
from solid_memory.index.words import normal_text, text_key
from solid_memory.model.data import Memory, has_lost_labels
from solid_memory.model.users import Person, about_whom
from solid_memory.repository.repository import Repository

Keys = NDArray[np.int64]
_USER = user_partition("")
# With more partitions than this, the catalog is quicker than asking for each one's tombstones.
_FEW_PARTITIONS = 8
_USERS_KEPT = 10_000


class _ForgottenKeys(NamedTuple):
    """The keys of the texts in a forgotten partition, valid while its counters are unchanged."""

    counters: tuple[int, int]
    keys: Keys


class _Copies(NamedTuple):
    """A mask of the slots in a live partition whose text has one of the given keys."""

    keys: list[Keys]
    slots: Mask


def partitions_of(who: Person) -> list[str]:
    """Return the partitions that hold a person's memories which are not forgotten."""
    return [OWNER if label is None else user_partition(label) for label in who]


def was_forgotten(
    index: Index, text: str, who: Person, origin: str, collection: tuple[str, ...]
) -> bool:
    """Return whether this text was forgotten about a person or, with none, in this collection."""
    partitions = [p for p in index.partitions(_tombstone_partitions(who, origin)) if p.slots]
    return bool(partitions) and any(
        (who or has_lost_labels(memory) or memory.collection == collection) and normal_text(text)
        for partition in partitions
        for memory in partition.with_text(text)
        if not memory.retracted
    )


def repeats_forgotten(index: Index, memory: Memory, owners: tuple[str, ...]) -> bool:
    """Return whether a memory repeats a text that was forgotten about the same person."""
    who = about_whom(memory.user, memory.origin, owners)
    return bool(who) and was_forgotten(index, memory.text, who, "", ())


class ForgottenTextCheck:
    """Checks whether a memory repeats a forgotten text, quickly if its user has forgotten none."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._nothing_forgotten: tuple[int, set[str | None]] = (-1, set())
        """A value of the change counter, and the users known to have no tombstones at it."""

    def __call__(self, memory: Memory) -> bool:
        if memory.user is None and memory.framework is not None:
            return False
        repository, (seq, users) = self._repository, self._nothing_forgotten
        if memory.user in users and repository.resources.head() == seq:
            return False
        with repository.locked_index(refresh=False) as index:
            who = about_whom(memory.user, memory.origin, repository.owners)
            if any(each.slots for each in index.partitions(_tombstone_partitions(who, ""))):
                return repeats_forgotten(index, memory, repository.owners)
            if seq != index.seq or len(users) > _USERS_KEPT:
                self._nothing_forgotten = index.seq, (users := set())
            users.add(memory.user)
            return False


def copies_of(
    index: Index, memory: Memory, owners: tuple[str, ...], *, forgotten: bool
) -> list[Memory]:
    """Return the live, or else the forgotten, memories with the same text and the same person."""
    names = partitions_of(about_whom(memory.user, memory.origin, owners))
    partitions = index.partitions([FORGOTTEN + name for name in names] if forgotten else names)
    found = (copy for each in partitions for copy in each.with_text(memory.text))
    return list(found) if text_key(memory.text) else []


def hidden_copies(
    index: Index, names: Sequence[str], owners: tuple[str, ...]
) -> Callable[[Partition], Mask | None] | None:
    """Return a `Selection`'s `hidden` function for some partitions, or None if none is needed.

    The function gives the slots that repeat a forgotten text.
    """
    exists = index.catalog().partitions if len(names) > _FEW_PARTITIONS else None
    tombstones = {}
    for name in names:
        wanted = [each for each in _blockers(name, owners) if exists is None or each in exists]
        if found := [each for each in index.partitions(wanted) if each.slots]:
            tombstones[name] = found
    if not tombstones:
        return None
    return lambda partition: _copies_in(partition, tombstones.get(partition.name, []))


@lru_cache(maxsize=1024)
def _tombstone_partitions(who: Person, origin: str) -> list[str]:
    """Return the partitions that hold the tombstones of a person or, with none, of an app."""
    # Other software drops a memory's labels when it forgets it, so an unlabelled tombstone could be
    # about anyone.
    names = partitions_of(who) or [app_partition(origin)]
    return [FORGOTTEN + name for name in (*names, UNLABELLED)]


@lru_cache(maxsize=1024)
def _blockers(name: str, owners: tuple[str, ...]) -> list[str]:
    """Return the partitions whose tombstones block texts in a live partition."""
    if name != OWNER and not name.startswith(_USER):
        return []
    user = None if name == OWNER else name.removeprefix(_USER)
    who = about_whom(user, None, owners)
    return _tombstone_partitions(who, "") if who else []


def _copies_in(partition: Partition, tombstones: list[Partition]) -> Mask | None:
    """Return a mask of the slots that repeat a forgotten text. Only new slots are checked."""
    if not tombstones:
        return None
    barred, keys = list(map(_forgotten_keys, tombstones)), partition.text_keys()
    known = partition.caches.get(_Copies)
    if known is None or list(map(id, known.keys)) != list(map(id, barred)):
        known = _Copies(barred, np.empty(0, np.bool_))
    if (done := len(known.slots)) < len(keys):
        more = np.isin(keys[done:], np.concatenate(barred))
        known = partition.caches[_Copies] = _Copies(barred, np.append(known.slots, more))
    return known.slots


def _forgotten_keys(tombstones: Partition) -> Keys:
    counters = tombstones.additions, tombstones.withdrawals
    known: _ForgottenKeys | None = tombstones.caches.get(_ForgottenKeys)
    if known is None or known.counters != counters:
        slots = [s for s in tombstones.slots.values() if not tombstones.memory_at(s).retracted]
        keys = tombstones.text_keys()[slots]
        known = tombstones.caches[_ForgottenKeys] = _ForgottenKeys(counters, keys[keys != 0])
    return known.keys
