"""`OpenAIEmbedder` keeps to the service's limits, and retries as OpenAI's own client does."""

import json
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from solid_memory import MemoryStore, OpenAIEmbedder, PluginError

HANG_UP = (0, {})


@pytest.fixture
def service(monkeypatch):
    """An endpoint for which each byte is a token. It first gives the answers in `failures`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
            server.seen.append(texts)
            sizes = [len(text.encode()) for text in texts]
            fits = min(sizes) > 0 and max(sizes) <= 8192 and sum(sizes) <= 300_000
            usual = (200 if fits and len(texts) <= 2048 else 400, {})
            status, headers = server.failures.pop(0) if server.failures else usual
            if not status:
                return
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            rows = [{"index": i, "embedding": [1, ord(t[0])]} for i, t in enumerate(texts) if t]
            self.wfile.write(json.dumps({"data": rows}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.failures, server.waits = [], [], []
        server.embed = OpenAIEmbedder("m", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setattr("solid_memory.recall.embedders.retries.sleep", server.waits.append)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("unit", ["long word ", "長い文章", "🧑🏽‍🚀"])
def test_a_long_query_is_shortened_between_characters(service, unit):
    with MemoryStore(":memory:", embedder=service.embed) as store:
        store.create("tea")
        store.recall(query := "tea " + unit * 4000)
    longest = max((text for texts in service.seen for text in texts), key=len)
    assert query.startswith(longest)
    assert 8000 < len(longest.encode()) <= 8192


def test_batches_are_split_to_fit_and_keep_their_order(service):
    texts = [chr(0x4E00 + n) * (5000 if n < 100 else 1) for n in range(2200)]
    assert service.embed(texts) == [[1, ord(text[0])] for text in texts]


def test_an_empty_text_gets_a_vector_and_no_texts_need_no_request(service):
    assert (service.embed([]), service.seen) == ([], [])
    assert len(service.embed(["", "a"])) == 2


@pytest.mark.parametrize(
    "failure",
    [
        *((s, {}) for s in (408, 409, 429, 500, 501, 503)),
        (400, {"x-should-retry": "true"}),
        HANG_UP,
    ],
)
def test_a_passing_failure_is_retried_twice_with_growing_pauses(service, failure):
    service.failures = [failure] * 2
    assert service.embed(["a"]) == [[1, 97]]
    first, second = service.waits
    assert 0.375 <= first <= 0.5
    assert 0.75 <= second <= 1


@pytest.mark.parametrize(
    ("failure", "attempts", "message"),
    [
        ((429, {}), 3, "429; the rate limit"),
        (HANG_UP, 3, "can't reach"),
        ((401, {}), 1, "401; check the key"),
        ((422, {}), 1, "422"),
        ((307, {"Location": "/elsewhere"}), 1, "307"),
        ((503, {"x-should-retry": "false"}), 1, "503"),
        ((429, {"Retry-After": "121"}), 1, "429"),
    ],
)
def test_a_lasting_failure_is_an_error(service, failure, attempts, message):
    service.failures = [failure] * 9
    with pytest.raises(PluginError, match=message):
        service.embed(["a"])
    assert len(service.seen) == attempts


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"Retry-After": "90"}, 90, 90),
        ({"Retry-After": "1.5"}, 1.5, 1.5),
        ({"Retry-After": "9", "retry-after-ms": "20"}, 0.02, 0.02),
        ({"Retry-After": "soon"}, 0.375, 0.5),
        ({"Retry-After": "-3"}, 0.375, 0.5),
    ],
)
def test_it_waits_as_long_as_the_service_asks(service, headers, least, most):
    service.failures = [(429, headers)]
    service.embed(["a"])
    assert least <= service.waits[0] <= most


def test_the_wait_can_be_given_as_a_date(service):
    service.failures = [(503, {"Retry-After": formatdate(time.time() + 100, usegmt=True)})]
    service.embed(["a"])
    assert 1 < service.waits[0] <= 100
