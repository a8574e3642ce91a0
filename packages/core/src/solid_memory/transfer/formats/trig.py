"""The TriG format, which holds a whole store as an RDF dataset with a graph for each resource."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any, BinaryIO

import pyoxigraph as ox
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Triple

from solid_memory.backends.layout import is_member
from solid_memory.errors import InvalidInputError, LimitError
from solid_memory.model.document import RDF_TYPE, write_document
from solid_memory.model.limits import NESTING_DEPTH
from solid_memory.model.syntax import TURTLE, check_nesting, is_absolute, read_triples
from solid_memory.model.vocab import DCT, MEMORY_ITEM, PREFIXES, RDF, XSD
from solid_memory.plugins.formats import Contents, Document, Entry, Invalid, Source
from solid_memory.plugins.hookspecs import Format
from solid_memory.transfer.formats.lines import RECORD_CHARACTERS, too_long
from solid_memory.transfer.formats.lossless import (
    VERSION,
    check_version,
    cut_short,
    decode_body,
    encode_body,
)

_CONFORMS, _EXTENT, _FORMAT = (NamedNode(DCT + n) for n in ("conformsTo", "extent", "format"))
_VALUE, _BASE64 = NamedNode(RDF + "value"), NamedNode(XSD + "base64Binary")
_START = "solid-memory export "
_MEMORY_ITEM = NamedNode(MEMORY_ITEM)


def _write(contents: Contents, file: BinaryIO) -> None:
    ox.serialize(_quads(contents), file, ox.RdfFormat.TRIG, prefixes=PREFIXES)


def _quads(contents: Contents) -> Iterator[Quad]:
    store, written = NamedNode(contents.base), 0
    yield Quad(store, _CONFORMS, Literal(f"{_START}{VERSION}"))
    for written, document in enumerate(contents.documents(), 1):
        graph = NamedNode(contents.base + document.name)
        if is_member(document.name):
            for each in read_triples(document.body, TURTLE, graph.value):
                subject = _scope_blank_nodes(each.subject, written)
                yield Quad(subject, each.predicate, _scope_blank_nodes(each.object, written), graph)
        else:
            body, is_base64 = encode_body(document)
            yield Quad(graph, _FORMAT, Literal(document.media_type), graph)
            yield Quad(graph, _VALUE, Literal(body, datatype=_BASE64 if is_base64 else None), graph)
    yield Quad(store, _EXTENT, Literal(written))


def _scope_blank_nodes(term: Any, document: int) -> Any:
    """Prefix blank nodes with their document's number, so that two documents never share one."""
    if isinstance(term, Triple):
        return Triple(*(_scope_blank_nodes(each, document) for each in term))
    return BlankNode(f"d{document}_{term.value}") if isinstance(term, BlankNode) else term


class _LineFeeder(io.RawIOBase):
    """Gives the parser one line at a time, because its quads do not carry line numbers.

    It also enforces the limits on each graph's size and nesting.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._line = io.BytesIO()
        self._size = 0
        self._nested: list[bytes] = []
        self.number = 0

    def read(self, size: int = -1) -> bytes:
        if part := self._line.read(size):
            return part
        line = self._file.readline(RECORD_CHARACTERS)
        self.number += bool(line)
        self._size += len(line)
        if self._size >= RECORD_CHARACTERS:
            raise too_long(self.number)
        if b"<<" in line:
            self._nested.append(line)
            if len(self._nested) > NESTING_DEPTH**2:
                raise LimitError(f"line {self.number}: a graph holds too many triple terms")
            if len(self._nested) % NESTING_DEPTH == 0 or line.count(b"<<") > 1:
                check_nesting(b"".join(self._nested), ox.RdfFormat.TURTLE)
        self._line = io.BytesIO(line.removeprefix(codecs.BOM_UTF8) if self.number == 1 else line)
        return self._line.read(size)

    def next_graph(self) -> int:
        """Reset the limits for a new graph, and return the current line number."""
        self._size, self._nested = 0, []
        return self.number


def _read(source: Source) -> Iterator[Entry]:
    lines = _LineFeeder(source.file)
    is_started = is_ended = False
    feed: Any = lines
    try:
        quads = ox.parse(feed, ox.RdfFormat.TRIG, lenient=True)
        for graph, group in groupby(quads, lambda quad: quad.graph_name):
            line, triples = lines.next_graph(), list(group)
            if isinstance(graph, NamedNode):
                try:
                    yield Entry(line, _document(graph, triples))
                except InvalidInputError as error:
                    yield Entry(line, Invalid(str(error)))
                continue
            for quad in triples:
                literal = quad.object.value if isinstance(quad.object, Literal) else ""
                if quad.predicate == _CONFORMS and literal.startswith(_START):
                    check_version(literal.removeprefix(_START))
                    is_started = True
                elif quad.predicate == _EXTENT:
                    is_ended = True
                else:
                    yield Entry(line, Invalid("triples must be in a graph named by their document"))
                    break
    except SyntaxError as error:
        # The parser's own message is dropped because it quotes the file, which may be private.
        raise InvalidInputError(
            f"line {error.lineno or lines.number}: it is not valid TriG"
        ) from None
    if is_started and not is_ended:
        raise cut_short()


def _document(graph: NamedNode, quads: list[Quad]) -> Document:
    """Convert a named graph to a memory's document, or to another kind of resource."""
    if not all(map(is_absolute, quads)):
        raise InvalidInputError("its graph holds an IRI that is not absolute")
    folder, _, name = graph.value.rpartition("/")
    typed = (q.subject for q in quads if (q.predicate, q.object) == (RDF_TYPE, _MEMORY_ITEM))
    if any(isinstance(each, NamedNode) and each.value == graph.value + "#it" for each in typed):
        try:
            return Document(name, write_document(folder + "/", name, {}, quads))
        except ValueError:
            raise InvalidInputError("its graph's name is not a document's URL") from None
    about = {quad.predicate: quad.object for quad in quads if quad.subject == graph}
    body, media_type = about.get(_VALUE), about.get(_FORMAT)
    if not (isinstance(body, Literal) and isinstance(media_type, Literal)):
        raise InvalidInputError("its graph holds no memory; a graph must be all in one place")
    path = f"{folder.rpartition('/')[2]}/{name}"
    return Document(path, decode_body(body.value, body.datatype == _BASE64), media_type.value)


def _recognises(head: str) -> bool:
    return re.match(r"\s*@prefix ", head) is not None and _START in head


TRIG = Format((".trig",), _read, _write, _recognises)
