"""The store: tombstones, conflicts and erasure, on any backend."""
