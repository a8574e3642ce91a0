"""One user with more vectors than are quick to scan, with and without the `large` extra."""

import argparse
import tempfile
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

from benchmarks.crowd import fill, opened, searcher
from benchmarks.workload import Workload, clocked

WARMING, ROUNDS = 200, 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200_000)
    parser.add_argument("--dimensions", type=int, default=1536)
    parser.add_argument("--clustered", action="store_true")
    given = parser.parse_args()
    work = Workload(given.size, dimensions=given.dimensions, clustered=given.clustered)
    exact = [work.nearest(work.size + n) for n in range(ROUNDS)]
    with tempfile.TemporaryDirectory() as root:
        fill(work, Path(root), 1)
        with opened(work, root) as store:
            (search := searcher(work, store))(0)
            for name, has_extra in (("exact", False), ("approximate", True)):
                with patch("solid_memory.index.approximate.is_installed", return_value=has_extra):
                    warming = [clocked(search, ROUNDS + n)[0] for n in range(WARMING)]
                    times, found = zip(*(clocked(search, n) for n in range(ROUNDS)), strict=True)
                share = mean(
                    len({item.key for item in items}.intersection(best)) / len(best)
                    for items, best in zip(found, exact, strict=True)
                )
                slow = [took for took in warming if took > 3 * median(times)]
                print(
                    f"{name}: {median(times):.1f} ms, finding {share:.3f} of the exact top ten, "
                    f"after {len(slow)} slower searches that took {sum(slow) / 1000:.1f} s in all"
                )


if __name__ == "__main__":
    main()
