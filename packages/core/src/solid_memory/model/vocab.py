"""The RDF namespaces that memories are written in. This library defines no terms of its own."""

MEM = "https://w3id.org/jeswr/memory#"
"""The namespace of the memory vocabulary, whose prefix is `mem:`."""
SCHEMA = "http://schema.org/"
DCT = "http://purl.org/dc/terms/"
PROV = "http://www.w3.org/ns/prov#"
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
XSD = "http://www.w3.org/2001/XMLSchema#"
LDP = "http://www.w3.org/ns/ldp#"
ACL = "http://www.w3.org/ns/auth/acl#"
ACP = "http://www.w3.org/ns/solid/acp#"
FOAF = "http://xmlns.com/foaf/0.1/"
PIM = "http://www.w3.org/ns/pim/space#"
SOLID = "http://www.w3.org/ns/solid/terms#"

MEMORY_ITEM = MEM + "MemoryItem"
"""The IRI of the class of memories."""

PREFIXES = {"mem": MEM, "schema": SCHEMA, "dct": DCT, "prov": PROV, "rdf": RDF, "xsd": XSD}
