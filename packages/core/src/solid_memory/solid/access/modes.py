"""Access modes, and the other definitions that WAC and ACP share."""

import hashlib
from collections.abc import Callable, Iterator

from solid_memory.model.vocab import ACL
from solid_memory.solid.rdf import RdfDocument

Grants = dict[str, set[str]]
"""The modes of each WebID, group or class of people."""
Parents = Callable[[], Iterator[tuple[str, RdfDocument]]]
"""A function that yields each parent container's URL and rules, nearest first."""

PUBLIC = "anyone"
LOGGED_IN = "anyone who is logged in"
ALL_MODES = frozenset({"Read", "Write", "Append", "Control"})


def mode_iris(modes: frozenset[str]) -> list[str]:
    """Return the IRIs of some access modes."""
    return [ACL + mode for mode in sorted(modes)]


def mode_names(iris: list[str]) -> set[str]:
    """Return the names of the known access modes among some IRIs."""
    return {iri.removeprefix(ACL) for iri in iris} & ALL_MODES


def rule_iri(url: str, role: str, webid: str) -> str:
    """Return the IRI of our rule about one person, within the rules at `url`."""
    return f"{url}#{role}-{hashlib.sha256(webid.encode()).hexdigest()[:16]}"


def open_to(grants: Grants) -> list[str]:
    """Return which of `PUBLIC` and `LOGGED_IN` may read."""
    return [who for who in (PUBLIC, LOGGED_IN) if "Read" in grants.get(who, ())]
