"""Choosing the format in which to read or write a file."""

from pathlib import PurePath

from solid_memory.errors import InvalidInputError
from solid_memory.plugins.hookspecs import Format
from solid_memory.plugins.registry import get_plugins
from solid_memory.transfer.formats.jsonstream import is_json

HEAD_BYTES = 64 * 1024


def _supporting(verb: str) -> dict[str, Format]:
    """Return the formats that can "read" or "write", by name."""
    return {name: f for name, f in get_plugins().supplied("formats").items() if getattr(f, verb)}


def _format_named(name: str, verb: str) -> tuple[str, Format]:
    name, formats = name.strip().lower(), _supporting(verb)
    for each, found in formats.items():
        if each.lower() == name:
            return each, found
    raise InvalidInputError(
        f"no format named {name!r} can {verb}; those that can: {', '.join(formats)}"
    )


def reader_for(name: str | None, file_name: str, head: str) -> tuple[str, Format]:
    """Return the name and format to read a file with, going by `name`, content and then suffix.

    If several formats recognise the content, the one that was registered last wins.
    """
    if name is not None:
        return _format_named(name, "read")
    suffix = PurePath(file_name).suffix.lower()
    if suffix in ("", ".txt"):
        suffix = ".json" if is_json(head) else ".txt"
    formats = _supporting("read")
    matches = [each for each, f in formats.items() if f.recognises and f.recognises(head)]
    matches = matches or [each for each, f in formats.items() if suffix in f.suffixes][:1]
    if not matches:
        names = ", ".join(formats)
        raise InvalidInputError(f"its format is unknown; give --format, one of {names}")
    return matches[-1], formats[matches[-1]]


def writer_for(name: str | None, file_name: str | None) -> tuple[str, Format]:
    """Return the name and format to write with, going by `name` and then the file's suffix."""
    if name is not None or file_name is None:
        return _format_named(name or "jsonl", "write")
    formats = _supporting("write")
    for each, found in formats.items():
        if PurePath(file_name).suffix.lower() in found.suffixes:
            return each, found
    suffixes = ", ".join(found.suffixes[0] for found in formats.values() if found.suffixes)
    raise InvalidInputError(f"end the file's name in one of {suffixes}, or give --format")
