"""The frameworks' own records in an import: checked, set aside, and then moved in."""

import pickle
import tempfile
from collections.abc import Iterator
from itertools import groupby

from solid_memory.errors import InvalidInputError, PluginError, StorageError
from solid_memory.formats.imported import Imported
from solid_memory.formats.protocol import AdapterRecord
from solid_memory.formats.scratch import Scratch
from solid_memory.formats.seen import Seen, digest
from solid_memory.model.data import Memory, Values
from solid_memory.model.jsontext import from_json
from solid_memory.progress import Progress, Report, reporting
from solid_memory.store.edits import Edit
from solid_memory.store.memory_store import MemoryStore
from solid_memory.view.view import View

_REPORTED_EVERY = 256


class Spool:
    def __init__(self, target: MemoryStore, scratch: Scratch, seen: Seen, counts: Imported) -> None:
        self._target, self._scratch, self._seen, self._counts = target, scratch, seen, counts
        self._views: dict[tuple[str, str], View] = {}
        self._length = 0
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 (see close)
        except OSError as error:
            raise StorageError(f"can't make a temporary file: {error.strerror}") from error

    def close(self) -> None:
        self._file.close()

    def add(self, record: AdapterRecord) -> Memory | None:
        """Gives the memory that it would make, if any. Raises if it can't be stored."""
        view, put = self._view(record.framework, record.app), record.put
        values, statement = view._writer.values(put)
        key = digest(view.origin, put.collection, put.key)
        content = digest(values["text"], values["native"], values["user"])
        if (earlier := self._seen.get(key)) is not None:
            if earlier != content:
                raise InvalidInputError("an earlier record has the same id or key, and differs")
            self._counts.repeated += 1
            return None
        self._seen.put(key, content)
        ledger, memory = self._target._ledger, None
        found = view._lookup.find(put.collection, put.key, None, ledger.backend.replica.get)
        if found.live and _holds(found.live.memory, values):
            self._counts.unchanged += 1
            return None
        if found.live or found.is_unused:
            name = found.live.memory.id if found.live else found.next_id
            edit = Edit(name, values, None, view._writer._vectors(put), statement=statement)
            memory, _ = self._scratch.admitted(ledger._completed(edit))
        pickle.dump(record, self._file)
        self._length += 1
        return memory

    def move_into(self, store: MemoryStore, progress: Progress) -> None:
        """`store` is the target or, in a dry run, its stand-in."""
        with reporting("Importing", progress if self._length else False) as report:
            for origin, group in groupby(self._records(report), lambda record: record[:2]):
                puts = (record.put for record in group)
                moved = View(store, *origin).move_in(puts, progress=False).check()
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


def _holds(memory: Memory, values: Values) -> bool:
    """A file need not keep the order of a record's keys."""
    same_text = (memory.text, memory.user) == (values["text"], values["user"])
    return same_text and from_json(memory.native or "null") == from_json(values["native"])
