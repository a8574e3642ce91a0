"""The definitions of a memory's fields: their predicates, and how values become RDF terms."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from pyoxigraph import Literal, NamedNode

from solid_memory.errors import InvalidInputError, LimitError
from solid_memory.model.iri import safe_iri
from solid_memory.model.jsontext import from_json, to_json
from solid_memory.model.limits import DOCUMENT_BYTES, LABEL_CHARACTERS
from solid_memory.model.times import EPOCH, format_time, parse_time
from solid_memory.model.vocab import DCT, MEM, PROV, RDF, SCHEMA, XSD

_DATE_TIME = NamedNode(XSD + "dateTime")
_JSON = NamedNode(RDF + "JSON")


class Kind(NamedTuple):
    """How one type of value is validated, written as an RDF term and read back.

    `clean` and `read` return None for a value that must be dropped.
    """

    clean: Callable[[str, Any], Any]
    write: Callable[[Any], Literal | NamedNode]
    read: Callable[[object], Any]


def _string(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{name} must be a string, not {type(value).__name__}")
    if len(value) > DOCUMENT_BYTES:
        raise LimitError(f"{name} is over the limit of {DOCUMENT_BYTES:,} bytes a memory")
    try:
        value.encode()
    except UnicodeEncodeError as error:
        raise InvalidInputError(
            f"{name} is not valid Unicode: it has a lone surrogate at position {error.start}"
        ) from None
    return value


def _label(name: str, value: object) -> str:
    label = _string(name, value)
    if not label.strip():
        raise InvalidInputError(f"{name} must not be blank")
    if len(label) > LABEL_CHARACTERS:
        raise LimitError(f"{name} is over the limit of {LABEL_CHARACTERS:,} characters")
    return label


def _time(name: str, value: object) -> datetime:
    if not isinstance(value, datetime):
        raise InvalidInputError(f"{name} must be a datetime, not {type(value).__name__}")
    if value.utcoffset() is None:
        raise InvalidInputError(f"{name} has no time zone; give it one, such as tzinfo=UTC")
    try:
        return value.astimezone(UTC)
    except OverflowError:
        raise InvalidInputError(f"{name} is outside the years 1 to 9999 in UTC") from None


def _iri(name: str, value: object) -> str | None:
    # The str() call is needed because an rdflib URIRef does not equal the same plain string.
    return safe_iri(str(_string(name, value)))


def _read_string(term: object) -> str | None:
    return term.value if isinstance(term, Literal) else None


def _read_time(term: object) -> datetime | None:
    return parse_time(term.value) if isinstance(term, Literal) else None


def _read_iri(term: object) -> str | None:
    return safe_iri(term.value) if isinstance(term, NamedNode) else None


def _write_time(moment: datetime) -> Literal:
    return Literal(format_time(moment), datatype=_DATE_TIME)


@lru_cache(maxsize=1024)
def _write_path(path: tuple[str, ...]) -> Literal:
    return Literal(to_json(path), datatype=_JSON)


@lru_cache(maxsize=1024)
def _parse_path(text: str) -> tuple[str, ...] | None:
    path = from_json(text)
    valid = isinstance(path, list) and all(isinstance(label, str) for label in path)
    return tuple(path) if valid else None


def _as_given(name: str, value: object) -> object:
    return value


def _flag(word: str) -> Kind:
    """Return the kind for a boolean that is stored as the literal `word` when it is true."""
    literal = Literal(word)
    return Kind(_as_given, lambda _: literal, lambda term: True if term == literal else None)


def _prefixed(prefix: str) -> Kind:
    """Return the kind for a string that is stored after a fixed prefix."""

    def read(term: object) -> str | None:
        text = _read_string(term) or ""
        return text.removeprefix(prefix) if text.startswith(prefix) else None

    return Kind(_string, lambda value: Literal(prefix + value), read)


STRING = Kind(_string, Literal, _read_string)
LABEL = Kind(_label, Literal, _read_string)
TIME = Kind(_time, _write_time, _read_time)
IRI = Kind(_iri, NamedNode, _read_iri)
# A memory counts as forgotten even if the time in its tombstone can't be read.
_TOMBSTONE = Kind(_time, _write_time, lambda term: _read_time(term) or EPOCH)
_JSON_TEXT = Kind(_string, lambda text: Literal(text, datatype=_JSON), _read_string)
_PATH = Kind(_as_given, _write_path, lambda term: _parse_path(_read_string(term) or "null"))


class Field(NamedTuple):
    """One field of a memory, and the predicate under which it is stored."""

    name: str
    predicate: NamedNode
    kind: Kind
    many: bool = False
    """Whether the field holds several values, each in a triple of its own."""
    empty: object = None
    """The value that the field has when there is no triple for it."""

    def clean(self, value: Any) -> Any:
        """Validate a caller's value, and return its normal form."""
        if not self.many:
            if value is None and self.empty is None:
                return None
            return self.kind.clean(self.name, value)
        if not value and not isinstance(value, str):
            return ()
        if isinstance(value, str | bytes) or not isinstance(value, Iterable):
            raise InvalidInputError(f"{self.name} must be a list of strings")
        cleaned = (self.kind.clean(self.name, each) for each in value)
        return tuple(dict.fromkeys(each for each in cleaned if each is not None))

    def terms(self, value: Any) -> list[Literal | NamedNode]:
        """Return the RDF terms that store a value."""
        if value == self.empty:
            return []
        return [self.kind.write(each) for each in value] if self.many else [self.kind.write(value)]

    def value(self, found: list[Any]) -> Any:
        """Return the field's value, given what `kind.read` returned for each of its triples."""
        if not found:
            return self.empty
        return tuple(dict.fromkeys(found)) if self.many else min(found)


