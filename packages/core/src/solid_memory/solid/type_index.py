"""The type-index entry by which other apps find a store."""

from dataclasses import dataclass

from pyoxigraph import NamedNode, Triple

from solid_memory.errors import InvalidInputError
from solid_memory.model.document import RDF_TYPE
from solid_memory.model.iri import safe_iri
from solid_memory.model.vocab import MEMORY_ITEM, SOLID


@dataclass(frozen=True)
class TypeRegistration:
    """Says that the instances of a class live in a container."""

    instance_container: str
    for_class: str = MEMORY_ITEM

    def triples(self, subject: str | None = None) -> list[Triple]:
        iri = safe_iri(subject or self.instance_container + "#memory-registration")
        if iri is None:
            raise InvalidInputError("a registration's subject must be an absolute http(s) IRI")
        node = NamedNode(iri)
        return [
            Triple(node, RDF_TYPE, NamedNode(SOLID + "TypeRegistration")),
            Triple(node, NamedNode(SOLID + "forClass"), NamedNode(self.for_class)),
            Triple(
                node, NamedNode(SOLID + "instanceContainer"), NamedNode(self.instance_container)
            ),
        ]
