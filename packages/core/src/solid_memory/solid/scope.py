"""Checking which URLs and ids belong to a container, so that no request leaves it."""

import re
from urllib.parse import unquote, urlsplit

from solid_memory.errors import InvalidInputError, ScopeError
from solid_memory.model.ids import is_uuid
from solid_memory.model.iri import safe_iri

_NAME_CHARACTERS = 1024
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
_SCHEME = re.compile(r"\s*[A-Za-z][A-Za-z0-9+.-]*:")
# This matches a separator, a control character, a dot segment, or the name of a document in which
# the server keeps a resource's rules or metadata.
_UNSAFE_NAME = re.compile(r"[/\\\x00-\x1f\x7f]|^\.*$|\.(acl|acr|meta)$", re.IGNORECASE)


def _normal_url(url: str) -> str:
    normal = safe_iri(url)
    if normal is None:
        raise ScopeError("expected an absolute http(s) URL")
    if "@" in urlsplit(normal).netloc:
        raise ScopeError("a URL must not hold a user name or password")
    if "?" in normal.partition("#")[0]:
        raise ScopeError("a URL must not hold a query")

    def plain(escape: re.Match[str]) -> str:
        character = unquote(escape[0])
        return character if _UNRESERVED.match(character) else escape[0]

    return _ESCAPE.sub(plain, normal)


def container_url(url: str) -> str:
    """Return the normal form of a container's URL, which ends in a slash."""
    normal = _normal_url(url)
    if "#" in normal:
        raise ScopeError("a container's URL must not hold a fragment")
    return normal if normal.endswith("/") else normal + "/"


def member_name(container: str, target: str) -> str:
    """Return the name of the document directly in `container` that an id or URL refers to.

    Raises:
        ScopeError: If it refers to anything else.
    """
    if not isinstance(target, str):
        raise InvalidInputError(f"expected a memory's id or URL, not {type(target).__name__}")
    if is_uuid(target):
        return target
    if len(target) > len(container) + _NAME_CHARACTERS:
        raise ScopeError(f"an id has at most {_NAME_CHARACTERS:,} characters")
    if not _SCHEME.match(target):
        _check_name(target)
        target = container + target
    url = _normal_url(target).partition("#")[0]
    if not url.startswith(container):
        raise ScopeError(f"{url} is outside {container}")
    name = url.removeprefix(container)
    _check_name(name)
    return name


def _check_name(name: str) -> None:
    # Each proxy and server on the way may decode the name once more.
    decoded = name
    while (again := unquote(decoded)) != decoded:
        decoded = again
    if _UNSAFE_NAME.search(decoded):
        raise ScopeError(f"{name!r} does not name a document directly in the store")


def check_path(container: str, path: str) -> None:
    """Raise `ScopeError` unless each segment of a relative path is a plain name."""
    for segment in path.removesuffix("/").split("/") if path else ():
        if member_name(container, container + segment) != segment:
            raise ScopeError(f"{path!r} is not a path in {container}")


def origin_of(url: str) -> str:
    """Return a URL's web origin: its scheme, host and port."""
    parts = urlsplit(_normal_url(url.partition("?")[0]))
    return f"{parts.scheme}://{parts.netloc}"


def is_loopback(url: str) -> bool:
    """Return whether a URL's host is this machine."""
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "127.0.0.1", "::1") or host.endswith(".localhost")