def _by_name(*fields: Field) -> dict[str, Field]:
    return {field.name: field for field in fields}


DATA_FIELDS = _by_name(
    Field("text", NamedNode(SCHEMA + "text"), STRING, empty=""),
    Field("created", NamedNode(DCT + "created"), TIME),
    Field("modified", NamedNode(DCT + "modified"), TIME),
    Field("keywords", NamedNode(SCHEMA + "keywords"), STRING, many=True, empty=()),
    Field("categories", NamedNode(SCHEMA + "about"), IRI, many=True, empty=()),
    Field("about", NamedNode(DCT + "subject"), IRI),
    Field("attributed_to", NamedNode(PROV + "wasAttributedTo"), IRI),
    Field("generated_by", NamedNode(PROV + "wasGeneratedBy"), IRI),
    Field("embedding_ref", NamedNode(MEM + "embeddingRef"), IRI),
    Field("invalidated_at", NamedNode(PROV + "invalidatedAtTime"), _TOMBSTONE),
    Field("user", NamedNode(DCT + "audience"), LABEL),
)
# Other apps use these common predicates for their own purposes, so they are only read from
# documents with a labelled id.
ORIGIN_FIELDS = _by_name(
    Field("framework", NamedNode(DCT + "conformsTo"), LABEL),
    Field("app", NamedNode(DCT + "publisher"), LABEL),
    Field("collection", NamedNode(DCT + "isPartOf"), _PATH, empty=()),
    Field("key", NamedNode(DCT + "identifier"), STRING),
    Field("native", NamedNode(RDF + "value"), _JSON_TEXT),
    Field("private", NamedNode(DCT + "accessRights"), _flag("private"), empty=False),
    Field("rendered", NamedNode(DCT + "format"), _flag("application/json"), empty=False),
    Field("expires", NamedNode(SCHEMA + "expires"), TIME),
    Field("issued", NamedNode(DCT + "issued"), TIME),
    Field("derived_from", NamedNode(PROV + "wasDerivedFrom"), IRI),
    Field("source_hash", NamedNode(DCT + "provenance"), _prefixed("text with SHA-256 ")),
    Field("retracted", NamedNode(SCHEMA + "creativeWorkStatus"), _flag("retracted"), empty=False),
)
FIELDS = {
    **DATA_FIELDS,
    **ORIGIN_FIELDS,
    "hidden_from": Field(
        "hidden_from",
        NamedNode(SCHEMA + "conditionsOfAccess"),
        _prefixed("hidden from "),
        many=True,
        empty=(),
    ),
}
