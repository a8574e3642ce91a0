"""A store on Community Solid Server, with login, beside that server's own requests."""

import argparse
import os
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean, median

from solid_memory import MemoryData, MemoryStore, serialize_memory
from tests.support.accounts import running_with_login
from tests.support.doubles import Wire, WordEmbedder

ROUNDS, IN_FLIGHT = 100, 8


def seconds(call, *arguments):
    began = time.perf_counter()
    call(*arguments)
    return time.perf_counter() - began


def compare(name, ours, theirs, rounds=ROUNDS):
    """In turn, so that the server is equally warm and busy for both."""
    times = list(zip(*((seconds(ours, n), seconds(theirs, n)) for n in range(rounds)), strict=True))
    (a, b), (c, d) = ([1000 * f(each) for each in times] for f in (median, mean))
    print(f"{name:<24}{a:>9.1f}{b:>9.1f}{a / b:>7.2f}{c / d:>7.2f}{1000 * max(times[0]):>9.0f}")


def measure(account, size, folder):
    url, http = account.pod + "memories/", account.http()

    def machine(name, **options):
        os.environ["XDG_CACHE_HOME"] = f"{folder}/{name}"
        return MemoryStore(url, **{"auth": account.auth(), "embedder": None, **options})

    def put(n):
        target = f"{url}{uuid.uuid4()}"
        body = serialize_memory(target, MemoryData(f"a note by another app, number {n}"))
        http.put(target, content=body).raise_for_status()

    def get(n):
        http.get(made[n % size].url).raise_for_status()

    def get_all(_):
        with ThreadPoolExecutor(IN_FLIGHT) as threads:
            list(threads.map(get, range(size)))

    def first_sync(n):
        with machine(f"new {n}") as fresh:
            assert len(fresh.all()) == size

    with machine("writer") as writer:
        made = writer.create_many(MemoryData(f"note n{n} of many", user="u") for n in range(size))
        print(f"{'':<24}{'ours, ms':>9}{'pod, ms':>9}{'median':>7}{'mean':>7}{'worst':>9}")
        compare("first sync / all GETs", first_sync, get_all, 2)
        changed = [writer.update(memory.id, keywords=["k"]).url for memory in made[:3]]
    wire = Wire()
    with machine("new 0", client=wire.client(), max_age=0) as reopened:
        reopened.all()
    fetched = [str(each.url) for each in wire.requests if "/" not in str(each.url)[len(url) :]]
    print(
        f"reopened: fetched {len(set(fetched) - {url})} memories, of which {len(changed)} changed"
    )
    with machine("new 0") as store:
        store.recall("note", user="u")
        compare("search / GET", lambda n: store.recall(f"n{n}", user="u"), get, 25 * ROUNDS)
        compare("create / PUT", lambda n: store.create(f"new {n}", user="u"), put)
    with machine("new 0", embedder=WordEmbedder(dimensions=384)) as store:
        compare("with a vector / PUT", lambda n: store.create(f"new {n}", user="u"), put)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=5000)
    size, package = parser.parse_args().size, Path(os.environ["SOLID_SERVER"])
    with (
        tempfile.TemporaryDirectory() as folder,
        running_with_login(package, Path(folder)) as server,
    ):
        measure(server.account(), size, folder)


if __name__ == "__main__":
    main()
