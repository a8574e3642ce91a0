"""Importing files: all of them are checked before anything is written."""

from contextlib import closing

from solid_memory.errors import InvalidInputError
from solid_memory.model.fields import LABEL
from solid_memory.model.users import literal_user
from solid_memory.plugins.formats import File
from solid_memory.progress import Progress, reporting
from solid_memory.repository.erasure import erase
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.copying import Copier
from solid_memory.transfer.imported import Imported
from solid_memory.transfer.reading import Reading, expanded
from solid_memory.transfer.staging import Stage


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
    store.repository.refresh(full=dry_run)
    store.repository.check_online()
    with closing(Stage(store, user)) as stage:
        reading = Reading(stage, format, user, day_first)
        with stage.replica.transaction(), reporting("Checking", progress) as report:
            for file in expanded(files, stage.counts):
                reading.read(file, report)
            reading.check()
            labels = stage.finish()
        owners = _adopt_owners(store, labels, stage.counts, dry_run=dry_run)
        _copy_staged(stage, store, progress, dry_run=dry_run)
        stage.records.move_in(progress, dry_run=dry_run)
        for each in stage.users:
            stage.counts.seen_by.update(owners if owners and each in (None, *owners) else [each])
        return stage.counts


def _adopt_owners(
    store: MemoryStore, labels: tuple[str, ...], counts: Imported, *, dry_run: bool
) -> tuple[str, ...]:
    """Give an empty store the owner's labels from a backup, and return the labels that apply."""
    owners = store.owners()
    if not labels or set(labels) == set(owners):
        return owners
    # In any other store, the labels would show one person's memories to another's agents.
    if owners or store.list():
        counts.left_out[f"the owner's labels ({', '.join(labels)}); `init --owner` sets them"] += 1
        return owners
    if not dry_run:
        store.set_owners(labels)
    return labels


def _copy_staged(stage: Stage, store: MemoryStore, progress: Progress, *, dry_run: bool) -> None:
    counts, target = stage.counts, store.repository
    if not dry_run:
        store.sync()
    with closing(stage.as_source()) as source:
        copier = Copier(source, target, dry_run=dry_run)
        copied = copier.run(progress if stage.replica.head() else False)
        superseded = [
            copy
            for copy, original in stage.superseded()
            if target.resources.has(original) or (dry_run and copier.plan(original)[1])
        ]
    # A plain copy goes only once the whole memory is here, so that an interruption loses nothing.
    if not dry_run:
        erase(target, superseded)
    counts.imported += copied.copied
    counts.unchanged += copied.unchanged
    counts.kept += copied.newer_there
    counts.withheld += copied.withheld
    counts.clashing += copied.clashing + copied.skipped
    counts.replaced += copied.replaced + len(superseded)
    counts.erased += copied.erased
