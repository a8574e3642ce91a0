"""Exporting and importing the backup formats, JSON Lines and TriG."""

import io
import json

import pytest
from hypothesis import given, settings, strategies as st
from rdflib import Dataset, Graph
from rdflib.compare import isomorphic

from examples.minilm import keyless_mem0
from solid_memory import (
    Annex,
    Exported,
    Imported,
    InvalidInputError,
    MemoryData,
    MemoryStore,
    Scope,
    View,
    export_memories,
    import_memories,
)
from solid_memory_langchain import SolidStore
from tests.support.doubles import NoteMapping, WordEmbedder, turtle, write_as_other_software
from tests.support.mem0 import ALICE, ScriptedLlm, texts

C = ("notes",)
ODD = """; <http://schema.org/text> "thé"@fr; <https://other.example/p> [ <urn:x:q> <#part>, 1.50 ];
    <http://purl.org/dc/terms/created> "2020-01-01T01:00:00+01:00".
    <#part> <urn:x:q> <sibling#it>"""


@pytest.fixture(params=["jsonl", "trig"])
def file(request, tmp_path):
    return tmp_path / f"export.{request.param}"


@pytest.fixture
def target(tmp_path, opened):
    return opened(tmp_path / "target")


def view_of(store, app="default"):
    return View(store, "notes", app, mapping=NoteMapping())


def filled(store):
    view = view_of(store)
    view.put(C, "k", {"note": "first"}, "alice")
    view.delete(C, "k")
    made = view.put(C, "k", {"note": "tea", "n": 2**70}, "alice", {"m": [1, 0]})
    view.annexes("a").revise([(made, lambda _: Annex([1]))])
    view.put(C, "state", {"step": 3})
    view_of(store, "other").delete(C, made.id, "alice")
    store.forget(store.create("forgotten", keywords=["b", "a"], about=made.url + "#it").id)
    store.set_owners(["me"])
    write_as_other_software(store, "note", turtle("theirs", ODD))
    write_as_other_software(store, "twin", turtle("twin", ODD))
    return store


def graph(store):
    text = store.graph().serialize(format="nt").replace(store.container, "https://x.example/")
    return Graph().parse(data=text, format="nt")


def others(store):
    backend = store.repository
    names = backend.resources.names("vectors/", "annexes/", "erased/", "settings/")
    return {name: backend.fetch(name).body for name in names}


def test_a_store_goes_out_and_back_in_whole(store, file, target, elsewhere):
    write_as_other_software(filled(store), "stray", "<a> <b> <c>.")
    assert export_memories(elsewhere, file) == Exported(file.suffix[1:], 5, forgotten=1, skipped=1)
    assert import_memories(target, file) == Imported(5, imported=5)
    assert isomorphic(graph(target), graph(store))
    assert others(target) == others(store)
    assert len(others(target)) == 4
    assert import_memories(target, file) == import_memories(store, file) == Imported(5, unchanged=5)


def test_a_folders_export_works_in_another_store(store, file, target):
    export_memories(filled(target), file)
    import_memories(store, file)
    assert isomorphic(graph(store), graph(target))
    [record] = view_of(store).nearest([1, 0], "m", Scope(C), limit=1)
    assert (record.value, record.score) == ({"note": "tea", "n": 2**70}, 1)
    assert view_of(store).annexes("a").get(record.memory).data == [1]
    assert view_of(store, "other").list(Scope(user="alice")) == []
    assert store.owners() == ("me",)


def test_langgraph_and_mem0_go_on_as_before(quick, file, target):
    def langgraph(store, embed):
        return SolidStore(store, index={"dims": 256, "embed": embed, "fields": ["content"]})

    langgraph(quick, WordEmbedder()).put(("memories", "bob"), "k", {"content": "green tea"})
    before = keyless_mem0(location=quick)
    ScriptedLlm().learn(before, "I|lives in|Oslo")
    key = before.add("Likes rain", infer=False, **ALICE)["results"][0]["id"]
    before.update(key, "Likes snow")
    export_memories(quick, file)
    import_memories(target, file)
    after, embed = keyless_mem0(location=target), WordEmbedder()
    assert after.get_all(filters=ALICE) == before.get_all(filters=ALICE)
    assert len(after.get_all(filters=ALICE)["relations"]) == 1
    assert [each["new_memory"] for each in after.history(key)] == ["Likes rain", "Likes snow"]
    assert texts(after.search("winter weather", filters=ALICE))[0] == "Likes snow"
    [found] = langgraph(target, embed).search(("memories", "bob"), query="tea")
    assert (found.key, found.score > 0.5, "green tea" in embed.texts) == ("k", True, False)


def test_a_backup_replaces_the_foreign_memories_in_mem0s_results(quick, file, target, tmp_path):
    mem0, results = keyless_mem0(location=quick), tmp_path / "results.json"
    mem0.add("Likes rain", infer=False, **ALICE)
    quick.create("Has a cat", user="alice")
    results.write_text(json.dumps(mem0.get_all(filters=ALICE)))
    export_memories(quick, file)
    for each in (results, file):
        import_memories(target, each)
        assert sorted(memory.text for memory in target.all()) == ["Has a cat", "Likes rain"]


