"""Copying a whole store: first its memories, and then each project's file history."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext

from solid_memory.backends.protocol import Change
from solid_memory.errors import ConflictError, InvalidInputError
from solid_memory.files import registry
from solid_memory.files.chain import Chain
from solid_memory.files.projects import display_name
from solid_memory.files.records import ChainEntry, ErasedEntry
from solid_memory.files.sections import SectionMemories
from solid_memory.files.wire import CEILINGS, FileLimits
from solid_memory.progress import Progress, reporting
from solid_memory.repository.repository import Repository
from solid_memory.store.location import Location, is_same_place
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.copying import Copied, Copier, sync_existing


def copy_store(
    source: Location | MemoryStore, target: Location | MemoryStore, *, progress: Progress = True
) -> Copied:
    """Copy a store into another, keeping its ids, tombstones, vectors and file history.

    To resume or update a copy, call this again. If both stores have a memory, the later version
    wins, and nothing that the target has erased or forgotten is brought back.

    Args:
        source: The store to read, or its location.
        target: The store to write, or its location.
        progress: True to draw a bar on a terminal, or a function that takes `(done, total)`.

    Returns:
        The counts of what became of each document in the source.

    Raises:
        InvalidInputError: If the source and the target are the same store.
        NotFoundError: If there is no store at the source's location.
        ConflictError: If a project's file history has diverged between the two stores. Everything
            else has been copied.
        AccessError: If a pod refuses access, or one of the target's write policies refuses a write.
        StorageError: If either store can't be reached.
    """
    with _opened(source) as source, _opened(target) as target:
        if source is target or is_same_place(source.location, target.location):
            raise InvalidInputError("the source and the target are the same store")
        sync_existing(source)
        target.sync()
        # If a chain has diverged or is ahead in the target, the memories of its sections must keep
        # following the target's own files, so they are not copied.
        chains = _chain_pairs(source.repository, target.repository)
        excluded = {SectionMemories(target, b).origin for a, b in chains if not _is_prefix(b, a)}
        copied = Copier(source.repository, target.repository, excluded=excluded).run(progress)
        if source.owners() and not target.owners():
            target.set_owners(source.owners())
        for graph in registry.graphs(source.repository):
            held = registry.find_graph(target.repository, graph.graph) or graph
            most = {n: max(getattr(g.limits, n) for g in (graph, held)) for n in CEILINGS}
            merged = registry.Graph(graph.graph, FileLimits(**most))
            registry.save_graph(target.repository, merged, replace=True)
        diverged = []
        for ours, theirs in _chain_pairs(source.repository, target.repository):
            added = _copy_chain(ours, theirs, target, progress)
            copied.commits += added or 0
            if added is None:
                diverged.append(display_name(ours.owner))
        if diverged:
            raise ConflictError(
                f"the file history of {', '.join(diverged)} has diverged in the two stores, and "
                "was not copied; all else was. To merge the files, sync a new folder from one "
                "store and push a copy of it to the other"
            )
        return copied


def _opened(store: Location | MemoryStore) -> AbstractContextManager[MemoryStore]:
    """Open the store at a location. A store that the caller opened is left open afterwards."""
    return nullcontext(store) if isinstance(store, MemoryStore) else MemoryStore(store)


def _chain_pairs(source: Repository, target: Repository) -> Iterator[tuple[Chain, Chain]]:
    """Yield each of the source's chains, with the target's chain for the same owner."""
    for each in registry.chains(source):
        yield Chain(source, each.graph, each.owner), Chain(target, each.graph, each.owner)


def _is_prefix(start: Chain, whole: Chain) -> bool:
    """Return whether one chain is the same as another, or is the start of it."""
    end = start.end()
    return end <= whole.end() and _same_up_to(whole, start, end)


def _same_up_to(ours: Chain, theirs: Chain, number: int) -> bool:
    """Return whether two chains are the same up to a commit number that both have."""
    return not number or ours.read(number).mark == theirs.read(number).mark


def _copy_chain(ours: Chain, theirs: Chain, target: MemoryStore, progress: Progress) -> int | None:
    """Copy the missing commits and return their number, or None if the chains have diverged."""
    if (head := ours.head()) is None:
        return 0
    end, floor, start = head.manifest.number, head.manifest.floor, theirs.end()
    if not _same_up_to(ours, theirs, min(end, start)):
        return None
    registry.register_chain(theirs)
    if start and isinstance(last := theirs.read(start), ChainEntry):
        theirs.write_key_pointer(last)
    numbers, added = range(start + 1, end + 1), 0
    with reporting("Copying files", progress if numbers else False) as report:
        for number, entry in zip(numbers, ours.each(ours.read, numbers), strict=True):
            if isinstance(entry, ErasedEntry) or number < floor:
                made = theirs.add_erased(number, entry.mark)
            else:
                made = theirs.add(entry) is not None
                added += entry.file is not None
            if not made and theirs.read(number).mark != entry.mark:
                return None
            report(number - start, len(numbers))
    theirs.overwrite_erased(floor)
    sections = SectionMemories(target, theirs)
    if (state := ours.repository.fetch(sections.name)) is None:
        if start < floor:
            sections.erase()
    elif start <= end and theirs.repository.fetch(sections.name) is None:
        theirs.repository.commit([Change(sections.name, state)])
    sections.update()
    return added
