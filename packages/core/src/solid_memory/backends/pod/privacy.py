"""Whether the public could read what we are about to write."""

import re
from contextlib import suppress

from solid_memory.backends.pod.documents import PROBE, Documents
from solid_memory.backends.protocol import ABSENT
from solid_memory.errors import AccessError
from solid_memory.solid.http import Container

_PUBLIC_MODES = re.compile(r'\bpublic\s*=\s*"([^"]*)"')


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
