"""Syncing a folder between two machines."""

import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from hypothesis import given, strategies as st

from solid_memory import (
    ConflictError,
    FileMemory,
    InvalidInputError,
    MemoryStore,
    SyncedFolder,
    copy_store,
    merge_text,
)
from tests.support.cli import Cli
from tests.support.doubles import files_holding
from tests.support.files import AWKWARD, OWNER, held, put, stored, write

NOTES = {"a.md": "one\ntwo\nthree\n", "b.md": "other\n"}


class Machine(SyncedFolder):
    def __init__(self, files, path):
        super().__init__(files, path, "notes")
        self.path = path

    def edit(self, texts, **options):
        write(self.path, texts)
        return self.sync(**options)


@pytest.fixture
def files(quick):
    return FileMemory(quick)


@pytest.fixture
def pair(files, home):
    one, two = Machine(files, home / "one"), Machine(files, home / "two")
    one.sync()
    one.edit(NOTES)
    two.sync()
    return one, two


@pytest.mark.main_job
def test_a_folder_makes_the_round_trip_and_the_agents_own_is_never_written(store, elsewhere, home):
    one, two = (
        Machine(FileMemory(store), home / "one"),
        Machine(FileMemory(elsewhere), home / "two"),
    )
    assert one.edit(AWKWARD).link == home / "one.synced"
    assert two.sync().pulled == sorted(AWKWARD)
    assert held(two.path) == AWKWARD
    two.edit({"empty.md": "filled\r\n"})
    one.sync()
    assert held(one.path) == AWKWARD
    one.edit({"late.md": "in the agent's own"})
    expected = AWKWARD | {"empty.md": "filled\r\n", "late.md": "in the agent's own"}
    assert held(home / "one.synced") == held(two.sync().link) == expected
    assert {path.stat().st_mode & 0o077 for path in two.path.resolve().rglob("*")} == {0}


def test_edits_of_different_files_and_lines_all_survive(pair):
    one, two = pair
    one.edit({"a.md": "ONE\ntwo\nthree\nfrom one\n", "c.md": "new"})
    (two.path / "b.md").unlink()
    done = two.edit({"a.md": "one\nTWO\nthree\nfrom two\n"})
    assert (done.pushed, done.conflicts) == ([("deleted", "b.md"), ("merged", "a.md")], [])
    merged = {"a.md": "ONE\nTWO\nthree\nfrom one\nfrom two\n", "c.md": "new"}
    assert held(one.sync().link) == held(two.path) == merged


def test_a_conflict_keeps_both_versions_and_says_so_until_it_is_settled(pair):
    one, two = pair
    one.edit({"a.md": "mine\n"})
    [copy] = two.edit({"a.md": "yours\n"}).conflicts
    assert one.sync().conflicts == [copy]
    assert held(one.path) == held(two.path) == NOTES | {"a.md": "mine\n", copy: "yours\n"}
    (one.path / copy).unlink()
    assert one.sync().conflicts == two.sync().conflicts == []


def test_an_edit_outlives_a_deletion_in_either_order(pair):
    one, two = pair
    (one.path / "a.md").unlink()
    one.edit({"b.md": "edited\n"})
    (two.path / "b.md").unlink()
    assert two.edit({"a.md": "edited\n"}).pushed == [("kept", "b.md"), ("restored", "a.md")]
    assert held(one.sync().link) == held(two.path) == dict.fromkeys(NOTES, "edited\n")


def test_a_late_edit_in_an_old_generation_is_picked_up_once(pair, files):
    one, two = pair
    with (one.path / "a.md").open("a") as still_open:
        two.edit({"a.md": "ONE\ntwo\nthree\n"})
        one.sync()
        still_open.write("late\n")
    assert held(one.sync().link)["a.md"] == "ONE\ntwo\nthree\nlate\n"
    one.edit({"a.md": "ONE\n"})
    assert (one.sync().pushed, stored(files)["a.md"]) == ([], "ONE\n")


@pytest.mark.parametrize("lose", ["link", "generation", "files", "home", "all but a new file"])
def test_a_lost_folder_deletes_nothing(pair, files, lose):
    one, _ = pair
    real, expected = one.path.resolve(), NOTES
    if lose == "link":
        one.path.unlink()
    else:
        shutil.rmtree(real.parent.parent if lose == "home" else real)
    if "file" in lose:
        real.mkdir()
    if "new" in lose:
        write(real, {"c.md": "new"})
        expected = NOTES | {"c.md": "new"}
    assert one.sync().link == one.path
    assert stored(files) == held(one.path) == expected


def test_an_own_folder_that_is_emptied_and_refilled_deletes_nothing(files, home):
    own = Machine(files, home / "own")
    own.edit(NOTES)
    shutil.rmtree(own.path)
    own.path.mkdir()
    own.sync()
    assert own.edit({"a.md": "two\n"}).pushed == []
    assert stored(files) == NOTES


