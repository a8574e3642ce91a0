"""Keeping an ordinary memory for each section of an owner's files."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from solid_memory.backends.protocol import ABSENT, Change
from solid_memory.backends.resource import FORGOTTEN
from solid_memory.errors import InvalidInputError, PolicyError
from solid_memory.files import registry
from solid_memory.files.chain import Chain
from solid_memory.files.forgotten import Forgotten
from solid_memory.files.projects import CONFLICT, GRAPH, described, name_of
from solid_memory.files.records import Record, read_one, write_records
from solid_memory.files.wire import sha256
from solid_memory.model.data import Memory, origin_name
from solid_memory.model.mapping import Draft, Put, Value
from solid_memory.model.profile import FRAMEWORK
from solid_memory.model.users import OWNER, literal_user, stored_user
from solid_memory.repository.retry import until_done
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.values import Delete, Scope
from solid_memory.store.view import View

_NOTES = (".md", ".markdown", ".txt")


class _Followed(Struct):
    user: str | None
    """None once following has stopped."""
    made: dict[str, tuple[int, list[str]]]
    """By path: the commit, and the keys of its sections. One with no memory was removed by hand."""


class _SectionMapping:
    def to_draft(self, value: Value) -> Draft:
        return Draft(value["text"], {name: v for name, v in value.items() if name != "text"})

    def to_value(self, memory: Memory, native: Any) -> Value:
        return {"text": memory.text, **native}

    def show_foreign(self, memory: Memory, user: str) -> Value:
        return {"text": memory.text}

    def edited_text(self, value: Value, memory: Memory) -> str:
        return str(value["text"])


class Sections:
    def __init__(self, store: MemoryStore, chain: Chain) -> None:
        self._store = store
        self._chain = chain
        self.name = chain.folder + "sections"

    def start(self, user: str | None) -> int:
        followed = self._load()[0]
        if user is not None and literal_user(user) is None:
            raise InvalidInputError("the sections must be about one user")
        user = str(user or followed.user or OWNER)
        if followed.user != user:
            if followed.user is not None:
                self.stop()
            self._save(_Followed(user, {}), None)
        self.follow()
        return len(self._view().list(Scope()))

    def stop(self) -> None:
        self._save(_Followed(None, {}), None)
        self._view().reset(keep_forgotten=True)

    def erase(self) -> None:
        """It stops too, or the same files would bring back what had been forgotten."""
        self._chain.repository.commit([Change(self.name, None, discloses=False)])
        self._view().reset()

    def drop_users(self, labels: set[str]) -> bool:
        """Stop following if it is for one of these users, and keep no trace of the label."""
        if self._load()[0].user not in labels:
            return False
        return self._chain.repository.commit([Change(self.name, None, discloses=False)])[0]

    def follow(self) -> None:
        """Catch up with the files, if that has been asked for."""
        touched: set[str] = set()

        def attempt() -> bool | None:
            followed, etag = self._load()
            if followed.user is None or (head := self._chain.head()) is None:
                if touched:
                    self._view().reset(keep_forgotten=True)
                return True
            numbers = {path: number for path, (number, _) in head.files.items() if _is_note(path)}
            # After a lost race, what this has written for an older revision must go again.
            touched.update(
                path
                for path in numbers.keys() | followed.made.keys()
                if numbers.get(path) != followed.made.get(path, (0,))[0]
            )
            for path in sorted(touched):
                self._replace(followed, stored_user(followed.user), path, numbers.get(path))
            return True if not touched or self._save(followed, etag) else None

        until_done(attempt)

    def _replace(
        self, followed: _Followed, user: str | None, path: str, number: int | None
    ) -> None:
        from solid_memory.files.markdown import sections_of

        view, (_, made) = self._view(), followed.made.pop(path, (0, []))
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
            forgotten, skipped = self._forgotten(), set(made)
            link = {"revision": file.revision, "number": number}
            for key, (heading, body) in sections.items():
                if key not in skipped and (text := forgotten.left_of(heading, body)):
                    steps.append(Put((path,), key, {"text": text, **link}, user))
            followed.made[path] = (number, list(sections))
        try:
            view.write(steps)
        except PolicyError:  # One refused section must not keep the others out of date.
            for step in steps:
                with suppress(PolicyError):
                    view.write([step])

    @property
    def origin(self) -> str:
        return origin_name(FRAMEWORK, self._app)

    @property
    def _app(self) -> str:
        chain = self._chain
        return (name_of(chain.owner) if chain.graph == GRAPH else None) or chain.id

    def _forgotten(self) -> Forgotten:
        with self._store.repository.locked_index() as index:
            names = [n for n in index.catalog().holding(self.origin, ()) if n.startswith(FORGOTTEN)]
            found = (memory for each in index.partitions(names) for memory in each.live())
            return Forgotten(memory.text for memory in found if memory.origin == self.origin)

    def _view(self) -> View:
        return View(self._store, FRAMEWORK, self._app, mapping=_SectionMapping())

    def _load(self) -> tuple[_Followed, str]:
        if (resource := self._chain.repository.fetch(self.name)) is None:
            return _Followed(None, {}), ABSENT
        return read_one(resource, "sections", _Followed), resource.etag

    def _save(self, followed: _Followed, expect: str | None) -> bool:
        record = Record("sections", self._chain.id, followed)
        resource = write_records(self.name, self._chain.owner, [record])
        change = Change(self.name, resource, expect, discloses=bool(followed.made))
        return self._chain.repository.commit([change])[0]


def stop_following_user(store: MemoryStore, user: str) -> Iterator[str]:
    """Keep the next change of a file from bringing an erased user back, and name their files."""
    labels, repository = {user, *(store.owners() if user == OWNER else ())}, store.repository
    origins = {m.origin for each in labels for m in store.search(user=each, include_forgotten=True)}
    for each in registry.chains(repository):
        sections = Sections(store, Chain(repository, each.graph, each.owner))
        if sections.drop_users(labels) or sections.origin in origins:
            yield (
                f"The files of {described(each.owner)} no longer become memories about {user}, but "
                "they and their history still hold the text. To erase those too, run "
                "`solid-memory files erase`."
            )


def _is_note(path: str) -> bool:
    return path.lower().endswith(_NOTES) and CONFLICT not in path
