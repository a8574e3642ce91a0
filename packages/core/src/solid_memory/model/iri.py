"""Checking and normalising the IRIs that a memory may hold."""

import re
from functools import lru_cache
from urllib.parse import quote

from ada_url import normalize_url

from solid_memory.errors import InvalidInputError

# A WHATWG URL may keep these after its host; an RDF IRI may not.
_ILLEGAL = re.compile(r'[\x00-\x20<>"{}|^`\\\[\]#]|%(?![0-9A-Fa-f]{2})')
_ILLEGAL_IN_HOST = re.compile(r'["{}`|]|%(?![0-9A-Fa-f]{2})')
_PLAIN = re.compile(r"[\w-][\w.-]*", re.ASCII)


def _escape(part: str) -> str:
    return _ILLEGAL.sub(lambda found: quote(found[0], safe=""), part)


def safe_iri(value: str) -> str | None:
    """Return the normal form of an absolute http(s) IRI, or None for anything else."""
    # Most IRIs differ only in a plain last segment, as those of sidecars do. Checking the folder
    # alone makes good use of the cache.
    folder = value[: value.rfind("/") + 1]
    if _PLAIN.fullmatch(value, len(folder)) and _normal(folder) == folder:
        return value
    return _normal(value)


@lru_cache(maxsize=4096)
def _normal(value: str) -> str | None:
    try:
        url: str = normalize_url(value)
    except ValueError:
        return None
    if not url.startswith(("http://", "https://")):
        return None
    path_at = url.index("/", len("https://"))
    if _ILLEGAL_IN_HOST.search(url, 0, path_at):
        return None
    path, mark, fragment = url[path_at:].partition("#")
    return url[:path_at] + _escape(path) + mark + _escape(fragment)


def document_url(url: str) -> str:
    """Return the normal form of a document's URL, without any fragment."""
    normal = safe_iri(url)
    if normal is None:
        raise InvalidInputError("a document's URL must be an absolute http(s) URL")
    return normal.partition("#")[0]


def memory_subject(url: str) -> str:
    """Return the IRI of the memory that a document describes.

    Args:
        url: The document's URL. Any fragment is ignored.

    Returns:
        The normal form of the URL, followed by `#it`.

    Raises:
        InvalidInputError: If `url` is not an absolute http(s) URL.
    """
    return document_url(url) + "#it"
