"""Code that is shared by the two backup formats, JSON Lines and TriG."""

import base64
import re
from contextlib import suppress

from solid_memory.errors import InvalidInputError
from solid_memory.model.syntax import TURTLE
from solid_memory.plugins.formats import Document

VERSION = 1
_ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# An import may write no other names, so it can't touch file memory or the change feed.
_EXPORTABLE = re.compile(
    rf"(?:vectors|annexes)/{_ID}_[0-9a-f]{{12}}(?:-text)?|erased/{_ID}|settings/[a-z0-9-]{{1,64}}"
)


def is_exportable(name: str) -> bool:
    """Return whether a backup can hold this resource, which is not itself a memory."""
    return _EXPORTABLE.fullmatch(name) is not None


def check_version(version: object) -> None:
    """Raise `InvalidInputError` unless this is the version of the format that we read."""
    if version not in (VERSION, str(VERSION)):
        raise InvalidInputError("another version of solid-memory wrote it; upgrade to read it")


def cut_short() -> InvalidInputError:
    """Return the error for a backup that lacks its last line."""
    return InvalidInputError("the export is cut short: its last line is missing")


def encode_body(document: Document) -> tuple[str, bool]:
    """Return a sidecar, annex, marker or setting as text, and whether that text is base64."""
    if document.media_type in (TURTLE, "application/json"):
        with suppress(UnicodeDecodeError):
            return document.body.decode(), False
    return base64.b64encode(document.body).decode(), True


def decode_body(body: str, is_base64: bool) -> bytes:
    """Return the bytes that `encode_body` turned into this text."""
    try:
        return base64.b64decode(body, validate=True) if is_base64 else body.encode()
    except ValueError:
        raise InvalidInputError("its body is damaged") from None
