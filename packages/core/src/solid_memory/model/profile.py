"""The names and IRIs of file memory. RDF that leaves the store must not mention these IRIs."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from pyoxigraph import NamedNode, Quad, Triple

PROFILE = "https://quipu.dev/memory#"
RECORDS = "urn:quipu:memory:"
FILES = "files/"
FRAMEWORK = "files"
"""The framework name of the memories that are made from the sections of files."""

T = TypeVar("T", bound=Triple | Quad)


def without_file_references(triples: Iterable[T], base: str | None = None) -> Iterator[T]:
    """Yield the triples that do not mention file memory's IRIs.

    If the store's `base` is given, triples that mention file memory's documents are dropped too.
    """
    reserved = (PROFILE, RECORDS, *([base + FILES] if base else []))

    def refers(term: object) -> bool:
        if isinstance(term, Triple | Quad):
            return refers(term.subject) or refers(term.predicate) or refers(term.object)
        return isinstance(term, NamedNode) and term.value.startswith(reserved)

    return (triple for triple in triples if not refers(triple))
