"""Importing files: all of them are checked before anything is written."""

from contextlib import ExitStack, closing

from solid_memory.errors import InvalidInputError
from solid_memory.formats.imported import Imported
from solid_memory.formats.protocol import File
from solid_memory.formats.reading import Reading, expanded
from solid_memory.formats.scratch import Scratch
from solid_memory.formats.staging import Stage
from solid_memory.model.fields import LABEL
from solid_memory.model.users import literal_user
from solid_memory.progress import Progress, reporting
from solid_memory.store.erasure import erase
from solid_memory.store.memory_store import MemoryStore
from solid_memory.view.copying import copy_memories


def import_memories(
    store: MemoryStore,
    *files: File,
    user: str | None = None,
    format: str | None = None,
    dry_run: bool = False,
    day_first: bool | None = None,
    progress: Progress = True,
) -> Imported:
    """Each file is a path, a binary file, or a folder of Markdown notes. Safe to repeat.

    `user` is for the records that name none. If any record is bad, nothing is imported.
    """
    if user is not None and literal_user(LABEL.clean("user", user)) is None:
        raise InvalidInputError(f"{user} names no one; with no user, records are the owner's")
    store._ledger.backend.refresh(full=dry_run)
    store._ledger.check_online()
    with ExitStack() as stack:
        stage = stack.enter_context(closing(Stage(store, user)))
        reading = Reading(stage, format, user, day_first)
        with stage.replica.transaction(), reporting("Checking", progress) as report:
            for file in expanded(files, stage.counts):
                reading.read(file, report)
            reading.check()
            owners = stage.finish()
        if dry_run:
            trial = stack.enter_context(Scratch(store))
            trial.fill_from(store)
            store = trial
        return _store(stage, store, owners, progress)


def _store(
    stage: Stage, store: MemoryStore, owners: tuple[str, ...], progress: Progress
) -> Imported:
    counts = stage.counts
    if owners and set(owners) != set(store.owners()):
        # Anywhere else, the labels would show one person's memories to another's agents.
        if store.owners() or store.list():
            reason = f"the owner's labels ({', '.join(owners)}); `init --owner` sets them"
            counts.left_out[reason] += 1
        else:
            store.set_owners(owners)
    copied = copy_memories(stage.store, store, progress=progress if stage.replica.head() else False)
    counts.imported += copied.copied
    counts.unchanged += copied.unchanged
    counts.kept += copied.newer_there
    counts.withheld += copied.withheld
    counts.clashing += copied.clashing + copied.skipped
    counts.replaced += copied.replaced
    counts.erased += copied.erased
    # Only now that the whole memory is here, so that an interruption loses nothing.
    backend = store._ledger.backend
    copies = [copy for copy, original in stage.superseded() if backend.replica.has(original)]
    erase(backend, copies)
    counts.replaced += len(copies)
    stage.spool.move_into(store, progress)
    owners = store.owners()
    for user in stage.users:
        counts.seen_by.update(owners if owners and user in (None, *owners) else [user])
    return counts
