"""The rules that apply to every format, and the import and export commands."""

import io
import json
import os
import signal
import stat
import subprocess
import sys
import tempfile

import pytest

from solid_memory import (
    MODEL_SHAPES,
    AdapterRecord,
    Entry,
    Format,
    Imported,
    InvalidInputError,
    MemoryData,
    PluginError,
    Put,
    Scope,
    View,
    export_memories,
    hookimpl,
    import_memories,
    validate_store,
)
from tests.support.cli import Cli
from tests.support.doubles import NoteMapping, turtle, write_as_other_software

TEXTS = ("kept", "edited", "forgotten", "erased", "barred")
FILES = {
    "x.txt": "\n".join(TEXTS),
    "x.md": "\n\n".join(TEXTS),
    "x.csv": "\n".join(("text", *TEXTS)),
    "x.jsonl": "\n".join(json.dumps({"text": text}) for text in TEXTS),
    "mem0.json": json.dumps([{"id": text, "memory": text} for text in TEXTS]),
    "mcp.jsonl": "\n".join(
        json.dumps({"type": "entity", "name": t, "observations": []}) for t in TEXTS
    ),
}


def read_notes(source):
    for at, word in enumerate(source.file.read().decode().split()[1:], 1):
        put = Put(("c",), word, {"note": word}, source.user)
        yield Entry(f"word {at}", AdapterRecord("notes", "default", put))


def write_and_fail(contents, file):
    file.write(b"half")
    raise InvalidInputError("no")


class Notes:
    @hookimpl
    def solid_memory_mappings(self):
        return {"notes": NoteMapping()}

    @hookimpl
    def solid_memory_formats(self):
        return {
            "notes": Format(read=read_notes, recognises=lambda head: head.startswith("NOTES")),
            "failing": Format((".fail",), write=write_and_fail),
            "orphan": Format(read=lambda _: [Entry(1, AdapterRecord("gone", "a", None))]),
        }

    @hookimpl
    def solid_memory_write_policies(self):
        return {"no-passwords": lambda write: "no" if "password" in write.memory.text else None}


@pytest.mark.parametrize("name", FILES)
def test_importing_again_adds_nothing_and_revives_nothing(store, saved, name):
    file = saved(name, FILES[name])
    store.forget(store.create("Barred.", user="alice").id)
    first = Imported(5, imported=4, withheld=1)
    assert import_memories(store, file, user="alice", dry_run=True) == first
    assert import_memories(store, file, user="alice") == first
    ids = {memory.text: memory.id for memory in store.search(user="alice")}
    store.update(ids["edited"], text="newer")
    store.forget(ids["forgotten"])
    store.delete(ids["erased"])
    before, again = store.all(), Imported(5, unchanged=1, kept=1, withheld=3)
    assert import_memories(store, file, user="alice", dry_run=True) == again
    assert import_memories(store, file, user="alice") == again
    assert store.all() == before


def test_what_the_owner_erased_stays_so_under_any_label_and_in_any_format(quick, saved):
    quick.set_owners(["me"])
    import_memories(quick, saved("x.txt", "Takes tea"))
    [memory] = quick.all()
    assert View(quick, "notes", mapping=NoteMapping()).list(Scope(user="me"))[0].key == memory.id
    quick.delete(memory.id)
    file = saved("x.csv", "text,date\ntakes tea.,2026-01-01\nTakes tea,2026-01-02")
    assert import_memories(quick, file, user="me") == Imported(2, withheld=2)
    assert import_memories(quick, file, user="bob") == Imported(2, imported=2)


def test_a_plugins_format_gives_an_adapters_records(plugin, opened):
    plugin(Notes())
    store, reports = opened(":memory:"), []
    done = import_memories(
        store, io.BytesIO(b"NOTES tea wine"), user="bob", progress=lambda *r: reports.append(r)
    )
    assert (done.formats, done.seen_by, reports[-1]) == (["notes"], {"bob"}, (2, 2))
    assert View(store, "notes").get(("c",), "wine").value == {"note": "wine"}
    with pytest.raises(InvalidInputError, match="no format named 'notes' can write"):
        export_memories(store, io.BytesIO(), format="notes")
    with pytest.raises(PluginError, match="install solid-memory-gone"):
        import_memories(store, io.BytesIO(b""), format="orphan")


