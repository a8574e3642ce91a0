"""Two-way sync of an agent's archival passages.

Letta can't edit a passage, so the store's text always wins and there is nothing to merge. A passage
corresponds to the record whose key is the passage's id or, if the bridge created the passage, the
key in its metadata.

An archive's own passages are stored in its `home` collection. After a restore, that is the old
archive's collection. An archive's tally maps each key that was seen in the archive to the number of
listings that have missed it since.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from solid_memory import (
    ABSENT,
    ConflictError,
    Delete,
    DocumentError,
    Memory,
    NotFoundError,
    Put,
    Record,
    Scope,
    ScopeError,
    stored_user,
)
from solid_memory_letta.audience import Sharing, audience
from solid_memory_letta.batches import write_batches
from solid_memory_letta.mapping import FRAMEWORK, PASSAGES, Json, for_letta
from solid_memory_letta.report import Action, Event
from solid_memory_letta.sync import REFUSALS, Sync, without

METADATA_KEY = "solid_memory"
_BATCH = 250
_KEEPS_USER = "keeps_user"
_NEW = "new"
_LETTA_ID_PREFIX = "passage-"
_MISSES_TO_FORGET = 2


def archive_state_key(archive_id: str) -> str:
    """Return the name under which an archive's sync state is stored."""
    return f"archive {archive_id}"


def sync_passages(sync: Sync, known: Json | None, blocks: set[str]) -> Json | None:
    """Sync the agent's archive, and return its `id` and `home`, or None if it never had one.

    `known` is the result of the last sync, and `blocks` holds the keys of the agent's blocks.
    """
    archive = next(iter(sync.server.archives(sync.agent["id"])), None)
    if archive is None:
        if not _wanted(sync, "", blocks, share=sync.shared is not None):
            return known
        archive = _NEW if sync.dry_run else sync.server.new_archive(sync.agent)
    home: str = known["home"] if known and known["id"] == archive else archive
    home = sync.state.get(archive_state_key(archive)).get("home", home)
    _Passages(sync, archive, home).run(blocks)
    return {"id": archive, "home": home}


def _wanted(sync: Sync, home: str, listed: set[str], *, share: bool) -> dict[str, Record]:
    """Return the records that the archive should hold, by key.

    Foreign memories with a key in `listed` are left out. They are this agent's own blocks and
    passages, as stored by another app that syncs the same agent.
    """
    records = sync.view.list(Scope((*PASSAGES, home), user=sync.user if share else None))
    return {
        record.key: record
        for record in records
        if not record.is_foreign
        or (
            record.memory.text.strip("\0 \t\r\n")
            and not (record.memory.framework == FRAMEWORK and record.memory.key in listed)
        )
    }


