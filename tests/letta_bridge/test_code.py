import json
import os
import subprocess

import pytest

from solid_memory import FileMemory, InvalidInputError, SyncedFolder, copy_store
from solid_memory_letta import LettaCodeBridge
from tests.support.cli import Cli

FRONT = "---\nname: Human\ndescription: Who she is\n---\n"
STOCK = {"human.md": FRONT + "Not known yet.\n", "persona.md": FRONT + "I answer briefly.\n"}
FACTS = FRONT + "# Home\n\nLives in Oslo\n\n# Food\n\nTakes green tea\n"


class Checkout:
    def __init__(self, path, store):
        self.path, self.store = path, store

    def git(self, *arguments):
        command = ["git", "-c", "user.name=agent", "-c", "user.email=agent@example.org", *arguments]
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, check=True)
        return done.stdout

    def commit(self, files, message="edit"):
        for name, text in files.items():
            (self.path / name).write_text(text)
        self.git("add", *files)
        self.git("commit", "-m", message)

    def __getitem__(self, name):
        text = (self.path / name).read_text()
        assert text == self.git("show", f"HEAD:{name}")
        return text

    def sync(self, **options):
        report = LettaCodeBridge(self.store, self.path, name="code", user="alice").sync(**options)
        return [(event.action, event.name) for event in report.events]


@pytest.fixture
def machines(tmp_path, folder):
    """Two new agents, of which the first has learned something."""
    pair = [Checkout(tmp_path / name, folder) for name in ("one", "two")]
    for each in pair:
        each.path.mkdir()
        each.git("init")
        each.commit(STOCK, "chore: initialize local memory")
    pair[0].commit({"human.md": FACTS})
    assert pair[0].sync(dry_run=True) == pair[0].sync() != []
    assert pair[1].sync(dry_run=True) == pair[1].sync() == [("pushed", "human.md")]
    return pair


def test_sections_become_memories_but_for_the_personas(machines, folder):
    assert machines[1]["human.md"] == FACTS
    texts = sorted(memory.text for memory in folder.search())
    assert texts == ["Food\n\nTakes green tea", "Home\n\nLives in Oslo"]
    machines[0].commit({"persona.md": FRONT + "I am kind.\n"})
    assert [each.sync() for each in machines * 2][2:] == [[], []]
    assert machines[1]["persona.md"] == FRONT + "I am kind.\n"


def test_edits_merge_and_a_conflict_keeps_both_lines_and_one_description(machines):
    one, two = machines
    one.commit({"human.md": FACTS.replace("Oslo", "Lisbon").replace("she is", "it is")})
    two.commit({"human.md": FACTS.replace("Oslo", "Paris").replace("she is", "that is")})
    one.sync()
    assert ("conflict", "human.md") in two.sync()
    one.sync()
    merged = one["human.md"]
    assert (merged, merged.count("description:")) == (two["human.md"], 1)
    assert [town in merged for town in ("Oslo", "Lisbon", "Paris")] == [False, True, True]


def test_uncommitted_edits_are_neither_lost_nor_committed(machines):
    one, two = machines
    one.commit({"human.md": FACTS.replace("Oslo", "Lisbon"), "work.md": FRONT + "Uses npm\n"})
    one.sync()
    (two.path / "human.md").write_text(FACTS + "Has a cat\n")
    (two.path / "staged.md").write_text(FRONT)
    two.git("add", "staged.md")
    assert two.sync() == [("refused", "human.md"), ("pushed", "work.md")]
    assert two.git("status", "--short") == " M human.md\nA  staged.md\n"

    two.git("commit", "-am", "edit")
    two.sync()
    assert two["human.md"] == FACTS.replace("Oslo", "Lisbon") + "Has a cat\n"


def test_a_deletion_is_carried_over_and_links_and_binaries_are_left(machines):
    one, two = machines
    (one.path / "link.md").symlink_to("human.md")
    (one.path / "photo.png").write_bytes(b"\x89PNG")
    one.git("rm", "persona.md")
    one.git("add", ".")
    one.git("commit", "-m", "edit")
    assert (one.sync(), two.sync()) == ([("pulled", "persona.md")], [("removed", "persona.md")])
    assert two.git("ls-files") == "human.md\n"


