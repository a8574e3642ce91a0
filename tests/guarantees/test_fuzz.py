"""Our parsers give a result, or one of our errors, for whatever is made of a valid input."""

import io
import json
import random
import re
from contextlib import suppress

import httpx
import numpy as np
import pytest

from solid_memory import (
    FileMemory,
    Intent,
    MemoryStore,
    Scope,
    SolidMemoryError,
    View,
    export_memories,
    get_plugins,
    import_memories,
    parse_memory,
)
from solid_memory.files import records, wire
from solid_memory.files.markdown import sections_of
from solid_memory.index import snapshot
from solid_memory.index.guard import Guard
from solid_memory.index.partition import Partition
from solid_memory.index.sidecar import Sidecar, write_sidecar
from solid_memory.model.merge import merge_text
from solid_memory.recall.conditions import compile_filter
from solid_memory.recall.dates import named_date
from solid_memory.solid.http import Reply
from solid_memory.transfer.formats.dates import read_date, split_date
from tests.support.doubles import (
    NoteMapping,
    WordEmbedder,
    stored_bytes,
    turtle,
    write_as_other_software,
)
from tests.support.files import OWNER, put
from tests.support.soak import rounds

PIECES = [
    *(each.encode() for each in " \0\r\n\t\ufeff\u2028²٣İſ😀\\"),
    *(bytes([each]) for each in b"\xff\xc3\"'<>[]{},;:./#-%@=*"),
    *b'""" << --- ``` <!-- %2e ^^ _: \\u0000 \\ud800'.split(),
    *b"0 -1 00 1e999 NaN null true 0001 9999 99999999999999999999 +23:59 -23:59".split(),
    *(b"\r\n", b"9" * 5000, b"[" * 200),
]
VALUES = [
    *(None, True, 0, -1, 1.5, 10**30, float("inf"), "", " ", "x", "*", "\0", "\ud800", "a.b"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "../x", [], [[]], [None], [1, "x"]),
    *({}, {"x": {}}, {"$in": []}, [{}]),
]
_TOKEN = re.compile(rb"\d+|\w+|.", re.DOTALL)


def mutated(sample, chance):
    tokens = _TOKEN.findall(sample)
    for _ in range(chance.choice([1, 1, 2, 5])):
        at, other = (chance.randrange(len(tokens) + 1) for _ in "12")
        new = [[], [chance.choice(PIECES)], tokens[other : other + 4], [chance.randbytes(1)]]
        tokens[at : at + chance.choice([0, 1, 1, 1, 3, 50])] = chance.choices(new, [1, 4, 2, 1])[0]
    return b"".join(tokens)


def reshaped(value, chance):
    """Still JSON, with one part of another type, or missing."""
    if not isinstance(value, dict | list) or not value or chance.random() < 0.1:
        return chance.choice(VALUES)
    copy = value.copy()
    key = chance.choice([*copy] if isinstance(copy, dict) else range(len(copy)))
    if chance.random() < 0.1:
        del copy[key]
    else:
        copy[key] = reshaped(copy[key], chance)
    return copy


def variants(*samples, quick=300):
    chance = random.Random(0)
    for _ in range(rounds(quick, quick * 40)):
        sample = chance.choice(samples)
        sample = sample.encode() if isinstance(sample, str) else sample
        lines = sample.split(b"\n")
        with suppress(ValueError):
            if chance.random() < 0.6:
                at = chance.randrange(len(lines))
                lines[at] = json.dumps(reshaped(json.loads(lines[at]), chance)).encode()
                yield b"\n".join(lines)
                continue
        yield mutated(sample, chance)


def texts(*samples, **options):
    return (each.decode(errors="replace") for each in variants(*samples, **options))


