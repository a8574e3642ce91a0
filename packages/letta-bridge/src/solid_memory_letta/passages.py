"""Archival passages, both ways.

Letta can't edit a passage, so the store's text always wins and there is nothing to merge. A
passage stands for the record whose key is its id or, if we made it, the key in its metadata.

An archive's own passages have a `home` collection, which is that of the old archive after a
restore. Its roll has each key that was seen in it, and how many listings have missed it since.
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
from solid_memory_letta.batches import outcomes
from solid_memory_letta.mapping import FRAMEWORK, PASSAGES, Json, sendable
from solid_memory_letta.report import Action, Event
from solid_memory_letta.sync import REFUSALS, Sync, without

MARK = "solid_memory"
_BATCH = 250
_KEEPS_USER = "keeps_user"
_NEW = "new"
_OF_LETTA = "passage-"
_MISSES_TO_FORGET = 2


def archive_state(archive_id: str) -> str:
    return f"archive {archive_id}"


def sync_passages(sync: Sync, known: Json | None, blocks: set[str]) -> Json | None:
    """Takes and gives the `id` and `home` of the agent's archive, if it has had one."""
    archive = next(iter(sync.server.archives(sync.agent["id"])), None)
    if archive is None:
        if not _wanted(sync, "", blocks, share=sync.shared is not None):
            return known
        archive = _NEW if sync.dry_run else sync.server.new_archive(sync.agent)
    home: str = known["home"] if known and known["id"] == archive else archive
    home = sync.state.get(archive_state(archive)).get("home", home)
    _Passages(sync, archive, home).run(blocks)
    return {"id": archive, "home": home}


