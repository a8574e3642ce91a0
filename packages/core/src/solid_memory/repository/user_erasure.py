"""Erasing everything about one person, and reporting the result in a receipt."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from solid_memory.backends.layout import SETTINGS
from solid_memory.backends.protocol import Change
from solid_memory.backends.resource import content_hash, make_resource, user_partition
from solid_memory.errors import InvalidInputError, SolidMemoryError
from solid_memory.model.ids import key_stem
from solid_memory.model.users import OWNER, split_tenant
from solid_memory.repository.belonging import UserRecords, find_user, is_directory_entry
from solid_memory.repository.erasure import erase
from solid_memory.repository.repository import Repository

STAMPS = SETTINGS + "erasures-"
_MAX_LISTED = 5
IN_A_FLEET = (
    "This is a fleet's fallback store, and the user has a store of their own too. "
    "Erase them there as well, or call the fleet's erase_user."
)


class UnclaimedRecord(NamedTuple):
    """A record with no user that may belong to the person who was erased."""

    id: str
    """The id of the record's memory."""
    origin: str
    """The app that wrote it, as `framework/app`."""
    collection: tuple[str, ...]
    """The collection in which the app keeps it."""
    key: str
    """Its key in that collection."""

    def __str__(self) -> str:
        return f"{self.id} ({self.origin}, the key {self.key!r} in {'/'.join(self.collection)})"


@dataclass(frozen=True)
class ErasureReceipt:
    """A report of what erasing a person removed, and of everything that is known to remain.

    It holds no memory's text. Add the receipts of several stores with `+` to combine them.
    """

    user: str
    """The person's label."""
    erased: tuple[str, ...]
    """The ids of the records that were erased."""
    unclaimed: tuple[UnclaimedRecord, ...]
    """The records that may be the person's, and were not erased."""
    remains: tuple[str, ...]
    """One sentence for each other place that may still hold something of theirs."""

    def __add__(self, other: ErasureReceipt) -> ErasureReceipt:
        remains = tuple(dict.fromkeys(self.remains + other.remains))
        return ErasureReceipt(
            self.user, self.erased + other.erased, self.unclaimed + other.unclaimed, remains
        )

    def checked(self) -> ErasureReceipt:
        """Return this receipt if it lists no unclaimed records.

        Raises:
            UnclaimedError: If unclaimed records remain.
        """
        if self.unclaimed:
            raise UnclaimedError(self)
        return self


class UnclaimedError(SolidMemoryError):
    """A person's records were erased, but others that may be theirs remain.

    Args:
        receipt: What was erased, and which records remain. It is kept as the attribute `receipt`.
    """

    def __init__(self, receipt: ErasureReceipt) -> None:
        super().__init__(receipt)
        self.receipt = receipt

    def __str__(self) -> str:
        left, user = self.receipt.unclaimed, self.receipt.user
        named = "; ".join(map(str, left[:_MAX_LISTED])) + ("; …" if left[_MAX_LISTED:] else "")
        return (
            f"the records of {user} were erased, but {len(left):,} with no user may be theirs too: "
            f"{named}. To erase those, repeat with unclaimed=True"
        )


def erasure_stamp(label: str) -> str:
    """Return the name of a resource that changes whenever this person is erased.

    A process that caches a person's data in RAM watches this resource to learn of an erasure. All
    labels share 256 names, so that the name does not reveal who was erased.
    """
    return STAMPS + content_hash(label.encode())[:2]


def erase_user(
    repository: Repository,
    label: str,
    steps: Iterable[Callable[[str], Iterable[str]]],
    *,
    unclaimed: bool,
) -> ErasureReceipt:
    """Erase a person's records, scrub the files, and return a receipt.

    `steps` are the plugins' `on_erase` functions, which run first.
    """
    found = find_user(repository, label)
    repository.check_online()
    if found.namesakes and not (found.memories or found.unclaimed or split_tenant(label)[1]):
        raise InvalidInputError(
            f"there is no user {label!r} outside a tenant, so nothing was erased; "
            f"name the tenant of {' or '.join(found.namesakes[:_MAX_LISTED])}"
        )
    # The plugins go first, so that they can't write the person's data back afterwards.
    remains = [sentence for step in steps for sentence in step(label)]
    found = find_user(repository, label)
    ids = [memory.id for memory in found.memories + (found.unclaimed if unclaimed else [])]
    erase(repository, ids)
    stamps = {
        erasure_stamp(each) for each in (label, *(repository.owners if label == OWNER else ()))
    }
    repository.commit([_new_stamp(repository.base, name) for name in stamps])
    repository.scrub()
    left = (
        UnclaimedRecord(memory.id, memory.origin or "", memory.collection, memory.key or "")
        for memory in (() if unclaimed else found.unclaimed)
    )
    return ErasureReceipt(label, tuple(ids), tuple(left), (*remains, *_remains(repository, found)))


def _new_stamp(base: str, name: str) -> Change:
    body = json.dumps(os.urandom(8).hex()).encode()
    return Change(name, make_resource(base, name, body, "application/json"), discloses=False)


def _remains(repository: Repository, found: UserRecords) -> Iterator[str]:
    """Yield a sentence for each place that may still hold data about the person."""
    if any(map(is_directory_entry, found.memories)):
        yield IN_A_FLEET
    if found.user in repository.owners:
        yield (
            f"{found.user} is one of the owner's labels, and stays so. The owner's memories with "
            f"no user or another label remain; erasing the user {OWNER} takes them all."
        )
    if found.namesakes:
        yield f"These are other people, and were left: {', '.join(found.namesakes)}."
    if places := _other_places(repository, found):
        yield (
            "These collections have the same label in their name or in a key, but seem to be "
            f"someone else's and were left: {'; '.join(places)}."
        )
    if problems := repository.problems.current():
        yield (
            f"Documents that can't be read, or have lost their user, could be about anyone. "
            f"There are {len(problems):,}, and `solid-memory validate` lists them."
        )


def _other_places(repository: Repository, found: UserRecords) -> list[str]:
    """Return the collections that name the user, but are neither theirs nor already reported.

    For example, ("memories", company, user) belongs to the company unless the app has configured a
    namespace pattern for it.
    """
    user_id, places = split_tenant(found.user)[0], set()
    reported = {(memory.origin, memory.collection) for memory in found.unclaimed}
    resources = repository.resources
    for partition, collection_key, _ in resources.collections():
        origin, *collection = json.loads(collection_key or '[""]')
        is_namesake = partition.partition(user_partition(""))[2] in found.namesakes
        if not collection_key or is_namesake or (origin, (*collection,)) in reported:
            continue
        has_key = resources.last_generation(key_stem(origin, *collection, user_id)) is not None
        if has_key or user_id in (*collection, origin.rpartition(" ")[2]):
            places.add(f"{'/'.join(collection)} of {origin}")
    return sorted(places)
