"""The adapters' records in an import, which are checked first and written at the end."""

import pickle
import tempfile
from collections.abc import Iterator
from itertools import groupby

from solid_memory.errors import InvalidInputError, PluginError, StorageError
from solid_memory.model.data import Memory
from solid_memory.model.reconcile import Action, canonical_json
from solid_memory.plugins.formats import AdapterRecord
from solid_memory.progress import Progress, Report, reporting
from solid_memory.repository.edits import Edit
from solid_memory.repository.repository import Repository
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.moving import Mover
from solid_memory.store.view import View
from solid_memory.transfer.import_index import ImportIndex, digest
from solid_memory.transfer.imported import Imported

_REPORTED_EVERY = 256


class PendingRecords:
    """Holds adapters' records in a temporary file until the whole import has been checked."""

    def __init__(self, target: MemoryStore, seen: ImportIndex, counts: Imported) -> None:
        self._target, self._seen, self._counts = target, seen, counts
        self._views: dict[tuple[str, str], View] = {}
        self._length = 0
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (see close)
        except OSError as error:
            raise StorageError(f"can't make a temporary file: {error.strerror}") from error

    def close(self) -> None:
        self._file.close()

    def add(self, record: AdapterRecord) -> Memory | None:
        """Check and hold a record, and return the memory that it would make, if any.

        Raises an error if the record can't be stored.
        """
        view, put = self._view(record.framework, record.app), record.put
        values, statement = view.writer.values(put)
        key = digest(view.origin, put.collection, put.key)
        content = digest(values["text"], canonical_json(values["native"]), values["user"])
        if (earlier := self._seen.get(key)) is not None:
            if earlier != content:
                raise InvalidInputError("an earlier record has the same id or key, and differs")
            self._counts.repeated += 1
            return None
        self._seen.put(key, content)
        repository, memory = self._target.repository.acting_as(view.origin), None
        action, found = Mover(repository, view.writer).decide(put, values)
        if action is Action.UNCHANGED:
            self._counts.unchanged += 1
            return None
        if action is not Action.WITHHOLD:
            name = found.live.memory.id if found.live else found.next_id
            edit = Edit(name, values, None, view.writer.vectors(put), statement=statement)
            repository.check([proposal := repository.propose(edit)])
            memory = proposal.memory
        pickle.dump(record, self._file)
        self._length += 1
        return memory

    def move_in(self, progress: Progress, unapplied: Repository | None) -> None:
        """Write the records through their adapters' views, and add the results to the counts.

        In a dry run, `unapplied` holds the import's other records, and nothing is written.
        """
        with reporting("Importing", progress if self._length else False) as report:
            for origin, group in groupby(self._records(report), lambda record: record[:2]):
                puts = (record.put for record in group)
                mover = Mover(
                    self._target.repository, self._view(*origin).writer, unapplied=unapplied
                )
                moved = mover.run(puts, None, progress=False).check()
                self._counts.imported += moved.copied
                self._counts.unchanged += moved.unchanged
                self._counts.kept += moved.newer_here
                self._counts.withheld += moved.withheld

    def _records(self, report: Report) -> Iterator[AdapterRecord]:
        self._file.seek(0)
        for done in range(1, self._length + 1):
            yield pickle.load(self._file)
            if done % _REPORTED_EVERY == 0 or done == self._length:
                report(done, self._length)

    def _view(self, framework: str, app: str) -> View:
        if (framework, app) not in self._views:
            try:
                self._views[framework, app] = View(self._target, framework, app)
            except PluginError:
                raise PluginError(
                    f"{framework}'s records need its adapter; install solid-memory-{framework}"
                ) from None
        return self._views[framework, app]
