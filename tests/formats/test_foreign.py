"""Importing files that other software wrote."""

import io
import json
from datetime import datetime

import pytest
from hypothesis import given, settings, strategies as st
from mem0 import Memory

from examples.minilm import keyless_config, keyless_mem0
from solid_memory import Imported, InvalidInputError, Source, get_plugins, import_memories
from solid_memory.transfer.formats.jsonstream import json_records
from solid_memory_langchain import SolidStore
from tests.support.mem0 import ALICE, add, texts

PASTED = """Sure! Here is everything:

```text
## 1. Instructions
[unknown] - Answer briefly.

**Identity**
1. [2026-03-04]. Lives in Oslo
- [Mar 4, 2026] – Has pets:
    a cat
[unknown] - Answer briefly.
[Project X] is due in May
```

That is the complete set.
"""


def by_id(reply):
    return sorted(reply["results"], key=lambda each: each["id"])


def test_mem0s_own_results_become_its_records_again(quick, saved, tmp_path):
    config = keyless_config()
    config["history_db_path"] = str(tmp_path / "history.db")
    config["vector_store"] = {
        "provider": "faiss",
        "config": {"path": str(tmp_path / "faiss"), "embedding_model_dims": 384},
    }
    old, new = Memory.from_config(config), keyless_mem0(location=quick)
    old.add("Takes green tea", infer=False, metadata={"text": "x", "stars": 3}, **ALICE)
    add(old, "A draft", user_id="alice", run_id="r1")
    reply = old.get_all(filters=ALICE)
    file = saved("all.json", json.dumps(reply, indent=2))
    assert import_memories(quick, file) == Imported(2, imported=2)
    assert by_id(new.get_all(filters=ALICE)) == by_id(reply)
    assert texts(new.search("which drink?", filters=ALICE))[0] == "Takes green tea"
    assert len(SolidStore(quick).search(("memories", "alice"))) == 1, "a run's is private"
    bare = saved("bare.json", json.dumps(reply["results"], sort_keys=True))
    assert import_memories(quick, bare) == Imported(2, unchanged=2)


def test_mem0s_results_from_this_store_add_nothing_to_it(quick, saved):
    mem0 = keyless_mem0(location=quick)
    add(mem0, "Own")
    quick.create("Foreign", user="alice")
    file = saved("all.json", json.dumps(mem0.get_all(filters=ALICE)))
    assert import_memories(quick, file) == Imported(2, unchanged=2)


def test_what_mem0s_file_holds_besides_memories_is_reported(quick, saved):
    results = [{"id": 1, "memory": "Tea", "created_at": "2026-03-04 00:00:00"}] * 2
    reply = {"count": 9, "next": "?page=2", "results": results, "relations": [{}, {}]}
    done = import_memories(quick, saved("all.json", json.dumps(reply)), user="bob")
    assert (done.imported, done.repeated, sorted(done.left_out.values())) == (1, 1, [1, 2])
    assert [(m.user, m.created) for m in quick.all()] == [
        ("bob", datetime(2026, 3, 4).astimezone())
    ]


@pytest.mark.parametrize("as_read_graph", [False, True])
def test_the_mcp_servers_graph_may_have_duplicates_and_dangling_relations(read, as_read_graph):
    entities = [
        {"name": "Alice", "entityType": "person", "observations": ["Takes tea", "Takes tea", ""]},
        {"name": "Alice", "entityType": "cook", "observations": ["Takes tea"]},
        {"name": "Oslo", "entityType": "city", "observations": []},
    ]
    relations = [{"from": "Alice", "to": "Nowhere", "relationType": "works_at"}]
    lines = [{"type": "entity", **e} for e in entities] + [{"type": "relation", **relations[0]}]
    if as_read_graph:
        lines = [{"entities": entities, "relations": relations}]
    assert [
        (m.text, m.keywords) for m in read("memory.json", "\n".join(map(json.dumps, lines)))
    ] == [
        ("Alice: Takes tea", ("Alice", "person", "cook")),
        ("Oslo: city", ("Oslo", "city")),
        ("Alice works at Nowhere", ("Alice", "Nowhere")),
    ]


