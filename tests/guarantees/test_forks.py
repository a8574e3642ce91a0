"""A fork after opening, as a web server makes its workers."""

import os

import pytest

from tests.support.soak import rounds, run_child

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

FORKED = """
import faulthandler, os, sys, threading, traceback
import httpx
from solid_memory import MemoryStore, StorageError

def forked(work):
    if child := os.fork():
        return child
    try:
        faulthandler.dump_traceback_later(120, exit=True)
        work()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)

def wait(child):
    assert os.waitpid(child, 0)[1] == 0
"""


def test_both_sides_use_the_store_while_threads_are_busy_in_it(location, opened):
    script = """
store, count = MemoryStore(sys.argv[1], allow_public=True, embedder=None), int(sys.argv[2])
known, stop = [store.create(f"fact {n}", user="known") for n in range(2)], threading.Event()

def read(memory):
    assert store.get(memory.id) == memory
    assert store.search(user="known") == known

def keep_busy():
    while not stop.is_set():
        read(known[0])
        store.sync()

def work():
    read(known[1])
    store.create("from a child")
    read(known[1])
    store.close()

threading.excepthook = lambda error: (print(repr(error.exc_value), flush=True), os._exit(1))
threads = [threading.Thread(target=keep_busy, daemon=True) for _ in range(2)]
for thread in threads:
    thread.start()
for _ in range(count):
    child = forked(work)
    store.create("from the parent")
    wait(child)
stop.set()
for thread in threads:
    thread.join()
"""
    count = rounds(3, 40) if location.startswith("http") else rounds(10, 200)
    run_child(FORKED + script, location, count)
    assert len(opened(location).all()) == 2 + 2 * count


def test_a_child_does_not_wait_for_embedding_that_its_parent_began(tmp_path):
    script = """
parent, began, go = os.getpid(), threading.Event(), threading.Event()

def embed(texts):
    if os.getpid() == parent and "tea" in texts:
        began.set()
        go.wait()
    return [[1.0, 0.0] if text in ("tea", "drink") else [0.0, 1.0] for text in texts]

def work():
    assert [hit.memory.text for hit in store.recall("drink")] == ["tea"]

with MemoryStore(sys.argv[1], embedder=None) as store:
    store.create("tea")
store = MemoryStore(sys.argv[1], embedder=embed)
threading.Thread(target=work, daemon=True).start()
began.wait()
wait(forked(work))
go.set()
"""
    run_child(FORKED + script, tmp_path)


def test_a_child_does_not_wait_for_the_locks_of_a_fleet_or_of_mem0(tmp_path):
    script = """
from solid_memory import Fleet
from solid_memory_mem0.config import SolidConfig
from solid_memory_mem0.entities import EntityRows
from solid_memory_mem0.messages import Messages
from solid_memory_mem0.vector_store import SolidVectorStore

fleet = Fleet(lambda user: f"{sys.argv[1]}/{user}", f"{sys.argv[1]}/app", embedder=None)
entities = EntityRows(SolidConfig(location=fleet))
messages = Messages(SolidVectorStore(location=fleet))

def work():
    assert entities.list({"user_id": "alice"}) == [[]]
    assert messages.last("user_id=alice") == []

for each in (fleet, entities, messages):
    (thread := threading.Thread(target=each._lock.acquire)).start()
    thread.join()
wait(forked(work))
"""
    run_child(FORKED + script, tmp_path)


def test_a_child_does_not_wait_for_a_letta_sync_that_its_parent_began(tmp_path):
    script = """
from letta_client import Letta
from solid_memory_letta import LettaBridge

parent, began = os.getpid(), threading.Event()

def answer(request):
    path = request.url.path
    if path == "/v1/archives/archive-1/agents" and os.getpid() == parent:
        began.set()
        threading.Event().wait()
    answers = {
        "/v1/agents/agent-1": {"id": "agent-1", "name": "helper"},
        "/v1/archives/": [{"id": "archive-1"}],
    }
    return httpx.Response(200, json=answers.get(path, []))

def work():
    assert str(bridge.sync()) == "1 passage pushed."

client = Letta(
    base_url="http://letta.invalid", http_client=httpx.Client(transport=httpx.MockTransport(answer))
)
store = MemoryStore(sys.argv[1], embedder=None)
store.create("Has a cat", user="alice")
bridge = LettaBridge(client, store, agent_id="agent-1", user="alice")
threading.Thread(target=bridge.sync, daemon=True).start()
assert began.wait(60)
wait(forked(work))
"""
    run_child(FORKED + script, tmp_path)


def test_a_callers_client_is_not_shared_with_a_child(server):
    script = """
store = MemoryStore(sys.argv[1], allow_public=True, client=httpx.Client(trust_env=False))
wait(forked(store.all))
store.all()

def work():
    try:
        store.all()
    except StorageError as error:
        print(error, flush=True)

wait(forked(work))
"""
    assert "before this process was forked" in run_child(FORKED + script, server.container())
