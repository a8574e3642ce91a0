import subprocess
import sys
from datetime import datetime

import pytest

from solid_memory import FileMemory, MemoryStore, View, owner_of
from tests.support.cli import Cli
from tests.support.doubles import NoteMapping
from tests.support.files import put


@pytest.fixture
def cli():
    return Cli()


def test_recall_finds_by_meaning_explains_itself_and_can_do_without_the_model(cli):
    cli("add", "Has a golden retriever")
    cli("add", "Is an accountant")
    assert cli("index") == "Embedded 2 memories.\n"
    assert "retriever [meaning +" in cli("recall", "Any pets?", "--explain")
    assert list(cli.json("recall", "retriever")[0]["signals"]) == [
        "keywords",
        "meaning",
        "every word",
    ]
    assert cli.json("recall", "Any pets?", "--no-model") == []


def test_a_memorys_whole_life(location):
    cli = Cli("--store", location, "--allow-public")
    [made] = cli.json("add", "Takes green tea", "--user", "alice", "-k", "drink")
    cli("add", "Takes red wine", "--user", "bob")
    short = made["id"][:8]
    assert (made["user"], made["keywords"], made["is_forgotten"]) == ("alice", ["drink"], False)
    assert cli.json("get", short) == cli.json("get", made["url"]) == [made]
    assert cli.json("list", "--user", "alice") == cli.json("search", "GREEN") == [made]
    [hit] = cli.json("recall", "which", "tea?", "--no-model")
    assert (hit["id"], hit["score"] > 0) == (made["id"], True)

    assert cli.texts("edit", short, "Takes black tea") == ["Takes black tea"]
    assert "has changed" in cli.error("edit", short, "--text", "x", "--if-match", made["etag"])
    assert cli.json("edit", short, "--no-keywords")[0]["keywords"] == []

    cli("forget", short)
    assert cli.texts("list") == ["Takes red wine"]
    assert "(forgotten) Takes black tea" in cli("list", "--include-forgotten")
    cli("unforget", short)
    assert cli.texts("list", "-k", "drink") == []
    assert len(cli.json("list")) == 2

    assert cli("delete", short) == "Erased 1 memory.\n"
    assert "no memory" in cli.error("get", made["id"])


def test_erasing_all_of_a_users_needs_a_yes_and_takes_forgotten_ones(cli):
    cli("add", "his", "--user", "bob")
    cli("add", "hers", "--user", "alice")
    cli("forget", cli.json("add", "forgotten", "--user", "alice")[0]["id"])
    assert "2 memories about alice" in cli.error("delete", "--user", "alice")
    assert cli("delete", "--user", "alice", "--yes") == "Erased 2 memories.\n"
    assert cli.texts("list", "--include-forgotten") == ["his"]


def test_an_erased_user_does_not_return_with_the_next_file(cli, home):
    with MemoryStore() as store:
        for project, user in (("hers", "alice"), ("his", "bob")):
            FileMemory(store).remember(project, user)
            put(FileMemory(store), "a.md", f"{project} one", owner_of(project))
        View(store, "notes", mapping=NoteMapping()).put(("alice", "health"), "k", {"note": "kept"})
    said = cli.run("delete", "--user", "alice", "--yes").stderr
    assert "hers no longer become memories about alice" in said
    assert "notes/default, the key 'k' in alice/health" in said
    with MemoryStore() as store:
        for project in ("hers", "his"):
            put(FileMemory(store), "a.md", f"{project} two", owner_of(project))
    assert cli.texts("list") == ["kept", "his two"]


def test_erasing_at_a_mistyped_address_is_an_error(server):
    cli = Cli("--store", server.container() + "mistyped/")
    assert "there is no store" in cli.error("delete", "--user", "alice", "--yes")


def test_the_stores_option_is_asked_for_before_the_command(cli):
    assert cli.error("list", "--store", "x") == "Error: --store goes before the command"


def test_init_saves_the_owners_labels_and_the_default_store(cli, home):
    assert "only MCP assistants" in cli("add", "in the data folder")
    cli("init", "chosen", "--owner", "alice", "--owner", "a@example.org")
    assert "act for alice or a@example.org will see it" in cli("add", "mine")
    assert "act for bob will see it" in cli("add", "his", "--user", "bob")
    assert "alice or a@example.org" in cli("init")
    Cli("--store", "other")("init")
    with MemoryStore() as store:
        assert store.location == str(home / "chosen")
        assert [memory.text for memory in store.all()] == ["mine", "his"]


