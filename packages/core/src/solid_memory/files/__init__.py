"""Versioned file memory: the protocol, its server, and the folders that sync with it."""
