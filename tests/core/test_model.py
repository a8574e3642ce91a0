import dataclasses
import json
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings, strategies as st
from rdflib import RDF, Graph, Literal, URIRef
from rdflib.compare import isomorphic

from solid_memory import (
    MEMORY_ITEM,
    DocumentError,
    InvalidInputError,
    LimitError,
    MemoryData,
    MemoryItem,
    build_memory,
    memory_subject,
    parse_memory,
    serialize_memory,
)
from solid_memory.model.iri import _normal, safe_iri
from tests.support.doubles import MEMORY, turtle

URL = "https://pod.example/memories/tea"
WHEN = datetime(2026, 3, 4, 5, 6, 7, 890000, UTC)
EVERYTHING = MemoryData(
    "Takes green tea.",
    created=WHEN,
    modified=WHEN + timedelta(days=1),
    keywords=["drink", "habit"],
    categories=["https://kinds.example/habit"],
    about="https://topics.example/tea",
    attributed_to="https://bot.example/#me",
    generated_by="https://chat.example/7#it",
    embedding_ref="https://pod.example/memories/vectors/tea",
    invalidated_at=WHEN + timedelta(days=2),
)
EXPECTED = """
@prefix s: <http://schema.org/>. @prefix d: <http://purl.org/dc/terms/>.
@prefix p: <http://www.w3.org/ns/prov#>. @prefix m: <https://w3id.org/jeswr/memory#>.
@prefix x: <http://www.w3.org/2001/XMLSchema#>.
<#it> a m:MemoryItem; s:text "Takes green tea."; s:keywords "drink", "habit";
  d:created "2026-03-04T05:06:07.890Z"^^x:dateTime;
  d:modified "2026-03-05T05:06:07.890Z"^^x:dateTime;
  p:invalidatedAtTime "2026-03-06T05:06:07.890Z"^^x:dateTime;
  s:about <https://kinds.example/habit>; d:subject <https://topics.example/tea>;
  p:wasAttributedTo <https://bot.example/#me>; p:wasGeneratedBy <https://chat.example/7#it>;
  m:embeddingRef <vectors/tea>.
"""
UNSAFE = ["javascript:alert(1)", "mailto:a@b.example", "urn:x:y", "ftp://a.example/", "tea", ""]


def rdflib_reads(document):
    return Graph().parse(data=document, format="turtle", publicID=URL)


def test_each_field_has_its_predicate():
    assert isomorphic(build_memory(URL, EVERYTHING), rdflib_reads(EXPECTED))
    assert isomorphic(rdflib_reads(serialize_memory(URL, EVERYTHING)), rdflib_reads(EXPECTED))
    assert parse_memory(URL, EXPECTED) == EVERYTHING


def test_times_are_written_as_javascript_writes_them():
    local = datetime(2026, 3, 4, 7, tzinfo=timezone(timedelta(hours=2)))
    assert '"2026-03-04T05:00:00.000Z"' in serialize_memory(URL, MemoryData("", created=local))


def test_empty_text_has_no_triple_and_created_defaults_to_now():
    graph = build_memory(URL, MemoryData(""))
    assert len(graph) == 2
    parsed = parse_memory(URL, graph)
    assert parsed.text == ""
    assert abs(parsed.created - datetime.now(UTC)) < timedelta(minutes=1)


@given(st.text(), st.lists(st.text()), st.datetimes(timezones=st.just(UTC)))
def test_any_text_round_trips_exactly(text, keywords, created):
    data = MemoryData(text, keywords=keywords, created=created)
    assert parse_memory(URL, serialize_memory(URL, data)) == data
    assert parse_memory(URL, build_memory(URL, data)).text == text


def test_json_ld_is_read():
    document = {
        "@context": {"text": "http://schema.org/text"},
        "@id": "#it",
        "@type": MEMORY_ITEM,
        "text": "From JSON-LD",
    }
    found = parse_memory(URL, json.dumps(document), "Application/LD+JSON; charset=utf-8")
    assert found == MemoryData("From JSON-LD")


def test_a_remote_context_is_refused():
    document = json.dumps({"@context": "https://context.invalid/c", "@id": "#it"})
    with pytest.raises(DocumentError, match="never fetched"):
        parse_memory(URL, document, "application/ld+json")


def test_a_document_saved_on_windows_reads_the_same():
    assert parse_memory(URL, EXPECTED.replace("\n", "\r\n").encode("utf-8-sig")) == EVERYTHING


@pytest.mark.parametrize("document", ["", "<#it> a <Other>.", MEMORY.replace("#it", "#x") + "."])
def test_a_document_about_something_else_is_no_memory(document):
    assert parse_memory(URL, document) is None


@pytest.mark.parametrize(
    ("document", "media_type"),
    [
        (turtle("a secret") + " secret", "text/turtle"),
        (b"secret \xff", "text/turtle"),
        (b"secret \xff", "application/ld+json"),
        ("secret", "text/html"),
        ('{"http://p.example/":' * 5000 + "1" + "}" * 5000, "application/ld+json"),
        ("<a> <b> " + "<<( <a> <b> " * 100_000 + "1" + ")>>" * 100_000 + ".", "text/turtle"),
    ],
    ids=range(6),
)
def test_a_bad_document_is_an_error_that_does_not_quote_it(document, media_type):
    with pytest.raises(DocumentError) as caught:
        parse_memory(URL, document, media_type)
    assert "secret" not in str(caught.value)


