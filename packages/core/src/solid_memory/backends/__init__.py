"""Backends, which store a container's resources, write conditionally and report what changed."""
