"""Bytes under one container, conditional writes, and what changed since."""
