"""Listing the documents in a container."""

from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode

from solid_memory.errors import DocumentError, ScopeError, StorageError
from solid_memory.model.limits import LISTING_BYTES
from solid_memory.model.syntax import TURTLE, read_triples
from solid_memory.model.times import parse_time
from solid_memory.model.vocab import DCT, LDP
from solid_memory.solid.clock import earliest_start, had_settled
from solid_memory.solid.http import Container
from solid_memory.solid.scope import member_name

_CONTAINS = NamedNode(LDP + "contains")
_MODIFIED = NamedNode(DCT + "modified")


class Member(NamedTuple):
    """What a listing says about one document."""

    stamp: str | None
    """A value that changes whenever the document does, or None if the server gives none."""
    age: float
    """The seconds since it changed, or 0 if that is unknown."""


def list_members(container: Container, folder: str = "") -> dict[str, Member]:
    """Return the documents directly in a folder, by path. A missing folder counts as empty."""
    url = container.url + folder
    reply = container.request("GET", folder, {"Accept": TURTLE}, limit=LISTING_BYTES)
    if reply.missing:
        return {}
    try:
        quads = read_triples(
            reply.body, reply.headers.get("Content-Type", ""), url, limit=LISTING_BYTES
        )
    except DocumentError as error:
        raise StorageError(f"not a Solid container: {error}") from None
    contained: list[str] = []
    modified: dict[str, datetime | None] = {}
    for quad in quads:
        if not isinstance(quad.subject, NamedNode):
            continue
        if quad.predicate == _CONTAINS and isinstance(quad.object, NamedNode):
            contained.append(quad.object.value)
        elif quad.predicate == _MODIFIED and isinstance(quad.object, Literal):
            modified[quad.subject.value] = parse_time(quad.object.value)

    began = earliest_start(reply)
    precise = any(moment and moment.microsecond for moment in modified.values())
    members = {}
    for iri in contained:
        moment = modified.get(iri)
        stamp = moment.isoformat() if moment and (precise or had_settled(moment, began)) else None
        age = (began - moment).total_seconds() if began and moment else 0
        # This skips sub-containers, and anything that a listing places outside its container.
        with suppress(ScopeError):
            members[folder + member_name(url, iri)] = Member(stamp, age)
    return members
