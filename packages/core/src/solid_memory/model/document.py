"""Converting between a memory's values and the triples of its document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from pyoxigraph import NamedNode, Quad, Triple

from solid_memory.errors import DocumentError, InvalidInputError
from solid_memory.model.data import MemoryData, Values, values_of
from solid_memory.model.fields import FIELDS, IRI, ORIGIN_FIELDS, Field
from solid_memory.model.ids import is_labelled
from solid_memory.model.iri import memory_subject
from solid_memory.model.syntax import is_absolute, write_relative, write_turtle
from solid_memory.model.times import now
from solid_memory.model.upgrades import upgraded
from solid_memory.model.vocab import MEMORY_ITEM, RDF

RDF_TYPE = NamedNode(RDF + "type")
_MEMORY_ITEM = NamedNode(MEMORY_ITEM)
_LABELLED = {field.predicate: field for field in FIELDS.values()}
_UNLABELLED = {
    predicate: field for predicate, field in _LABELLED.items() if field.name not in ORIGIN_FIELDS
}

# Given an http base, pyoxigraph also strips the scheme from other hosts' IRIs, which changes their
# meaning when a document moves. So the store's own IRIs are moved to a scheme of their own first.
_TEMPORARY_BASE = "x-solid-memory:/store/"
_TEMPORARY_URL = _TEMPORARY_BASE + "self"
_SELF = NamedNode(_TEMPORARY_URL + "#it")
_IS_MEMORY = Triple(_SELF, RDF_TYPE, _MEMORY_ITEM)
_STORED = tuple(FIELDS.values())
_CACHED_FIELDS = frozenset({"user", "framework", "app", "collection", "private", "rendered"})
"""The fields whose values repeat across many memories, so that their triples are cached."""
_PLAIN_PATH = re.compile(r"(?:[\w-][\w.-]*/)*(?:[\w-][\w.-]*)?(?:#[\w-]*)?", re.ASCII)
_UNWRITABLE = re.compile(r'[\x00-\x20<>"{}|^`\\]')


def _known_fields(url: str) -> dict[NamedNode, Field]:
    """Return the fields of a document by predicate. Only labelled ids have an adapter's fields."""
    return _LABELLED if is_labelled(url.rpartition("/")[2]) else _UNLABELLED


def read_values(quads: Iterable[Quad], url: str) -> Values | None:
    """Return the values of the memory that the triples describe, or None if there is none."""
    subject, known = NamedNode(url + "#it"), _known_fields(url)
    found: dict[str, list[Any]] = {}
    is_memory = False
    for quad in quads:
        if quad.subject != subject:
            continue
        predicate = quad.predicate
        if field := known.get(predicate):
            try:
                value = field.kind.read(quad.object)
            except InvalidInputError as error:
                raise DocumentError(f"{url} has a damaged {field.name}: {error}") from None
            if value is not None:
                found.setdefault(field.name, []).append(value)
        elif predicate == RDF_TYPE and quad.object == _MEMORY_ITEM:
            is_memory = True
    if not is_memory:
        return None
    if len(set(found.get("user", ()))) > 1:
        raise DocumentError(f"{url} names more than one user")
    values = {name: FIELDS[name].value(each) for name, each in found.items()}
    return upgraded({"text": "", **values})


def new_triples(url: str, data: MemoryData) -> list[Triple]:
    """Return the triples of a new memory at `url`. `created` defaults to now."""
    subject, values = NamedNode(memory_subject(url)), {"created": now(), **values_of(data)}
    fields = (field for name, field in FIELDS.items() if name in values)
    stated = [
        Triple(subject, f.predicate, term) for f in fields for term in f.terms(values[f.name])
    ]
    return [Triple(subject, RDF_TYPE, _MEMORY_ITEM), *stated]


def serialize_memory(url: str, data: MemoryData) -> str:
    """Return the Turtle document of a memory.

    Args:
        url: The document's URL. The memory's IRI is this URL followed by `#it`.
        data: The memory's fields. `created` defaults to now.

    Returns:
        Turtle with prefixes and absolute IRIs.

    Raises:
        InvalidInputError: If `url` is not an absolute http(s) URL, or `data` is not a `MemoryData`.
    """
    return write_turtle(new_triples(url, data))


def write_document(base: str, name: str, changes: Values, old: Sequence[Quad] = ()) -> bytes:
    """Return the bytes to store for a memory: `changes`, plus the `old` triples that they leave."""

    def moved(iri: str) -> str:
        path = iri.removeprefix(base)
        if path == name or path.startswith(name + "#"):
            return _TEMPORARY_URL + path.removeprefix(name)
        plain = path != iri and _PLAIN_PATH.fullmatch(path) and path.partition("#")[0] != "self"
        return _TEMPORARY_BASE + path if plain else iri

    def relative(term: Any) -> Any:
        inside = isinstance(term, NamedNode) and term.value.startswith(base)
        try:
            return NamedNode(moved(term.value)) if inside else term
        except ValueError:
            return term

    triples = [_IS_MEMORY]
    for field_name, predicate, kind, many, empty in _STORED:
        if (value := changes.get(field_name, empty)) == empty:
            continue
        if field_name in _CACHED_FIELDS:
            triples.append(_cached_triple(field_name, value))
            continue
        for each in value if many else (value,):
            triples.append(
                Triple(_SELF, predicate, kind.write(moved(each) if kind is IRI else each))
            )
    triples += [
        Triple(relative(quad.subject), quad.predicate, relative(quad.object))
        for quad in _unchanged_triples(old, base + name, changes)
        if is_absolute(quad)
    ]
    return write_relative(triples, _TEMPORARY_URL)


@lru_cache(maxsize=4096)
def _cached_triple(name: str, value: Any) -> Triple:
    return Triple(_SELF, FIELDS[name].predicate, FIELDS[name].kind.write(value))


def _unchanged_triples(old: Sequence[Quad], url: str, changes: Values) -> Iterator[Quad]:
    """Yield the old triples that `changes` does not replace, except for unsafe or invalid IRIs."""
    if not old:
        return
    subject, known = NamedNode(url + "#it"), _known_fields(url)
    for quad in old:
        terms = (quad.subject, quad.predicate, quad.object)
        if terms == (subject, RDF_TYPE, _MEMORY_ITEM):
            continue
        if quad.subject == subject and (field := known.get(quad.predicate)):
            understood = field.kind.read(quad.object) is not None
            if field.name in changes if understood else field.kind is IRI:
                continue
            if field.kind is IRI:
                yield Quad(subject, quad.predicate, NamedNode(field.kind.read(quad.object)))
                continue
        if not any(isinstance(t, NamedNode) and _UNWRITABLE.search(t.value) for t in terms):
            yield quad
