"""What a store does, on each backend."""

import asyncio
import inspect
import uuid
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from rdflib import RDF, Graph, Namespace, URIRef

from solid_memory import (
    MEMORY_ITEM,
    AsyncMemoryStore,
    ConflictError,
    DocumentError,
    InvalidInputError,
    LimitError,
    MemoryData,
    MemoryStore,
    NotFoundError,
    StorageError,
    parse_memory,
)
from tests.support.doubles import (
    WordEmbedder,
    files_holding,
    stored_bytes,
    turtle,
    write_as_other_software,
)

WHEN = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
AWKWARD = '\ufeff one\r\n\t"two" \\ """ \0 😀 中文 e\u0301 <#it> . '


def test_a_memory_reads_back_by_id_url_and_subject(store, elsewhere):
    made = store.create(AWKWARD, user="alice", keywords=["b", " a, "], about="https://t.example/")
    assert str(uuid.UUID(made.id)) == made.id
    assert made.url == store.container + made.id
    assert (made.text, made.keywords, made.is_forgotten) == (AWKWARD, ("b", " a, "), False)
    assert [elsewhere.get(each) for each in (made.id, made.url, made.url + "#it")] == [made] * 3
    assert store.get(str(uuid.uuid4())) is None


def test_a_batch_keeps_its_order(store, elsewhere):
    made = store.create_many(MemoryData(f"fact {n}") for n in range(20))
    assert [memory.text for memory in made] == [f"fact {n}" for n in range(20)]
    assert elsewhere.all() == made
    assert store.list() == sorted(memory.url for memory in made)
    assert store.create_many([]) == []


def test_a_batch_with_one_bad_memory_stores_none(store):
    with pytest.raises(LimitError):
        store.create_many([MemoryData("fine"), MemoryData("é" * 5_000_000)])
    assert store.all() == []


def test_writes_are_attributed_to_the_agent(location, opened):
    store = opened(location, agent="https://bot.example/#me")
    assert store.create("x").attributed_to == "https://bot.example/#me"
    assert (
        store.create("y", attributed_to="https://b.example/").attributed_to == "https://b.example/"
    )


def test_update_changes_only_the_named_fields(store, elsewhere):
    made = store.create("old", user="alice", keywords=["k"], about="https://t.example/")
    updated = store.update(made.id, text="new", about=None, if_match=made.etag)
    assert (updated.text, updated.about, updated.keywords) == ("new", None, ("k",))
    assert (updated.created, updated.user) == (made.created, "alice")
    assert updated.modified > made.created
    assert updated.etag != made.etag
    assert elsewhere.get(made.id) == updated
    with pytest.raises(InvalidInputError, match="no field 'colour'"):
        store.update(made.id, colour="red")


@pytest.mark.parametrize(
    "write",
    [
        lambda store, m: store.update(m.id, text="late", if_match=m.etag),
        lambda store, m: store.replace(m.id, MemoryData("late"), if_match=m.etag),
        lambda store, m: store.forget(m.id, if_match=m.etag),
        lambda store, m: store.unforget(m.id, if_match=m.etag),
        lambda store, m: store.delete(m.id, if_match=m.etag),
    ],
    ids=["update", "replace", "forget", "unforget", "delete"],
)
def test_a_stale_etag_is_a_conflict(store, elsewhere, write):
    stale = store.create("first")
    current = elsewhere.update(stale.id, text="second")
    with pytest.raises(ConflictError):
        write(store, stale)
    assert store.all() == [current]


def test_replace_clears_what_is_left_out_but_not_what_sticks(store):
    made = store.create("old", user="alice", keywords=["k"], created=WHEN)
    forgotten = store.forget(made.id)
    replaced = store.replace(made.id, MemoryData("new"), assume_not_forgotten=True)
    assert (replaced.text, replaced.keywords) == ("new", ())
    assert (replaced.created, replaced.user) == (WHEN, "alice")
    assert replaced.invalidated_at == forgotten.invalidated_at
    later = WHEN + timedelta(days=1)
    explicit = store.replace(made.id, MemoryData("new", created=later, invalidated_at=later))
    assert (explicit.created, explicit.invalidated_at) == (later, later)


def test_replace_creates_a_missing_memory_but_spares_other_documents(store):
    assert store.replace("fresh", MemoryData("new")) == store.get("fresh")
    write_as_other_software(store, "recipe", "<#it> a <Recipe>.")
    with pytest.raises(NotFoundError):
        store.replace("recipe", MemoryData("new"), assume_not_forgotten=True)


def test_replace_fails_closed_on_a_document_that_it_cannot_read(store):
    write_as_other_software(store, "torn", turtle("x")[:-5])
    with pytest.raises(DocumentError):
        store.replace("torn", MemoryData("new"))
    assert store.replace("torn", MemoryData("new"), assume_not_forgotten=True) == store.get("torn")


