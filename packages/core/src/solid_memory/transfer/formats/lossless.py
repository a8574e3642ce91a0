"""What the formats that lose nothing have in common."""

import base64
import re
from contextlib import suppress

from solid_memory.errors import InvalidInputError
from solid_memory.model.syntax import TURTLE
from solid_memory.plugins.formats import Document

VERSION = 1
_ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Nothing else may be written, and so nothing in file memory or the change feed.
_KEPT = re.compile(
    rf"(?:vectors|annexes)/{_ID}_[0-9a-f]{{12}}(?:-text)?|erased/{_ID}|settings/[a-z0-9-]{{1,64}}"
)


def is_kept(name: str) -> bool:
    """Whether an export holds this resource, which is not a memory."""
    return _KEPT.fullmatch(name) is not None


def check_version(version: object) -> None:
    if version not in (VERSION, str(VERSION)):
        raise InvalidInputError("another version of solid-memory wrote it; upgrade to read it")


def cut_short() -> InvalidInputError:
    return InvalidInputError("the export is cut short: its last line is missing")


def spelled(document: Document) -> tuple[str, bool]:
    """The body of a sidecar, annex, marker or setting as text, and whether that is base64."""
    if document.media_type in (TURTLE, "application/json"):
        with suppress(UnicodeDecodeError):
            return document.body.decode(), False
    return base64.b64encode(document.body).decode(), True


def unspelled(body: str, is_base64: bool) -> bytes:
    try:
        return base64.b64decode(body, validate=True) if is_base64 else body.encode()
    except ValueError:
        raise InvalidInputError("its body is damaged") from None
