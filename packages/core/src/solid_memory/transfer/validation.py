"""Checking every document of a store against SHACL shapes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from solid_memory.backends.resource import SKIPPED
from solid_memory.model.syntax import read_triples
from solid_memory.progress import Progress, reporting
from solid_memory.repository.problems import Problem
from solid_memory.store.memory_store import MemoryStore
from solid_memory.transfer.copying import sync_existing

if TYPE_CHECKING:
    from solid_memory.repository.shapes import ShapesSource

MODEL_SHAPES = Path(__file__).with_name("shapes.ttl")
"""The path of the built-in SHACL shapes. You can also pass it to `MemoryStore(shapes=...)`."""
_BATCH = 64


def validate_store(
    store: MemoryStore, shapes: ShapesSource = MODEL_SHAPES, *, progress: Progress = True
) -> list[Problem]:
    """Check every memory in a store against SHACL shapes.

    Args:
        store: The store to check.
        shapes: An rdflib graph, or the path of a Turtle file.
        progress: True to draw a bar on a terminal, or a function that takes `(done, total)`.

    Returns:
        The store's own `problems()`, followed by a problem for each violation of the shapes.

    Raises:
        PluginError: If the `shapes` extra is not installed.
        InvalidInputError: If the shapes can't be read, or are not valid SHACL.
        NotFoundError: If there is no store at the location.
        StorageError: If the store can't be read.
    """
    from solid_memory.repository.shapes import Shapes

    checker = Shapes(shapes)
    sync_existing(store)
    resources, problems = store.repository.resources, store.problems()
    names = list(resources.members())
    with reporting("Validating", progress) as report:
        for start in range(0, len(names), _BATCH):
            documents = {
                (url := store.container + name): read_triples(each.body, each.media_type, url)
                for name in names[start : start + _BATCH]
                if (each := resources.get(name)) and each.partition != SKIPPED
            }
            # Checking a whole batch is much faster. That is safe only with the built-in shapes,
            # because other shapes may follow a link from one document to another.
            together = [quad for quads in documents.values() for quad in quads]
            if shapes is not MODEL_SHAPES or checker.violations(together):
                problems += [
                    Problem(url, reason)
                    for url, quads in documents.items()
                    for reason in checker.violations(quads)
                ]
            report(min(start + _BATCH, len(names)), len(names))
    return problems
