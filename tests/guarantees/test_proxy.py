"""A real pod behind a proxy that fails at random: each call is right, or is one of our errors."""

import random
import re
from contextlib import suppress

import pytest

from solid_memory import FileMemory, Intent, Scope, StorageError, View
from tests.support.doubles import NoteMapping, Wire, WordEmbedder
from tests.support.files import OWNER, put, stored
from tests.support.proxy import FAULTS, TRAP, proxying
from tests.support.soak import rounds


@pytest.fixture
def proxy(server):
    with proxying(server) as started:
        yield started


def repeated(call):
    """As the docs say to, after a fault."""
    for _ in range(200):
        with suppress(StorageError):
            return call()
    return call()


def state(store):
    return {memory.text: memory.is_forgotten for memory in store.all()}


class Workload:
    def __init__(self, store, chance):
        self.store, self.chance = store, chance
        self.view, self.files = View(store, "notes", mapping=NoteMapping()), FileMemory(store)
        self.memories, self.notes, self.file = {}, {}, {}

    def expected(self):
        return dict(self.memories.values()) | dict.fromkeys(self.notes.values(), False)

    def create(self, text):
        self.memories[repeated(lambda: self.store.create(text)).id] = (text, False)

    def update(self, text):
        id = self.chance.choice([*self.memories])
        repeated(lambda: self.store.update(id, text=text))
        self.memories[id] = (text, self.memories[id][1])

    def forget(self, text):
        id = self.chance.choice([*self.memories])
        repeated(lambda: self.store.forget(id))
        self.memories[id] = (self.memories[id][0], True)

    def delete(self, text):
        del self.memories[id := self.chance.choice([*self.memories])]
        repeated(lambda: self.store.delete(id))
        self.create(text)

    def put(self, text):
        key = self.chance.choice("ab")
        repeated(lambda: self.view.put(("c",), key, {"note": text}, vectors={"m": [1, 0]}))
        self.notes[key] = text

    def remove(self, text):
        self.notes.pop(key := self.chance.choice("ab"), None)
        repeated(lambda: self.view.delete(("c",), key))

    def commit(self, text):
        intent = Intent.after(repeated(lambda: self.files.read(OWNER)), OWNER, "a.md", text)
        repeated(lambda: self.files.commit(intent))
        self.file = {"a.md": text}


@pytest.mark.parametrize("seed", range(rounds(1, 6)))
def test_repeating_what_failed_loses_doubles_and_revives_nothing(server, proxy, opened, seed):
    url, chance, faults = server.container(), random.Random(seed), random.Random(seed)
    proxy.choose = lambda method, path: faults.choice(FAULTS) if faults.random() < 0.2 else None
    work = Workload(opened(url, client=proxy.client(), embedder=WordEmbedder()), chance)
    behind, direct = opened(url, client=proxy.client()), opened(url, client=Wire().client())
    steps = [work.create, work.update, work.forget, work.delete, work.put, work.remove, work.commit]
    for n, step in enumerate(steps + chance.choices(steps, k=rounds(10, 40))):
        step(f"text {n}")
        assert state(direct) == work.expected(), step
        assert repeated(lambda: state(behind)) == work.expected(), step
    proxy.choose = lambda method, path: None
    for store in (work.store, behind, opened(url)):
        assert (state(store), store.problems()) == (work.expected(), [])
        assert len(store.all()) == len(work.expected())
        found = View(store, "notes", mapping=NoteMapping()).nearest([1, 0], "m", Scope(("c",)))
        assert {record.key: record.memory.text for record in found} == work.notes
        assert stored(FileMemory(store)) == work.file
    assert TRAP not in proxy.paths
    assert len(proxy.faults) > len(FAULTS) // 2


def test_an_upload_that_is_cut_short_is_made_whole(server, proxy, opened):
    def cut_the_first(method, path):
        if method == "PUT" and "/feed/" not in path and path not in cut:
            cut.add(path)
            return "truncate request"
        return None

    url, cut, proxy.choose = server.container(), set(), cut_the_first
    store = opened(url, client=proxy.client(), embedder=WordEmbedder())
    made = store.create("old " * 100)
    cut.clear()
    made = store.update(made.id, text="new " * 100)
    assert (opened(url).all(), opened(url).problems()) == ([made], [])


@pytest.mark.parametrize("step", ["create", "update", "put", "commit"])
def test_an_upload_that_the_network_never_lets_finish_can_be_repeated(server, proxy, opened, step):
    def cut_and_stay_down(method, path):
        if not down and method == "PUT" and re.search(r"/(commits/.*|[\w-]{36})$", path):
            down.append(path)
            return "truncate request"
        return "drop" if down else None

    url, down = server.container(), []
    store = opened(url, client=proxy.client())
    made = store.create("old")
    put(FileMemory(store), "a.md", "old")
    write = {
        "create": lambda: store.create("new"),
        "update": lambda: store.update(made.id, text="new"),
        "put": lambda: View(store, "notes", mapping=NoteMapping()).put((), "k", {"note": "new"}),
        # By another process, as from the command line.
        "commit": lambda: put(FileMemory(opened(url, client=proxy.client())), "a.md", "new"),
    }[step]
    proxy.choose = cut_and_stay_down
    with pytest.raises(StorageError):
        write()
    left = server.http.get(server.url.rstrip("/") + down[0])
    # The server has made the file, and may or may not have written the bytes that it got.
    assert left.status_code == 200
    assert not left.content.endswith(b".\n")
    proxy.choose = lambda method, path: None
    write()
    later = opened(url, client=Wire().client())
    texts = {"update": ["new"], "commit": ["old"]}.get(step, ["old", "new"])
    assert ([memory.text for memory in later.all()], later.problems()) == (texts, [])
    assert stored(FileMemory(later)) == {"a.md": "new" if step == "commit" else "old"}


@pytest.mark.parametrize("fault", sorted({*FAULTS} - {"delay"}))
def test_a_fault_that_lasts_is_an_error_and_never_a_short_answer(server, proxy, opened, fault):
    url = server.container()
    made = opened(url).create("tea")
    store = opened(url, client=proxy.client())
    proxy.choose = lambda method, path: fault
    for call in (store.all, lambda: store.get(made.id), lambda: store.forget(made.id)):
        with pytest.raises(StorageError):
            call()
    proxy.choose = lambda method, path: None
    assert store.all() == [made]
    assert TRAP not in proxy.paths


def test_a_passing_redirect_of_one_memory_does_not_hide_it(server, proxy, opened):
    made = opened(url := server.container()).create("tea")
    store = opened(url, client=proxy.client())
    proxy.choose = lambda method, path: "redirect" if path.endswith(made.id) else None
    with pytest.raises(StorageError, match="redirect"):
        store.all()
    proxy.choose = lambda method, path: None
    assert store.all() == [made]
