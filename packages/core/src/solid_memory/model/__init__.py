"""The vocabulary, the values and their RDF mapping. No I/O."""