def survives(parse, inputs):
    results, crashes = 0, {}
    for given in inputs:
        try:
            parse(given)
            results += 1
        except SolidMemoryError as error:
            str(error).encode(errors="backslashreplace")
        except Exception as error:
            crashes.setdefault(repr(error)[:60], (error, repr(given)[:1500]))
    if crashes:
        for error, given in crashes.values():
            error.add_note(f"Given {given}")
        raise ExceptionGroup("not our errors", [error for error, _ in crashes.values()])
    assert results, "no input got past the first check"


BASE, DATE = "https://pod.invalid/m/", "Sat, 02 Jan 2027 10:00:00 GMT"
LISTING = """@prefix ldp: <http://www.w3.org/ns/ldp#>. @prefix dct: <http://purl.org/dc/terms/>.
<> ldp:contains <1>, <2>, <note>, <sub/>. <1> dct:modified "2027-01-02T09:00:00.5Z".
<note> dct:modified "2027-01-02T09:00:00+01:00"."""


def read_pod(listing=LISTING, entry='["note"]', status=200, **headers):
    """Two searches of a pod whose answers are made up, in this process."""

    def answer(request):
        path = str(request.url).removeprefix(BASE)
        given = {"Date": DATE, "Last-Modified": DATE, "Content-Type": "text/turtle"} | headers
        if path in ("", "feed/"):
            return httpx.Response(status, headers=given, content=listing)
        if path in ("note", "feed/3"):
            body = entry if "feed" in path else turtle("tea")
            return httpx.Response(200, headers=given, content=body)
        return httpx.Response(404)

    with MemoryStore(BASE, client=httpx.Client(transport=httpx.MockTransport(answer))) as store:
        store.all()
        assert all(url.startswith(BASE) for url in store.list())


def test_listings():
    survives(read_pod, [LISTING.replace("<2>", f"<{'9' * 30}>"), *variants(LISTING, quick=100)])


def test_feed_entries():
    entry = '["note", "vectors/x_1", "erased/y", "settings/owners", "settings/format"]'
    survives(lambda entry: read_pod(entry=entry), variants(entry, quick=100))


@pytest.mark.parametrize("name", ["Date", "Last-Modified", "Retry-After"])
def test_headers_with_times(name, monkeypatch):
    def wait(seconds):
        assert 0 <= seconds <= 30

    monkeypatch.setattr("solid_memory.solid.http.time.sleep", wait)
    edges = [b"Mon, 01 Jan 0100 00:00:00 +2359", b"31 Dec 9999 23:59:59 -2359", b"7"]
    status = 503 if name == "Retry-After" else 200

    def read(value):
        with suppress(SolidMemoryError):
            read_pod(status=status, **{name: value})

    huge = DATE.replace("2027", "9" * 20).encode()
    survives(read, [huge, *edges, *variants(DATE, *edges, quick=40)])


def test_link_headers():
    def links(header):
        found = Reply(200, httpx.Headers({"Link": header}), b"", 0).links("acl")
        assert all(isinstance(each, str) for each in found)

    survives(links, variants('<a.acl>; title="x, <y>"; rel="acl type", <b>; rel=describedby'))


def test_memories():
    with MemoryStore(":memory:") as store:
        view = View(store, "notes", mapping=NoteMapping())
        made = view.put(("c",), "k", {"note": "tea", "n": 1}, "alice", {"m": [1, 0]})
        body = stored_bytes(store, store.forget(made.id).id)
    survives(lambda body: parse_memory(made.url, body, "text/turtle"), variants(body))


def test_edits_of_what_other_software_wrote(quick):
    def forget(body):
        write_as_other_software(
            quick, "note", body, "application/ld+json" if body[:1] == b"{" else "text/turtle"
        )
        assert quick.forget("note").is_forgotten
        assert parse_memory(
            "https://pod.invalid/m/note", stored_bytes(quick, "note")
        ).invalidated_at

    more = '; <urn:p> <1:x>, <:y>, <//z>, "1"^^<t>, [ <q> <<( <a> <b> <c> )>> ]'
    kind = "https://w3id.org/jeswr/memory#MemoryItem"
    inner = {"@context": {"@base": None}, "@id": "relative", "urn:p": {"@value": "1", "@type": "t"}}
    samples = [turtle("tea", more), json.dumps({"@id": "#it", "@type": kind, "urn:p": inner})]
    survives(forget, [*map(str.encode, samples), *variants(*samples, quick=100)])