def test_text_that_looks_like_deep_nesting_is_only_text():
    data = MemoryData('"<<( # ' * 1000, created=WHEN)
    assert parse_memory(URL, serialize_memory(URL, data)) == data


@pytest.mark.parametrize("iri", UNSAFE)
def test_unsafe_iris_are_dropped_on_write(iri):
    fields = ("about", "attributed_to", "generated_by", "embedding_ref")
    data = MemoryData("x", categories=[iri], **dict.fromkeys(fields, iri))
    assert len(build_memory(URL, data)) == 3


@settings(max_examples=500)
@given(st.lists(st.sampled_from(["https://", "http:", "A.example", "a", "1", *"/./?#%@:- \\é"])))
def test_an_iri_is_normal_whichever_way_it_is_checked(parts):
    for start in ("", "https://pod.example/"):
        assert safe_iri(iri := start + "".join(parts)) == _normal(iri)


def test_unsafe_iris_are_dropped_on_read():
    document = turtle(
        "x",
        """; <http://purl.org/dc/terms/subject> <javascript:alert(1)>;
        <http://www.w3.org/ns/prov#wasAttributedTo> "https://a-literal.example/";
        <http://schema.org/about> <urn:x:y>, [], <https://kept.example/>""",
    )
    expected = MemoryData("x", categories=["https://kept.example/"])
    assert parse_memory(URL, document) == parse_memory(URL, rdflib_reads(document)) == expected


@pytest.mark.parametrize(
    ("given_iri", "normal"),
    [
        ("HTTP://Tea.Example:80/x y/../a|b", "http://tea.example/a%7Cb"),
        ("https://tea.example", "https://tea.example/"),
        ("https://bücher.example/é", "https://xn--bcher-kva.example/%C3%A9"),
        ("https://a.example/> . <x", "https://a.example/%3E%20.%20%3Cx"),
        ("https://[::1]/?q={[1]}#a#%", "https://[::1]/?q=%7B%5B1%5D%7D#a%23%25"),
    ],
)
def test_iris_are_normalised(given_iri, normal):
    assert MemoryData("", about=given_iri).about == normal


@given(st.text("ab:/?#[]@%2e. \\|^`{}\"<>é\n'$*"))
def test_any_iri_is_written_safely_or_dropped(rest):
    data = MemoryData("x", created=WHEN, about="https://" + rest, generated_by=f"{URL}{rest}")
    assert parse_memory(URL, serialize_memory(URL, data)) == data


@pytest.mark.parametrize("tombstone", ['"yesterday"', "<https://when.example/>", "[]"])
def test_a_tombstone_that_cannot_be_read_still_forgets(tombstone):
    document = turtle("x", f"; <http://www.w3.org/ns/prov#invalidatedAtTime> {tombstone}")
    assert parse_memory(URL, document).invalidated_at is not None
    assert MemoryItem(rdflib_reads(document), memory_subject(URL)).is_forgotten


def test_the_accessor_edits_in_place_and_leaves_other_triples():
    graph = Graph()
    subject = URIRef(memory_subject(URL))
    other = (subject, URIRef("https://other.example/mood"), Literal("calm"))
    graph.add(other)
    item = MemoryItem(graph, subject)
    assert (item.is_memory, item.text, item.keywords, item.created) == (False, "", (), None)

    item.mark()
    for field in dataclasses.fields(EVERYTHING):
        setattr(item, field.name, getattr(EVERYTHING, field.name))
    assert (item.is_memory, item.is_forgotten, item.types) == (True, True, {MEMORY_ITEM})
    assert (item.created, item.about) == (WHEN, EVERYTHING.about)
    assert set(graph) == {*rdflib_reads(EXPECTED), other}

    item.invalidated_at = None
    item.about = "javascript:alert(1)"
    item.keywords = ["only"]
    assert (item.is_forgotten, item.about, item.keywords) == (False, None, ("only",))
    assert (subject, RDF.type, URIRef(MEMORY_ITEM)) in graph


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"text": None}, "text must be a string"),
        ({"text": "a\ud800"}, "lone surrogate"),
        ({"keywords": "tea"}, "list of strings"),
        ({"keywords": [1]}, "must be a string"),
        ({"created": "2026-01-01"}, "must be a datetime"),
        ({"created": WHEN.replace(tzinfo=None)}, "no time zone"),
        ({"user": " "}, "blank"),
    ],
)
def test_bad_values_name_their_cause(fields, cause):
    with pytest.raises(InvalidInputError, match=cause):
        MemoryData(**{"text": "x", **fields})


def test_oversized_text_is_refused():
    with pytest.raises(LimitError):
        MemoryData("x" * (8 * 1024 * 1024 + 1))


def test_values_are_immutable():
    with pytest.raises(dataclasses.FrozenInstanceError):
        EVERYTHING.text = "changed"
    assert EVERYTHING.keywords == ("drink", "habit")
