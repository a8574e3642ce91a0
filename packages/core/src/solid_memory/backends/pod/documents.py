"""Reading and conditionally writing single resources on a pod.

The core's etags are hashes of the content. This module translates them to the server's own ETags.
"""

import re
import time
from typing import NamedTuple

from solid_memory.backends.layout import FEED, is_member, is_missing_if_empty
from solid_memory.backends.protocol import ABSENT
from solid_memory.backends.resource import Resource, content_hash, make_resource, unreadable
from solid_memory.errors import DocumentError, IndeterminateError, LimitError, StorageError
from solid_memory.model.ids import is_uuid
from solid_memory.model.profile import FILES
from solid_memory.model.syntax import RDF_TYPES, TURTLE, bare_media_type, read_triples
from solid_memory.model.vocab import MEMORY_ITEM
from solid_memory.solid.clock import SETTLE_SECONDS, earliest_start, had_settled, header_time
from solid_memory.solid.http import Container, Reply

# Any media type is accepted, so that the server converts nothing and the bytes hash the same for
# everyone.
_ACCEPT = {"Accept": "*/*"}
_MILLISECONDS = re.compile(r'"\d{10}(?!000)\d{3}\b')
_MAX_VALIDATORS = 4096
_ATTEMPTS = 3

PROBE = Resource(FEED + "0", b"[]", "application/json", "")
"""An empty feed entry, which is safe to write in order to test how the server behaves."""


EMPTY = content_hash(b"")
_MEMORY_START, _RECORDS_START = f"<#it> a <{MEMORY_ITEM}> ;\n".encode(), b"@prefix "


def was_emptied(resource: Resource | None) -> bool:
    """Return whether a resource exists but is empty.

    Community Solid Server leaves a document empty if its writer dies before the answer.
    """
    return resource is not None and resource.etag == EMPTY


def _is_cut_short(name: str, body: bytes, media_type: str) -> bool:
    """Return whether a body is a truncated one of our documents, left by an interrupted upload."""
    start = _RECORDS_START if name.startswith(FILES) else _MEMORY_START if is_uuid(name) else None
    if start is None or media_type != TURTLE or body[: len(start)] != start[: len(body)]:
        return False
    # Our documents break a line only after one of these, so any other ending is someone's edit.
    if body.endswith(b"\n") and not body.endswith((b";\n", b",\n")):
        return False
    try:
        read_triples(body, TURTLE, "x-solid-memory:/")
    except DocumentError:
        return True
    except LimitError:
        pass
    return False


def has_milliseconds(etag: str) -> bool:
    """Return whether an ETag holds a time in milliseconds, and so changes with every write."""
    return _MILLISECONDS.match(etag) is not None


class _Validator(NamedTuple):
    """The server's ETag for one version of a resource."""

    content: str
    """The hash of that version's content."""
    etag: str
    trusted: bool
    """Whether the ETag is final, so that no other write could still be given the same one."""
    read_at: float