def test_an_export_with_a_relative_iri_is_refused(quick):
    quick.create("tea")
    export_memories(quick, file := io.BytesIO(), format="trig")
    damaged = io.BytesIO(file.getvalue().replace(b'"tea"', b'"tea"; <urn:p> <relative>'))
    with pytest.raises(SolidMemoryError, match="not absolute"):
        import_memories(quick, damaged, format="trig")


def test_sidecars():
    def read(body):
        sidecar = Sidecar(body)
        sidecar.is_for("tea"), sidecar.data()
        assert (rows := sidecar.vectors("m")) is None or np.isfinite(rows).all()

    body = write_sidecar("x", "tea", {"m": np.ones((2, 3), "f")}, b"{}").body
    end = 8 + int.from_bytes(body[:8], "little")
    headers = (len(h).to_bytes(8, "little") + h + body[end:] for h in variants(body[8:end]))
    survives(read, [*variants(body), *headers])


def test_snapshots(quick):
    def read(body):
        assert snapshot.load(Partition("owner", Guard()), body) == (body == whole)

    quick.create("tea", keywords=["k"])
    with quick.repository.locked_index() as index:
        whole = snapshot.dump(*index.partitions(["owner"]))
    survives(read, [whole, b"", *variants(whole)])


def test_filters(quick, monkeypatch):
    def search(where):
        found = view.list(Scope(where=(where := json.loads(where))))
        passes = compile_filter(where) if where else bool
        assert [each.key for each in found] == [r.key for r in every if passes(r.value)]

    monkeypatch.setattr("solid_memory.recall.filters._MIN_SLOTS_FOR_INDEX", 0)
    view = View(quick, "notes", mapping=NoteMapping())
    for n, value in enumerate(VALUES):
        with suppress(SolidMemoryError):
            view.put(("c",), str(n), {"note": "x", "a": value, "b": {"c": value}, "l": [value]})
    every, chance = view.list(Scope()), random.Random(0)
    samples = [
        {"a": "x", "b.c": {"$ne": 1}},
        {"$or": [{"a": {"$in": ["x", 1]}}, {"l": {"$some": {"$eq": 0}}}]},
        {"$and": [{"a": {"$gte": "2027-01-01", "$lt": 5}}], "$not": {"a": {"$exists": True}}},
        {"a": {"$icontains": "X", "$nin": [None]}},
        {"a": {"$in": [], "$eq": 0}, "l": {"$some": {"$some": "x"}}},
    ]
    count = rounds(500, 20_000)
    survives(search, (json.dumps(reshaped(chance.choice(samples), chance)) for _ in range(count)))


def test_dates():
    samples = [
        *("what did I do on 3rd of May, 2026", "in 2026-02-28 or 31/12/1999", "12 weeks ago"),
        *("last week", "[2027-01-02T10:00:00+01:00] - tea", "Jan 2, 2027 10:00 PM", "1798884000"),
        *("in sept", "01.02.2027"),
    ]
    survives(named_date, texts(*samples, quick=1000))
    survives(lambda text: read_date(text, True), texts(*samples, quick=1000))
    survives(lambda text: split_date(text, None), texts(*samples, quick=1000))


NOTES = """---
name: "Tea"
tags:
  - drink
description: >
  long
date: 2027-01-02
---
# Title

- [2027-01-02] one
  - nested
```
code
```
Heading
=======
<!-- a comment -->
two
"""


def test_markdown_and_front_matter():
    def read(text):
        assert all(body.strip() for _, body in sections_of(text))

    survives(read, texts(NOTES, quick=1000))


