"""Checking one document against SHACL shapes."""

import os
from collections.abc import Iterable
from pathlib import Path

from pyoxigraph import Quad
from rdflib import RDF, SH, Graph

from solid_memory.errors import InvalidInputError, PluginError
from solid_memory.forks import freed_lock
from solid_memory.model.graph import to_graph
from solid_memory.model.syntax import TURTLE, read_triples

ShapesSource = Graph | str | os.PathLike[str]
"""A graph, or the path of a Turtle file."""


class Shapes:
    """SHACL shapes that documents must conform to. This needs the "shapes" extra."""

    def __init__(self, source: ShapesSource) -> None:
        try:
            import pyshacl
        except ImportError:
            raise PluginError(
                'for shapes, install the "shapes" extra: pip install "./packages/core[shapes]"'
            ) from None
        self._validate = pyshacl.validate
        self._graph = source if isinstance(source, Graph) else _read(Path(source))
        self._lock = freed_lock()  # pyshacl adds to the graph of shapes as it works.
        if not any(str(each).startswith(str(SH)) for each in self._graph.predicates()):
            raise InvalidInputError("the shapes hold no SHACL, and so would refuse nothing")

    def violations(self, triples: Iterable[Quad]) -> list[str]:
        """Return the path and the constraint of each violation.

        pyshacl's own messages are not used, because they quote the memory's text.
        """
        try:
            with self._lock:
                _, report, _ = self._validate(to_graph([triples]), shacl_graph=self._graph)
            if isinstance(report, Exception):
                raise report
        except RuntimeError as error:
            cause = str(error).partition("\n")[0]
            raise InvalidInputError(f"the shapes can't be used: {cause}") from None
        return sorted(
            f"{report.value(result, SH.resultPath) or 'the subject'} fails "
            + str(report.value(result, SH.sourceConstraintComponent))
            .replace(str(SH), "sh:")
            .removesuffix("ConstraintComponent")
            for result in report.subjects(RDF.type, SH.ValidationResult)
            if report.value(result, SH.resultSeverity) == SH.Violation
        )


def _read(path: Path) -> Graph:
    path = path.expanduser().absolute()
    try:
        return to_graph([read_triples(path.read_bytes(), TURTLE, path.as_uri())])
    except OSError as error:
        raise InvalidInputError(f"can't read the shapes in {path}: {error.strerror}") from error
