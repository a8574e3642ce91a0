import uuid

import pytest
from mem0 import Memory

from examples.minilm import keyless_config, keyless_mem0
from solid_memory import Moved
from solid_memory_mem0 import migrate
from tests.support.mem0 import ALICE, ScriptedLlm, add


@pytest.fixture(params=["qdrant", "faiss"])
def source(request, tmp_path, monkeypatch):
    # Qdrant's keyword model would be a download.
    monkeypatch.setattr("mem0.vector_stores.qdrant.Qdrant._get_bm25_encoder", lambda self: None)
    settings = {"path": str(tmp_path / "old"), "embedding_model_dims": 384}
    store = {"provider": request.param, "config": settings}
    return Memory.from_config({**keyless_config(), "vector_store": store})


def test_everything_is_moved_and_a_repeat_undoes_nothing(source, store, names):
    [home] = ScriptedLlm().learn(source, "Lives in Oslo", user_id="alice", metadata={"n": [1]})[
        "results"
    ]
    source.update(home["id"], "Lives in Rome")
    ids = [home["id"], add(source, "Is terse", agent_id="a"), add(source, "x", user_id="bob")]
    target, embedded = keyless_mem0(location=store), []
    embed = target.embedding_model.embed
    target.embedding_model.embed = lambda text, *rest: embedded.append(text) or embed(text, *rest)

    assert migrate(source, target) == Moved(3, 3)
    assert bool(embedded) == (source.config.vector_store.provider != "qdrant")
    assert [target.get(id) for id in ids] == [source.get(id) for id in ids]
    assert [each["new_memory"] for each in target.history(ids[0])] == [
        "Lives in Oslo",
        "Lives in Rome",
    ]
    [best] = target.search("Is she in Rome?", filters=ALICE, explain=True)["results"]
    assert best["score_details"]["semantic_score"] > 0.5
    assert best["score_details"]["entity_boost"] > 0.4

    target.delete(ids[1])
    target.update(ids[0], "Has moved")
    assert migrate(source, target) == Moved(3, unchanged=1, newer_here=1, withheld=1)
    assert target.entity_store.list(ALICE) == [[]]


def test_more_than_a_page_with_progress(source):
    count, reports = 1100, []
    payloads = [{"data": "same", "user_id": f"u{n % 7}"} for n in range(count)]
    ids = [str(uuid.UUID(int=n)) for n in range(count)]
    source.vector_store.insert(vectors=[[1.0] * 384] * count, payloads=payloads, ids=ids)
    target = keyless_mem0(Memory, location=":memory:")
    moved = migrate(source, target, progress=lambda done, total: reports.append(done))
    assert (moved, reports[0], reports[-1]) == (Moved(count, count), 256, count)


def test_another_embedders_vectors_are_not_kept(source, quick):
    payload = {"data": "Has a poodle", **ALICE}
    source.vector_store.insert(vectors=[[1.0] * 384], payloads=[payload], ids=[str(uuid.uuid4())])
    source.embedding_model.config.model = "another"
    migrate(source, target := keyless_mem0(Memory, location=quick))
    assert target.search("dog", filters=ALICE)["results"][0]["score"] > 0.3