class Documents:
    """Gets, puts and deletes the resources in one container, with conditions on content hashes."""

    def __init__(self, container: Container) -> None:
        self._container = container
        self._validators: dict[str, _Validator] = {}
        self._uncertain: set[str] = set()
        """The memories that we failed to create, and of which the server may have kept a part."""
        self._has_exact_etags = False
        self._honours_conditions: bool | None = None

    def get(self, name: str) -> Resource | None:
        """Fetch a resource, or return None if it does not exist."""
        resource = self._fetch(name)[0]
        return None if self._is_missing_if_empty(name) and was_emptied(resource) else resource

    def put(self, resource: Resource, expect: str | None = None, *, once: bool = False) -> bool:
        """Write a resource if its content hash is `expect`, and return whether it was written.

        If a retry finds the same bytes on the pod, they normally count as our own write whose reply
        was lost. With `once`, they count as a conflict.
        """
        try:
            done = self._put(resource, expect, once)
        except StorageError:
            if expect == ABSENT and is_uuid(resource.name):
                self._uncertain.add(resource.name)
            raise
        self._uncertain.discard(resource.name)
        return done

    def _is_missing_if_empty(self, name: str) -> bool:
        return is_missing_if_empty(name) or name in self._uncertain

    def _put(self, resource: Resource, expect: str | None, once: bool) -> bool:
        headers = {"Content-Type": resource.media_type}
        reply = self._send("PUT", resource.name, expect, headers, resource.body)
        if reply is None and expect == ABSENT and self._is_missing_if_empty(resource.name):
            return was_emptied(self._fetch(resource.name)[0]) and self.put(resource, EMPTY)
        if reply is None or reply.status == 412:
            return reply is not None and not once and self._resolve_lost_reply(resource, expect)
        if reply.missing and expect in (None, ABSENT):
            url = self._container.url
            raise StorageError(f"PUT in {url} answered {reply.status}; is it in a Solid pod?")
        if reply.status == 201 and expect not in (None, ABSENT) and self._means_created():
            # It had just been deleted, and the server ignored If-Match rather than refuse.
            self.delete(resource.name)
            return False
        return not reply.missing

    def delete(self, name: str, expect: str | None = None) -> bool:
        """Delete a resource if its content hash is `expect`, and return whether that held."""
        reply = self._send("DELETE", name, expect, {}, None)
        if reply is not None and reply.status == 412:
            return self.get(name) is None
        return reply is not None and not (reply.missing and expect and not reply.repeated)

    def _resolve_lost_reply(self, resource: Resource, expect: str | None) -> bool:
        """Return whether a write is stored, after its retry failed the condition.

        The conflicting change may be our own first attempt, whole or in part.
        """
        found = self._fetch(resource.name)[0]
        if found is not None and found.etag == resource.etag:
            return True
        if found is not None and content_hash(resource.body[: len(found.body)]) == found.etag:
            # Community Solid Server keeps as much of an upload as arrived, in place of the old.
            return self.put(resource, found.etag) or self._resolve_lost_reply(resource, expect)
        if expect == ABSENT or found is None:
            return False
        raise IndeterminateError(
            f"a reply was lost, and {self._container.url}{resource.name} has changed again since: "
            "the write may or may not have been stored"
        )

    def _check_conditions(self) -> None:
        """Raise if the server ignores If-Match, which would lose edits. It is tested only once."""
        if self._honours_conditions is None:
            headers = {"Content-Type": PROBE.media_type, "If-Match": '"other"'}
            replies = (
                self._container.request("PUT", PROBE.name, headers, PROBE.body) for _ in "12"
            )
            # The first may create the probe, which some servers allow whatever the condition.
            self._honours_conditions = any(
                reply.status == 412 or reply.missing for reply in replies
            )
        if not self._honours_conditions:
            raise StorageError(
                f"{self._container.url} ignores If-Match, so a memory there can't be changed "
                "without the risk of overwriting someone else's edit"
            )

    def _means_created(self) -> bool:
        """Return whether this server answers 201 only for new resources.

        This is tested and not assumed, because the caller deletes a resource if it is true.
        """
        replies = [
            self._send("PUT", PROBE.name, None, {"Content-Type": PROBE.media_type}, PROBE.body)
            for _ in range(2)
        ]
        return replies[1] is not None and replies[1].status != 201

    def _send(
        self,
        method: str,
        name: str,
        expect: str | None,
        headers: dict[str, str],
        body: bytes | None,
    ) -> Reply | None:
        """Send a conditional request, and return the reply, or None if the condition failed.

        A 412 reply is returned as it is if our own first attempt may have caused it.
        """
        if expect in (None, ABSENT):
            condition = {"If-None-Match": "*"} if expect else {}
            reply = self._container.request(method, name, headers | condition, body)
            return None if reply.status == 412 and not reply.repeated else reply
        self._check_conditions()
        # An ETag also changes when the same bytes are written again, which is not a conflict.
        for _ in range(_ATTEMPTS):
            etag = self._etag(name, expect)
            if etag is None:
                return None
            reply = self._container.request(method, name, headers | {"If-Match": etag}, body)
            if reply.status != 412 or reply.repeated:
                return reply
        return None

    def _etag(self, name: str, content: str | None) -> str | None:
        """Return an ETag that identifies this content alone, or None if the content has changed."""
        validator = self._validators.pop(name, None)
        if validator is None or validator.content != content:
            validator = self._fetch(name, remember=False)[1]
        while validator is not None and validator.content == content:
            if not validator.etag.startswith('"'):
                raise StorageError(
                    f"{self._container.url} gives no strong ETags, so a memory there can't be "
                    "changed without the risk of overwriting someone else's edit"
                )
            if validator.trusted:
                return validator.etag
            time.sleep(max(0, validator.read_at + SETTLE_SECONDS - time.monotonic()))
            again = self._fetch(name, remember=False)[1]
            validator = again and again._replace(
                trusted=again.trusted or again.etag == validator.etag
            )
        return None

    def _fetch(
        self, name: str, *, remember: bool = True
    ) -> tuple[Resource | None, _Validator | None]:
        base = self._container.url
        try:
            reply = self._container.request("GET", name, _ACCEPT)
        except LimitError as error:
            return unreadable(name, str(error)), None
        if reply.missing:
            return None, None
        media_type = bare_media_type(reply.headers.get("Content-Type", ""))
        body = b"" if _is_cut_short(name, reply.body, media_type) else reply.body
        if body:
            self._uncertain.discard(name)
        resource = make_resource(base, name, body, media_type)
        if is_member(name) and media_type not in RDF_TYPES:
            resource = resource._replace(body=b"")
        etag = reply.headers.get("ETag", "")
        self._has_exact_etags = self._has_exact_etags or has_milliseconds(etag)
        trusted = self._has_exact_etags or had_settled(
            header_time(reply, "Last-Modified"), earliest_start(reply)
        )
        validator = _Validator(resource.etag, etag, trusted, time.monotonic())
        if remember:
            if len(self._validators) >= _MAX_VALIDATORS:
                self._validators.clear()
            self._validators[name] = validator
        return resource, validator
