"""Commits, replays, limits, damaged records, write policies, erasure and copying."""

import hashlib
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
import pytest
from hypothesis import given, settings, strategies as st
from msgspec import to_builtins
from msgspec.structs import replace
from rdflib import PROV, RDF, Graph, URIRef

from solid_memory import (
    Change,
    ConflictError,
    DocumentError,
    FileLimits,
    FileMemory,
    Intent,
    InvalidInputError,
    LimitError,
    MemoryStore,
    NotFoundError,
    Owner,
    PolicyError,
    ScopeError,
    StorageError,
    copy_store,
    hookimpl,
)
from tests.support.cli import Cli
from tests.support.doubles import Wire, files_holding, turtle, write_as_other_software
from tests.support.files import AWKWARD, OWNER, put, stored


@pytest.fixture
def files(store):
    return FileMemory(store)


def commit_name(files, number):
    return f"{files.chain(OWNER).folder}commits/0/{number}"


def test_bytes_are_exact_and_tombstones_stay(files, elsewhere):
    assert files.read(OWNER) is None
    for path, text in AWKWARD.items():
        put(files, path, text)
    other = FileMemory(elsewhere)
    assert stored(other) == AWKWARD
    put(other, "MEMORY.md", None)
    head = files.read(OWNER).files["MEMORY.md"]
    assert (head.tombstone, head.bytes, head.sha256) == (True, 0, hashlib.sha256().hexdigest())
    assert [file.text for file in files.export(OWNER).files if file.path == "MEMORY.md"] == [None]
    assert files.show(OWNER, "MEMORY.md", at=3).file.text == AWKWARD["MEMORY.md"]
    assert other.projects() == ["notes"]


def test_the_request_hash_is_that_of_the_compact_json(quick):
    intent = Intent(Owner("urn:d", "urn:p", "urn:c"), "a.md", "λ\r\n", None, None, "k", "h", "")
    sent = (
        '{"owner":{"deployment":"urn:d","project":"urn:p","crew":"urn:c"},"path":"a.md",'
        '"text":"λ\\r\\n","expected_snapshot":null,"expected_file":null,"idempotency_key":"k",'
        '"harness":"h","account":""}'
    )
    digest, receipt = hashlib.sha256(sent.encode()).hexdigest(), FileMemory(quick).commit(intent)
    assert receipt.request_hash == digest
    assert receipt.snapshot == f"urn:quipu:memory:snapshot:{digest}"
    assert receipt.file.revision == f"urn:quipu:memory:revision:{digest}"


def test_a_replay_gets_its_receipt_and_anything_else_stale_conflicts(files, elsewhere):
    first = put(files, "a.md", "one")
    receipt, old = files.receipt(first), files.read(OWNER)
    put(files, "b.md", "two")
    other = FileMemory(elsewhere)
    assert other.commit(first) == other.receipt(first) == receipt
    for call in (other.commit, other.receipt):
        with pytest.raises(InvalidInputError, match="idempotency key"):
            call(replace(first, text="changed"))
    equal_bytes = Intent.after(old, OWNER, "a.md", "one")
    wrong_file = replace(Intent.after(files.read(OWNER), OWNER, "a.md", "x"), expected_file=None)
    for stale in (equal_bytes, wrong_file):
        assert other.receipt(stale) is None
        with pytest.raises(ConflictError):
            other.commit(stale)
    with pytest.raises(InvalidInputError, match="no file"):
        put(files, "unknown.md", None)
    assert len(list(files.log(OWNER))) == 2


def test_owners_and_graphs_stay_apart(quick):
    files, other = FileMemory(quick), FileMemory(quick, "urn:example:graph")
    intent = put(files, "a.md", "one")
    files.commit(replace(intent, owner=replace(OWNER, crew="urn:other"), text="two"))
    with pytest.raises(NotFoundError, match="not registered"):
        other.commit(intent)
    other.register()
    assert (other.read(OWNER), stored(files)) == (None, {"a.md": "one"})


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/a",
        "a/",
        "a//b",
        ".",
        "../a",
        "a/./b",
        "a\\b",
        "a\0",
        "a/" * 8 + "b",
        "é" * 513,
        "\ud800",
    ],
    ids=range(12),
)
def test_a_bad_path_is_refused(path):
    with pytest.raises(InvalidInputError, match="path"):
        Intent.after(None, OWNER, path, "text")


def test_the_limits_hold_until_they_are_raised(quick):
    files = FileMemory(quick)
    with pytest.raises(LimitError, match="262,144"):
        put(files, "big", "é" * 131072 + "x")
    for number in range(128):
        put(files, str(number), "é" * 131072 if number < 16 else "")
    with pytest.raises(LimitError, match="4,194,304"):
        put(files, "20", "x")
    put(files, "0", None)
    with pytest.raises(LimitError, match="128 files"):
        put(files, "more", "x")
    FileMemory(quick).register(FileLimits(files=129))
    put(files, "more", "x")
    files.register()
    assert files.limits().files == 129


