"""Which IRIs a memory may hold, and their normal form."""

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
    """The normal form of an absolute http(s) IRI, or None for anything else."""
    # Most differ only in a plain last segment, as sidecars do.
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
    """The normal form of a document's URL, without any fragment."""
    normal = safe_iri(url)
    if normal is None:
        raise InvalidInputError("a document's URL must be an absolute http(s) URL")
    return normal.partition("#")[0]


def memory_subject(url: str) -> str:
    """The IRI of the memory that the document at `url` describes."""
    return document_url(url) + "#it"
