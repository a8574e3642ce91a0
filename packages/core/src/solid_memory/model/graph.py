"""Reading and writing memories in rdflib graphs."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Generic, TypeVar

import pyoxigraph as ox
from rdflib import RDF, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from solid_memory.model.data import MemoryData
from solid_memory.model.document import new_triples, read_values
from solid_memory.model.fields import DATA_FIELDS
from solid_memory.model.iri import document_url, memory_subject, safe_iri
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.vocab import MEMORY_ITEM, PREFIXES, XSD

T = TypeVar("T")
_PLAIN = ox.NamedNode(XSD + "string")


def _to_rdflib(term: object, blanks: dict[str, BNode]) -> Node | None:
    if isinstance(term, ox.NamedNode):
        return URIRef(term.value)
    if isinstance(term, ox.BlankNode):
        return blanks.setdefault(term.value, BNode())
    if not isinstance(term, ox.Literal):
        return None  # rdflib has no triple terms.
    if term.language or term.datatype == _PLAIN:
        return Literal(term.value, lang=term.language)
    return Literal(term.value, datatype=URIRef(term.datatype.value))


def _from_rdflib(node: Node) -> ox.Literal | ox.NamedNode | ox.BlankNode:
    """Convert a node, keeping only what a field needs in order to read it."""
    if isinstance(node, Literal):
        return ox.Literal(str(node))
    iri = safe_iri(str(node)) if isinstance(node, URIRef) else None
    return ox.NamedNode(iri) if iri else ox.BlankNode()


def to_graph(documents: Iterable[Iterable[ox.Triple | ox.Quad]]) -> Graph:
    """Return one graph of several documents, keeping each document's blank nodes distinct."""
    graph = Graph()
    for prefix, namespace in PREFIXES.items():
        graph.bind(prefix, namespace, replace=True)
    for triples in documents:
        blanks: dict[str, BNode] = {}
        for triple in triples:
            subject = _to_rdflib(triple.subject, blanks)
            value = _to_rdflib(triple.object, blanks)
            if subject is not None and value is not None:
                graph.add((subject, URIRef(triple.predicate.value), value))
    return graph


class _Property(Generic[T]):
    """An attribute of `MemoryItem` that reads and writes one field's triples in the graph."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._field = DATA_FIELDS[name]
        self._predicate = URIRef(self._field.predicate.value)

    def __get__(self, item: "MemoryItem", owner: type | None = None) -> T:
        if item is None:
            return self
        nodes = item.graph.objects(item.subject, self._predicate)
        found = (self._field.kind.read(_from_rdflib(node)) for node in nodes)
        value: T = self._field.value([each for each in found if each is not None])
        return value

    def __set__(self, item: "MemoryItem", value: T) -> None:
        nodes: list[Any] = [
            _to_rdflib(term, {}) for term in self._field.terms(self._field.clean(value))
        ]
        item.graph.remove((item.subject, self._predicate, None))
        for node in nodes:
            item.graph.add((item.subject, self._predicate, node))


class MemoryItem:
    """Typed access to one memory in an rdflib graph.

    It has each field of `MemoryData` as an attribute. Setting one replaces that field's triples and
    leaves all others alone, or raises `InvalidInputError` if the value is not valid.

    Args:
        graph: The graph to read and change.
        subject: The memory's IRI, as `memory_subject` returns it.
    """

    text = _Property[str]()
    created = _Property[datetime | None]()
    modified = _Property[datetime | None]()
    keywords = _Property[Sequence[str]]()
    categories = _Property[Sequence[str]]()
    about = _Property[str | None]()
    attributed_to = _Property[str | None]()
    generated_by = _Property[str | None]()
    embedding_ref = _Property[str | None]()
    invalidated_at = _Property[datetime | None]()
    user = _Property[str | None]()

    def __init__(self, graph: Graph, subject: str) -> None:
        self.graph = graph
        self.subject = URIRef(subject)

    @property
    def types(self) -> frozenset[str]:
        """The IRIs of the subject's RDF types."""
        nodes = self.graph.objects(self.subject, RDF.type)
        return frozenset(str(node) for node in nodes if isinstance(node, URIRef))

    @property
    def is_memory(self) -> bool:
        """Whether the subject has the type `mem:MemoryItem`."""
        return MEMORY_ITEM in self.types

    @property
    def is_forgotten(self) -> bool:
        """Whether the memory has a tombstone."""
        return self.invalidated_at is not None

    def mark(self) -> "MemoryItem":
        """Give the subject the type `mem:MemoryItem`, and return this item."""
        self.graph.add((self.subject, RDF.type, URIRef(MEMORY_ITEM)))
        return self


def build_memory(url: str, data: MemoryData) -> Graph:
    """Return the RDF graph of a memory.

    Args:
        url: The URL of the memory's document.
        data: The memory's fields. `created` defaults to now.

    Returns:
        A new rdflib graph.

    Raises:
        InvalidInputError: If `url` is not an absolute http(s) URL, or `data` is not a `MemoryData`.
    """
    return to_graph([new_triples(url, data)])


def parse_memory(
    url: str, source: str | bytes | Graph, content_type: str = TURTLE
) -> MemoryData | None:
    """Read the memory in an rdflib graph, or in a Turtle or JSON-LD document.

    Args:
        url: The URL of the memory's document.
        source: The graph, or the document's content.
        content_type: The document's media type. It is ignored for a graph.

    Returns:
        The memory's fields, or None if the source describes no memory at that URL.

    Raises:
        InvalidInputError: If `url` is not an absolute http(s) URL.
        DocumentError: If the document can't be parsed, has a damaged field or names several users.
        LimitError: If the document is too large.
    """
    url = document_url(url)
    if isinstance(source, Graph):
        subject = memory_subject(url)
        quads = [
            ox.Quad(ox.NamedNode(subject), predicate, _from_rdflib(node))
            for verb, node in source.predicate_objects(URIRef(subject))
            if isinstance(predicate := _from_rdflib(verb), ox.NamedNode)
        ]
    else:
        body = source.encode(errors="surrogatepass") if isinstance(source, str) else source
        quads = read_triples(body, content_type, url)
    values = read_values(quads, url)
    if values is None:
        return None
    return MemoryData(**{name: values[name] for name in DATA_FIELDS if name in values})
