"""Which format a file is in."""

from pathlib import PurePath

from solid_memory.errors import InvalidInputError
from solid_memory.plugins.hookspecs import Format
from solid_memory.plugins.registry import get_plugins
from solid_memory.transfer.formats.jsonstream import is_json

HEAD_BYTES = 64 * 1024


def _able(verb: str) -> dict[str, Format]:
    return {name: f for name, f in get_plugins().supplied("formats").items() if getattr(f, verb)}


def _named(name: str, verb: str) -> tuple[str, Format]:
    name, able = name.strip().lower(), _able(verb)
    for each, found in able.items():
        if each.lower() == name:
            return each, found
    raise InvalidInputError(
        f"no format named {name!r} can {verb}; those that can: {', '.join(able)}"
    )


def reader_for(name: str | None, file_name: str, head: str) -> tuple[str, Format]:
    """By its content, and else by its suffix. Of two that recognise it, the later has it."""
    if name is not None:
        return _named(name, "read")
    suffix = PurePath(file_name).suffix.lower()
    if suffix in ("", ".txt"):
        suffix = ".json" if is_json(head) else ".txt"
    able = _able("read")
    fitting = [each for each, f in able.items() if f.recognises and f.recognises(head)]
    fitting = fitting or [each for each, f in able.items() if suffix in f.suffixes][:1]
    if not fitting:
        raise InvalidInputError(f"its format is unknown; give --format, one of {', '.join(able)}")
    return fitting[-1], able[fitting[-1]]


def writer_for(name: str | None, file_name: str | None) -> tuple[str, Format]:
    if name is not None or file_name is None:
        return _named(name or "jsonl", "write")
    able = _able("write")
    for each, found in able.items():
        if PurePath(file_name).suffix.lower() in found.suffixes:
            return each, found
    suffixes = ", ".join(found.suffixes[0] for found in able.values() if found.suffixes)
    raise InvalidInputError(f"end the file's name in one of {suffixes}, or give --format")