def test_adopting_keeps_the_original_and_what_is_not_synced(pair, files, home):
    one, _ = pair
    own = Machine(files, home / "own")
    private = {".env": "secret", ".git/HEAD": "ref"}
    done = own.edit(private | {"a.md": "different\n"}, adopt=True)
    assert (done.link, done.left_out) == (own.path, [".env", ".git"])
    one.edit({"c.md": "new"})
    write(home / "own.original", {"late.md": "late"})
    own.sync()
    assert held(own.path) == private | stored(files)
    assert sorted(stored(files).values()) == sorted([*NOTES.values(), "different\n", "new", "late"])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: (folder / "link.md").symlink_to(folder / "a.md"), "link.md is a symbolic"),
        (lambda folder: (folder / "up").symlink_to(folder.parent), "up is a symbolic"),
        (lambda folder: os.mkfifo(folder / "pipe"), "pipe is not a regular"),
        (lambda folder: write(folder, {"A.md": ""}), "'A.md' and 'a.md'"),
        (lambda folder: write(folder, {"X/1": "", "x/2": ""}), "'X' and 'x'"),
        (lambda folder: write(folder, {"\xe9": "", "e\u0301": ""}), "one name"),
        (lambda folder: (folder / "old.md").write_bytes(b"caf\xe9"), "old.md is not UTF-8"),
        (lambda folder: write(folder, {"big.md": "x" * 2**21}), "big.md is over"),
    ],
)
def test_what_cannot_travel_is_refused_by_name(pair, files, make, cause):
    one, _ = pair
    make(one.path)
    with pytest.raises(InvalidInputError, match=cause):
        one.edit({"b.md": "edited"})
    assert stored(files) == NOTES


def test_names_from_two_machines_cannot_collide_but_a_name_can_change_case(pair, files):
    one, two = pair
    one.edit({"Todo.md": "one"})
    with pytest.raises(InvalidInputError, match=r"Todo\.md"):
        two.edit({"todo.md": "two"})
    (one.path / "Todo.md").rename(one.path / "TODO.md")
    one.sync()
    assert stored(files) == NOTES | {"TODO.md": "one"}
    put(files, "a.md/inner", "by another client")
    with pytest.raises(InvalidInputError, match="both a file and a folder"):
        one.stage()


@pytest.mark.parametrize("uploads", [True, False])
def test_an_erased_history_is_neither_put_back_nor_removed_here_unasked(pair, files, home, uploads):
    one, two = pair
    one.edit({"a.md": "kept\nzebra\n"})
    two.sync()
    write(one.path, {"a.md": "kept\n"})
    write(two.path, {"a.md": "kept\nzebra\nnew\n", "c.md": "new"})
    files.erase(OWNER)
    with pytest.raises(ConflictError, match="--missing"):
        one.sync()
    one.sync(missing="upload" if uploads else "drop")
    with pytest.raises(ConflictError, match="--missing"):
        two.sync()
    two.sync(missing="drop")
    assert held(two.path) == stored(files)
    expected = ["kept\nnew\n", "new", "other\n"] if uploads else ["new", "new\n"]
    assert sorted(stored(files).values()) == expected
    assert not any("zebra" in commit.file.text for commit in files.log(OWNER))
    assert files_holding(b"zebra", home) == []


def test_uploading_gives_what_was_last_pushed(files, home):
    own = Machine(files, home / "own")
    own.edit({"a.md": "zebra"})
    write(own.path, {"a.md": "clean", "b.md": "new"})
    own.push()
    files.erase(OWNER)
    own.sync(missing="upload")
    assert stored(files) == {"a.md": "clean", "b.md": "new"}


@pytest.mark.parametrize("later", [0, 1, 2, 7])
def test_a_store_that_went_on_from_a_backup_is_refused_and_can_be_merged(pair, quick, later):
    one, _ = pair
    with MemoryStore(":memory:") as backup:
        copy_store(quick, backup)
        one.edit({"a.md": "only here\n"})
        for number in range(later):
            put(FileMemory(backup), "a.md", f"there {number}\n")
        moved = Machine(FileMemory(backup), one.path)
        with pytest.raises(ConflictError, match="older copy"):
            moved.sync()
        [copy] = moved.sync(missing="upload").conflicts
        assert held(one.path)[copy] == "only here\n"


def test_going_on_with_one_side_of_a_conflict_makes_one_copy(files, home):
    own = Machine(files, home / "own")
    own.edit({"a.md": "old\n"})
    put(files, "a.md", "theirs\n")
    for number in range(3):
        [copy] = own.edit({"a.md": f"ours {number}\n"}).conflicts
    assert stored(files) == {"a.md": "theirs\n", copy: "ours 2\n"}


def test_late_files_that_are_not_synced_move_along_too(pair, files):
    one, two = pair
    write(old := one.path.resolve(), {".env": "1", ".skills/a": "a"})
    two.edit({"c.md": "new"})
    one.sync()
    write(old, {".env": "2", ".skills/b": "b"})
    [copy] = one.sync().conflicts
    private = {".env": "1", copy: "2", ".skills/a": "a", ".skills/b": "b"}
    assert held(one.sync().link) == stored(files) | private
    assert copy not in stored(files)