def test_the_owner_finds_an_apps_record_by_its_key_and_sees_who_hid_it(cli):
    key = "7d444840-9dc0-41d1-b245-5ffdce74fad2"
    with MemoryStore() as store:
        made = View(store, "notes", mapping=NoteMapping()).put(("c",), key, {"note": "x"}, "al")
        View(store, "notes", "other", mapping=NoteMapping()).delete(("c",), made.id, "al")
    assert cli.json("get", key)[0]["hidden_from"] == ["notes/other"]
    assert cli.json("edit", key, "--unhide")[0]["hidden_from"] == []


def test_the_owner_is_told_what_a_command_left(cli):
    cli("init", "--owner", "alice")
    cli("forget", cli.json("add", "Likes jazz", "--user", " alice")[0]["id"])
    assert "No agent will see it" in cli("add", "likes jazz", "--user", "alice")
    assert "no user" in cli.run("delete", "--user", "alice", "--yes").stderr
    assert cli.json("list", "--include-forgotten") == []


def test_a_table_shows_text_as_text(cli):
    [made] = cli.json("add", "[bold]x[/] :smile: \x1b[2J\nline \u202e", "--user", "a\x07")
    heading, row = cli("list").splitlines()
    assert heading.split() == ["ID", "CREATED", "USER", "TEXT"]
    assert row.startswith(made["id"][:8])
    assert row.endswith(r"a\x07  [bold]x[/] :smile: \x1b[2J line \u202e")
    assert cli("get", made["id"]).endswith("\\x1b[2J\nline \\u202e\n")


def test_ids_that_start_alike_are_shown_whole_and_must_be_given_whole(cli):
    with MemoryStore() as store:
        view = View(store, "notes", mapping=NoteMapping())
        view.put(("c",), "k", {"note": "old"})
        store.forget(store.all()[0].id)
        view.put(("c",), "k", {"note": "new"})
        new = store.all()[1]
    assert new.id in cli("list")
    assert "could be" in cli.error("delete", new.id[:8])


def test_a_date_means_the_whole_local_day(cli):
    for when in ("2026-05-01T23:30", "2026-05-02 00:00", "2026-05-02T23:30", "2026-05-03"):
        [made] = cli.json("add", when, "--created", when)
        assert datetime.fromisoformat(made["created"]) == datetime.fromisoformat(when).astimezone()
    found = cli.texts("list", "--since", "2026-05-02", "--until", "2026-05-02")
    assert found == ["2026-05-02 00:00", "2026-05-02T23:30"]
    assert cli.texts("list", "--limit", "1") == ["2026-05-03"]


@pytest.mark.parametrize("piped", ["é\nb", "é\nb\n", "\ufeffé\r\nb\r\n\r\n"])
def test_piped_text_is_the_same_however_it_was_saved(cli, piped):
    assert cli.json("add", "-", input=piped.encode())[0]["text"] == "é\nb"


@pytest.mark.parametrize(
    ("arguments", "piped", "cause"),
    [
        (["add", " "], None, "empty"),
        (["add", "-"], "é".encode("utf-16"), "not UTF-8"),
        (["add", "-"], "tea".encode("utf-16-le"), "not UTF-8"),
        (["add", "x", "--about", "tea"], None, "not an http(s) IRI"),
        (["list", "--since", "1/2/2026"], None, "not a time"),
        (["list", "--user", ""], None, "blank"),
        (["get", "../x"], None, "does not name a document"),
        (["forget", "abcdef"], None, "no memory"),
        (["delete"], None, "either ids or --user"),
        (["--store", "mistyped", "list"], None, "no store at mistyped"),
        (["init", ":memory:"], None, "would be gone"),
        (["lst"], None, "No such command"),
    ],
)
def test_an_error_is_one_line_that_names_the_cause(cli, arguments, piped, cause):
    assert cause in cli.error(*arguments, input=piped)
    assert cli.json("list") == []


def test_forgetting_covers_a_copy_under_another_of_the_owners_labels(tmp_path):
    cli = Cli("--store", str(tmp_path))
    cli("init", "--owner", "alice")
    [one], [other] = cli.json("add", "Takes tea"), cli.json("add", "takes tea.", "-u", "alice")
    cli("forget", one["id"])
    assert cli.json("get", other["id"])[0]["is_forgotten"]


def test_piped_output_is_utf_8_whatever_the_code_page(tmp_path, monkeypatch):
    Cli("--store", str(tmp_path))("add", "お茶", "--created", "1950-01-01")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "solid_memory", "--store", tmp_path, "list"]
    assert "お茶" in subprocess.run(command, capture_output=True, check=True).stdout.decode()


def test_the_default_store_is_never_the_folder_of_the_login(home, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "data"))
    Cli()("add", "Takes tea")
    assert (home / "data/solid-memory/store/memory.sqlite").exists()
