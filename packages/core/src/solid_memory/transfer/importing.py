"""Importing files. All of them are checked before anything is written."""

from contextlib import closing

from solid_memory.errors import InvalidInputError
from solid_memory.model.fields import LABEL
from solid_memory.model.users import literal_user
from solid_memory.plugins.formats import File
from solid_memory.progress import Progress, reporting
from solid_memory.repository.erasure import erase
from solid_memory.repository.repository import Repository
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.copying import Copier
from solid_memory.transfer.imported import Imported
from solid_memory.transfer.reading import FileReader, expand_folders
from solid_memory.transfer.staging import Staging


def import_memories(
    store: MemoryStore,
    *files: File,
    user: str | None = None,
    format: str | None = None,
    dry_run: bool = False,
    day_first: bool | None = None,
    progress: Progress = True,
) -> Imported:
    """Import memories from files. It is safe to repeat this, since nothing is imported twice.

    Every record is checked first. If any is invalid, nothing is imported.

    Args:
        store: The store to import into.
        *files: The files to read. Each is a path, a binary file, or a folder of Markdown notes.
        user: The user for records that have none. By default they are about the store's owner.
        format: The name of the files' format. By default each file's content or suffix decides.
        dry_run: Work out what would happen, and write nothing.
        day_first: Whether 01/02/2027 means 1 February. By default an ambiguous date is an error.
        progress: True to draw a bar on a terminal, or a function that takes `(done, total)`.

    Returns:
        The counts of what became of each record.

    Raises:
        InvalidInputError: If `user` is empty or reserved, a file can't be read, or a record is
            invalid or is refused by a write policy. The message gives the file and line of the
            first ten faults.
        PluginError: If a record needs an adapter that is not installed.
        StorageError: If the store can't be reached or written.
    """
    if user is not None and literal_user(LABEL.clean("user", user)) is None:
        raise InvalidInputError(f"{user} names no one; with no user, records are the owner's")
    store.repository.refresh(full=dry_run)
    store.repository.check_online()
    with closing(Staging(store, user)) as stage:
        reader = FileReader(stage, format, user, day_first)
        with stage.replica.transaction(), reporting("Checking", progress) as report:
            for file in expand_folders(files, stage.counts):
                reader.read(file, report)
            reader.check()
            labels = stage.finish()
        owners = _adopt_owners(store, labels, stage.counts, dry_run=dry_run)
        with closing(stage.as_source()) as source:
            _copy_staged(stage, source, store, progress, dry_run=dry_run)
            stage.records.move_in(progress, source if dry_run else None)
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


def _copy_staged(
    stage: Staging, source: Repository, store: MemoryStore, progress: Progress, *, dry_run: bool
) -> None:
    """Copy the staged memories into the store, and add the results to the counts."""
    counts, target = stage.counts, store.repository
    if not dry_run:
        store.sync()
    copier = Copier(source, target, dry_run=dry_run)
    copied = copier.run(progress if stage.replica.head() else False)
    superseded = [
        copy
        for copy, original in stage.index.superseded()
        if target.resources.has(original) or (dry_run and copier.plan(original)[1])
    ]
    # Erase a plain copy only after its replacement is stored, so that an interruption loses
    # nothing.
    if not dry_run:
        erase(target, superseded)
    counts.imported += copied.copied
    counts.unchanged += copied.unchanged
    counts.kept += copied.newer_there
    counts.withheld += copied.withheld
    counts.clashing += copied.clashing + copied.skipped
    counts.replaced += copied.replaced + len(superseded)
    counts.erased += copied.erased
