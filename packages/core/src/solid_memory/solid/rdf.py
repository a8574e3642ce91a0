"""Reading and editing a pod's other RDF documents: profiles, type indexes and access rules."""

from collections.abc import Iterable

from pyoxigraph import BlankNode, NamedNode, Triple

from solid_memory.errors import ConflictError, StorageError
from solid_memory.model.syntax import TURTLE, read_triples, write_turtle
from solid_memory.solid.http import Http, Reply

Node = NamedNode | BlankNode


def node(given: str | Node) -> Node:
    """Return a node as it is, or the named node for an IRI."""
    return NamedNode(given) if isinstance(given, str) else given


class RdfDocument:
    """The triples of a fetched document, to query, edit and save. A missing document has none."""

    def __init__(self, url: str, reply: Reply) -> None:
        self.url = url
        self.reply = reply
        quads = (
            []
            if reply.missing
            else read_triples(reply.body, reply.headers.get("Content-Type", ""), url)
        )
        self.triples = [quad.triple for quad in quads]

    @classmethod
    def fetch(cls, http: Http, url: str) -> "RdfDocument":
        """Fetch and parse the document at a URL."""
        return cls(url, http.send("GET", url, {"Accept": TURTLE}))

    def objects(self, subject: str | Node, predicate: str) -> list[Node]:
        """Return the objects of a subject and predicate that are IRIs or blank nodes."""
        wanted = (node(subject), NamedNode(predicate))
        found = (t.object for t in self.triples if (t.subject, t.predicate) == wanted)
        return [each for each in found if isinstance(each, Node)]

    def iris(self, subject: str | Node, predicate: str) -> list[str]:
        """Return the objects of a subject and predicate that are IRIs, as strings."""
        return [each.value for each in self.objects(subject, predicate) if type(each) is NamedNode]

    def subjects(self, predicate: str, value: str | Node) -> list[Node]:
        """Return the subjects that have this predicate and object."""
        wanted = (NamedNode(predicate), node(value))
        found = (t.subject for t in self.triples if (t.predicate, t.object) == wanted)
        return [each for each in found if isinstance(each, Node)]

    def add(self, subject: str | Node, predicate: str, *values: str | Node) -> None:
        """Add a triple for each value, unless it is already there."""
        new = (Triple(node(subject), NamedNode(predicate), node(value)) for value in values)
        self.triples += [each for each in new if each not in self.triples]

    def adopt_blank_nodes(self, source: "RdfDocument") -> None:
        """Copy another document's triples about the blank nodes that this one mentions."""
        described = {each.subject for each in self.triples}
        while new := {t.object for t in self.triples if type(t.object) is BlankNode} - described:
            self.triples += [each for each in source.triples if each.subject in new]
            described |= new

    def remove(self, subject: str | Node, predicate: str, value: str | Node) -> None:
        """Remove one triple, if it is there."""
        gone = Triple(node(subject), NamedNode(predicate), node(value))
        self.triples = [each for each in self.triples if each != gone]

    def drop(self, subjects: Iterable[str | Node]) -> None:
        """Remove every triple that has one of these nodes as its subject or object."""
        gone = set(map(node, subjects))
        self.triples = [t for t in self.triples if t.subject not in gone and t.object not in gone]

    def save(self, http: Http) -> None:
        """Write the document, or raise `ConflictError` if it has changed since it was fetched."""
        headers, etag = {"Content-Type": TURTLE}, self.reply.headers.get("ETag", "")
        if self.reply.missing:
            headers["If-None-Match"] = "*"
        elif etag.startswith('"'):
            headers["If-Match"] = etag
        reply = http.send("PUT", self.url, headers, write_turtle(self.triples).encode())
        if reply.status == 412:
            raise ConflictError(f"{self.url} was changed meanwhile; try again")
        if reply.missing:
            raise StorageError(f"PUT {self.url} answered {reply.status}")