def test_forgetting_hides_and_is_undone_only_by_unforget(store, elsewhere):
    made = store.create("a secret", keywords=["k"])
    assert elsewhere.search() == [made]
    forgotten = store.forget(made.id)
    assert (forgotten.is_forgotten, forgotten.text, forgotten.keywords) == (
        True,
        "a secret",
        ("k",),
    )
    assert elsewhere.search() == elsewhere.recall("secret") == []
    assert elsewhere.all() == elsewhere.search(include_forgotten=True) == [forgotten]

    assert store.forget(made.id) == forgotten
    assert store.forget(made.id, at=WHEN).invalidated_at == WHEN
    assert store.update(made.id, text="edited").invalidated_at == WHEN
    with pytest.raises(InvalidInputError, match="only unforget"):
        store.update(made.id, invalidated_at=None)

    restored = store.unforget(made.id)
    assert store.unforget(made.id) == restored
    assert elsewhere.search() == [restored]


@pytest.mark.parametrize("method", ["update", "forget", "unforget", "delete"])
def test_changing_a_missing_memory_is_an_error(store, method):
    with pytest.raises(NotFoundError):
        getattr(store, method)(str(uuid.uuid4()))


@pytest.mark.parametrize("conditional", [False, True])
def test_nothing_revives_an_erased_memory(store, elsewhere, conditional):
    made = store.create("gone")
    assert elsewhere.all() == [made]
    store.delete(made.id, if_match=made.etag if conditional else None)
    store.delete(made.id)
    with pytest.raises(NotFoundError):
        elsewhere.update(made.id, text="late")
    with pytest.raises(NotFoundError):
        elsewhere.replace(made.id, MemoryData("late"), assume_not_forgotten=True)
    assert (elsewhere.get(made.id), elsewhere.all(), elsewhere.list()) == (None, [], [])
    assert len(Graph().parse(data=stored_bytes(store, "erased/" + made.id), format="turtle")) == 2


def test_erased_text_and_vectors_are_in_no_file(location, opened, request, home, tmp_path):
    vector = np.float32([1234.5678, 8765.4321, 1357.2468])
    store = opened(location, embedder=lambda texts: [vector * ("zebra" in t) + 1 for t in texts])
    bystander = opened(location)
    store.create_many(MemoryData(f"filler {n}") for n in range(10))
    made = store.create("zebra-marker first " * 500)
    store.update(made.id, text="zebra-marker second")
    assert bystander.recall("zebra")
    folders = [home, tmp_path]
    if location.startswith("http"):
        folders.append(request.getfixturevalue("server").folder(location))
    needles = [b"zebra", (vector + 1).tobytes()]
    assert all(files_holding(needle, *folders) for needle in needles)

    store.delete(made.id)
    store.close()
    assert [files_holding(needle, *folders) for needle in needles] == [[], []]


def test_unknown_triples_survive_every_edit(store):
    extra = """; <https://x.example/p> "01"^^<http://www.w3.org/2001/XMLSchema#integer>, <other#it>,
        [ <https://x.example/q> "chat"@fr ], <urn:x:y>; a <https://x.example/Note>;
        <http://purl.org/dc/terms/identifier> "their id".
        <#else> <https://x.example/p> <http://plain.example/>"""
    write_as_other_software(store, "theirs", turtle("old", extra))
    before = store.graph()
    assert store.get("theirs").key is None
    store.update("theirs", text="new")
    store.forget("theirs")
    store.unforget("theirs")
    store.replace("theirs", MemoryData("old"))
    after = store.graph()
    after.remove((None, URIRef("http://purl.org/dc/terms/modified"), None))
    assert after.isomorphic(before)
    assert b" 01 " in stored_bytes(store, "theirs")


def test_documents_name_the_store_relatively_and_other_hosts_whole(store):
    other = store.create("other")
    links = ["http://a.example/x", "https://a.example/x", store.container, other.url + "#it"]
    links += [store.container + "a:b", store.container + "self#it"]
    made = store.create("x", categories=links)
    assert store.get(made.id).categories == tuple(links)
    moved = parse_memory("http://moved.example/m/" + made.id, stored_bytes(store, made.id))
    assert moved.categories[:4] == (
        *links[:2],
        "http://moved.example/m/",
        f"http://moved.example/m/{other.id}#it",
    )


def test_bad_members_are_reported_and_hide_nothing(store, caplog):
    good = store.create("good")
    write_as_other_software(store, "broken", "<#it> secret")
    write_as_other_software(store, "photo.png", b"\x89PNG", "image/png")
    write_as_other_software(store, "recipe", "<#it> a <Recipe>.")
    write_as_other_software(store, "huge", turtle("x" * 8 * 1024 * 1024))
    assert store.all() == [good]
    assert len(store.list()) == 5
    reasons = {problem.url.rpartition("/")[2]: problem.reason for problem in store.problems()}
    assert sorted(reasons) == ["broken", "huge", "photo.png", "recipe"]
    assert "limit" in reasons["huge"]
    assert "Skipped broken" in caplog.text
    assert "secret" not in caplog.text
    assert store.get("recipe") is store.get("photo.png") is None
    with pytest.raises(DocumentError):
        store.get("broken")
    with pytest.raises(InvalidInputError, match="not a memory"):
        store.delete_many(store.list())
    store.delete_many(["broken"])
    store.delete("recipe")
    assert (len(store.problems()), store.all()) == (2, [good])