def test_one_refused_write_stops_all_and_leaves_no_copy(quick, plugin, opened, home, monkeypatch):
    quick.create_many([MemoryData("tea"), MemoryData("password")])
    export_memories(quick, export := io.BytesIO())
    plugin(Notes())
    store = opened(":memory:")
    monkeypatch.setattr(tempfile, "tempdir", str(home))
    for content in (b"tea\npassword", b"NOTES tea password", export.getvalue()):
        with pytest.raises(InvalidInputError, match=r"(line|word) [23]: the write policy"):
            import_memories(store, io.BytesIO(b"wine"), io.BytesIO(content))
    assert (store.all(), list(home.iterdir())) == ([], [])


def test_an_export_is_private_whole_and_replaces_nothing_unasked(quick, plugin, home):
    plugin(Notes())
    (file := home / "x.jsonl").write_text("mine")
    with pytest.raises(InvalidInputError, match="exists"):
        export_memories(quick, file)
    with pytest.raises(InvalidInputError, match="no"):
        export_memories(quick, file, format="failing", overwrite=True)
    assert (file.read_text(), list(home.iterdir())) == ("mine", [file])
    export_memories(quick, file, overwrite=True)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_the_commands_say_what_happened_and_who_will_see_it(home):
    cli, other = Cli("--store", "one"), Cli("--store", "two")
    tried = cli("import", "-", "--dry-run", input="Tea\x1b[2J\nTea\x1b[2J\n")
    assert tried.startswith("Would import 1 of 2 memories (list).\n       1  Repeats")
    assert ("nly MCP assistants" in tried, "Tea\\x1b" in tried) == (True, True)
    assert not (home / "one").exists()
    assert "act for alice will see" in cli("import", "-", "--user", "alice", input="Tea")
    assert cli("export", "x.md") == "Exported 1 memory as markdown.\n"
    assert "--overwrite" in cli.error("export", "x.md")
    assert ".jsonl" in cli.error("export", "x.pdf")
    assert "is empty" in cli.error("import", "-", input="")
    assert "can't read missing.csv" in cli.error("import", "missing.csv")
    assert "Here already" in cli("import", "-", input=cli("list", "--json"))
    other("import", "-", input=cli("export"))
    assert other.json("list") == cli.json("list")


def test_validate_names_each_document_that_breaks_the_shapes(opened, saved):
    store, cli = opened("store", shapes=MODEL_SHAPES), Cli("--store", "store")
    store.forget(store.create("", user="alice", about="https://x.example/", keywords=["a"]).id)
    View(store, "notes", mapping=NoteMapping()).put(("c",), "k", {"note": "a"}, None, {"m": [1]})
    assert cli("validate") == "Documents checked: 2. Failing: 0.\n"
    tagged = "[] sh:targetSubjectsOf <http://schema.org/text>; sh:property [ sh:minCount 1; "
    shapes = f"PREFIX sh: <http://www.w3.org/ns/shacl#> {tagged} sh:path <urn:x:tag> ] ."
    assert "urn:x:tag fails" in cli.run("validate", "--shapes", str(saved("s.ttl", shapes))).stdout
    unlabelled = "00000000-0000-8000-a000-000000000000"
    write_as_other_software(
        store, "late", turtle("private", "; <http://purl.org/dc/terms/created> 1")
    )
    write_as_other_software(store, unlabelled, turtle("private"))
    write_as_other_software(store, "broken", "private")
    result = cli.run("validate")
    assert (result.exit_code, "private" in result.stdout) == (1, False)
    assert "late: http://purl.org/dc/terms/created fails sh:Datatype" in result.stdout
    assert f"{unlabelled}: the subject fails sh:Or" in result.stdout
    assert len({problem.url for problem in validate_store(store)}) == 3


KILLED = """
import io, os, signal, sys
from solid_memory import MemoryStore, export_memories, import_memories

def die_at_the_end(done, total):
    if done == total:
        os.kill(os.getpid(), signal.SIGKILL)

store = MemoryStore(":memory:", embedder=None)
store.create("tea")
if sys.argv[1] == "export":
    export_memories(store, "x.jsonl", progress=die_at_the_end)
large = "".join(f"{n} {'tea' * 9000}\\n" for n in range(200))
import_memories(store, io.BytesIO(large.encode()), progress=die_at_the_end)
"""


@pytest.mark.parametrize("job", ["import", "export"])
def test_a_killed_job_leaves_no_copy_behind(tmp_path, job):
    (folder := tmp_path / "scratch").mkdir()
    environment = {**os.environ, "TMPDIR": str(folder)}
    done = subprocess.run([sys.executable, "-c", KILLED, job], cwd=folder, env=environment)
    assert (done.returncode, list(folder.iterdir())) == (-signal.SIGKILL, [])
