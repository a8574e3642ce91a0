"""Keeping an ordinary memory for each section of a project's Markdown and text files."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.backends.resource import FORGOTTEN
from solid_memory.errors import InvalidInputError, PolicyError
from solid_memory.files import registry
from solid_memory.files.chain import Chain
from solid_memory.files.forgotten import ForgottenLines
from solid_memory.files.projects import CONFLICT, GRAPH, display_name, name_of
from solid_memory.files.records import RdfRecord, read_one, write_records
from solid_memory.files.wire import sha256
from solid_memory.model.data import Memory, origin_name
from solid_memory.model.mapping import Draft, Put, Value
from solid_memory.model.profile import FRAMEWORK
from solid_memory.model.users import OWNER, literal_user, stored_user
from solid_memory.repository.retry import until_done
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.values import Delete, Scope
from solid_memory.store.view import View

_NOTE_SUFFIXES = (".md", ".markdown", ".txt")


class _SectionState(Struct):
    """The stored record of which sections have been made into memories."""

    user: str | None
    """The user that the memories are about, or None if none are being made."""
    made: dict[str, tuple[int, list[str]]]
    """Each path's commit number and section keys. If a key has no memory, someone deleted that."""


class _SectionMapping:
    """Stores a section's text as the memory's text, and its revision as native data."""

    def to_draft(self, value: Value) -> Draft:
        return Draft(value["text"], {name: v for name, v in value.items() if name != "text"})

    def to_value(self, memory: Memory, native: Any) -> Value:
        return {"text": memory.text, **native}

    def show_foreign(self, memory: Memory, user: str) -> Value:
        return {"text": memory.text}

    def edited_text(self, value: Value, memory: Memory) -> str:
        return str(value["text"])


class SectionMemories:
    """Keeps the memories of one project's sections up to date with its files."""

    def __init__(self, store: MemoryStore, chain: Chain) -> None:
        self._store = store
        self._chain = chain
        self.name = chain.folder + "sections"
        self._app = (name_of(chain.owner) if chain.graph == GRAPH else None) or chain.id
        self.origin = origin_name(FRAMEWORK, self._app)

    def start(self, user: str | None) -> int:
        """Start making memories about a user, and return how many there are."""
        state = self._load()[0]
        if user is not None and literal_user(user) is None:
            raise InvalidInputError("the sections must be about one user")
        user = str(user or state.user or OWNER)
        if state.user != user:
            if state.user is not None:
                self.stop()
            self._save(_SectionState(user, {}), None)
        self.update()
        return len(self._view().list(Scope()))

    def stop(self) -> None:
        """Stop making memories, and erase all of them except the forgotten ones."""
        self._save(_SectionState(None, {}), None)
        self._view().reset(keep_forgotten=True)

    def erase(self) -> None:
        """Erase all the memories, including the forgotten ones, and stop making more.

        If it did not stop, the same files would bring back the texts that had been forgotten.
        """
        self._chain.repository.commit([Change(self.name, None, discloses=False)])
        self._view().reset()

    def drop_users(self, labels: set[str]) -> bool:
        """If the memories are about one of these users, stop, erase the label and return True."""
        if self._load()[0].user not in labels:
            return False
        return self._chain.repository.commit([Change(self.name, None, discloses=False)])[0]

    def update(self) -> None:
        """Bring the memories up to date with the files, if `start` has been called."""
        touched: set[str] = set()

        def attempt() -> bool | None:
            state, etag = self._load()
            if state.user is None or (head := self._chain.head()) is None:
                if touched:
                    self._view().reset(keep_forgotten=True)
                return True
            numbers = {path: number for path, (number, _) in head.files.items() if _is_note(path)}
            # `touched` grows across attempts. After a lost race, memories that an earlier attempt
            # wrote for an older revision must be removed again.
            touched.update(
                path
                for path in numbers.keys() | state.made.keys()
                if numbers.get(path) != state.made.get(path, (0,))[0]
            )
            for path in sorted(touched):
                self._update_file(state, stored_user(state.user), path, numbers.get(path))
            return True if not touched or self._save(state, etag) else None

        until_done(attempt)

    def _update_file(
        self, state: _SectionState, user: str | None, path: str, number: int | None
    ) -> None:
        """Make one path's memories match commit `number`, or remove them if that is None."""
        from solid_memory.files.markdown import sections_of

        view, (_, made) = self._view(), state.made.pop(path, (0, []))
        file = self._chain.entry(number).file if number else None
        found = sections_of(file.text or "") if file else []
        sections = {sha256(f"{heading}\n{body}")[:32]: (heading, body) for heading, body in found}
        steps: list[Put | Delete] = []
        for record in view.list(Scope((path,))):
            if record.key in sections:
                made.append(record.key)
            elif number is None or record.value["number"] <= number:
                steps.append(Delete((path,), record.key))
        if file and number:
            forgotten, skipped = self._forgotten_lines(), set(made)
            link = {"revision": file.revision, "number": number}
            for key, (heading, body) in sections.items():
                if key not in skipped and (text := forgotten.without_forgotten(heading, body)):
                    steps.append(Put((path,), key, {"text": text, **link}, user))
            state.made[path] = (number, list(sections))
        try:
            view.write(steps)
        except PolicyError:  # One refused section must not leave the others out of date.
            for step in steps:
                with suppress(PolicyError):
                    view.write([step])

    def _forgotten_lines(self) -> ForgottenLines:
        with self._store.repository.locked_index() as index:
            names = [n for n in index.catalog().under(self.origin, ()) if n.startswith(FORGOTTEN)]
            found = (memory for each in index.partitions(names) for memory in each.live())
            return ForgottenLines(memory.text for memory in found if memory.origin == self.origin)

    def _view(self) -> View:
        return View(self._store, FRAMEWORK, self._app, mapping=_SectionMapping())

    def _load(self) -> tuple[_SectionState, str]:
        """Return the stored state and its ETag."""
        if (resource := self._chain.repository.fetch(self.name)) is None:
            return _SectionState(None, {}), ABSENT
        return read_one(resource, "sections", _SectionState), resource.etag

    def _save(self, state: _SectionState, expect: str | None) -> bool:
        record = RdfRecord("sections", self._chain.id, state)
        resource = write_records(self.name, self._chain.owner, [record])
        change = Change(self.name, resource, expect, discloses=bool(state.made))
        return self._chain.repository.commit([change])[0]


def stop_following_user(store: MemoryStore, user: str) -> Iterator[str]:
    """Stop making memories about an erased user, so that the next commit can't restore them.

    Yields a note for each project whose files still hold the text.
    """
    labels, repository = {user, *(store.owners() if user == OWNER else ())}, store.repository
    origins = {m.origin for each in labels for m in store.search(user=each, include_forgotten=True)}
    for each in registry.chains(repository):
        sections = SectionMemories(store, Chain(repository, each.graph, each.owner))
        if sections.drop_users(labels) or sections.origin in origins:
            yield (
                f"The files of {display_name(each.owner)} no longer become memories about {user}, "
                "but they and their history still hold the text. To erase those too, run "
                "`solid-memory files erase`."
            )


def _is_note(path: str) -> bool:
    return path.lower().endswith(_NOTE_SUFFIXES) and CONFLICT not in path
