"""Checking every document of a store against SHACL shapes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from solid_memory.backends.resource import SKIPPED
from solid_memory.model.syntax import read_triples
from solid_memory.progress import Progress, reporting
from solid_memory.repository.problems import Problem
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.copying import read_in

if TYPE_CHECKING:
    from solid_memory.repository.shapes import ShapesSource

MODEL_SHAPES = Path(__file__).with_name("shapes.ttl")
"""The model's own shapes, also for `MemoryStore(shapes=...)`."""
_BATCH = 64


def validate_store(
    store: MemoryStore, shapes: ShapesSource = MODEL_SHAPES, *, progress: Progress = True
) -> list[Problem]:
    """Each violation, after the store's own `problems()`."""
    from solid_memory.repository.shapes import Shapes

    checker = Shapes(shapes)
    read_in(store)
    replica, problems = store.repository.resources, store.problems()
    names = list(replica.members())
    with reporting("Validating", progress) as report:
        for start in range(0, len(names), _BATCH):
            documents = {
                (url := store.container + name): read_triples(each.body, each.media_type, url)
                for name in names[start : start + _BATCH]
                if (each := replica.get(name)) and each.partition != SKIPPED
            }
            # Many at once is far quicker, but others' shapes may follow a link between two.
            together = [quad for quads in documents.values() for quad in quads]
            if shapes is not MODEL_SHAPES or checker.violations(together):
                problems += [
                    Problem(url, reason)
                    for url, quads in documents.items()
                    for reason in checker.violations(quads)
                ]
            report(min(start + _BATCH, len(names)), len(names))
    return problems
