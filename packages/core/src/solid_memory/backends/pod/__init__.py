"""The pod backend: writes go through to a Solid container, and a mirror answers searches."""
