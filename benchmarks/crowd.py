"""One user's search among many other users, and beside a process that never stops writing."""

import argparse
import multiprocessing
import tempfile
import time
from itertools import islice
from pathlib import Path

from langgraph.store.base import PutOp

from benchmarks.workload import Workload, clocked, timed
from solid_memory_langchain import SolidStore

ROUNDS = 1000


def opened(work, folder):
    index = {"dims": work.dimensions, "embed": work.embed, "fields": ["text"]}
    return SolidStore(folder, index=index, ranking="vector")


def put(work, user, n, key=None):
    return PutOp(("memories", user), key or work.ids[n], {"text": work.texts[n], "of": user})


def fill(work, folder, users):
    """Users take turns, so that one's memories lie scattered through the file."""
    if users > 1:
        work.prepare(range(work.size))
    with opened(work, folder) as store:
        puts = (put(work, f"user{user}", n) for n in range(work.size) for user in range(users))
        while batch := list(islice(puts, 1000)):
            store.batch(batch)


def searcher(work, store):
    work.prepare(range(work.size, work.size + ROUNDS))
    return lambda n: store.search(("memories", "user0"), query=work.texts[work.size + n % ROUNDS])


def among_users(root, users, each):
    work = Workload(each)
    for number in (1, users):
        fill(work, folder := root / f"users-{number}", number)
        with opened(work, folder) as store:
            first, found = clocked(search := searcher(work, store), 0)
            assert [item.key for item in found] == work.nearest(work.size)
            assert {item.value["of"] for item in found} == {"user0"}
            loaded = sum(
                len(p.slots) for p in store.store.repository.index._loaded.partitions.values()
            )
            usual = timed(search, ROUNDS)
            store.delete(("memories", "user0"), work.ids[0])
            closing = clocked(store.close)[0]
        print(
            f"{each * number:>9,} memories of {number:,} users: a search takes {usual:.3f} ms, "
            f"the first {first:.0f} ms; {loaded:,} are loaded; "
            f"to close after a delete takes {closing:.0f} ms"
        )


def write_until(stop, written, size, folder, user):
    work = Workload(size)
    with opened(work, folder) as store:
        while not stop.is_set():
            store.batch([put(work, user, written.value % size, f"{user}-{written.value}")])
            written.value += 1


def beside_a_writer(root, size):
    work, spawn = Workload(size), multiprocessing.get_context("spawn")
    fill(work, folder := root / "busy", 1)
    with opened(work, folder) as store:
        alone = timed(search := searcher(work, store), ROUNDS)
        print(f"{size:,} memories: a search takes {alone:.3f} ms alone")
        for user, whose in (("user1", "another user's"), ("user0", "the same user's")):
            stop, written = spawn.Event(), spawn.Value("i", 0)
            writer = spawn.Process(target=write_until, args=(stop, written, size, folder, user))
            writer.start()
            while not written.value and writer.is_alive():
                time.sleep(0.01)
            before = written.value
            total, busy = clocked(timed, search, ROUNDS)
            rate = 1000 * (written.value - before) / total
            stop.set()
            writer.join()
            assert rate > 0
            assert search(0)[0].value["text"] == work.texts[work.ids.index(work.nearest(size)[0])]
            print(
                f"  {busy:.3f} ms ({busy / alone:.1f}x) while {rate:,.0f} a second of {whose} come"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=1000)
    parser.add_argument("--each", type=int, default=1000)
    parser.add_argument("--size", type=int, default=10_000, help="beside the writer")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        beside_a_writer(Path(root), given.size)
        among_users(Path(root), given.users, given.each)


if __name__ == "__main__":
    main()
