"""The `solid-memory` command.

Slow imports are inside the functions that need them, so that the command starts quickly.
"""
