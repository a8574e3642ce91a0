"""A process that writes until it is killed, and says what it is about to do and has done.

Each writer has its own user, so that what it said is all there is to know of its records.
"""

import itertools
import json
import os
import random
import signal
import sys

from solid_memory import FileMemory, Intent, MemoryData, MemoryStore, Scope, View
from solid_memory.files.projects import owner_of
from solid_memory.index import index
from tests.support.doubles import NoteMapping, WordEmbedder

KEYS = "abcd"


def text_for(stamp):
    """Some span many pages of the database, and any part that went missing would show."""
    return f"{stamp} " * random.Random(stamp).choice([2, 2, 30, 900])


def state_of(store, user):
    """By keyword, key or path: the stamp of a text, and whether it is forgotten."""
    found = [
        (memory.key or memory.keywords[0], memory.text, memory.is_forgotten)
        for memory in store.search(user=user, include_forgotten=True)
    ]
    files = FileMemory(store).export(user).texts(owner_of(user))
    found += [(path, text, False) for path, text in files.items()]
    state = {name: [text.split()[0], forgotten] for name, text, forgotten in found}
    assert len(state) == len(found), "a record is doubled"
    assert all(text == text_for(state[name][0]) for name, text, _ in found), "a text is torn"
    return state


def say(message):
    os.write(1, json.dumps(message).encode() + b"\n")


def step(store, user, stamp, chance):
    """The changes that a random write will make, and the call that makes it."""
    view, text, key = (
        View(store, "notes", mapping=NoteMapping()),
        text_for(stamp),
        chance.choice(KEYS),
    )
    plain = [m for m in store.search(user=user, include_forgotten=True) if not m.key]
    kinds = ["put", "put", "remove", "commit", "batch" if len(plain) < 8 else "delete"]
    kind = chance.choice(kinds + ["update", "forget", "delete"] * bool(plain))
    if kind == "put":
        vectors = {"m": WordEmbedder()([stamp])}
        return {key: [stamp, False]}, lambda: view.put((user,), key, {"note": text}, user, vectors)
    if kind == "remove":
        return {key: None}, lambda: view.delete((user,), key, user)
    if kind == "commit":
        files = FileMemory(store)
        intent = Intent.after(files.read(user), owner_of(user), f"{key}.md", text)
        return {intent.path: [stamp, False]}, lambda: files.commit(intent)
    if kind == "batch":
        stamps = [f"{stamp}x{n}" for n in range(3)]
        data = [MemoryData(text_for(each), user=user, keywords=[each]) for each in stamps]
        return {each: [each, False] for each in stamps}, lambda: store.create_many(data)
    memory = chance.choice(plain)
    [name] = memory.keywords
    if kind == "update":
        return {name: [stamp, memory.is_forgotten]}, lambda: store.update(memory.id, text=text)
    if kind == "forget":
        return {name: [memory.text.split()[0], True]}, lambda: store.forget(memory.id)
    return {name: None}, lambda: store.delete(memory.id)


def write_for_ever(location, user, seed):
    chance, count = random.Random(f"{user} {seed}"), itertools.count()
    index._MIN_UNSAVED_FOR_SNAPSHOT = 0
    while True:
        # Closing scrubs the file and saves snapshots, which a kill must be able to meet too.
        with MemoryStore(location, allow_public=True, embedder=None) as store:
            View(store, "notes", mapping=NoteMapping()).nearest([1] * 256, "m", Scope((user,)))
            for _ in range(chance.randrange(2, 12)):
                changes, call = step(store, user, f"{user}r{seed}n{next(count)}", chance)
                say(changes)
                call()
                say("done")


def serve(location, *logs):
    """For each line of input: start writers, and kill them at the next. Forking spares imports."""
    for line in sys.stdin:
        children = [start(location, log, line.strip()) for log in logs]
        sys.stdin.readline()
        for child in children:
            os.kill(child, signal.SIGKILL)
        say([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children])


def start(location, log, seed):
    if child := os.fork():
        return child
    try:
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), 1)
        write_for_ever(location, os.path.basename(log), seed)
    except BaseException as error:
        say(f"failed with {error!r}")
    finally:
        os._exit(1)


if __name__ == "__main__":
    serve(*sys.argv[1:])
