"""Median times of the adapters beside LangGraph's and mem0's stores, in one run."""

import argparse
import asyncio
import os
import sqlite3
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from benchmarks.speed import langgraph, mem0
from benchmarks.speed.chart import draw
from benchmarks.speed.measuring import measure
from benchmarks.workload import Workload
from tests.support.postgres import running_postgres

FRAMEWORKS = {"langgraph": langgraph, "mem0": mem0}
LEAST_RECALL = 0.99


async def run(framework, name, work, is_async):
    # A server of its own, so that no work that it puts off falls on the next store.
    needs_server = name.lower() in ("postgres", "pgvector")
    server = running_postgres(os.environ["POSTGRES"]) if needs_server else nullcontext()
    with tempfile.TemporaryDirectory() as folder, server as url:
        async with framework.opened(name, work, Path(folder), url, is_async) as store:
            return await measure(work, store, url)


def report(title, framework, results):
    print(f"\n{title:<24}" + "".join(f"{name:>17}" for name in results) + f"{'ratio':>8}")
    for operation, ours in results[framework.OURS][0].items():
        cells = (
            f"{times[operation]:.3f}"
            + (f" ({r:.2f})" if (r := recalls.get(operation, 1)) < 1 else "")
            for times, recalls in results.values()
        )
        peers = [results[name][0][operation] for name in framework.PEERS if name in results]
        ratio = f"{min(peers) / ours:8.1f}" if peers else ""
        print(f"{operation:<24}" + "".join(f"{cell:>17}" for cell in cells) + ratio, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000)
    parser.add_argument("--users", type=int, default=1)
    parser.add_argument("--dimensions", type=int, default=384)
    parser.add_argument("--async", dest="is_async", action="store_true")
    parser.add_argument("--clustered", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--framework", choices=FRAMEWORKS, nargs="+", default=list(FRAMEWORKS))
    parser.add_argument("--without", nargs="+", default=[], metavar="STORE")
    parser.add_argument("--chart", type=Path, metavar="PNG")
    given = parser.parse_args()
    can_load = hasattr(sqlite3.Connection, "enable_load_extension")
    if not can_load and "langgraph" in given.framework and "Sqlite" not in given.without:
        sys.exit(
            "SqliteStore needs a Python that loads SQLite extensions; or pass --without Sqlite"
        )
    work = Workload(
        given.size,
        users=given.users,
        dimensions=given.dimensions,
        seed=given.seed,
        clustered=given.clustered,
    )
    print("Milliseconds. In brackets, the share of the exact answer, if it is not all.")
    saved = {}
    for title in given.framework:
        framework = FRAMEWORKS[title]
        names = [
            n
            for n in (framework.OURS, *framework.PEERS, *framework.BESIDE)
            if n not in given.without
        ]
        saved[title] = {n: asyncio.run(run(framework, n, work, given.is_async)) for n in names}
        report(title, framework, saved[title])
        if min(saved[title][framework.EXACT][1].values()) < LEAST_RECALL:
            sys.exit(f"{framework.EXACT} gave wrong answers")
    if given.chart:
        draw(saved, given.chart)


if __name__ == "__main__":
    main()
