"""Copying a whole store: its memories, and then each chain of file commits."""

from collections.abc import Iterator
from contextlib import ExitStack

from solid_memory.backends.protocol import Change
from solid_memory.errors import ConflictError, InvalidInputError
from solid_memory.files import registry
from solid_memory.files.chain import Chain
from solid_memory.files.projects import described
from solid_memory.files.records import Blank, Entry
from solid_memory.files.sections import Sections
from solid_memory.files.wire import CEILINGS, FileLimits
from solid_memory.progress import Progress, reporting
from solid_memory.store.location import Location, is_same_place
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.copying import Copied, Copier, read_in


def copy_store(
    source: Location | MemoryStore, target: Location | MemoryStore, *, progress: Progress = True
) -> Copied:
    """Keeps ids, tombstones, vectors and file history. To resume or update a copy, repeat it."""
    with ExitStack() as stack:
        one, other = (
            each if isinstance(each, MemoryStore) else stack.enter_context(MemoryStore(each))
            for each in (source, target)
        )
        here, there = one.repository, other.repository

        def pairs() -> Iterator[tuple[Chain, Chain]]:
            for each in registry.chains(here):
                yield Chain(here, each.graph, each.owner), Chain(there, each.graph, each.owner)

        if one is other or is_same_place(one.location, other.location):
            raise InvalidInputError("the source and the target are the same store")
        read_in(one)
        other.sync()
        # The memories of such a chain's sections must go on following the target's own files.
        apart = {Sections(other, b).origin for a, b in pairs() if not _continues(a, b)}
        copied = Copier(here, there, apart=apart).run(progress)
        if one.owners() and not other.owners():
            other.set_owners(one.owners())
        for graph in registry.graphs(here):
            held = registry.find_graph(there, graph.graph) or graph
            most = {n: max(getattr(g.limits, n) for g in (graph, held)) for n in CEILINGS}
            registry.save_graph(
                there, registry.Graph(graph.graph, FileLimits(**most)), replace=True
            )
        diverged = []
        for ours, theirs in pairs():
            added = _copy_chain(ours, theirs, other, progress)
            copied.commits += added or 0
            if added is None:
                diverged.append(described(ours.owner))
        if diverged:
            raise ConflictError(
                f"the file history of {', '.join(diverged)} has diverged in the two stores, and "
                "was not copied; all else was. To merge the files, sync a new folder from one "
                "store and push a copy of it to the other"
            )
        return copied


def _continues(ours: Chain, theirs: Chain) -> bool:
    end = theirs.end()
    return end <= ours.end() and _agree(ours, theirs, end)


def _agree(ours: Chain, theirs: Chain, number: int) -> bool:
    """Whether they are the same up to a commit that both have."""
    return not number or ours.read(number).mark == theirs.read(number).mark


def _copy_chain(ours: Chain, theirs: Chain, target: MemoryStore, progress: Progress) -> int | None:
    """The number of commits that were added, or None if neither chain starts the other."""
    if (head := ours.head()) is None:
        return 0
    end, floor, start = head.manifest.number, head.manifest.floor, theirs.end()
    if not _agree(ours, theirs, min(end, start)):
        return None
    registry.list_chain(theirs)
    if start and isinstance(last := theirs.read(start), Entry):
        theirs.point_at(last)
    numbers, added = range(start + 1, end + 1), 0
    with reporting("Copying files", progress if numbers else False) as report:
        for number, entry in zip(numbers, ours.each(ours.read, numbers), strict=True):
            if isinstance(entry, Blank) or number < floor:
                made = theirs.add_blank(number, entry.mark)
            else:
                made = theirs.add(entry) is not None
                added += entry.file is not None
            if not made and theirs.read(number).mark != entry.mark:
                return None
            report(number - start, len(numbers))
    theirs.blank_before(floor)
    sections = Sections(target, theirs)
    if (followed := ours.repository.fetch(sections.name)) is None:
        if start < floor:
            sections.erase()
    elif start <= end and theirs.repository.fetch(sections.name) is None:
        theirs.repository.commit([Change(sections.name, followed)])
    sections.follow()
    return added