def test_merges_invent_no_line_and_drop_none_that_was_added():
    def lines(text):
        return {line.strip("\r\ufeff") for line in text.split("\n")} - {""}

    def merge(sides):
        if (merged := merge_text(NOTES, *sides)) is not None:
            either = lines(sides[0]) | lines(sides[1])
            assert either - lines(NOTES) <= lines(merged) <= either

    edits = texts(NOTES, quick=2000)
    survives(merge, zip(edits, edits, strict=False))


def test_file_memorys_records_and_wire(quick):
    def read(body):
        records.read_entry(document._replace(body=body), OWNER, 2)

    def resealed(chance):
        """With right checksums, so that the values themselves are checked."""
        values = {k: json.loads(v) for k, v in records.read_records(document, OWNER).items()}
        kind = chance.choice([*values])
        values[kind] = reshaped(values[kind], chance)
        with suppress(SolidMemoryError, UnicodeError):
            return records.write_records(
                "x", OWNER, [records.RdfRecord(k, k, v) for k, v in values.items()]
            ).body
        return b""

    files, chance = FileMemory(quick), random.Random(0)
    put(files, "a.md", "one")
    intent = put(files, "b.md", "two")
    document = files.chain(OWNER).proposal(files.chain(OWNER).entry(2)).change.resource
    survives(
        read, [*variants(document.body), *(resealed(chance) for _ in range(rounds(200, 8000)))]
    )
    survives(lambda text: files.receipt(wire.decode(Intent, text)), variants(wire.encode(intent)))
    projection = wire.encode(files.projection(OWNER))
    survives(lambda text: wire.decode(wire.Projection, text).texts(OWNER), variants(projection))


PLAIN = {"text": "tea", "user": "alice", "created": "2027-01-02T10:00:00Z", "keywords": ["k"]}
MEM0 = {"id": "1", "memory": "tea", "hash": "h", "user_id": "alice", "metadata": {"a": 1}}
BLOCK = {"id": "block-0", "label": "human", "value": "Takes tea", "limit": 100, "metadata": {}}
AGENT = {
    "id": "agent-0",
    "name": "a",
    "block_ids": ["block-0"],
    "tags": ["t"],
    "tool_ids": ["tool-0"],
}
FOREIGN = {
    "list": ["1. [2027-01-02] - Takes tea\n2. Lives in Oslo\n\n**Work**\n- Writes code"],
    "tsv": ['text\tuser\tcreated\n"tea\nhot"\talice\t2027-01-02\nwine\tbob\t\n'],
    "markdown": [NOTES],
    "jsonl": [json.dumps(PLAIN), json.dumps([PLAIN]), json.dumps({"memories": [PLAIN]})],
    "mem0": [
        json.dumps({"results": [MEM0 | {"created_at": PLAIN["created"], "categories": ["c"]}]})
    ],
    "mcp": [
        '{"type":"entity","name":"A","entityType":"person","observations":["tea"]}\n'
        '{"type":"relation","from":"A","to":"B","relationType":"knows"}'
    ],
    "letta": [
        json.dumps({"agents": [AGENT], "blocks": [BLOCK], "tools": [{"id": "tool-0", "name": "t"}]})
    ],
}


@pytest.mark.parametrize(
    "format", [name for name, each in get_plugins().supplied("formats").items() if each.read]
)
def test_imports(format):
    def load(body):
        with MemoryStore(":memory:", embedder=None) as store:
            import_memories(store, io.BytesIO(body), format=format, user="alice", progress=False)
            store.recall("tea"), store.browse()

    samples = [*FOREIGN.get(format, ())]
    if get_plugins().find("formats", format).write:
        with MemoryStore(":memory:", embedder=WordEmbedder(dimensions=2)) as store:
            store.set_owners(["alice"])
            store.delete(store.create("gone").id)
            store.create("tea", user="alice", keywords=["k"])
            View(store, "langgraph").put(("memories", "bob"), "k", {"text": "wine"}, "bob")
            export_memories(store, file := io.BytesIO(), format=format)
        samples.append(file.getvalue())
    survives(load, variants(*samples, quick=50))