def _wanted(sync: Sync, home: str, listed: set[str], *, share: bool) -> dict[str, Record]:
    """What the archive should hold. Another app may have this agent's own memory too."""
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
    def __init__(self, sync: Sync, archive: str, home: str) -> None:
        self._sync, self._archive, self._roll = sync, archive, f"roll of {archive}"
        self._home, self._collection = home, (*PASSAGES, home)
        choice = Sharing.OFF if sync.shared is None else Sharing.ON
        self._user, private, self._agents = audience(sync, home, choice, self._least_shared)
        self._share = not private
        self._unsynced: set[str] | None = None

    def run(self, blocks: set[str]) -> None:
        # In this order, what another machine pushes meanwhile is neither missing nor unwanted.
        sync, roll = self._sync, self._sync.state.get(self._roll)
        listed, complete = sync.server.passages(sync.agent["id"])
        found: dict[str, list[Json]] = defaultdict(list)
        for passage in listed:
            found[_key_of(passage)].append(passage)
        own = blocks | {passage["id"] for passage in listed}
        wanted = _wanted(sync, self._home, own, share=self._share)

        strangers = [key for key in found if key not in wanted]
        new = [key for key in strangers if key not in roll and not self._is_in_the_store(key)]
        fresh = [key for key in new if not self._is_of_another_store(key)]
        fresh = fresh if fresh and self._is_the_users() else []
        stored, withheld = self._pull([(key, found[key][0]) for key in fresh])
        unwanted = {*strangers} - {*new} | withheld
        self._relabel([record for record in wanted.values() if not record.is_foreign])

        current, outdated = self._compare(wanted, found)
        # Off the roll first, or a sync that is cut short would make them look deleted in Letta.
        sync.state.change(self._roll, partial(without, outdated.keys() - current))
        for key, passages in outdated.items():
            self._remove(passages, wanted[key], quietly=key not in current)
        left = {key for key in sorted(unwanted) if not self._withdraw(key, found[key])}

        seen, done = dict.fromkeys([*stored, *current, *left], 0), unwanted - left
        if complete:
            missing = {key: roll[key] + 1 for key in wanted if key in roll and key not in found}
            lost = [key for key, misses in missing.items() if misses >= _MISSES_TO_FORGET]
            self._give_up([wanted[key] for key in lost])
            absent = [r for key, r in wanted.items() if key not in current and key not in missing]
            absent = [r for r in absent if not r.is_foreign or self._is_the_users()]
            seen |= missing | dict.fromkeys(self._push(absent), 0)
            done |= {*lost} | (roll.keys() - wanted.keys() - found.keys())
        else:
            reason = "Letta's listing was incomplete, so no passage was added to it"
            sync.tell(Event("refused", "archive", self._archive, reason=reason))
        sync.state.change(self._roll, lambda old: without(done, old | seen))

    def _least_shared(self) -> Record | None:
        records = self._sync.view.list(Scope(self._collection))
        return min(records, key=lambda each: each.memory.user is not None, default=None)

    def _is_the_users(self) -> bool:
        """Each agent that has the archive reads and writes it. One never synced may be anyone's."""
        if not self._share or self._archive == _NEW:
            return True
        if self._unsynced is None:
            self._unsynced = set(self._sync.server.archive_holders(self._archive)) - self._agents
            if other := min(self._unsynced, default=None):
                reason = f"{other} has it too; sync that agent for its own user, or detach it"
                self._sync.tell(Event("refused", "archive", self._archive, reason=reason))
        return not self._unsynced

    def _is_in_the_store(self, key: str) -> bool:
        """Whether a key is the id of a memory, which this agent then may not see."""
        try:
            return not key.startswith(_OF_LETTA) and self._sync.view.store.get(key) is not None
        except (ScopeError, DocumentError):
            return False

    def _is_of_another_store(self, key: str) -> bool:
        """Its memory may yet be copied here, and a twin would then outlast its erasure."""
        return not key.startswith(_OF_LETTA) and not self._sync.view.was_erased(key)

    def _pull(self, passages: list[tuple[str, Json]]) -> tuple[list[str], set[str]]:
        """Gives the keys that were stored, and those that are erased or forgotten here."""
        sync, stored, withheld = self._sync, list[str](), set[str]()
        if sync.dry_run:
            for key, _ in passages:
                self._tell("pulled", key)
            return stored, withheld
        puts = [self._put(*each) for each in passages]
        faults = (ConflictError, NotFoundError, *REFUSALS)
        for put, outcome in outcomes(puts, 4 * _BATCH, sync.view.write, faults):
            if isinstance(outcome, Memory):
                stored.append(put.key)
                self._tell("pulled", put.key, outcome.id)
            elif isinstance(outcome, REFUSALS):
                self._tell("refused", put.key, reason=str(outcome))
            elif outcome is None or not sync.view.known(self._collection, [put.key]):
                withheld.add(put.key)
        return stored, withheld

    def _put(self, key: str, passage: Json) -> Put:
        value = {
            "kind": "passage",
            "text": passage["text"],
            "tags": passage.get("tags") or (),
            "metadata": without([MARK], passage.get("metadata") or {}),
            "created_at": passage.get("created_at"),
            "private": not self._share,
        }
        return Put(self._collection, key, value, self._user, if_match=ABSENT)

    def _relabel(self, records: list[Record]) -> None:
        """After sharing was turned on or off, or the archive was seen with a second user."""
        puts = [put for record in records if (put := self._relabelled(record))]
        if puts and not self._sync.dry_run:
            with self._sync.trying(Event("pulled", "archive", self._archive)):
                self._sync.view.write(puts)

    def _relabelled(self, record: Record) -> Put | None:
        memory, user, changes = record.memory, self._user, {"private": not self._share}
        # What was shared was one user's alone. It stays theirs, so that erasing them reaches it.
        if user is None and (not memory.private or record.value.get(_KEEPS_USER)):
            user = self._sync.user if memory.user == self._sync.was else stored_user(memory.user)
            changes[_KEEPS_USER] = True
        if (memory.private, memory.user) == (changes["private"], user):
            return None
        value = record.value | changes
        return Put(record.collection, record.key, value, user, if_match=memory.etag)

    def _compare(
        self, wanted: dict[str, Record], found: dict[str, list[Json]]
    ) -> tuple[set[str], dict[str, list[Json]]]:
        """The keys with a passage that is up to date, and the passages that are old or spare."""
        current, outdated = set(), {}
        for key in wanted.keys() & found.keys():
            value = sendable(wanted[key].value)
            # Machines that pushed the same memory at once must agree on which copy stays.
            passages = sorted(found[key], key=lambda each: each["id"])
            good = next((each for each in passages if _says(each, value)), None)
            if good:
                current.add(key)
            if rest := [each for each in passages if each is not good]:
                outdated[key] = rest
        return current, outdated

    def _withdraw(self, key: str, passages: list[Json]) -> bool:
        with self._sync.trying(Event("removed", "passage", key)):
            # A listing skips a damaged record, and then Letta has the only good copy.
            record = self._sync.view.known(self._collection, [key]).get(key)
            return not (record and record.value) and self._remove(passages, None)
        return False

    def _remove(self, passages: list[Json], record: Record | None, quietly: bool = False) -> bool:
        sync, removed = self._sync, 0
        for passage in passages:
            event = Event("removed", "passage", passage["id"], record.memory.id if record else None)
            with sync.trying(event):
                if not sync.dry_run:
                    if passage.get("tags"):  # The system prompt lists them.
                        sync.outdate_prompts([sync.agent["id"]])
                    sync.server.delete_passage(passage)
                removed += 1
                if not quietly:
                    sync.tell(event)
        return removed == len(passages)

    def _give_up(self, records: list[Record]) -> None:
        """They were deleted in Letta."""
        view = self._sync.view
        for record in records:
            self._tell("hidden" if record.is_foreign else "forgotten", record.key, record.memory.id)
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
        for record, outcome in outcomes(records[::-1], _BATCH, add, REFUSALS):
            if isinstance(outcome, Exception):
                self._tell("refused", record.key, record.memory.id, str(outcome))
            else:
                pushed.append(record.key)
                self._tell("pushed", record.key, record.memory.id)
        return pushed

    def _tell(
        self, action: Action, key: str, memory: str | None = None, reason: str | None = None
    ) -> None:
        self._sync.tell(Event(action, "passage", key, memory, reason))


def _key_of(passage: Json) -> str:
    mark = (passage.get("metadata") or {}).get(MARK)
    return mark if isinstance(mark, str) and mark else str(passage["id"])


def _says(passage: Json, value: Json) -> bool:
    tags = sorted(set(passage.get("tags") or ()))
    return (passage["text"], tags) == (value["text"], value["tags"])


def _as_passage(record: Record) -> Json:
    value, created = sendable(record.value), record.memory.created
    passage = {"text": value["text"], "metadata": {**value["metadata"], MARK: record.key}}
    if value["tags"]:
        passage["tags"] = value["tags"]
    return passage | ({"created_at": created.isoformat()} if created else {})