def test_an_erased_project_is_not_uploaded_again_unasked(machines, folder):
    one, two = machines
    FileMemory(folder).erase("code")
    with pytest.raises(InvalidInputError, match="--missing upload or --missing drop"):
        one.sync()
    assert two.sync(missing="drop") == [("removed", "human.md")]
    assert folder.search() == []
    assert one.sync(missing="upload") == [("pulled", "human.md")]


def test_a_project_that_was_erased_and_filled_again_is_not_taken_for_the_old_one(machines, folder):
    one, two = machines
    FileMemory(folder).erase("code")
    one.commit({"human.md": FRONT + "Has a cat\n"})
    one.sync(missing="upload")
    with pytest.raises(InvalidInputError, match="--missing upload or --missing drop"):
        two.sync()
    two.sync(missing="drop")
    assert (two["human.md"], two.sync()) == (FRONT + "Has a cat\n", [])


@pytest.mark.parametrize("name", ["code", "code "])
def test_a_project_is_not_given_to_another_user(machines, folder, name):
    before = folder.search()
    with pytest.raises(InvalidInputError, match="code is about the user 'alice'"):
        LettaCodeBridge(folder, machines[1].path, name=name, user="bob").sync()
    assert folder.search() == before


def test_an_older_copy_of_the_store_undoes_no_edit(machines, folder, quick):
    one = machines[0]
    copy_store(folder, quick)
    one.commit({"human.md": FACTS + "Has a cat\n"})
    one.sync()
    one.store = quick
    with pytest.raises(InvalidInputError, match="an older copy"):
        one.sync()
    one.sync(missing="upload")
    assert (one["human.md"], one.sync()) == (FACTS + "Has a cat\n", [])


@pytest.mark.letta
def test_real_letta_code_takes_the_commits_into_its_prompt(letta_code, folder, tmp_path, home):
    def run(*arguments):
        env = {"PATH": os.defpath, "HOME": str(home)}
        env |= dict.fromkeys(["LETTA_CODE_OFFLINE", "DO_NOT_TRACK", "DISABLE_AUTOUPDATER"], "1")
        env |= {"LETTA_LOCAL_BACKEND_EXECUTOR": "deterministic"}
        command = [letta_code, "--backend", "local", "--output-format", "json", *arguments]
        return json.loads(subprocess.check_output(command, env=env, stdin=subprocess.DEVNULL))

    agent, backend = run("--new-agent", "-p", "Hello")["agent_id"], home / ".letta/lc-local-backend"
    memory, cli = backend / "memfs" / agent / "memory", Cli("--store", folder.location)
    sync = ("letta", "code", str(memory), "--name", "code", "--user", "alice")
    cli(*sync)
    assert folder.search(user="alice") != []

    edited = SyncedFolder(FileMemory(folder), tmp_path / "edited", "code")
    edited.sync()
    (tmp_path / "edited/human.md").write_text("Lives in Lisbon\n")
    (tmp_path / "edited/work: to do.md").write_bytes(b"Uses pnpm\r\n")
    (tmp_path / "edited/odd.md").write_text("---\ncolour: red\n---\nLikes red\n")
    edited.sync()
    result = cli.run(*sync)
    assert (result.exit_code, result.stdout.count("refused   file odd.md")) == (1, 1)
    assert Checkout(memory, folder).git("status", "--short") == ""

    run("--agent", agent, "--new", "-p", "Hello again")
    prompts = "".join(path.read_text() for path in backend.rglob("system-prompt.json"))
    assert [text in prompts for text in ("Lisbon", "pnpm", "Likes red")] == [True, True, False]

    FileMemory(folder).erase("code")
    cli(*sync, "--missing", "drop")
    assert (cli(*sync), folder.search(user="alice")) == ("Nothing changed.\n", [])
