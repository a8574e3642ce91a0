"""Seeded sequences of calls, on ours and on `InMemoryStore`, within what that gets right."""

import uuid

import pytest
from hypothesis import given, settings, strategies as st
from langgraph.store.base import GetOp, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from solid_memory_langchain import SolidStore
from tests.support.doubles import WordEmbedder

namespaces = st.lists(st.sampled_from(["memories", "a", "ab"]), min_size=1, max_size=3).map(tuple)
prefixes = st.just(()) | namespaces
patterns = st.lists(st.sampled_from(["memories", "a", "*"]), max_size=2).map(tuple)
keys = st.sampled_from(["x", "y", ""])
numbers = st.integers(2, 4) | st.just(2.5)
phrases = st.lists(st.sampled_from(["tea", "cat", "oslo"]), min_size=1, max_size=3).map(" ".join)
values = st.fixed_dictionaries(
    {"n": numbers, "text": phrases},
    optional={"v": st.fixed_dictionaries({"a": numbers}), "tags": st.lists(phrases, max_size=2)},
)
operators = st.sampled_from(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"])
filters = st.fixed_dictionaries(
    {},
    optional={
        "n": numbers | st.dictionaries(operators, numbers, min_size=1, max_size=2),
        "text": phrases | st.fixed_dictionaries({"$ne": phrases}),
        "v": st.none() | st.fixed_dictionaries({"a": numbers}),
        "tags": st.lists(phrases, max_size=1),
    },
)
fields = st.sampled_from([None, False, ["text", "tags[*]"]])
puts = st.tuples(namespaces, keys, st.none() | values, fields).map(lambda args: PutOp(*args))
gets = st.tuples(namespaces, keys).map(lambda args: GetOp(*args))
reads = gets | st.tuples(prefixes, filters).map(lambda args: SearchOp(*args, limit=2**70))
listings = st.fixed_dictionaries(
    {
        "prefix": patterns,
        "suffix": patterns,
        "max_depth": st.none() | st.integers(1, 3),
        "offset": st.integers(0, 2),
        "limit": st.integers(1, 4),
    }
)


def comparable(result):
    if isinstance(result, list):
        return {(item.namespace, item.key): item.value for item in result}
    return result and (result.namespace, result.key, result.value)


def scores(store, prefix, **options):
    found = store.search(prefix, limit=999, **options)
    return {(item.namespace, item.key): item.score for item in found}


def test_it_answers_as_the_built_in_store(store):
    index = {"dims": 256, "embed": WordEmbedder(), "fields": ["text"]}

    @settings(max_examples=15 if store.location.startswith("http") else 150)
    @given(st.lists(st.lists(puts | reads, max_size=6), max_size=5), listings, prefixes, filters)
    def check(batches, listing, prefix, where):
        ours = SolidStore(store, index=index, app=uuid.uuid4().hex, shared=False)
        theirs, last = InMemoryStore(), {}
        for batch in batches:
            assert [*map(comparable, ours.batch(batch))] == [*map(comparable, theirs.batch(batch))]
            last.update({(op.namespace, op.key): op for op in batch if isinstance(op, PutOp)})
        # The built-in store keeps old vectors and emptied namespaces, so it gets the last puts.
        fresh = InMemoryStore(index=index)
        for op in last.values():
            if op.value is not None:
                # It also fails on a text that occurs twice in one batch.
                unique = len({op.value["text"], *op.value.get("tags", ())})
                if op.index and unique <= len(op.value.get("tags", ())):
                    op = op._replace(index=None)
                    ours.batch([op])
                fresh.batch([op])
        assert ours.list_namespaces(**listing) == fresh.list_namespaces(**listing)
        asked = {"query": "tea cat", "filter": where}
        assert scores(ours, prefix, **asked) == pytest.approx(scores(fresh, prefix, **asked))

    check()
