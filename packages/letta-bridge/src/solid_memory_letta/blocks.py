"""Two-way sync of an agent's memory blocks.

A block's sync state has three fields. `key` is the key of its record, `memory` is the id of the
memory that it was last synced with, and `cleared` says whether that memory's text has been removed
from the block.

A block's history is an annex of that memory, so it is erased with the memory. It has the merge
`bases`, oldest first, and the ids of the agent `runs` that may still write one of those back.
"""

from solid_memory import (
    ABSENT,
    Annex,
    Annexes,
    ConflictError,
    LimitError,
    Memory,
    Put,
    Record,
    View,
)
from solid_memory_letta.audience import Sharing, audience
from solid_memory_letta.clearing import clear
from solid_memory_letta.mapping import (
    BLOCKS,
    USER_LABELS,
    Json,
    block_content,
    block_record,
    for_letta,
    is_shared,
)
from solid_memory_letta.merging import merge_block
from solid_memory_letta.report import Action, Event
from solid_memory_letta.sync import Sync

_TRIES = 5


def block_state_key(block_id: str) -> str:
    """Return the name under which a block's sync state is stored."""
    return f"block {block_id}"


def save_history(view: View, block_id: str, memory: Memory, history: Json) -> None:
    """Store a block's merge history in an annex of its memory."""
    _histories(view, block_id).revise([(memory, lambda _: Annex(history))])


def _histories(view: View, block_id: str) -> Annexes:
    return view.annexes(f"history of {block_id}", outlast_edits=True)


def sync_blocks(sync: Sync, known: Json) -> Json:
    """Sync the agent's blocks, and return the new value of `known`.

    `known` maps the id of each block from the last sync to its `key` and `label`.
    """
    listed = {block["id"]: block for block in sync.server.blocks(sync.agent["id"])}
    entries = {}
    for block_id in sorted(listed.keys() | known.keys()):
        entry = known.get(block_id, {})
        block = _Block(sync, block_id, entry)
        with sync.attempt(Event("refused", "block", (listed.get(block_id) or entry)["label"])):
            block.run(listed.get(block_id))
        if block.entry:
            entries[block_id] = block.entry
    return entries


