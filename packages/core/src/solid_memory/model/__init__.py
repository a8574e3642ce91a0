"""A memory's values, their RDF form and the pure rules about them. Nothing here does I/O."""
