"""`MappingSuite`, which tests what every `RecordMapping` must do, alone and under a `View`."""

import copy
import json
from collections.abc import Iterator, Sequence
from typing import Any

import pytest

from solid_memory.errors import InvalidInputError
from solid_memory.model.data import Memory
from solid_memory.model.mapping import Draft, RecordMapping, Value
from solid_memory.store.memory_store import MemoryStore
from solid_memory.store.values import Record, Scope
from solid_memory.store.view import View

TEA, CYCLING = "Takes green tea", "Cycles to work on Mondays and Fridays"
TEXTS = (
    TEA,
    "  Two lines,\r\nwith spaces around\t\n",
    'Says "hi" \\ <b>{name}</b> %s $1',
    '{"text": null}',
    "0042",
    "Straße, cafe\u0301, 緑茶, شاي, 🍵",
    "Long. " * 5000,
)
NOTES = ("notes",)
ALICE = Scope(NOTES, user="alice")


class MappingSuite:
    """A pytest suite that checks a `RecordMapping`.

    Subclass it with a name that starts with `Test`, set `mapping`, and implement `record` and
    `text_of`. The other attributes are optional, and a test that needs one you left out is skipped.
    """

    mapping: RecordMapping
    """The mapping to test."""
    private_records: Sequence[Value] = ()
    """Records that no other framework may see, although they have a user."""
    structured_records: Sequence[Value] = ()
    """Records with no text of their own."""
    changed_by_edits: Sequence[str] = ()
    """The keys of a record whose values change with every edit, such as "updated_at"."""
    write_only: Sequence[str] = ()
    """The keys of a record that are stored in the memory's fields, and that a read omits."""

    def record(self, text: str) -> Value:
        """Return a record as the framework would write it. A subclass must implement this.

        Args:
            text: The text that the record holds.

        Returns:
            A record that is not private. Only the parts that depend on `text` may vary between
            calls.
        """
        raise NotImplementedError("a MappingSuite needs record(self, text)")

    def text_of(self, value: Value) -> str:
        """Return a record's text, as the framework's apps read it. A subclass must implement this.

        Args:
            value: One of the app's own records, or a foreign memory from `show_foreign`.
        """
        raise NotImplementedError("a MappingSuite needs text_of(self, value)")

    @pytest.fixture
    def store(self) -> Iterator[MemoryStore]:
        """Yield an empty store in memory."""
        with MemoryStore(":memory:", embedder=None) as store:
            yield store

    @pytest.fixture
    def view(self, store: MemoryStore) -> View:
        """Return the view of an app that uses the mapping."""
        return View(store, "under-test", mapping=self.mapping)

    @pytest.fixture
    def other(self, store: MemoryStore) -> View:
        """Return the view of another app of the same framework."""
        return View(store, "under-test", "other", mapping=self.mapping)

    def test_a_record_comes_back_as_it_was_put(self, view: View) -> None:
        for text in TEXTS:
            _put(view, self.record(text))
            assert _get(view).value == _without(self.record(text), self.write_only)

    def test_the_memory_has_the_records_text(self, view: View) -> None:
        for text in TEXTS:
            memory = _put(view, self.record(text))
            assert (memory.text, memory.rendered) == (text, False)

    def test_the_native_record_holds_nothing_of_the_text(self, view: View) -> None:
        natives = [json.loads(_put(view, self.record(text)).native or "null") for text in TEXTS]
        for native in natives:
            assert native == natives[0], "it must be the same whatever the text is"

    def test_no_other_field_holds_anything_of_the_text(self) -> None:
        one, other = (self.mapping.to_draft(self.record(text)) for text in (TEA, CYCLING))
        assert one._replace(text="", native=None) == other._replace(text="", native=None)

    def test_the_callers_record_is_left_alone(self, store: MemoryStore, view: View) -> None:
        for value in (self.record(TEA), *self.private_records, *self.structured_records):
            given = copy.deepcopy(value)
            self.mapping.to_draft(given)
            assert given == value
        foreign = store.create(TEA, user="alice")
        edit = _replaced(_get(view, foreign.id).value, TEA, CYCLING)
        given = copy.deepcopy(edit)
        self.mapping.edited_text(given, foreign)
        assert given == edit

    def test_each_read_is_the_callers_own_copy(self, store: MemoryStore, view: View) -> None:
        _put(view, self.record(TEA))
        for key in ("key", store.create(CYCLING, user="alice").id):
            value = _get(view, key).value
            before = copy.deepcopy(value)
            _mutate(value)
            assert _get(view, key).value == before

    def test_a_record_that_was_read_can_be_put_again(self, view: View) -> None:
        _put(view, self.record(TEA))
        value = _get(view).value
        assert _put(view, copy.deepcopy(value), "again").text == TEA
        assert _get(view, "again").value == value

    def test_the_owners_edit_shows_in_the_record(self, store: MemoryStore, view: View) -> None:
        store.update(_put(view, self.record(TEA)).id, text=CYCLING)
        ignored = (*self.changed_by_edits, *self.write_only)
        assert _without(_get(view).value, ignored) == _without(self.record(CYCLING), ignored)
        assert self._recalled(view, "cycles") == [CYCLING]
        assert self._recalled(view, "tea") == []

    def test_a_record_is_shared_for_its_user_alone(self, view: View, other: View) -> None:
        memory = _put(view, self.record(TEA))
        assert self._recalled(other, "tea") == [TEA]
        assert other.get(NOTES, memory.id, "bob") is None
        for user in ("bob", "*", None):
            assert other.list(Scope(NOTES, user=user)) == []

    def test_a_foreign_memory_reads_as_a_record(self, store: MemoryStore, view: View) -> None:
        store.set_owners(["alice"])
        for text in TEXTS:
            # The owner's own memories have no user.
            for memory in (store.create(text, user="alice", keywords=["a"]), store.create(text)):
                value = _get(view, memory.id).value
                assert self.text_of(value) == text
                assert json.loads(json.dumps(value, default=repr)) == value, "it must be JSON"

    def test_a_foreign_memory_shows_nothing_of_its_native_record(
        self, store: MemoryStore, view: View
    ) -> None:
        theirs = View(store, "secretive", mapping=_MappingWithSecrets())
        memory = _put(theirs, {"text": TEA, "account": "hunter2"})
        assert "hunter2" not in repr(_get(view, memory.id).value)

    def test_writing_over_a_foreign_memory_changes_its_text_alone(
        self, store: MemoryStore, view: View, other: View
    ) -> None:
        before = _put(view, self.record(TEA))
        old = TEA
        for text in (*TEXTS[1:], CYCLING):
            other.put(NOTES, before.id, _replaced(_get(other, before.id).value, old, text), "alice")
            assert self.text_of(_get(view).value) == text
            old = text
        [after] = store.all()
        assert (after.origin, after.native) == (before.origin, before.native)

    def test_writing_a_foreign_memory_back_changes_nothing(
        self, store: MemoryStore, view: View
    ) -> None:
        for text in TEXTS:
            memory = store.create(text, user="alice")
            view.put(NOTES, memory.id, _get(view, memory.id).value, "alice")
            assert store.get(memory.id) == memory

    def test_deleting_hides_a_foreign_memory_and_erases_an_own_one(
        self, store: MemoryStore, view: View, other: View
    ) -> None:
        memory = _put(view, self.record(TEA))
        assert self._recalled(other, "tea") == [TEA]
        other.delete(NOTES, memory.id, "alice")
        assert (self._recalled(view, "tea"), self._recalled(other, "tea")) == ([TEA], [])
        view.delete(NOTES, "key")
        assert store.all() == []

    def test_a_forgotten_text_stays_hidden(
        self, store: MemoryStore, view: View, other: View
    ) -> None:
        store.forget(store.create(TEA, user="alice").id)
        view.put(NOTES, "key", self.record(TEA), "alice")
        assert view.list(ALICE) == other.list(ALICE) == []

    def test_a_private_record_is_shown_to_no_other_app(self, view: View, other: View) -> None:
        for value in _given(self.private_records, "private_records"):
            memory = _put(view, copy.deepcopy(value))
            assert _get(view).value == _without(value, self.write_only)
            assert other.list(ALICE) == []
            assert other.get(NOTES, memory.id, "alice") is None

    def test_a_structured_record_cannot_be_edited_as_text(
        self, store: MemoryStore, view: View
    ) -> None:
        for value in _given(self.structured_records, "structured_records"):
            memory = _put(view, copy.deepcopy(value))
            with pytest.raises(InvalidInputError):
                store.update(memory.id, text=CYCLING)
            assert _get(view).value == _without(value, self.write_only)

    def _recalled(self, view: View, query: str) -> list[str]:
        return [self.text_of(each.value) for each in view.recall(query, ALICE, keywords_only=True)]