@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from("abcdefghijkl"), st.none() | st.text()), max_size=40))
def test_every_past_state_can_be_read_back(steps):
    with MemoryStore(":memory:") as store:
        states, intents = [{}], []
        for path, text in steps:
            if text is not None or path in states[-1]:
                intents.append(put(FileMemory(store), path, text))
                states.append(states[-1] | {path: text})
        files = FileMemory(store)
        assert {file.path: file.text for file in files.export(OWNER).files} == states[-1]
        for number, state in enumerate(states):
            assert {path: files.show(OWNER, path, number).file.text for path in state} == state
        logged = [commit.file.revision for commit in files.log(OWNER)]
        assert [files.commit(intent).file.revision for intent in reversed(intents)] == logged


def test_of_racing_intents_one_wins(location, opened):
    writers = [FileMemory(opened(location)) for _ in range(8)]

    def attempt(snapshot, files):
        with suppress(ConflictError):
            return files.commit(Intent.after(snapshot, OWNER, "a.md", str(id(files))))

    with ThreadPoolExecutor(8) as pool:
        for _ in range(3):
            results = pool.map(partial(attempt, writers[0].read(OWNER)), writers)
            [winner] = filter(None, results)
            assert writers[0].read(OWNER).revision == winner.snapshot
    assert len(list(writers[0].log(OWNER))) == 3


def test_a_cold_commit_on_a_pod_asks_no_more_as_history_grows(server, opened):
    location, counts = server.container(), []
    warm = FileMemory(opened(location))
    for _ in range(2):
        for number in range(20):
            put(warm, "a.md", str(number))
        wire = Wire()
        put(FileMemory(opened(location, client=wire.client())), "a.md", "cold")
        counts.append(len(wire.requests))
    assert counts[1] <= counts[0] + 1 < 20  # The extra request reads a checkpoint.


@pytest.mark.parametrize("lost", ["/commits/", "/keys/", "/head"])
def test_a_commit_that_is_cut_short_on_a_pod_is_made_once(server, opened, lost):
    def cut(request, send):
        response = send(request) if lost == "/commits/" or lost not in request.url.path else None
        if request.method == "PUT" and lost in request.url.path:
            raise httpx.ReadTimeout("no reply")
        return response or send(request)

    location = server.container()
    files = FileMemory(opened(location))
    put(files, "a.md", "one")
    intent = Intent.after(files.read(OWNER), OWNER, "a.md", "two")
    with pytest.raises(StorageError):
        FileMemory(opened(location, client=Wire(cut).client())).commit(intent)
    put(files, "a.md", "three")
    assert files.commit(intent).file.revision == files.show(OWNER, at=2).file.revision
    assert [commit.file.text for commit in files.log(OWNER)] == ["three", "two", "one"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda body: body.replace(b"secret", b"sekret"),
        lambda body: body[: len(body) // 2],
        lambda body: body.replace(b"rdf:value ", b'rdf:value "{}", ', 1),
        lambda body: body + body.replace(b"memory:receipt:", b"memory:other:"),
        lambda body: body.replace(b"<urn:solid-memory:owner>", b"<urn:other>"),
        lambda body: b"",
    ],
)
def test_a_damaged_or_ambiguous_record_is_refused_and_can_be_erased(quick, damage):
    files, backend = FileMemory(quick), quick.repository
    intent = put(files, "a.md", "secret")
    record = backend.fetch(commit_name(files, 1))
    backend.commit([Change(record.name, record._replace(body=damage(record.body)))])
    files = FileMemory(quick)
    for call in (partial(files.export, OWNER), partial(files.commit, intent)):
        with pytest.raises(DocumentError, match="commits/0/1") as refusal:
            call()
        assert "secret" not in str(refusal.value)
    files.erase(OWNER)
    assert stored(files) == {}


def test_records_are_rdf_that_nothing_generic_reaches(files, store):
    receipt = files.receipt(put(files, "a.md", "text"))
    name = commit_name(files, 1)
    graph = Graph().parse(data=store.repository.fetch(name).body, format="turtle")
    kind = URIRef("https://quipu.dev/memory#kind")
    kinds = {str(graph.value(each, kind)) for each in graph.subjects(RDF.type, PROV.Entity)}
    assert kinds == {"snapshot", "revision", "receipt"}
    assert json.loads(graph.value(URIRef(receipt.file.revision), RDF.value))["text"] == "text"
    for target in (name, store.container + name, "files"):
        for call in (store.get, store.delete, partial(store.update, text="x")):
            with pytest.raises(ScopeError):
                call(target)
    links = f"; <urn:p> <{receipt.snapshot}>, <{name}>; <{kind}> 1"
    write_as_other_software(store, "note", turtle("kept", links))
    assert store.list() == [store.container + "note"]
    assert len(store.graph()) == 2


