"""An exception at any point of a query changes no later answer, here or in the next process."""

import linecache
import random
import shutil
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from solid_memory import InvalidInputError, MemoryData, MemoryStore, Put, Scope, View
from tests.support.doubles import NoteMapping, WordEmbedder, files_holding

ALICE = Scope(user="alice")
TRIES = 40
DERIVING = ("/solid_memory/index/", "/solid_memory/recall/")
SMALL = {
    "index.index._MIN_UNSAVED_FOR_SNAPSHOT": 0,
    "index.partition._MIN_DEAD_TO_COMPACT": 2,
    "index.vectors._LARGE": 0,
    "index.quantised._MAX_UNQUANTISED": 0,
    "recall.filters._MIN_SLOTS_FOR_INDEX": 0,
}


def opened(path):
    store = MemoryStore(path, embedder=WordEmbedder(dimensions=16))
    return store, View(store, "notes", mapping=NoteMapping())


def puts(numbers):
    rng = random.Random(numbers.start)
    for n in numbers:
        value, vector = {"note": f"note w{n} t{n % 3}", "n": n % 2}, [rng.random() for _ in "abcd"]
        yield Put((f"c{n % 2}",), str(n), value, "alice", {"m": vector})


def turns(numbers):
    start = datetime(2020, 1, 1, tzinfo=UTC)
    for n in numbers:
        created = start + timedelta(minutes=n)
        yield MemoryData(f"Ann: secret{n} t{n % 3}", created, user="alice", generated_by="urn:x:c")


def answers(store, view):
    def embed(records):
        return [[1, len(record.memory.text), 0, 1] for record in records]

    def scored(found):
        return sorted((each.memory.text, round(each.score, 4)) for each in found)

    page = store.browse(text="t1")
    return [
        sorted(memory.text for memory in store.search(user="alice")),
        scored(store.recall("w5 t1", user="alice", limit=None)),
        scored(view.nearest([1, 0, 1, 0], "m", ALICE, embed=embed, limit=4)),
        sorted(each.key for each in view.list(Scope(("c1",), where={"n": 1}))),
        [each.key for each in view.with_text("note w7 t1", ALICE)],
        (sorted(memory.text for memory in page.memories), page.users, page.forgotten),
        view.collections(),
    ]


class Interrupter:
    """Notes each line that the index runs, and raises KeyboardInterrupt at a chosen one."""

    def __init__(self, target=None):
        self.target, self.lines = target, []

    def __call__(self, frame, event, _):
        path = frame.f_code.co_filename
        if not any(part in path for part in DERIVING):
            return None
        # Python handles no signal between the end of a block and the release of its lock.
        if event == "line" and "with self.lock" not in linecache.getline(path, frame.f_lineno):
            self.lines.append((path, frame.f_lineno))
            if len(self.lines) == self.target:
                raise KeyboardInterrupt
        return self

    def run(self, call):
        earlier = sys.gettrace()
        sys.settrace(self)
        try:
            with suppress(KeyboardInterrupt):
                call()
        finally:
            sys.settrace(earlier)


@pytest.fixture
def seed(tmp_path, monkeypatch):
    for name, value in SMALL.items():
        monkeypatch.setattr(f"solid_memory.{name}", value)
    store, view = opened(tmp_path / "seed")
    with store:
        view.write(puts(range(6)))
        store.create_many(turns(range(14)))
        answers(store, view)
    return tmp_path / "seed"


def behind(seed, path, warm):
    """Open a copy of the seed, with changes that its index has yet to hear of."""
    store, view = opened(shutil.copytree(seed, path))
    for _ in range(3 * warm):
        answers(store, view)
    other, writer = opened(path) if not warm else (store, view)
    writer.write(puts(range(6, 9)))
    other.create_many(turns(range(20, 22)))
    ids = [memory.id for memory in other.search(text="secret")]
    other.forget(ids[0])
    other.delete_many(ids[1:14])
    if other is not store:
        other.close()
    return store, view


@pytest.mark.parametrize("warm", [False, True])
@pytest.mark.parametrize("closing_first", [False, True])
def test_an_interrupted_query_changes_no_later_answer(tmp_path, seed, warm, closing_first):
    store, view = behind(seed, tmp_path / "clean", warm)
    with store:
        (clean := Interrupter()).run(lambda: answers(store, view))
        expected = answers(store, view)
    rng, steps = random.Random(closing_first), {}
    for step, line in enumerate(clean.lines, 1):
        steps.setdefault(line, []).append(step)
    for target in [rng.choice(steps[line]) for line in rng.sample(sorted(steps), TRIES)]:
        path, where = tmp_path / str(target), clean.lines[target - 1]
        store, view = behind(seed, path, warm)
        with store:
            Interrupter(target).run(lambda: answers(store, view))  # noqa: B023
            assert closing_first or answers(store, view) == expected, where
        assert not files_holding(b"secret9", path), where
        store, view = opened(path)
        with store:
            assert answers(store, view) == expected, where


def test_counters_start_again_only_when_the_index_is_discarded(quick, monkeypatch):
    view = View(quick, "notes", mapping=NoteMapping())
    view.write(puts(range(100)))
    before = view.counters(ALICE)
    with pytest.raises(InvalidInputError):
        view.list(Scope(user="alice", where={"n": {"$nonsense": 1}}))
    assert view.counters(ALICE) == before

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("solid_memory.index.postings.extract_features", interrupt)
        with pytest.raises(KeyboardInterrupt):
            view.recall("note", ALICE)
    assert view.counters(ALICE).opening != before.opening