class _MappingWithSecrets:
    """The mapping of another framework, whose records hold more than their text."""

    def to_draft(self, value: Value) -> Draft:
        return Draft(value["text"], {**value, "text": None})

    def to_value(self, memory: Memory, native: Any) -> Value:
        return {**native, "text": memory.text}

    def show_foreign(self, memory: Memory, user: str) -> Value:
        return {"text": memory.text}

    def edited_text(self, value: Value, memory: Memory) -> str:
        return str(value["text"])


def _put(view: View, value: Value, key: str = "key") -> Memory:
    view.put(NOTES, key, value, "alice")
    return _get(view, key).memory


def _get(view: View, key: str = "key") -> Record:
    record = view.get(NOTES, key, "alice")
    assert record is not None, "the record is hidden; is it private, or has it expired?"
    return record


def _given(records: Sequence[Value], name: str) -> Sequence[Value]:
    return records or pytest.skip(f"the suite has no {name}")


def _without(value: Value, keys: Sequence[str]) -> Value:
    return {key: item for key, item in value.items() if key not in keys}


def _replaced(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _replaced(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, old, new) for item in value]
    return new if value == old else value


def _mutate(value: object) -> None:
    """Change every dict and list in a value."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _mutate(item)
        value.clear()
    if isinstance(value, dict):
        value["spoiled"] = True