def test_commits_pass_write_policies_and_shapes(plugin, tmp_path):
    class Policy:
        @hookimpl
        def solid_memory_write_policies(self):
            return {"words": lambda write: "no" if "password" in write.memory.text else None}

    plugin(Policy())
    (shapes := tmp_path / "shapes.ttl").write_text(f"""
        @prefix sh: <http://www.w3.org/ns/shacl#>.
        [] sh:targetClass <{PROV.Entity}>; sh:property [sh:path <{RDF.value}>; sh:maxLength 900].
        [] sh:targetSubjectsOf <http://schema.org/text>;
           sh:property [sh:path <http://schema.org/text>; sh:maxLength 9].
    """)
    with MemoryStore(":memory:", shapes=shapes) as store:
        files = FileMemory(store)
        with pytest.raises(PolicyError, match="words"):
            put(files, "a.md", "my password")
        for call in (partial(put, files, "a.md"), store.create):
            with pytest.raises(PolicyError, match="sh:MaxLength") as refusal:
                call("secret " * 200)
            assert "secret" not in str(refusal.value)
        assert files.projects() == []
        put(files, "a.md", "short")


def test_erasing_leaves_no_byte_and_no_intent_to_replay(
    files, store, elsewhere, request, home, tmp_path
):
    other = FileMemory(elsewhere)
    intents = [put(other, "zebra.md", f"zebra {number}") for number in range(3)]
    unsent = Intent.after(files.read(OWNER), OWNER, "a.md", "zebra")
    files.remember(OWNER, "alice")
    files.erase(OWNER)
    for intent in (*intents, unsent):
        assert other.receipt(intent) is None
        with pytest.raises(ConflictError):
            other.commit(intent)
    put(other, "new.md", "afresh")
    assert [commit.file.text for commit in files.log(OWNER)] == ["afresh"]
    with pytest.raises(NotFoundError):
        files.show(OWNER, at=2)
    elsewhere.close()
    store.close()
    is_pod = store.location.startswith("http")
    place = request.getfixturevalue("server").folder(store.container) if is_pod else tmp_path
    assert files_holding(b"afresh", place)
    assert files_holding(b"zebra", place, home) == []


def test_an_erasure_that_was_cut_short_is_finished_by_the_next_commit(quick, monkeypatch):
    files = FileMemory(quick)
    put(files, "a.md", "zebra")
    with monkeypatch.context() as patched:
        patched.setattr("solid_memory.files.chain.Chain.overwrite_erased", lambda *_: None)
        files.erase(OWNER)
    assert b"zebra" in quick.repository.fetch(commit_name(files, 1)).body
    put(FileMemory(quick), "b.md", "next")
    assert b"zebra" not in quick.repository.fetch(commit_name(files, 1)).body


def test_copy_carries_history_and_erasures_and_refuses_a_fork(quick, store):
    source, target = FileMemory(quick), FileMemory(store)
    source.register(FileLimits(files=500))
    first = put(source, "a.md", "one")
    put(source, "a.md", "two")
    assert [copy_store(quick, store).commits for _ in range(2)] == [2, 0]
    assert (target.export(OWNER), target.limits().files) == (source.export(OWNER), 500)
    assert target.commit(first) == source.receipt(first)

    source.erase(OWNER)
    assert copy_store(store, quick).commits == 0
    put(source, "b.md", "three")
    copy_store(quick, store)
    assert stored(target) == {"b.md": "three"}
    assert b"a.md" not in store.repository.fetch(commit_name(target, 1)).body

    put(source, "b.md", "here")
    put(target, "b.md", "there")
    quick.create("A memory")
    with pytest.raises(ConflictError, match="notes has diverged"):
        copy_store(quick, store)
    assert (stored(target), len(store.all())) == ({"b.md": "there"}, 1)


def test_the_local_commands(home):
    cli, where = Cli(), ("--db", "db", "--graph", "urn:example:memory")
    intent = to_builtins(Intent.after(None, OWNER, "a.md", AWKWARD["MEMORY.md"]))
    (home / "intent.json").write_text(json.dumps(intent, indent=1), "utf-8-sig", newline="\r\n")
    (home / "owner.json").write_text(json.dumps(intent["owner"]))
    commit = ("files", "commit", "intent.json", *where)
    assert "--local-authority" in cli(*commit, "--help")
    assert "no store" in cli.error(*commit, "--local-authority")
    assert not (home / "db").exists()
    cli("files", "register", *where)
    assert "--local-authority" in cli.error(*commit)
    assert json.loads(cli("files", "receipt", "intent.json", *where))["receipt"] is None
    answer = json.loads(cli(*commit, "--local-authority"))
    assert answer["authority"] == "local_filesystem"
    assert json.loads(cli("files", "receipt", "intent.json", *where)) == answer
    read, export = (json.loads(cli("files", c, "owner.json", *where)) for c in ("read", "export"))
    assert read["snapshot"] == export["snapshot"]
    assert read["snapshot"]["files"] == {"a.md": answer["receipt"]["file"]}
    assert export["files"][0]["text"] == AWKWARD["MEMORY.md"]
    assert "not registered" in cli.error("files", "read", "owner.json", *where[:3], "urn:other")
