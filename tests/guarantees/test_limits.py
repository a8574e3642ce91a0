"""Input past each limit is refused, and awkward input below it is dealt with, under tight caps."""

import http.client
import itertools
import re
import subprocess
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.files import CONFIG, Served
from tests.support.soak import run_child

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")

CAPPED = """
import itertools, resource, time
import httpx
from solid_memory import *
from solid_memory.files.markdown import sections_of
from solid_memory.files.wire import decode
from solid_memory.transfer.formats.dates import split_date
from solid_memory.model.merge import merge_text
from solid_memory.recall.dates import named_date
from solid_memory.solid.http import Reply

MB = 1024 * 1024
store = MemoryStore(":memory:", embedder=None)
view = View(store, "langchain")

def capped(call):
    '''With 400 MB more than now, and 10 s of the processor, after which the kernel ends it.'''
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + 400 * MB, -1))
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 10, -1))
    try:
        call()
        print("done", flush=True)
    except SolidMemoryError as error:
        print(f"{type(error).__name__}: {error}"[:300], flush=True)

def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value

def endless(path):
    def answer(request):
        if request.url.path != path:
            return httpx.Response(404)
        return httpx.Response(200, content=itertools.repeat(b"#" * 65536))
    client = httpx.Client(transport=httpx.MockTransport(answer))
    return MemoryStore("https://pod.invalid/m/", client=client, embedder=None)

def parse(body, media_type):
    parse_memory("https://pod.invalid/m/x", body, media_type)
"""
PAST = {
    'store.create("x" * 9 * MB)': "limit",
    'store.create("x" * 100 * MB)': "limit",
    'store.create("\\0" * 7 * MB)': "too large",
    'store.create("x", user="u" * 1025)': "1,024",
    'store.recall("x " * 20 * MB)': "limit",
    'view.put((), "k", {"text": "x", "metadata": {}}, vectors={"m": [1.0] * 3 * MB})': "limit",
    'view.put((), "k", {"text": "x", "metadata": nested(101)})': "100",
    'view.put((), "k", {"text": "x", "metadata": nested(100_000)})': "100",
    "view.list(Scope(where=nested(100_000)))": "100",
    'parse("[" * 4 * MB, "application/ld+json")': "100",
    'parse("<a> <b> " + "<<( <a> <b> " * 500_000, "text/turtle")': "100",
    'decode(Intent, "[" * MB)': "100",
    'endless("/m/").all()': "limit",
    'endless("/m/feed/").all()': "limit",
    'endless("/m/note").get("note")': "limit",
}
AWKWARD = [
    'store.create("x" * 7 * MB)',
    'parse("<a> <b> " + "[ <b> " * 200_000 + "1" + "]" * 200_000 + ".", "text/turtle")',
    *(f"named_date({unit!r} * (MB // {len(unit)}))" for unit in ("1", "1 of ", "a", "may ")),
    *(f"split_date({unit!r} * MB, None)" for unit in ("1", " ", "[")),
    *(f"sections_of({unit!r} * 100_000)" for unit in ("- ", "`", "#\n", " ", "---\na:\n", "=")),
    *(
        f"Reply(200, httpx.Headers(dict(Link={unit!r} * 60_000)), b'', 0).links('acl')"
        for unit in ("<", "<a>;", '<a>;b="', " ")
    ),
    # The largest file that file memory can be set to hold, changed throughout by both sides.
    *(
        f"merge_text(*(''.join(f'{{{line}}}\\n' for n in range(150_000)) for k in (1, 3, 7)))"
        for line in (
            "n * k % 2 + k // 7",
            "n * k % 211",
            "n + n % 2 * k * MB",
        )
    ),
]


def outcomes(calls):
    script = CAPPED + "".join(f"capped(lambda: {call})\n" for call in calls)
    lines = run_child(script).splitlines()
    return dict(zip(calls, lines, strict=True))


def test_input_past_a_limit_is_refused():
    for call, outcome in outcomes(PAST).items():
        assert PAST[call] in outcome, call


def test_awkward_input_below_the_limits_is_dealt_with():
    assert outcomes(AWKWARD) == dict.fromkeys(AWKWARD, "done")


MB = 1024 * 1024
# Each one's command, the path to add to the address that it prints, and its limit on a request.
SERVERS = {
    "files": ("files serve --config files.toml", "/memory/commit", MB),
    "mcp": ("mcp --http --port 0", "", 4 * MB),
    "view": ("view --no-browser", "new", 64 * MB),
}


def cap_memory(process, more):
    """Not its address space, of which each new thread reserves much that it never uses."""
    import resource

    used = re.search(r"VmData:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (int(used[1]) * 1024 + more,) * 2)


def post(url, token, body, length=None):
    headers = {
        "Authorization": f"Bearer {token}",
        "Origin": f"http://{url.netloc}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    } | ({"Content-Length": str(length)} if length else {})
    with closing(http.client.HTTPConnection(url.netloc, timeout=120)) as connection:
        connection.request("POST", url.path, body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


@pytest.fixture(params=SERVERS)
def capped(request, home, monkeypatch):
    """A way to post to a server in a process of its own, and that server's limit."""
    command, path, limit = SERVERS[request.param]
    (home / "served").mkdir()
    (config := home / "files.toml").write_text(CONFIG)
    monkeypatch.setenv("SOLID_MEMORY_MCP_TOKEN", token := Served(config).token)
    monkeypatch.setenv("SOLID_MEMORY_EMBEDDER", "none")
    command = [sys.executable, "-m", "solid_memory", *command.split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            send = partial(post, urlsplit(process.stdout.readline().split()[-1] + path), token)
            send(b"{}")  # Now it has started, and imported the rest.
            cap_memory(process, 250 * MB + 4 * limit)
            yield send, limit
        finally:
            process.kill()


def test_a_request_past_the_limit_is_refused(capped):
    send, limit = capped
    # The last two, with and without their length, are more than the server could hold.
    for megabytes, has_length in ((limit // MB + 1, True), (600, True), (600, False)):
        chunks = itertools.repeat(b"x" * MB, megabytes)
        status, text = send(chunks, megabytes * MB if has_length else None)
        assert status in (400, 413)
        assert re.search(f"{limit:,} bytes|too large", text)


def test_an_awkward_request_at_the_limit_is_answered(capped):
    send, limit = capped
    for unit in (b"[", b"[],", b"a&", b"%41"):
        status, text = send((b"[" + unit * (limit // len(unit)))[:limit])
        assert status in (400, 413), unit
        assert not re.search(f"{limit:,} bytes|too large", text), "it must have been parsed"
