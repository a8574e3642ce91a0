import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from solid_memory import MemoryData, MemoryStore, OnnxEmbedder, OpenAIEmbedder, PluginError
from solid_memory.recall.embedders import onnx
from tests.support.doubles import WordEmbedder, files_holding, write_as_other_software

DOG = "Has a golden retriever"


def best(store, query):
    return store.recall(query)[0].memory.text


def run(script, **environment):
    command = [sys.executable, "-c", "from solid_memory import *\n" + script]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_a_write_never_runs_the_default_model_and_it_makes_no_sidecar(tmp_path):
    script = f"""import sys
store = MemoryStore({str(tmp_path)!r})
store.recall("pet")
store.create({DOG!r})
assert "onnxruntime" not in sys.modules
assert store.recall("pet")[0].memory.embedding_ref is None
assert "torch" not in sys.modules"""
    assert run(script).stderr == ""


def test_a_model_that_cannot_be_had_says_how_to_do_without(tmp_path):
    script = 'store = MemoryStore(":memory:"); store.create("tea"); print(len(store.recall("tea")))'
    offline = {"HF_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    assert "SOLID_MEMORY_EMBEDDER=none" in run(script, **offline).stderr
    without = run(script, **offline, SOLID_MEMORY_EMBEDDER="none")
    assert (without.stdout, without.stderr) == ("1\n", "")


def test_without_the_extra_recall_uses_keywords_and_says_so_once():
    script = """import sys; sys.modules["onnxruntime"] = None
store = MemoryStore(":memory:"); store.create("tea")
print(len(store.recall("tea") + store.recall("tea")))"""
    done = run(script)
    assert (done.stdout, done.stderr.count("semantic"), done.stderr.count("\n")) == ("2\n", 2, 1)


def test_a_model_from_a_folder(tmp_path, monkeypatch):
    onnx.load_minilm()
    for name, copy in (("tokenizer.json",) * 2, ("onnx/model_quantized.onnx", "model.onnx")):
        path = try_to_load_from_cache(onnx._REPOSITORY, name, revision=onnx._REVISION)
        shutil.copy(path, tmp_path / copy)
    assert np.array_equal(OnnxEmbedder(tmp_path)([DOG]), onnx.load_minilm()([DOG]))
    monkeypatch.setenv("SOLID_MEMORY_EMBEDDER", str(tmp_path))
    with MemoryStore(":memory:") as store:
        store.create_many(map(MemoryData, (DOG, "Is an accountant")))
        assert best(store, "Any pets?") == DOG
    for damage in (lambda path: path.write_bytes(b"junk"), Path.unlink):
        damage(tmp_path / "model.onnx")
        with pytest.raises(PluginError, match="keywords alone"):
            OnnxEmbedder(tmp_path)


def test_a_readers_vectors_are_kept_for_the_next_process_and_erased_with_their_memory(
    location, opened, home, tmp_path
):
    first = opened(location)
    kept, edited, erased = first.create_many(map(MemoryData, ("tea", "wine", DOG)))
    assert (first.index(), first.index()) == (3, 0)
    first.update(kept.id, keywords=["drink"])
    first.update(edited.id, text="beer")
    second = opened(location)
    assert second.index() == 1
    vector = onnx.load_minilm()([DOG])[0].tobytes()[:64]
    assert files_holding(vector, home, tmp_path)
    second.close()
    first.delete(erased.id)
    first.close()
    assert files_holding(vector, home, tmp_path) == []


def test_a_configured_models_vectors_are_reused_elsewhere_unless_they_are_damaged(location, opened):
    writer = opened(location, embedder=WordEmbedder())
    texts = ["green tea", "red wine", "A long one. " * 99 + "It ends in cider."]
    tea, wine, _ = writer.create_many(map(MemoryData, texts))
    write_as_other_software(writer, wine.embedding_ref.removeprefix(writer.container), b"junk")
    embedder = WordEmbedder()
    with httpx.Client(trust_env=False) as client:
        reader = opened(location, embedder=embedder, client=client)
        assert reader.recall("cider")[0].signals["meaning"] > 0
    assert [text for text in embedder.texts if text in " ".join(texts)] == ["cider", "red wine"]
    assert tea.embedding_ref.startswith(writer.container)


class Slow(WordEmbedder):
    """Stops on the texts of the backlog until it is let go."""

    def __init__(self):
        super().__init__()
        self.go = threading.Event()

    def __call__(self, texts):
        if threading.current_thread() is not threading.main_thread():
            assert self.go.wait(60)
        elif len(texts) > 10:
            time.sleep(0.06)
        return super().__call__(texts)


def test_a_backlog_is_covered_by_keywords_and_worked_off(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("solid_memory.recall.backlog.MAX_WAIT_SECONDS", 0.05)
    embedder = Slow()
    with (
        MemoryStore(tmp_path, embedder=None) as writer,
        MemoryStore(tmp_path, embedder=embedder) as store,
    ):
        made = writer.create_many(MemoryData(f"note n{n}") for n in range(400))
        assert best(store, "n3") == "note n3"
        assert "note n3" not in embedder.texts
        assert caplog.text.count("solid-memory index") == 1
        writer.delete(made[0].id)
        writer.create("written since")
        assert best(store, "since") == "written since"
        assert "written since" in embedder.texts
        embedder.go.set()
        deadline = time.monotonic() + 60
        while "note n1" not in embedder.texts and time.monotonic() < deadline:
            time.sleep(0.01)
    assert sorted(t for t in embedder.texts if "note" in t) == sorted(m.text for m in made[1:])


def test_index_reports_its_progress(quick):
    quick.create_many(MemoryData(f"note {n}", user="ab"[n % 2]) for n in range(140))
    reports = []
    assert quick.index(user="a", progress=lambda *report: reports.append(report)) == 70
    assert (reports[0], reports[-1]) == ((0, 70), (70, 70))


@pytest.fixture
def service():
    """An embeddings endpoint that answers out of order, or with what the test sets."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.seen.append((self.path, self.headers["Authorization"], asked["model"]))
            rows = [
                {"index": at, "embedding": v} for at, v in enumerate(WordEmbedder()(asked["input"]))
            ]
            status, body = server.answer or (200, json.dumps({"data": rows[::-1]}))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.answer = [], None
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_an_openai_compatible_service(service):
    texts = [f"n{n}" for n in range(200)]
    assert OpenAIEmbedder("m", service.url)(texts) == WordEmbedder()(texts)
    assert set(service.seen) == {("/v1/embeddings", None, "m")}, "and not OpenAI's key"
    with MemoryStore(":memory:", embedder=OpenAIEmbedder("m", service.url, api_key="k")) as store:
        store.create("green tea")
        assert (best(store, "tea"), service.seen[-1][1]) == ("green tea", "Bearer k")
        for service.answer, cause in (((401, "secret"), "401"), ((200, "secret"), "embeddings")):
            with pytest.raises(PluginError, match=cause) as raised:
                store.create("secret")
            assert "secret" not in str(raised.value)
        assert len(store.all()) == 1


def test_a_model_whose_floats_vary_is_known_again_by_a_reader(tmp_path):
    def noisy(texts):
        return np.array(WordEmbedder()(texts)) + rng.normal(0, 1e-4, (len(texts), 256))

    rng = np.random.default_rng(0)
    with MemoryStore(tmp_path) as writer:
        writer.create("tea")
    for expected in (1, 0):
        with MemoryStore(tmp_path, embedder=noisy) as reader:
            assert reader.index() == expected


def test_queries_at_once_embed_each_memory_once_and_a_refused_text_is_named(tmp_path):
    def fussy(texts):
        if "poison" in texts:
            raise OSError("refused")
        return embedder(texts)

    embedder = WordEmbedder()
    with MemoryStore(tmp_path) as writer, MemoryStore(tmp_path, embedder=fussy) as store:
        writer.create_many(MemoryData(f"n{n}") for n in range(300))
        with ThreadPoolExecutor(8) as threads:
            assert all(threads.map(store.recall, ["is it n1"] * 8))
        assert embedder.texts.count("n7") == 1
        bad = writer.create_many(map(MemoryData, ("a", "poison", "b")))[1]
        with pytest.raises(OSError, match=bad.id):
            store.recall("n1")
