"""Making a new container private, and finding out whether the public could read one."""

import re
import time
from contextlib import suppress

from solid_memory.backends.layout import FEED
from solid_memory.backends.pod.documents import PROBE, Documents
from solid_memory.backends.protocol import ABSENT
from solid_memory.backends.resource import Resource
from solid_memory.errors import AccessError, DeniedError
from solid_memory.solid.access.modes import open_to
from solid_memory.solid.access.rules import AccessRules, is_storage
from solid_memory.solid.http import Container
from solid_memory.solid.listing import list_members

_PUBLIC_MODES = re.compile(r'\bpublic\s*=\s*"([^"]*)"')
_UNPROTECTED = Resource(FEED + "new", b"[]", "application/json", "")
"""This marks a new container until it is private, so that a crash can't leave it open."""


def make_container(container: Container, documents: Documents, *, allow_public: bool) -> bool:
    """Create the container for its owner alone, unless it exists or the owner is unknown.

    Returns:
        True if the container is new, or may have changed since a store last wrote to it. False if
        nothing suggests that.
    """
    if container.is_anonymous:
        return False
    try:
        if not container.request("HEAD", PROBE.name).missing:
            return False
        is_new = (reply := container.request("HEAD", "")).missing
    except DeniedError:
        return False  # A write-only agent is a guest in a container that exists.
    if is_storage(reply):
        raise AccessError(
            f"{container.url} is a whole pod; use a container in it, such as memories/"
        )
    owner = container.webid
    if is_new and owner:
        documents.put(_UNPROTECTED)
    elif owner is None or not _is_unprotected(container, documents):
        if not is_new:
            if not allow_public:
                _refuse_if_open(container)
            with suppress(DeniedError):
                documents.put(PROBE, ABSENT)  # The probe lets the next writer skip these checks.
        return True
    try:
        AccessRules(container, container.url).protect(owner)
    except AccessError as error:
        if allow_public:
            return True
        raise AccessError(
            f"{container.url} can't be made private, so nothing was written ({error})"
        ) from error
    documents.put(PROBE, ABSENT)
    documents.delete(_UNPROTECTED.name)
    return True


def _refuse_if_open(container: Container) -> None:
    """Raise if anyone, or anyone who is logged in, can read the container.

    Anyone can get a WebID, so the second is as public as the first.
    """
    try:
        readers = open_to(AccessRules(container, container.url).grants())
    except AccessError:
        return
    if readers:
        raise public_error(container.url, readers[0])


def public_error(url: str, who: str = "anyone") -> AccessError:
    """Return the error for a write to a container that the public can read."""
    return AccessError(
        f"{who} can read {url}, so nothing was written. Make it private, or "
        "pass allow_public=True (--allow-public) if that is what you want"
    )


def _is_unprotected(container: Container, documents: Documents) -> bool:
    """Return whether this library created the container, and has not yet made it private."""
    if documents.get(_UNPROTECTED.name) is None and not list_members(container):
        # Another process may have created the container, and not yet written its marker.
        time.sleep(0.5)
    return documents.get(_UNPROTECTED.name) is not None


def is_public(container: Container, documents: Documents) -> bool:
    """Return whether the public can read the container's members.

    This asks, with no credentials, for an empty resource that inherits the rules that a memory
    would.
    """
    try:
        reply = container.request("HEAD", PROBE.name, anonymous=True)
        if reply.missing:
            # Some servers answer 404 to whoever may not read.
            with suppress(AccessError):
                documents.put(PROBE, ABSENT)
            reply = container.request("HEAD", PROBE.name, anonymous=True)
    except AccessError:
        return False
    if reply.missing:
        return False
    # A caller's transport may add credentials even to this request. WAC-Allow is right regardless.
    allowed = reply.headers.get("WAC-Allow")
    if allowed is None:
        return True
    public = _PUBLIC_MODES.search(allowed)
    return public is not None and "read" in public[1].split()
