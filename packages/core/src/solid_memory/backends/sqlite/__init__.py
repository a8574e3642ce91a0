"""A store in one SQLite file. A pod's mirror uses the same tables."""
