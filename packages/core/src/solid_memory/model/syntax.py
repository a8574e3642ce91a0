"""Parsing and serialising RDF with pyoxigraph, which is fast and never fetches a remote context."""

import codecs
import io
import re
from collections.abc import Iterable

import pyoxigraph as ox

from solid_memory.errors import DocumentError, InvalidInputError, LimitError
from solid_memory.model.jsontext import from_json
from solid_memory.model.limits import DOCUMENT_BYTES, NESTING_DEPTH
from solid_memory.model.vocab import PREFIXES

TURTLE = "text/turtle"
_FORMATS = {
    TURTLE: ox.RdfFormat.TURTLE,
    "application/n-triples": ox.RdfFormat.TURTLE,
    "application/ld+json": ox.RdfFormat.JSON_LD,
}
RDF_TYPES = frozenset(_FORMATS)
_SCHEME = re.compile("[A-Za-z][A-Za-z0-9+.-]*:")

# This skips strings, comments and IRIs, so that its group only matches a "<<" that opens a triple
# term.
_OPAQUE = re.compile(
    rb'"""(?:[^"\\]++|\\.|"(?!""))*+"""|\'\'\'(?:[^\'\\]++|\\.|\'(?!\'\'))*+\'\'\''
    rb'|"(?:[^"\\]++|\\.)*+"?|\'(?:[^\'\\]++|\\.)*+\'?|#[^\r\n]*+|<[^<>\s]*+>|\\.|(<<)',
    re.DOTALL,
)


def bare_media_type(content_type: str) -> str:
    """Return the media type in a `Content-Type` header, in lower case and without parameters."""
    return content_type.partition(";")[0].strip().lower()


def read_triples(
    body: bytes, content_type: str, url: str, *, limit: int = DOCUMENT_BYTES
) -> list[ox.Quad]:
    """Parse a Turtle or JSON-LD document, resolving relative IRIs against `url`.

    Raises:
        DocumentError: If it has another media type, or is not valid.
        LimitError: If it has more than `limit` bytes.
    """
    media_type = bare_media_type(content_type)
    if media_type not in _FORMATS:
        raise DocumentError(f"{url} is {media_type or 'untyped'}, not Turtle or JSON-LD")
    if len(body) > limit:
        raise LimitError(f"{url} is over the limit of {limit:,} bytes")
    body = body.removeprefix(codecs.BOM_UTF8)
    syntax = _FORMATS[media_type]
    try:
        check_nesting(body, syntax)
        # Parsing is lenient, so that one odd IRI from another app does not hide the whole memory.
        return list(ox.parse(body, syntax, base_iri=url, lenient=True, without_named_graphs=True))
    except InvalidInputError as error:
        raise DocumentError(f"{url} can't be read: {error}") from None
    except (SyntaxError, UnicodeDecodeError) as error:
        # The parser's own message is not used, because it quotes the document.
        line = getattr(error, "lineno", None)
        cause = f" (line {line})" if line else ""
        if "remote context" in str(error):
            cause = " without its remote context, which is never fetched"
        raise DocumentError(f"{url} is not valid {syntax.name}{cause}") from None


def check_nesting(body: bytes, syntax: ox.RdfFormat) -> None:
    """Raise `LimitError` if a document may be nested too deeply to parse safely.

    Deep JSON-LD takes the parser quadratic time, and deep triple terms overflow its stack.
    """
    if syntax == ox.RdfFormat.JSON_LD:
        from_json(body.decode())
    elif body.count(b"<<") > NESTING_DEPTH:
        opened = sum(1 for token in _OPAQUE.finditer(body) if token[1])
        if opened > NESTING_DEPTH:
            raise LimitError(f"a document may hold at most {NESTING_DEPTH} triple terms")


def write_turtle(triples: Iterable[ox.Triple]) -> str:
    """Return Turtle for people and other apps to read, with prefixes and absolute IRIs."""
    output = io.BytesIO()
    ox.serialize(triples, output, ox.RdfFormat.TURTLE, prefixes=PREFIXES)
    return output.getvalue().decode()


def is_absolute(term: object) -> bool:
    """Return whether all the IRIs in a term or triple are absolute.

    Lenient parsing lets relative IRIs through, and serialising one aborts the Python process.
    """
    if isinstance(term, ox.Triple | ox.Quad):
        return all(map(is_absolute, (term.subject, term.predicate, term.object)))
    iri = term.datatype if isinstance(term, ox.Literal) else term
    return not isinstance(iri, ox.NamedNode) or _SCHEME.match(iri.value) is not None


def write_relative(triples: Iterable[ox.Triple], url: str) -> bytes:
    """Return Turtle with IRIs relative to `url`, so that the document can be moved."""
    body = ox.serialize(triples, format=ox.RdfFormat.TURTLE, base_iri=url)
    assert body is not None
    _base_line, _, rest = body.partition(b"\n")
    return rest
