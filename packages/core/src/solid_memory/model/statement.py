"""The RDF for a memory that states a relation between two things."""

import uuid

from pyoxigraph import Literal, NamedNode, Quad

from solid_memory.model.fields import LABEL
from solid_memory.model.jsontext import to_json
from solid_memory.model.vocab import RDF, RDFS

Statement = tuple[str, str, str]
"""The names of a subject, a predicate and an object."""


def statement_triples(url: str, user: str | None, statement: Statement) -> list[Quad]:
    """Return the triples that describe a relation as an `rdf:Statement`.

    The relation is described and not asserted, so that a tombstone withdraws it. A subject or
    object has the same IRI in all of one user's memories, and a predicate has the same IRI in
    everyone's.
    """
    it = NamedNode(url + "#it")
    triples = [Quad(it, NamedNode(RDF + "type"), NamedNode(RDF + "Statement"))]
    for role, name in zip(("subject", "predicate", "object"), statement, strict=True):
        label = LABEL.clean(f"a statement's {role}", name)
        identity = [label] if role == "predicate" else [user, label]
        node = NamedNode(uuid.uuid5(uuid.NAMESPACE_URL, to_json(identity)).urn)
        triples.append(Quad(it, NamedNode(RDF + role), node))
        triples.append(Quad(node, NamedNode(RDFS + "label"), Literal(label)))
    return triples
