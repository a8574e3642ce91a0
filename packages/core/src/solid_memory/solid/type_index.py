"""The type-index entry by which other apps find a store."""

from dataclasses import dataclass

from pyoxigraph import NamedNode, Triple

from solid_memory.errors import InvalidInputError
from solid_memory.model.document import RDF_TYPE
from solid_memory.model.iri import safe_iri
from solid_memory.model.vocab import MEMORY_ITEM, SOLID


@dataclass(frozen=True)
class TypeRegistration:
    """An entry for a Solid type index, which says that a container holds instances of a class."""

    instance_container: str
    """The container's URL."""
    for_class: str = MEMORY_ITEM
    """The IRI of the class. The default is `mem:MemoryItem`."""

    def triples(self, subject: str | None = None) -> list[Triple]:
        """Return the entry as RDF.

        Args:
            subject: The entry's IRI. The default is the container's URL followed by
                `#memory-registration`.

        Returns:
            The pyoxigraph triples to add to a type index.

        Raises:
            InvalidInputError: If the subject is not an absolute http(s) IRI.
        """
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