def test_the_largest_memory_can_be_forgotten():
    with MemoryStore(":memory:") as store:
        with pytest.raises(LimitError):
            store.create("x" * (8 * 1024 * 1024 - 400))
        assert store.forget(store.create("x" * (8 * 1024 * 1024 - 66_000)).id).is_forgotten


def test_json_ld_members_are_memories(store):
    document = f'{{"@id": "#it", "@type": "{MEMORY_ITEM}", "http://schema.org/text": "ld"}}'
    write_as_other_software(store, "ld", document, "application/ld+json")
    assert [memory.text for memory in store.all()] == ["ld"]
    assert store.forget("ld") == store.get("ld")


def test_a_memory_cannot_gain_or_lose_a_user(store):
    mine, hers = store.create("mine"), store.create("hers", user="alice")
    for memory, user in ((mine, "alice"), (hers, None)):
        with pytest.raises(InvalidInputError, match="gain or lose"):
            store.update(memory.id, user=user)
    moved = store.update(hers.id, user="bob")
    assert (store.search(user="alice"), store.search(user="bob")) == ([], [moved])


def test_a_configured_embedders_vectors_are_reused_by_the_same_model_only(location, opened):
    first = opened(location, embedder=WordEmbedder())
    made = first.create_many([MemoryData("green tea"), MemoryData("red wine")])
    same, different = WordEmbedder(), WordEmbedder(seed=1)
    for embedder in (same, different):
        assert opened(location, embedder=embedder).recall("tea")[0].memory == made[0]
    assert "green tea" not in same.texts
    assert "green tea" in different.texts


def test_an_edit_drops_the_old_vectors_and_forgetting_does_not(location, opened, store):
    made = opened(location, embedder=WordEmbedder()).create("green tea")
    sidecar = made.embedding_ref.removeprefix(store.container)
    assert store.forget(made.id).embedding_ref == made.embedding_ref
    assert store.replace(made.id, MemoryData("green tea")).embedding_ref == made.embedding_ref
    assert stored_bytes(store, sidecar)
    assert store.update(made.id, text="red wine").embedding_ref is None
    assert stored_bytes(store, sidecar) is None


def test_a_damaged_sidecar_is_ignored(location, opened):
    writer = opened(location, embedder=WordEmbedder())
    made = writer.create("green tea")
    name = made.embedding_ref.removeprefix(writer.container)
    write_as_other_software(writer, name, b"\xff" * 64, "application/octet-stream")
    stored_bytes(writer, name)
    embedder = WordEmbedder()
    assert opened(location, embedder=embedder).recall("tea")[0].memory == made
    assert "green tea" in embedder.texts


def test_the_graph_answers_sparql(store):
    store.create("tea", user="alice")
    rows = store.graph().query("SELECT ?text { [] a mem:MemoryItem; schema:text ?text }")
    assert [str(row.text) for row in rows] == ["tea"]


def test_the_type_registration_is_three_triples(store):
    solid = Namespace("http://www.w3.org/ns/solid/terms#")
    subject = URIRef("https://pod.example/settings/index#memories")
    expected = {
        (subject, RDF.type, solid.TypeRegistration),
        (subject, solid.forClass, URIRef(MEMORY_ITEM)),
        (subject, solid.instanceContainer, URIRef(store.container)),
    }
    assert set(store.build_type_registration(subject)) == expected
    document = store.serialize_type_registration(subject)
    assert set(Graph().parse(data=document, format="turtle")) == expected
    registration = store.type_index_registration()
    assert (registration.for_class, registration.instance_container) == (
        MEMORY_ITEM,
        store.container,
    )


def test_a_closed_store_says_so(store):
    store.close()
    store.close()
    with pytest.raises(StorageError, match="closed"):
        store.all()
    with pytest.raises(StorageError, match="closed"):
        store.create("x")


def test_the_async_store_does_the_same(location):
    async def scenario():
        async with AsyncMemoryStore(location, allow_public=True) as store:
            made = await asyncio.gather(*(store.create(f"fact {n}") for n in range(8)))
            await store.forget(made[0].id)
            await store.delete(made[1].id)
            with pytest.raises(ConflictError):
                await store.update(made[2].id, text="x", if_match="stale")
            return made, await store.search(), await store.recall("5")

    made, found, hits = asyncio.run(scenario())
    assert set(found) == set(made[2:])
    assert [hit.memory for hit in hits][:1] == [made[5]]


def test_the_async_store_has_every_method():
    methods = [name for name, _ in inspect.getmembers(MemoryStore, inspect.isfunction)]
    public = [name for name in methods if not name.startswith("_")]
    assert [
        n for n in public if not inspect.iscoroutinefunction(getattr(AsyncMemoryStore, n))
    ] == []