class _Block:
    """The sync of one block."""

    def __init__(self, sync: Sync, block_id: str, entry: Json) -> None:
        self.entry = entry
        self._sync, self._id, self._name = sync, block_id, block_state_key(block_id)
        self._key: str = self._state.get("key") or entry.get("key") or block_id

    @property
    def _state(self) -> Json:
        return self._sync.state.get(self._name)

    def run(self, listed: Json | None) -> None:
        block = listed or self._unlisted()
        if block is None:
            return
        self.entry = {"key": self._key, "label": block["label"]}
        choice = self._sharing(block["label"])
        self._user, self._private, _ = audience(self._sync, self._key, choice, self._record)
        if self._is_in_sync(block):
            return
        for tries in range(_TRIES):
            try:
                self._attempt(None if tries else block)
                return
            except ConflictError:
                continue
        self._emit("refused", None, "it kept changing during the sync")

    def _unlisted(self) -> Json | None:
        """Handle a known block that is missing from the listing, and return it if still attached.

        A listing can be incomplete, so this requests the block itself. A deleted block's memory is
        forgotten the second time that the block is missed.
        """
        sync, agent_id = self._sync, self._sync.agent["id"]
        block, record = sync.server.block(self._id), self._record()
        agents = sync.server.block_agents(self._id) if block else []
        if agent_id in agents:
            return block
        if not self.entry.keys() & {"missed", "detached"}:
            sync.outdate_prompts([agent_id])  # Letta leaves the block's text in the prompts.
        if block is None:
            if not self.entry.get("missed"):
                self.entry = {**self.entry, "missed": True}
                return None
            if record:
                self._emit("forgotten", record.memory)
                if not sync.dry_run:
                    sync.view.forget(record, retract=True)
            self.entry = {}
            return None
        self.entry = {"key": self._key, "label": block["label"], "detached": True}
        # Leave the block alone if another agent has it, as its text may be about someone else.
        if not agents and self._needs_clearing(record):
            self._clear(block)
        return None

    def _sharing(self, label: str) -> Sharing:
        if is_shared(label, self._sync.shared or ()):
            return Sharing.ON
        # An unshared block about the user keeps its user, so that erasing the user includes it.
        return Sharing.OFF if is_shared(label, USER_LABELS) else Sharing.NO_USER

    def _record(self) -> Record | None:
        return self._sync.view.known(BLOCKS, [self._key]).get(self._key)

    def _history(self, memory: Memory) -> Json:
        annex = _histories(self._sync.view, self._id).get(memory)
        return annex.data if annex else {"bases": []}

    def _is_stored(self, record: Record, content: Json) -> bool:
        wanted = block_record(content, private=self._private)
        return (record.value, record.memory.user) == (wanted, self._user)

    def _is_in_sync(self, block: Json) -> bool:
        """Return whether the block, its record and its history agree, so there is nothing to do."""
        content, record, state = block_content(block), self._record(), self._state
        if record is None:
            return bool(state.get("cleared")) and not content["text"]
        return (
            (state.get("memory"), state.get("cleared")) == (record.memory.id, False)
            and self._history(record.memory) == {"bases": [content]}
            and self._is_stored(record, content)
        )

    def _needs_clearing(self, record: Record | None) -> bool:
        """Return whether the block's memory is gone but its text has not been cleared yet."""
        state = self._state
        is_gone = state.get("memory") not in (None, record and record.memory.id)
        return is_gone and not state.get("cleared")

    def _attempt(self, listed: Json | None) -> None:
        """Try once to sync the block, and raise `ConflictError` if either side changes meanwhile.

        Keep the reads in this order. It makes the sync safe while another machine is syncing too.
        """
        sync, record = self._sync, self._record()
        history = self._history(record.memory) if record else {"bases": []}
        running = self._still_running(history)
        is_new = record is None and not self._state
        block = listed if listed and is_new else sync.server.block(self._id)
        if block is None:
            return
        if _version(record) != _version(self._record()):
            raise ConflictError
        cleared = bool(self._state.get("cleared"))
        if self._needs_clearing(record):
            block, cleared = self._clear(block), True
        if record is None:
            self._create(block, cleared)
            return
        if cleared and not history["bases"]:
            history = {"bases": [{**block_content(block), "text": "", "tags": []}]}
        self._merge(record, history, running, block)

    def _clear(self, block: Json) -> Json:
        sync, memory_id = self._sync, self._state.get("memory")
        forgotten = sync.view.store.get(memory_id) if memory_id else None
        bases = self._history(forgotten)["bases"] if forgotten else []
        gone = [base["text"] for base in bases] + [forgotten.text] if bases and forgotten else None
        block = clear(sync, block, gone)
        sync.emit(Event("removed", "block", self.entry["label"], memory_id))
        if forgotten:
            # With an empty base, the text counts as the owner's edit if the memory is restored.
            self._save(forgotten, {"bases": [{**block_content(block), "text": ""}]})
        sync.state.set(self._name, cleared=True)
        return block

    def _create(self, block: Json, cleared: bool) -> None:
        sync, content = self._sync, block_content(block)
        if cleared and not content["text"]:
            return
        if sync.dry_run:
            self._emit("pulled", None)
            return
        try:
            memory = self._put(content, None if cleared else ABSENT)
        except ConflictError:
            if self._record():
                raise
            memory = None
        if memory is None:
            # The memory or its text was erased or forgotten, but the sync state does not show it.
            sync.state.set(self._name, memory=None)
            self._clear(block)
            return
        self._save(memory, {"bases": [content]})
        sync.state.set(self._name, memory=memory.id, cleared=False)
        self._emit("pulled", memory)

    def _merge(self, record: Record, history: Json, running: set[str], block: Json) -> None:
        sync, memory, theirs = self._sync, record.memory, block_content(block)
        stored = {name: record.value.get(name) for name in theirs}
        ours = for_letta(stored)
        bases = history["bases"]
        merged, conflict = merge_block(bases, ours, theirs)
        if conflict:
            self._emit("conflict", memory, "both versions of the lines were kept")
        to_store = {name: stored[name] if v == ours[name] else v for name, v in merged.items()}
        if not self._is_stored(record, to_store):
            if not sync.dry_run and self._put(to_store, memory.etag) is None:
                # The agent wrote a forgotten text. The memory stays, and the block gets it back.
                merged = merged | {"text": ours["text"]}
            else:
                self._emit("pulled", memory)
        changes = {name: v for name, v in merged.items() if v not in (None, theirs[name])}
        # An agent that is still running may yet write back any of the earlier versions.
        bases = [*(base for base in bases if running and base != theirs), theirs]
        self._save(memory, {**history, "bases": bases} if running else {"bases": bases})
        sync.state.set(self._name, memory=memory.id, cleared=False)
        if changes:
            self._push(memory, bases, merged, changes)

    def _push(self, memory: Memory, bases: list[Json], merged: Json, changes: Json) -> None:
        sync, length, limit = self._sync, len(merged["text"]), merged["limit"]
        if "text" in changes and limit is not None and length > limit:
            raise LimitError(
                f"the memory {memory.id} has {length:,} characters, and the block's limit is "
                f"{limit:,}; shorten it, or raise the limit in Letta"
            )
        if not sync.dry_run:
            agents, written = sync.server.block_agents(self._id), bases[-1] | changes
            sync.outdate_prompts(agents)
            intended = bases[-1] | {"text": written["text"]}
            self._save(memory, {"bases": [*bases, intended], "runs": None})
            # Letta has no conditional write, so this is the last moment to notice an edit.
            if (block := sync.server.block(self._id)) and block_content(block) != bases[-1]:
                raise ConflictError
            sync.server.update_block(
                self._id, {"value" if name == "text" else name: v for name, v in changes.items()}
            )
            runs = sorted(sync.server.active_runs(agents))
            block = sync.server.block(self._id)
            if runs or not block or block_content(block) != written:
                self._save(memory, {"bases": [*bases, written], "runs": runs})
            else:
                self._save(memory, {"bases": [written]})
        self._emit("pushed", memory)

    def _still_running(self, history: Json) -> set[str]:
        """Return the runs that were active at our last write to the block, and still are.

        If a crash kept us from recording those runs, return all the active ones.
        """
        if "runs" not in history:
            return set()
        active = self._sync.server.active_runs(self._sync.server.block_agents(self._id))
        return active if history["runs"] is None else active.intersection(history["runs"])

    def _put(self, content: Json, if_match: str | None) -> Memory | None:
        value = block_record(content, private=self._private)
        put = Put(BLOCKS, self._key, value, self._user, if_match=if_match)
        return self._sync.view.write([put])[0]

    def _save(self, memory: Memory, history: Json) -> None:
        if not self._sync.dry_run:
            save_history(self._sync.view, self._id, memory, history)

    def _emit(self, action: Action, memory: Memory | None, reason: str | None = None) -> None:
        memory_id = memory.id if memory else None
        self._sync.emit(Event(action, "block", self.entry["label"], memory_id, reason))


def _version(record: Record | None) -> str | None:
    return record.memory.etag if record else None