def test_a_folder_moves_to_a_copy_of_its_store(pair, quick, files):
    one, _ = pair
    for number in range(30):
        put(files, "c.md", str(number))
    with MemoryStore(":memory:") as copy:
        copy_store(quick, copy)
        assert Machine(FileMemory(copy), one.path).edit({"b.md": "on"}).pulled == ["c.md"]


def test_old_generations_go_once_they_are_idle(pair):
    one, two = pair
    generations = (first := two.path.resolve()).parent
    for number in range(9):
        one.edit({"a.md": str(number)})
        two.sync()
    assert len(list(generations.iterdir())) == 10
    write(first, {"late.md": "late"})
    with time_machine.travel(datetime.now(UTC) + timedelta(days=8)):
        two.sync()
    assert len(list(generations.iterdir())) == 7
    assert held(two.path)["late.md"] == "late"


def test_a_project_that_is_named_in_two_ways_is_not_erased():
    with MemoryStore() as store:
        put(files := FileMemory(store), "MEMORY.md", "kept")
        both = ("--name", "other", "--owner", OWNER.deployment, OWNER.project, OWNER.crew)
        assert "either --name or --owner" in Cli().error("files", "erase", "--yes", *both)
        assert stored(files) == {"MEMORY.md": "kept"}


def test_the_everyday_commands(home):
    cli = Cli("files")
    write(home / "own", {"a.md": "one\r\n", "skip/x.md": ""})
    assert "name" in cli.error("sync", "own")
    assert "Pushed a.md" in cli("push", "own", "--name", "my notes", "--exclude", "skip")
    assert "own.synced" in cli("sync", "own")
    cli("sync", "new", "--name", "my notes")
    assert "another folder" in cli.error("sync", "new", "--name", "other")
    write(home / "new", {"a.md": "two\x1b[0m\n"})
    assert cli("status", "new") == "Changed here: a.md\n"
    assert "-one\n+two" in cli("diff", "new")
    assert cli("sync", "new", "--quiet") == ""
    assert cli("status", "own") == "Changed elsewhere: a.md\nLeft out: skip\n"
    assert "+two" in cli("diff", "own", "--incoming")
    assert held(home / cli("stage", "own").strip()) == held(home / "new")
    assert held(home / "own.synced")["a.md"] == "one\r\n"
    cli("rm", "a.md")
    assert [each["change"] for each in cli.json("log", "a.md")] == ["deleted", "changed", "added"]
    assert "--at 2" in cli.error("show", "a.md")
    assert cli.run("show", "a.md", "--at", "1").stdout_bytes == b"one\r\n"
    assert "+two" in cli("show", "--at", "2", "--diff")
    assert [(each["name"], each["files"]) for each in cli.json("list")] == [("my notes", 0)]
    assert "files: 500" in cli("limits", "--files", "500")
    assert "--yes" in cli.error("erase", "--name", "my notes")
    cli("erase", "--name", "my notes", "--yes")
    assert cli.json("log") == []


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("a", "a\nb", "a\nc", "a\nc\nb"),
        ("a\r\nb", "A\r\nb", "a\r\nb\r\n", "A\r\nb\r\n"),
        ("a\nb\n", "\ufeffa\nb\n", "A\nb\n", "\ufeffA\nb\n"),
        ("a\n", "a\n\n# B\n", "a\n\n# C\n", "a\n\n# C\n\n# B\n"),
        ("a\n", "a\nb\n", "a\nc\nb\n", "a\nc\nb\n"),
        ("h\nx\nx\nt\n", "H\nx\nt\n", "h\nx\nt\n", None),
        ("T\na\nz\n", "U\na\na\nz\n", "T\na\na\nz\n", None),
        ("a\nb\n", "a\nb\nnew\n", "a\nB\nnew\n", None),
        ("", "```\nb\n```\n", "```\nc\n```\n", "```\nc\n```\n```\nb\n```\n"),
        ("a\nb\nc\n", "a\nc\n", "a\nB\nc\n", None),
        ("a\nb\n", "a\r\nb\r\n", "a\nB\n", "a\r\nB\r\n"),
    ],
)
def test_merges(base, ours, theirs, merged):
    assert merge_text(base, ours, theirs) == merged


EDITS = st.lists(st.sampled_from(["keep"] * 4 + ["drop", "change", "add"]), min_size=8, max_size=8)


@given(EDITS, EDITS)
def test_a_merge_has_each_new_line_once_and_none_that_was_removed(mine, yours):
    def edited(side, edits):
        kinds = {"keep": "{0}\n", "drop": "", "change": "{1}{0}\n", "add": "{0}\n{1}+{0}\n"}
        return "".join(kinds[edit].format(at, side) for at, edit in enumerate(edits))

    base, ours, theirs = edited("", ["keep"] * 8), edited("m", mine), edited("y", yours)
    old, one, other = (set(text.split()) for text in (base, ours, theirs))
    if (merged := merge_text(base, ours, theirs)) is None:
        assert any("keep" not in pair for pair in zip(mine, yours, strict=True))
    else:
        assert sorted(merged.split()) == sorted((one & other) | ((one | other) - old))
