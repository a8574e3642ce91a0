"""The one table of conflicts, and that copy, import and migrate all follow it."""

import io
import json
from datetime import UTC, datetime, timedelta

import pytest

from solid_memory import Memory, View, copy_store, export_memories, import_memories
from solid_memory.model.reconcile import Action, Existing, Incoming, reconcile
from solid_memory_langchain import SolidStore, migrate
from solid_memory_langchain.mapping import ItemValue

NOW = datetime(2027, 3, 1, tzinfo=UTC)
EARLY, LATE = (NOW - timedelta(days=days, microseconds=5) for days in (9, 3))
WHOLE_SECOND, SOON, LATER = EARLY.replace(microsecond=0), NOW + timedelta(1), NOW + timedelta(2)
RECORD = {"framework": "langgraph", "app": "a", "key": "k", "native": '{"a":1,"b":2}'}


def memory(text="tea", **fields):
    return Memory(text, **{"id": "id", "url": "url", "etag": "etag", "created": EARLY} | fields)


def whole(text="tea", **fields):
    return Incoming.from_memory(memory(text, **fields))


def held(text="tea", *, barred=False, **fields):
    return Existing(memory(text, **fields), barred)


TABLE = {
    "new": (whole(), Existing(), "CREATE", {}),
    "erased here": (whole(), Existing(barred=True), "WITHHOLD", {}),
    "same": (whole(), held(), "UNCHANGED", {}),
    "tags in another order": (
        whole(keywords=["a", "b"]),
        held(keywords=["b", "a"]),
        "UNCHANGED",
        {},
    ),
    "JSON keys in another order": (
        whole(**RECORD),
        held(**RECORD | {"native": '{"b":2,"a":1}'}),
        "UNCHANGED",
        {},
    ),
    "true is not 1": (whole(**RECORD), held(**RECORD | {"native": '{"a":true,"b":2}'}), "KEEP", {}),
    "later": (whole("coffee", modified=LATE), held(), "REPLACE", {}),
    "earlier": (whole("coffee"), held(modified=LATE), "KEEP", {}),
    "a tie": (whole("coffee"), held(), "KEEP", {}),
    "a tie on a coarse clock": (
        whole("coffee", created=WHOLE_SECOND),
        held(created=WHOLE_SECOND),
        "REPLACE",
        {},
    ),
    "a coarse tie in labels only": (
        whole(created=WHOLE_SECOND),
        held(created=WHOLE_SECOND, user="al"),
        "KEEP",
        {},
    ),
    "undated": (Incoming({"text": "coffee"}), held(), "KEEP", {}),
    "only known fields count": (
        Incoming({"text": "tea"}, LATE),
        held(keywords=["a"]),
        "UNCHANGED",
        {},
    ),
    "renewed there": (whole(expires=LATER), held(expires=SOON), "REPLACE", {}),
    "renewed here": (whole(expires=SOON), held(expires=LATER), "KEEP", {}),
    "expired here": (Incoming({"text": "coffee"}, NOW), held(expires=LATE), "KEEP", {}),
    "forgotten here": (whole("coffee", modified=LATE), held(invalidated_at=EARLY), "WITHHOLD", {}),
    "forgotten here, and the same": (
        Incoming({"text": "tea"}),
        held(invalidated_at=EARLY),
        "WITHHOLD",
        {},
    ),
    "forgotten in both": (whole(invalidated_at=EARLY), held(invalidated_at=EARLY), "UNCHANGED", {}),
    "changed to a forgotten text": (
        whole("coffee", modified=LATE),
        held(barred=True),
        "WITHHOLD",
        {},
    ),
    "forgotten there, changed here": (
        whole(invalidated_at=EARLY),
        held(modified=LATE),
        "AMEND",
        {"invalidated_at": EARLY, "retracted": False},
    ),
    "hidden there": (whole(hidden_from=("x",)), held(), "AMEND", {"hidden_from": ("x",)}),
    "hidden here, changed there": (
        whole(modified=LATE),
        held(hidden_from=("x",)),
        "REPLACE",
        {"hidden_from": ("x",)},
    ),
    "key in use": (whole(**RECORD), Existing(key_taken=True), "CLASH", {}),
    "another record has the id": (whole(**RECORD, created=LATE), held(**RECORD), "CLASH", {}),
    "an expired record clashes with none": (
        whole(**RECORD, expires=LATE),
        Existing(key_taken=True),
        "WITHHOLD",
        {},
    ),
    "follows an expired record": (
        whole(**RECORD, created=LATE),
        held(**RECORD, expires=LATE),
        "REPLACE",
        {},
    ),
}


@pytest.mark.parametrize(("incoming", "existing", "action", "changes"), TABLE.values(), ids=TABLE)
def test_the_table(incoming, existing, action, changes):
    assert reconcile(incoming, existing, NOW) == (Action[action], changes)


def by_copy(source, target):
    return copy_store(source, target, progress=False).unchanged


def by_import(source, target):
    export_memories(source, file := io.BytesIO(), format="jsonl", progress=False)
    return import_memories(target, io.BytesIO(file.getvalue()), progress=False).unchanged


def by_migration(source, target):
    return migrate(SolidStore(source), SolidStore(target), progress=False).unchanged


@pytest.mark.parametrize("transfer", [by_copy, by_import, by_migration])
@pytest.mark.parametrize(
    ("value", "when", "unchanged", "result"),
    [
        ({"text": "tea", "b": 2, "a": 1}, EARLY, 1, "tea"),
        ({"text": "coffee"}, EARLY, 0, "tea"),
        ({"text": "coffee"}, WHOLE_SECOND, 0, "coffee"),
    ],
    ids=["key order", "a tie", "a tie on a coarse clock"],
)
def test_every_transfer_settles_a_conflict_alike(opened, transfer, value, when, unchanged, result):
    source, target = opened(":memory:"), opened(":memory:")
    for store, each in ((source, value), (target, {"a": 1, "b": 2, "text": "tea"})):
        dated = ItemValue(each)
        dated.dates = {"created": when, "modified": when}
        View(store, "langgraph").put(("notes",), "k", dated)
    assert transfer(source, target) == unchanged
    assert [each.text for each in target.all()] == [result]


@pytest.mark.parametrize("fate", ["get", "forget", "delete"])
def test_a_dry_run_counts_what_an_earlier_file_would_do(opened, fate, tmp_path):
    results = {"results": [{"id": "1", "memory": "Has asthma", "user_id": "al"}]}
    (mem0 := tmp_path / "mem0.json").write_text(json.dumps(results))
    source, target = opened(":memory:"), opened(":memory:")
    import_memories(source, mem0, progress=False)
    getattr(source, fate)(source.list()[0])
    export_memories(source, backup := tmp_path / "backup.jsonl", progress=False)
    planned = import_memories(target, backup, mem0, dry_run=True, progress=False)
    assert target.list() == []
    assert planned == import_memories(target, backup, mem0, progress=False)
    assert planned.unchanged + planned.withheld == 1