@pytest.mark.parametrize("name", ["pasted.txt", "pasted.md", "pasted"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_pasted_list_loses_its_dates_bullets_and_the_assistants_talk(read, name, ending):
    day = datetime(2026, 3, 4).astimezone()
    memories = read(name, "\ufeff" + PASTED.replace("\n", ending))
    assert {m.text: (*m.keywords, m.created == day) for m in memories} == {
        "Answer briefly.": ("Instructions", "Identity", False),
        "Lives in Oslo": ("Identity", True),
        "Has pets:\na cat": ("Identity", True),
        "[Project X] is due in May": ("Identity", False),
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.txt", "a\n[2026-02-30] - b", "line 2: 2026-02-30 is not a date"),
        ("x.md", "a\n\n```\nb", "line 1: a code block or comment is not closed"),
        ("x.jsonl", '{"text":"a"}\n\n{"text":"private}\n', "line 3: it is not valid JSON"),
        ("x.jsonl", '{"text":"a"}\n7\n{"text":3}', "line 2: .*; line 3: text must be a string"),
        ("x.jsonl", '{"text":"\\ud800"}', "line 1: text is not valid Unicode"),
        ("x.json", '{"results":[\n{"id":"a","memory":"a"},\n{"id":"b"}]}', 'line 3: its "memory"'),
        ("x.json", '[{"id":"a","memory":"a"},\n{"id":"a","memory":"b"}]', "line 2: an earlier"),
        ("x.json", '{"results":[{"id":"a","memory":"a"}', "cut short"),
        ("x.json", "[" * 100_000, "too deep"),
        ("x.jsonl", '{"type":"relation","relationType":"r","from":"a"}', 'line 1: its "to"'),
        ("x.trig", "<urn:g> {\n<urn:s> private }", "line 2: it is not valid TriG"),
        ("x.pdf", "%PDF", "its format is unknown"),
        ("x.txt", "{\\rtf1 a}", "it is rich text"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_record_is_named_and_nothing_is_imported(quick, read, name, content, cause):
    with pytest.raises(InvalidInputError, match=f"{name}: .*{cause}") as raised:
        read(name, content)
    assert (quick.all(), "private" in str(raised.value)) == ([], False)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.lists(VALUES), st.integers(65_400, 65_540), st.sampled_from([None, 1]))
def test_streamed_json_equals_parsed_json_wherever_the_buffer_ends(values, padding, indent):
    text = " " * padding + json.dumps({"results": values}, indent=indent)
    found = json_records(Source(io.BytesIO(text.encode()), "x"), ["results"])
    assert [value for _, key, value in found if key] == values


def test_mem0s_file_read_as_plain_records_shares_no_runs_scratch(read):
    results = [{"id": "a", "memory": "Tea"}, {"id": "b", "memory": "A draft", "run_id": "r"}]
    with pytest.raises(InvalidInputError, match="needs its plugin"):
        read("x.json", json.dumps({"results": results}), format="jsonl")
    assert [m.text for m in read("x.json", json.dumps(results), format="jsonl")] == ["Tea"]


def test_mem0_does_not_claim_a_file_that_has_its_keys_further_in():
    recognises = get_plugins().find("formats", "mem0").recognises
    assert recognises('{"relations": [{"source": "a"}], "results": []}')
    assert not recognises('{"agents": [{"id": "a", "memory": {}, "results": []}]}')


def test_a_user_is_not_given_to_a_mem0_agents_own_memory(quick, read):
    results = [{"id": "a", "memory": "Tea"}, {"id": "b", "memory": "Be brief", "agent_id": "x"}]
    read("x.json", json.dumps(results), user="bob")
    assert [each.text for each in quick.search(user="bob")] == ["Tea"]


def test_a_number_in_brackets_is_text(read):
    assert read("x.txt", "[4155550123] - office")[0].text == "[4155550123] - office"


def test_all_that_gives_no_memory_is_counted(quick, saved):
    pasted = saved("notes/x.txt", "One:\nTwo:\nTea\nRun this:\n")
    saved("notes/x.md", "# Bare\n# Food\n## Drink\n- Wine\n# Allergic to nuts\n")
    assert import_memories(quick, pasted).left_out.total() == 2
    assert sorted(import_memories(quick, pasted.parent).left_out.values()) == [1, 2]