class _Passages:
    """The sync of one archive."""

    def __init__(self, sync: Sync, archive: str, home: str) -> None:
        self._sync, self._archive, self._tally = sync, archive, f"roll of {archive}"
        self._home, self._collection = home, (*PASSAGES, home)
        choice = Sharing.OFF if sync.shared is None else Sharing.ON
        self._user, private, self._agents = audience(sync, home, choice, self._least_shared)
        self._share = not private
        self._unsynced: set[str] | None = None

    def run(self, blocks: set[str]) -> None:
        # Read the tally, then Letta, then the store. In that order, a passage that another machine
        # pushes meanwhile looks neither missing nor unwanted.
        sync, tally = self._sync, self._sync.state.get(self._tally)
        listed, complete = sync.server.passages(sync.agent["id"])
        found: dict[str, list[Json]] = defaultdict(list)
        for passage in listed:
            found[_key_of(passage)].append(passage)
        own = blocks | {passage["id"] for passage in listed}
        wanted = _wanted(sync, self._home, own, share=self._share)

        unknown = [key for key in found if key not in wanted]
        new = [key for key in unknown if key not in tally and not self._is_in_the_store(key)]
        fresh = [key for key in new if not self._is_of_another_store(key)]
        fresh = fresh if fresh and self._can_exchange() else []
        stored, withheld = self._pull([(key, found[key][0]) for key in fresh])
        unwanted = {*unknown} - {*new} | withheld
        self._relabel([record for record in wanted.values() if not record.is_foreign])

        current, outdated = self._compare(wanted, found)
        # Remove them from the tally first, or an interrupted sync makes them look deleted in Letta.
        sync.state.change(self._tally, partial(without, outdated.keys() - current))
        for key, passages in outdated.items():
            self._remove(passages, wanted[key], quietly=key not in current)
        left = {key for key in sorted(unwanted) if not self._withdraw(key, found[key])}

        seen, done = dict.fromkeys([*stored, *current, *left], 0), unwanted - left
        if complete:
            missing = {key: tally[key] + 1 for key in wanted if key in tally and key not in found}
            lost = [key for key, misses in missing.items() if misses >= _MISSES_TO_FORGET]
            self._apply_deletions([wanted[key] for key in lost])
            absent = [r for key, r in wanted.items() if key not in current and key not in missing]
            absent = [r for r in absent if not r.is_foreign or self._can_exchange()]
            seen |= missing | dict.fromkeys(self._push(absent), 0)
            done |= {*lost} | (tally.keys() - wanted.keys() - found.keys())
        else:
            reason = "Letta's listing was incomplete, so no passage was added to it"
            sync.emit(Event("refused", "archive", self._archive, reason=reason))
        sync.state.change(self._tally, lambda old: without(done, old | seen))

    def _least_shared(self) -> Record | None:
        records = self._sync.view.list(Scope(self._collection))
        return min(records, key=lambda each: each.memory.user is not None, default=None)

    def _can_exchange(self) -> bool:
        """Return whether passages may be exchanged, and report a refusal if not.

        Every agent that has the archive reads and writes it, and an agent that was never synced may
        serve anyone. So a shared archive must wait until all of its agents have been synced.
        """
        if not self._share or self._archive == _NEW:
            return True
        if self._unsynced is None:
            self._unsynced = set(self._sync.server.archive_agents(self._archive)) - self._agents
            if other := min(self._unsynced, default=None):
                reason = f"{other} has it too; sync that agent for its own user, or detach it"
                self._sync.emit(Event("refused", "archive", self._archive, reason=reason))
        return not self._unsynced

    def _is_in_the_store(self, key: str) -> bool:
        """Return whether a key is the id of a memory, even one that this agent may not see."""
        try:
            return (
                not key.startswith(_LETTA_ID_PREFIX) and self._sync.view.store.get(key) is not None
            )
        except (ScopeError, DocumentError):
            return False

    def _is_of_another_store(self, key: str) -> bool:
        """Return whether a key names a memory that this store never had.

        Such a passage is not stored. Its memory may be copied here later, and a duplicate would
        then survive that memory's erasure.
        """
        return not key.startswith(_LETTA_ID_PREFIX) and not self._sync.view.was_erased(key)

    def _pull(self, passages: list[tuple[str, Json]]) -> tuple[list[str], set[str]]:
        """Store passages, and return the keys that were stored and those that were withheld.

        A passage is withheld if it was erased or forgotten in this store.
        """
        sync, stored, withheld = self._sync, list[str](), set[str]()
        if sync.dry_run:
            for key, _ in passages:
                self._emit("pulled", key)
            return stored, withheld
        puts = [self._put(*each) for each in passages]
        faults = (ConflictError, NotFoundError, *REFUSALS)
        for put, outcome in write_batches(puts, 4 * _BATCH, sync.view.write, faults):
            if isinstance(outcome, Memory):
                stored.append(put.key)
                self._emit("pulled", put.key, outcome.id)
            elif isinstance(outcome, REFUSALS):
                self._emit("refused", put.key, reason=str(outcome))
            elif outcome is None or not sync.view.known(self._collection, [put.key]):
                withheld.add(put.key)
        return stored, withheld

    def _put(self, key: str, passage: Json) -> Put:
        value = {
            "kind": "passage",
            "text": passage["text"],
            "tags": passage.get("tags") or (),
            "metadata": without([METADATA_KEY], passage.get("metadata") or {}),
            "created_at": passage.get("created_at"),
            "private": not self._share,
        }
        return Put(self._collection, key, value, self._user, if_match=ABSENT)

    def _relabel(self, records: list[Record]) -> None:
        """Update the records' user and privacy after the archive's audience has changed.

        That happens when sharing is turned on or off, or the archive is synced for a second user.
        """
        puts = [put for record in records if (put := self._relabelled(record))]
        if puts and not self._sync.dry_run:
            with self._sync.attempt(Event("pulled", "archive", self._archive)):
                self._sync.view.write(puts)

    def _relabelled(self, record: Record) -> Put | None:
        memory, user, changes = record.memory, self._user, {"private": not self._share}
        # A passage that was shared had one user. It keeps that user, so erasing them includes it.
        if user is None and (not memory.private or record.value.get(_KEEPS_USER)):
            user = (
                self._sync.user if memory.user == self._sync.old_user else stored_user(memory.user)
            )
            changes[_KEEPS_USER] = True
        if (memory.private, memory.user) == (changes["private"], user):
            return None
        value = record.value | changes
        return Put(record.collection, record.key, value, user, if_match=memory.etag)

    def _compare(
        self, wanted: dict[str, Record], found: dict[str, list[Json]]
    ) -> tuple[set[str], dict[str, list[Json]]]:
        """Return the keys that have an up-to-date passage, and the stale or duplicate passages."""
        current, outdated = set(), {}
        for key in wanted.keys() & found.keys():
            value = for_letta(wanted[key].value)
            # Machines that pushed the same memory at once must agree on which copy stays.
            passages = sorted(found[key], key=lambda each: each["id"])
            good = next((each for each in passages if _matches(each, value)), None)
            if good:
                current.add(key)
            if rest := [each for each in passages if each is not good]:
                outdated[key] = rest
        return current, outdated

    def _withdraw(self, key: str, passages: list[Json]) -> bool:
        """Delete the passages of a record that is gone, and return whether they were deleted."""
        with self._sync.attempt(Event("removed", "passage", key)):
            # A listing skips a damaged record, and then Letta has the only good copy.
            record = self._sync.view.known(self._collection, [key]).get(key)
            return not (record and record.value) and self._remove(passages, None)
        return False

    def _remove(self, passages: list[Json], record: Record | None, quietly: bool = False) -> bool:
        sync, removed = self._sync, 0
        for passage in passages:
            event = Event("removed", "passage", passage["id"], record.memory.id if record else None)
            with sync.attempt(event):
                if not sync.dry_run:
                    if passage.get("tags"):  # The system prompt lists the tags.
                        sync.outdate_prompts([sync.agent["id"]])
                    sync.server.delete_passage(passage)
                removed += 1
                if not quietly:
                    sync.emit(event)
        return removed == len(passages)

    def _apply_deletions(self, records: list[Record]) -> None:
        """For passages deleted in Letta, forget our own records and hide the foreign ones."""
        view = self._sync.view
        for record in records:
            self._emit("hidden" if record.is_foreign else "forgotten", record.key, record.memory.id)
            if self._sync.dry_run:
                continue
            if record.is_foreign:
                view.write([Delete(self._collection, record.key, self._sync.user)])
            else:
                view.forget(record, retract=True)

    def _push(self, records: list[Record]) -> list[str]:
        def add(batch: Sequence[Record]) -> Sequence[Record]:
            if not self._sync.dry_run:
                self._sync.server.add_passages(self._archive, [*map(_as_passage, batch)])
            return batch

        pushed = []
        for record, outcome in write_batches(records[::-1], _BATCH, add, REFUSALS):
            if isinstance(outcome, Exception):
                self._emit("refused", record.key, record.memory.id, str(outcome))
            else:
                pushed.append(record.key)
                self._emit("pushed", record.key, record.memory.id)
        return pushed

    def _emit(
        self, action: Action, key: str, memory: str | None = None, reason: str | None = None
    ) -> None:
        self._sync.emit(Event(action, "passage", key, memory, reason))


def _key_of(passage: Json) -> str:
    mark = (passage.get("metadata") or {}).get(METADATA_KEY)
    return mark if isinstance(mark, str) and mark else str(passage["id"])


def _matches(passage: Json, value: Json) -> bool:
    """Return whether a passage has the same text and tags as a record's value."""
    tags = sorted(set(passage.get("tags") or ()))
    return (passage["text"], tags) == (value["text"], value["tags"])


def _as_passage(record: Record) -> Json:
    value, created = for_letta(record.value), record.memory.created
    passage = {"text": value["text"], "metadata": {**value["metadata"], METADATA_KEY: record.key}}
    if value["tags"]:
        passage["tags"] = value["tags"]
    return passage | ({"created_at": created.isoformat()} if created else {})
