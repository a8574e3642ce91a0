"""Testing what a pod's server supports, for `solid-memory doctor`."""

import os
from collections.abc import Iterator

from solid_memory.backends.layout import FEED
from solid_memory.backends.pod.documents import PROBE, Documents, has_milliseconds
from solid_memory.backends.pod.guests import describe, rules_of
from solid_memory.backends.pod.privacy import is_public
from solid_memory.backends.protocol import Finding
from solid_memory.errors import AccessError, DeniedError
from solid_memory.solid.access.modes import open_to
from solid_memory.solid.http import Container
from solid_memory.solid.listing import list_members


def check_pod(container: Container, documents: Documents) -> Iterator[Finding]:
    """Yield what the server supports, and who can read the container."""
    exists = not container.request("HEAD", "").missing
    yield Finding("login", container.webid or "none")
    if not exists:
        yield Finding("container", "not made yet; init makes it")
        return
    public = is_public(container, documents)
    yield Finding("public", "ANYONE CAN READ IT" if public else "can't read it", public)
    try:
        rules = rules_of(container)
        yield Finding("access control", rules.system)
        grants = rules.grants()
        for who, modes in grants.items():
            yield Finding("access", f"{who}: {describe(modes)}", who in open_to(grants))
    except AccessError as error:
        yield Finding("access", f"not known: {error}")
    try:
        yield from _check_writes(container)
    except DeniedError:
        yield Finding("writing", "not allowed, so not tried")


def _check_writes(container: Container) -> Iterator[Finding]:
    name = f"{FEED}check-{os.urandom(6).hex()}"

    def is_refused(condition: dict[str, str]) -> bool:
        headers = {"Content-Type": PROBE.media_type, **condition}
        return container.request("PUT", name, headers, PROBE.body).status == 412

    is_refused({})
    try:
        etag = container.request("GET", name).headers.get("ETag", "")
        for topic, condition in (("create-only writes", "If-None-Match"), ("updates", "If-Match")):
            works = is_refused({condition: "*" if "None" in condition else '"other"'})
            yield Finding(topic, f"{condition} is {'honoured' if works else 'IGNORED'}", not works)
        if not etag.startswith('"'):
            yield Finding("ETags", "NOT STRONG, so memories can be added but not changed", True)
        elif has_milliseconds(etag):
            yield Finding("ETags", "strong, and exact")
        else:
            yield Finding("ETags", "strong; a second change within a second waits for it to pass")
        member = list_members(container, FEED).get(name)
        dated = member is not None and (member.stamp or member.age)
        yield Finding(
            "listings", "have times" if dated else "have no times, so each sync reads all"
        )
    finally:
        container.request("DELETE", name)
