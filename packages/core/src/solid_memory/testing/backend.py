"""`BackendSuite`, which has a test for each clause of the `Backend` protocol."""

from functools import partial
from threading import Event
from urllib.parse import urlsplit

import pytest

from solid_memory.backends.layout import SETTINGS, new_sidecar
from solid_memory.backends.protocol import ABSENT, Backend, Change
from solid_memory.backends.resource import Resource, make_resource
from solid_memory.model.data import MemoryData
from solid_memory.model.document import serialize_memory
from solid_memory.model.ids import new_id
from solid_memory.model.jsontext import to_json
from solid_memory.model.profile import FILES
from solid_memory.testing.handles import OpenStore, backend_of, race, read, refresh
from solid_memory.testing.stores import StoreChecks


def note(name: str, content: object = "one") -> Resource:
    """Return a small JSON resource that is not a memory."""
    return make_resource("", SETTINGS + name, to_json([content]).encode(), "application/json")


def memory_document(base: str) -> Resource:
    """Return the resource of a new memory in the container `base`."""
    name = new_id(labelled=True)
    turtle = serialize_memory(base + name, MemoryData("Takes 緑茶", user="alice"))
    return make_resource(base, name, turtle.encode(), "text/turtle")


def put(resource: Resource, expect: str | None = None) -> Change:
    """Return the change that stores a resource."""
    return Change(resource.name, resource, expect)


OLD, NEW, OTHER = note("a", "old"), note("a", "new"), note("b")


