"""The core's jobs. Each extra either works or, if it is not installed, says how to install it."""

import sys
from importlib import import_module
from pathlib import Path

import httpx
import numpy
from installed import LISBON, TEA, attempt, cli, finish, serving, texts

import solid_memory
from solid_memory import MemoryStore, PluginError, SolidAuth
from solid_memory.index.approximate import ApproximateIndex

IN_ALL = ["large", "login", "semantic", "server", "shapes"]
EXTRAS = IN_ALL if sys.argv[1] == "all" else sys.argv[1:]
CONFIG = """
[server]
port = 0
[quipu.memory_files]
enabled = true
graph = "urn:solid-memory:files"
deployment = "urn:solid-memory:deployment"
project = "urn:solid-memory:project:notes"
"""


def advice(extra):
    return f'pip install "./packages/core[{extra}]"'


def asks_for(extra, *arguments):
    done = attempt(*arguments)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert advice(extra) in line, line


def error_of(function, *arguments):
    try:
        function(*arguments)
    except PluginError as error:
        return str(error)
    return ""


for name in solid_memory.__all__:
    getattr(solid_memory, name)
assert "pytest" not in sys.modules

cli("add", TEA, "--user", "alice")
with MemoryStore() as store:
    store.create(LISBON, user="alice")
    assert len(store.graph()) > 0
    for format in ("trig", "jsonl", "markdown", "csv"):
        solid_memory.export_memories(store, format, format=format)
        with MemoryStore(":memory:") as other:
            solid_memory.import_memories(other, format)
            assert sorted(memory.text for memory in other.all()) == [LISBON, TEA]
assert "Lisbon" in cli("list")

Path("one").mkdir()
Path("one/MEMORY.md").write_text(TEA, "utf-8")
cli("files", "sync", "one", "--name", "notes")
Path("files.toml").write_text(CONFIG)

if "server" in EXTRAS:
    Path("token").write_text(cli("files", "credential", "add", "laptop", "--config", "files.toml"))
    with serving("files", "serve", "--config", "files.toml") as url:
        cli("files", "sync", "two", "--name", "notes", "--server", url, "--token-file", "token")
    assert Path("two/MEMORY.md").read_text("utf-8") == TEA
else:
    asks_for("server", "files", "serve", "--config", "files.toml")

if "semantic" in EXTRAS:
    assert texts("recall", "Which city is her home?")[0] == LISBON
else:
    done = attempt("recall", "Lisbon")
    assert LISBON in done.stdout
    assert advice("semantic") in done.stderr
    asks_for("semantic", "index")

if "large" in EXTRAS:
    rows = numpy.random.default_rng(0).standard_normal((3000, 16), numpy.float32)
    assert 7 in ApproximateIndex(rows).shortlist(rows, rows[7])[0][:10]

if "shapes" in EXTRAS:
    assert "Documents checked: 2. Failing: 0." in cli("validate")
else:
    asks_for("shapes", "validate")

if "login" in EXTRAS:
    # The first request of a login is signed. Nothing is sent.
    prover = SolidAuth("https://login.invalid", "id", "secret")._signer
    assert prover.proof("GET", httpx.URL("https://pod.invalid/")).count(".") == 2
else:
    asks_for("login", "login", "not a provider")

error = error_of(import_module, "solid_memory.testing")
assert error == "" if "testing" in EXTRAS else advice("testing") in error

finish()
