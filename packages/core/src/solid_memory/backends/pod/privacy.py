"""Making a new container private, and finding out whether the public could read one."""

import re
import time
from contextlib import suppress

from solid_memory.backends.layout import FEED
from solid_memory.backends.pod.documents import PROBE, Documents
from solid_memory.backends.protocol import ABSENT
from solid_memory.backends.resource import Resource
from solid_memory.errors import AccessError, DeniedError
from solid_memory.solid.access.rules import Rules
from solid_memory.solid.http import Container
from solid_memory.solid.listing import list_members

_PUBLIC_MODES = re.compile(r'\bpublic\s*=\s*"([^"]*)"')
_UNPROTECTED = Resource(FEED + "new", b"[]", "application/json", "")
"""Marks a container that we made, until it is private, so that a crash can't leave it open."""


def make_container(container: Container, documents: Documents, *, allow_public: bool) -> None:
    """Create it for its owner alone, unless it is there, or we don't know who that would be."""
    if container.is_anonymous:
        return
    try:
        if not container.request("HEAD", PROBE.name).missing:
            return
        is_new = container.request("HEAD", "").missing
    except DeniedError:
        return  # A write-only agent is a guest in a container that exists.
    owner = container.webid
    if is_new and owner:
        documents.put(_UNPROTECTED)
    elif owner is None or not _is_unprotected(container, documents):
        if not is_new:
            with suppress(DeniedError):
                documents.put(PROBE, ABSENT)  # Spares the next writer these questions.
        return
    try:
        Rules(container, container.url).protect(owner)
    except AccessError as error:
        if allow_public:
            return
        raise AccessError(
            f"{container.url} can't be made private, so nothing was written ({error})"
        ) from error
    documents.put(PROBE, ABSENT)
    documents.delete(_UNPROTECTED.name)


def _is_unprotected(container: Container, documents: Documents) -> bool:
    if documents.get(_UNPROTECTED.name) is None and not list_members(container):
        # Another process may be between making the container and making the mark.
        time.sleep(0.5)
    return documents.get(_UNPROTECTED.name) is not None


def is_public(container: Container, documents: Documents) -> bool:
    """Ask, with no credentials, for an empty resource that inherits what a memory would."""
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