class BackendSuite(StoreChecks):
    """A pytest suite that checks a backend against the protocol, and under a `MemoryStore`.

    Subclass it with a name that starts with `Test`, and override the fixture `location`. You can
    also override the fixtures `options` and `folders`, and the method `write_from_outside`. A test
    that needs something you left out is skipped.
    """

    def write_from_outside(self, location: str, resource: Resource) -> None:
        """Store a document as other software would. Override this if any can reach the location.

        Args:
            location: The value of the fixture `location`.
            resource: The document to store, without going through the backend.
        """
        pytest.skip("the suite has no write_from_outside")

    def test_all_handles_have_one_container_url(self, backend: Backend, second: Backend) -> None:
        assert urlsplit(backend.base).scheme in ("http", "https")
        assert backend.base.endswith("/")
        assert backend.base == second.base

    def test_a_new_location_is_empty(self, backend: Backend) -> None:
        refresh(backend, full=True)
        assert (read(backend, OLD.name), list(backend.resources.members())) == (None, [])

    def test_resources_come_back_exactly(self, backend: Backend, second: Backend) -> None:
        memory = memory_document(backend.base)
        binary = (bytes(range(256)) * 300, "application/octet-stream")
        resources = [
            memory,
            make_resource(backend.base, new_sidecar(memory.name), *binary),
            OLD._replace(name=f"{FILES}project/commits/1"),
        ]
        assert backend.commit([put(each) for each in resources]) == [True] * 3
        for handle in (backend, second):
            assert [read(handle, each.name) for each in resources] == resources

    def test_a_write_with_no_condition_replaces(self, backend: Backend) -> None:
        for resource in (OLD, NEW, NEW):
            assert backend.commit([put(resource)]) == [True]
            assert read(backend, resource.name) == resource

    def test_absent_only_creates(self, backend: Backend, second: Backend) -> None:
        assert backend.commit([put(OLD, ABSENT)]) == [True]
        assert second.commit([put(NEW, ABSENT)]) == [False]
        assert backend.commit([put(OLD, ABSENT)]) == [False], "even with the same bytes"
        assert read(backend, OLD.name) == OLD

    def test_an_etag_must_be_the_current_one(self, backend: Backend, second: Backend) -> None:
        backend.commit([put(OLD)])
        assert second.commit([put(NEW, OLD.etag)]) == [True]
        assert backend.commit([put(note("a", "late"), OLD.etag)]) == [False]
        assert read(backend, OLD.name) == NEW

    def test_an_etag_does_not_match_what_was_removed(
        self, backend: Backend, second: Backend
    ) -> None:
        backend.commit([put(OLD)])
        second.commit([Change(OLD.name, None)])
        assert backend.commit([put(NEW, OLD.etag)]) == [False]
        assert backend.commit([Change(OLD.name, None, OLD.etag)]) == [False]
        assert read(backend, OLD.name) is None

    def test_a_removal_has_conditions_too(self, backend: Backend) -> None:
        backend.commit([put(NEW)])
        assert backend.commit([Change(NEW.name, None, OLD.etag)]) == [False]
        assert read(backend, NEW.name) == NEW
        assert backend.commit([Change(NEW.name, None, NEW.etag)]) == [True]
        assert read(backend, NEW.name) is None

    def test_a_removal_can_be_repeated_and_frees_the_name(self, backend: Backend) -> None:
        backend.commit([put(OLD)])
        for _ in range(2):
            assert backend.commit([Change(OLD.name, None)]) == [True]
        assert backend.commit([put(NEW, ABSENT)]) == [True]

    def test_unless_refuses_once_the_other_exists(self, backend: Backend, second: Backend) -> None:
        assert backend.commit([Change(OLD.name, OLD, unless=OTHER.name)]) == [True]
        second.commit([put(OTHER)])
        assert backend.commit([Change(NEW.name, NEW, unless=OTHER.name)]) == [False]
        assert read(backend, OLD.name) == OLD

    def test_attach_and_then_are_stored(self, backend: Backend, second: Backend) -> None:
        before, after, marker = note("before"), note("after"), note("marker")
        assert backend.commit([Change(OLD.name, OLD, attach=(before,), then=(after,))]) == [True]
        assert backend.commit([Change(OLD.name, None, then=(marker,))]) == [True]
        for resource in (before, after, marker):
            assert read(second, resource.name) == resource

    def test_remove_comes_last_and_allows_missing_names(self, backend: Backend) -> None:
        backend.commit([put(OTHER)])
        after = note("after")
        names = (OTHER.name, after.name, SETTINGS + "missing")
        assert backend.commit([Change(OLD.name, OLD, then=(after,), remove=names)]) == [True]
        assert [read(backend, name) for name in (*names, OLD.name)] == [None, None, None, OLD]

    def test_sweep_removes_by_prefix_whoever_wrote(self, backend: Backend, second: Backend) -> None:
        swept, kept = [note("x_1"), note("x_2"), note("y_1")], [note("x"), note("xy1"), note("ax_")]
        refresh(backend)
        second.commit([put(each) for each in swept + kept])
        prefixes = (SETTINGS + "x_", SETTINGS + "y_")
        assert backend.commit([Change(OLD.name, OLD, sweep=prefixes)]) == [True]
        assert [read(second, each.name) for each in swept + kept] == [None] * 3 + kept

    def test_a_refused_change_leaves_no_trace(self, backend: Backend, second: Backend) -> None:
        kept, never_stored = [OLD, OTHER, note("x_1")], [note("before"), note("after")]
        backend.commit([put(each) for each in kept])
        whole = Change(
            NEW.name,
            NEW,
            attach=(never_stored[0],),
            then=(never_stored[1],),
            remove=(OTHER.name,),
            sweep=(SETTINGS + "x_",),
        )
        for change in (
            whole._replace(expect=ABSENT),
            whole._replace(expect=NEW.etag),
            whole._replace(unless=OTHER.name),
        ):
            assert backend.commit([change]) == [False]
            assert [read(second, each.name) for each in kept + never_stored] == [*kept, None, None]

    def test_a_change_that_discloses_nothing_is_made_too(self, backend: Backend) -> None:
        backend.commit([put(OLD)])
        assert backend.commit([Change(NEW.name, NEW, discloses=False)]) == [True]
        assert read(backend, NEW.name) == NEW

    def test_each_change_of_a_batch_has_its_own_result(self, backend: Backend) -> None:
        assert backend.commit([]) == []
        backend.commit([put(OLD)])
        last = note("c")
        changes = [put(OTHER, ABSENT), put(NEW, ABSENT), put(last), put(note("d"), OLD.etag)]
        assert backend.commit(changes) == [True, False, True, False]
        assert [read(backend, each.name) for each in changes] == [OTHER, OLD, last, None]

    def test_a_commit_is_in_the_resources_at_once(self, backend: Backend) -> None:
        memory, head = memory_document(backend.base), backend.resources.head()
        backend.commit([put(memory)])
        assert backend.resources.get(memory.name) == memory
        assert memory.name in [each.name for each in backend.resources.changes(head)]

    def test_a_read_is_fresh_and_teaches_the_resources(
        self, backend: Backend, second: Backend
    ) -> None:
        assert read(second, OLD.name) is None
        for resource in (OLD, NEW, None):
            backend.commit([Change(OLD.name, resource)])
            assert read(second, OLD.name) == resource
            assert second.resources.get(OLD.name) == resource

    def test_refresh_brings_another_handles_changes(
        self, backend: Backend, second: Backend
    ) -> None:
        memory = memory_document(backend.base)
        refresh(second)
        for resource in (memory, None):
            head = second.resources.head()
            backend.commit([Change(memory.name, resource)])
            refresh(second)
            assert second.resources.get(memory.name) == resource
            assert memory.name in [each.name for each in second.resources.changes(head)]

    def test_an_idle_refresh_leaves_the_counter(self, backend: Backend) -> None:
        """If an idle refresh counted as a change, every search would index the memories again."""
        backend.commit([put(memory_document(backend.base))])
        refresh(backend)
        head = backend.resources.head()
        refresh(backend)
        assert backend.resources.changes(head) == []

    def test_a_full_refresh_brings_anyones_changes(self, backend: Backend, location: str) -> None:
        backend.commit([put(OLD)])
        refresh(backend, full=True)
        self.write_from_outside(location, memory := memory_document(backend.base))
        refresh(backend, full=True)
        assert backend.resources.get(memory.name) == memory

    def test_a_commit_needs_no_close_and_outlasts_one(self, open_store: OpenStore) -> None:
        with open_store() as store:
            backend_of(store).commit([put(OLD), put(OTHER)])
            backend_of(store).commit([Change(OTHER.name, None)])
            with open_store() as meanwhile:
                assert read(backend_of(meanwhile), OLD.name) == OLD
        again = backend_of(open_store())
        assert [read(again, OLD.name), read(again, OTHER.name)] == [OLD, None]

    def test_of_racing_writes_one_wins(self, backend: Backend, second: Backend) -> None:
        """Two threads write through each backend. The first round creates, and the rest update."""
        expect = ABSENT
        for turn in range(4):
            versions = [note("a", [turn, racer]) for racer in range(4)]
            racers = zip((backend, second) * 2, versions, strict=True)
            results = race([partial(each.commit, [put(new, expect)]) for each, new in racers])
            won = [new for new, [done] in zip(versions, results, strict=True) if done]
            assert won == [read(backend, OLD.name)] == [read(second, OLD.name)]
            expect = won[0].etag

    def test_whoever_sees_a_resource_finds_what_is_attached(
        self, backend: Backend, second: Backend
    ) -> None:
        written = Event()

        def write() -> None:
            try:
                backend.commit([Change(OLD.name, OLD, attach=(OTHER,))])
            finally:
                written.set()

        def watch() -> None:
            while read(second, OLD.name) is None and not written.wait(0.001):
                pass
            assert read(second, OTHER.name) == OTHER

        race([write, watch])