def test_an_old_export_revives_nothing_and_a_new_one_brings_changes(quick, file, target):
    names = ("edited", "forgotten", "erased", "erased there", "edited there")
    ids = {name: quick.create(name, user="alice").id for name in names}
    export_memories(quick, file)
    import_memories(target, file)
    target.update(ids["edited"], text="newer")
    target.forget(ids["forgotten"])
    target.delete(ids["erased"])
    quick.delete(ids["erased there"])
    quick.update(ids["edited there"], text="newer there")
    export_memories(quick, file, overwrite=True)
    expected = Imported(4, imported=1, replaced=1, kept=1, withheld=2, erased=1)
    before = target.all()
    assert import_memories(target, file, dry_run=True) == expected
    assert target.all() == before
    assert import_memories(target, file) == expected
    assert [memory.text for memory in target.search()] == ["newer", "newer there"]


def test_one_users_export_holds_nothing_of_the_others(quick, file, target):
    export_memories(filled(quick), file, user="alice")
    assert import_memories(target, file) == Imported(1, imported=1)
    assert sorted(name.partition("/")[0] for name in others(target)) == ["annexes", "vectors"]


def test_a_store_in_use_does_not_get_another_owner(quick, file, target):
    quick.set_owners(["bob"])
    export_memories(quick, file)
    target.create("The owner's secret")
    [reason] = import_memories(target, file).left_out
    assert (target.owners(), "bob" in reason) == ((), True)


def test_the_owners_memories_can_be_given_a_user(opened, file, target):
    source = opened(":memory:", embedder=WordEmbedder())
    source.create("tea")
    source.create("wine", user="bob")
    view_of(source).put(C, "state", {"step": 3})
    export_memories(source, file)
    import_memories(target, file, user="alice")
    tea, *rest = target.all()
    assert [memory.user for memory in (tea, *rest)] == ["alice", "bob", None]
    assert (tea.id[14], tea.embedding_ref.removeprefix(target.container) in others(target)) == (
        "8",
        True,
    )
    target.delete(tea.id)
    assert import_memories(target, file, user="alice") == Imported(3, unchanged=2, withheld=1)


def test_an_export_that_is_cut_short_imports_nothing(quick, file, target):
    export_memories(filled(quick), file)
    lines = file.read_bytes().splitlines(keepends=True)
    for count in range(len(lines) // 2, len(lines)):
        file.write_bytes(b"".join(lines[:count]))
        with pytest.raises(InvalidInputError, match=r"cut short|not valid TriG"):
            import_memories(target, file)
    assert target.all() == []


def test_file_memory_is_neither_mentioned_nor_written(quick, file, target):
    links = "; <urn:x:p> <urn:quipu:memory:1>, <files/x>; <https://quipu.dev/memory#path> 1"
    write_as_other_software(quick, "note", turtle("theirs", links))
    quick.set_owners(["me"])
    export_memories(quick, file)
    text = file.read_text()
    assert ("theirs" in text, "quipu" in text, "files/" in text) == (True, False, False)
    for old, new in (("settings/owners", "files/owners"), ("note", "files")):
        file.write_text(text.replace(old, new))
        with pytest.raises(InvalidInputError, match=r"nothing was imported: .*line \d+: "):
            import_memories(target, file)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
def test_another_library_reads_and_rewrites_the_trig(quick, tmp_path, target):
    export_memories(filled(quick), file := tmp_path / "export.trig")
    Dataset().parse(file).serialize(file, format="trig")
    assert import_memories(target, file) == Imported(5, imported=5)
    assert isomorphic(graph(target), graph(quick))


def test_deep_triple_terms_are_refused_before_they_reach_the_parser(quick):
    body = "<urn:g> { <urn:s> <urn:p> " + "<<( <urn:s> <urn:p>\n" * 100_000
    with pytest.raises(InvalidInputError, match="triple terms"):
        import_memories(quick, io.BytesIO(body.encode()), format="trig")


def test_a_field_edited_in_json_lines_replaces_its_triples(quick, read, target):
    write_as_other_software(target, "note", turtle("theirs", ODD))
    export_memories(target, file := io.BytesIO())
    lines = [json.loads(line) for line in file.getvalue().splitlines()]
    lines[1]["text"] = "zebra"
    assert [each.text for each in read("x.jsonl", "\n".join(map(json.dumps, lines)))] == ["zebra"]


@settings(max_examples=25)
@given(st.lists(st.tuples(st.text(), st.lists(st.text(), max_size=2)), max_size=4))
@pytest.mark.parametrize("format", ["jsonl", "trig", "csv", "markdown"])
def test_any_text_reads_back_the_same(format, records):
    marked = ["\n- a\n\n  ```\n# b <!-- solid-memory {} -->\n1. \\&#32;\r\n ", "'=1;-2\t''@", ""]
    with MemoryStore(":memory:") as one, MemoryStore(":memory:") as other:
        one.create_many(
            MemoryData(text, keywords=tags, user="a -->")
            for text, tags in [*records, *((text, [text]) for text in marked)]
        )
        export_memories(one, file := io.BytesIO(), format=format)
        import_memories(other, io.BytesIO(file.getvalue()))
        before, after = (
            [(m.text, m.keywords, m.user, m.created) for m in s.all()] for s in (one, other)
        )
        assert after == before
