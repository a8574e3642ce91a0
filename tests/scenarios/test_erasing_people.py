"""Erasing and exporting a person takes all that is theirs, and passes over nothing in silence."""

import io
import json
import pickle
from pathlib import Path

import pytest

from solid_memory import (
    OWNER,
    FileMemory,
    Fleet,
    InvalidInputError,
    UnclaimedError,
    export_memories,
    owner_of,
)
from solid_memory_langchain import SolidStore, to_label
from tests.guarantees.apps import mem0_with
from tests.support.cli import Cli
from tests.support.doubles import WordEmbedder, files_holding
from tests.support.files import put
from tests.support.mem0 import ScriptedLlm, add

HERS = [
    (("memories", "alice"), "k"),
    (("alice", "memories"), "k"),
    (("memories", "alice", "facts"), "k"),
    (("users", "alice"), "k"),
    (("users", "alice", "notes", "2027"), "k"),
]
UNCLAIMED = [
    (("alice", "preferences"), "k"),
    (("acme", "alice", "memories"), "k"),
    (("users",), "alice"),
]
OTHERS = [
    (("memories", "bob"), "alice"),
    (("memories", "bob", "friends"), "alice"),
    (("users", "alice2"), "k"),
    (("malice",), "alices"),
]


def fill(app, places, word="SECRET"):
    for namespace, key in places:
        app.put(namespace, key, {"text": f"{word} in {namespace}"})


def places_in(store):
    return sorted((memory.collection, memory.key) for memory in store.all())


def cli_on(store):
    return Cli("--store", store.location, "--allow-public")


def test_what_is_hers_goes_and_what_may_be_is_listed_until_it_is_asked_for(store, tmp_path, home):
    app = SolidStore(store)
    fill(app, HERS + UNCLAIMED)
    fill(app, OTHERS, "Kept")
    store.forget(store.create("SECRET and forgotten", user="alice").id)

    with pytest.raises(UnclaimedError, match="3 with no user may be theirs") as raised:
        store.erase_user("alice")
    receipt = pickle.loads(pickle.dumps(raised.value)).receipt
    assert len(receipt.erased) == len(HERS) + 1
    assert sorted((each.collection, each.key) for each in receipt.unclaimed) == sorted(UNCLAIMED)
    assert places_in(store) == sorted(UNCLAIMED + OTHERS)

    receipt = store.erase_user("alice", unclaimed=True)
    assert (len(receipt.erased), receipt.unclaimed) == (3, ())
    assert "memories/bob/friends" in receipt.remains[0]
    assert places_in(store) == sorted(OTHERS)
    assert files_holding(b"SECRET", tmp_path, home) == []


def test_the_command_fails_while_unclaimed_records_remain_and_prints_its_receipt(store):
    fill(SolidStore(store), HERS + UNCLAIMED)
    cli = cli_on(store)
    first = cli.run("delete", "--user", "alice", "--yes", "--json")
    receipt = json.loads(first.stdout)
    assert (first.exit_code, len(receipt["erased"])) == (1, len(HERS))
    assert {"collection": ["users"], "key": "alice"}.items() <= next(
        each for each in receipt["unclaimed"] if each["key"] == "alice"
    ).items()
    again = cli.run("delete", "--user", "alice", "--yes")
    assert again.exit_code == 1
    assert "alice/preferences" in again.stderr
    assert cli("delete", "--user", "alice", "--unclaimed", "--yes") == "Erased 3 memories.\n"
    assert store.all() == []


def test_an_export_holds_what_an_erasure_would_take(store):
    fill(SolidStore(store), HERS + UNCLAIMED + OTHERS)
    done = export_memories(store, io.BytesIO(), user="alice")
    assert (done.memories, done.unclaimed) == (len(HERS), len(UNCLAIMED))
    text = cli_on(store)("export", "--user", "alice", "--unclaimed", "--format", "csv")
    assert text.count("SECRET") == len(HERS + UNCLAIMED)
    assert "bob" not in text


def test_what_belongs_to_her_is_not_thereby_shared(store):
    fill(SolidStore(store), HERS[2:])
    assert SolidStore(store, app="other").search(("memories", "alice")) == []


def test_a_pattern_that_is_added_later_claims_what_is_stored_but_does_not_share_it(store):
    fill(SolidStore(store), UNCLAIMED[:1])
    SolidStore(store, shared=[("{user}", "preferences")])
    assert SolidStore(store, app="other").search(("memories", "alice")) == []
    assert len(store.erase_user("alice").erased) == 1


def test_an_id_that_no_label_can_hold_is_found_in_its_escaped_form(quick):
    label = to_label("ann.lee@example.com")
    fill(SolidStore(quick), [(("users", label), "k"), (("orders", label), "k")])
    found = quick.find_user("ann.lee@example.com")
    assert [len(found.memories), len(found.unclaimed)] == [1, 1]


def test_all_of_a_one_person_apps_items_are_that_persons(quick):
    fill(SolidStore(quick, user="alice"), [(("memories",), "k"), (("settings",), "k")])
    assert len(quick.erase_user("alice").erased) == 2


def test_her_label_in_someone_elses_namespace_is_named_but_not_taken(quick):
    fill(SolidStore(quick), [(("memories", "acme", "alice"), "k")])
    receipt = quick.erase_user("alice", unclaimed=True)
    assert receipt.erased == ()
    assert "memories/acme/alice" in receipt.remains[0]


def test_a_followed_file_does_not_bring_her_back_and_its_history_is_named(store):
    files, notes = FileMemory(store), owner_of("notes")
    put(files, "a.md", "Takes tea\n", notes)
    files.remember(notes, "alice")
    [sentence] = store.erase_user("alice").remains
    assert "notes" in sentence
    assert "files erase" in sentence
    put(files, "a.md", "Takes coffee\n", notes)
    assert store.all() == []


def test_a_running_mem0_drops_her_chat_even_if_it_led_to_no_memory(store, elsewhere):
    mem0, llm = mem0_with(WordEmbedder(), store), ScriptedLlm()
    mem0.llm = llm
    for user in ("alice", "bob"):
        mem0.add(f"The secret of {user}", user_id=user)
    add(mem0, "Has a dog", user_id="cy")
    assert "history_db_path" in elsewhere.erase_user("alice").remains[0]
    llm.prompts.clear()
    for user in ("alice", "bob"):
        mem0.add("Hello again", user_id=user)
    assert ["The secret of" in prompt for prompt in llm.prompts] == [False, True]


def test_one_of_the_owners_labels_is_not_all_of_the_owner(quick):
    quick.set_owners(["me", "work"])
    for user in (None, "me", "work", "bob"):
        quick.create("A fact", user=user)
    receipt = quick.erase_user("me")
    assert len(receipt.erased) == 1
    assert "owner's labels" in receipt.remains[0]
    quick.erase_user(OWNER)
    assert [memory.user for memory in quick.all()] == ["bob"]


@pytest.mark.parametrize("user", ["*", " ", None])
def test_an_erasure_must_name_one_user(quick, user):
    with pytest.raises(InvalidInputError):
        quick.erase_user(user)


@pytest.fixture
def fleet(location):
    def store_for(user):
        return f"{location.rstrip('/')}/{user.encode().hex()}/"

    with Fleet(store_for, store_for("_app"), allow_public=True, embedder=None) as fleet:
        yield fleet


def test_a_fleet_erases_her_store_the_fallback_and_the_directory(fleet, tmp_path, home):
    app, mem0 = SolidStore(fleet), mem0_with(WordEmbedder(), fleet)
    fill(app, HERS + UNCLAIMED)
    add(mem0, "SECRET fact", user_id="alice", agent_id="coach")
    bobs = add(mem0, "Has a dog", user_id="bob")
    with pytest.raises(UnclaimedError):
        mem0.erase_user("alice")
    assert len(app.erase_user("alice", unclaimed=True).erased) == len(UNCLAIMED)
    assert files_holding(b"SECRET", tmp_path, home) == files_holding(b"alice", tmp_path, home) == []
    assert mem0.get(bobs)["memory"] == "Has a dog"
    app.put(("alice", "memories"), "k", {"text": "Is back"})
    assert len(app.search(("alice",))) == 1


def test_a_pattern_added_to_a_fleet_takes_the_stored_items_along(fleet):
    where, old = ("alice", "preferences"), SolidStore(fleet)
    for key in ("theme", "language", "forgotten"):
        old.put(where, key, {"text": f"Her {key}"})
    created = old.get(where, "theme").created_at
    old.store.forget(old.store.search(text="forgotten")[0].id)

    new = SolidStore(fleet, shared=[("{user}", "preferences")])
    assert new.get(where, "theme").created_at == created
    assert sorted(item.key for item in new.search(("alice",))) == ["language", "theme"]
    assert old.store.search(text="Her", include_forgotten=True) == []
    new.put(where, "again", {"text": "Her forgotten"})
    assert new.get(where, "again") is None


def test_a_store_that_can_not_be_opened_fails_only_its_own_users_calls(tmp_path):
    homes = {"alice": tmp_path / "alice"}
    with Fleet(homes.__getitem__, tmp_path / "app") as fleet:
        fill(SolidStore(fleet), [((user, "notes"), "k") for user in ("aaron", "alice")])
        app = SolidStore(fleet, shared=[("{user}", "notes")])
        assert app.get(("alice", "notes"), "k")
        with pytest.raises(KeyError):
            app.get(("aaron", "notes"), "k")
        homes["aaron"] = Path(tmp_path, "aaron")
        assert app.get(("aaron", "notes"), "k")


@pytest.mark.parametrize("first", ["get", "erase"])
def test_a_pattern_with_a_tenant_takes_items_out_of_the_store_that_the_defaults_chose(fleet, first):
    where = ("memories", "acme", "alice")
    fill(SolidStore(fleet), [(where, "k")])
    app = SolidStore(fleet, shared=[("memories", "{tenant}", "{user}")])
    assert first == "erase" or app.get(where, "k")
    assert len(app.erase_user("alice", tenant="acme").erased) == 1
    assert fleet.open("acme").store.all() == []


def test_a_tenants_unclaimed_records_are_only_those_that_name_the_tenant(quick):
    fill(SolidStore(quick), [((tenant, "1", "prefs"), "k") for tenant in ("acme", "globex")])
    receipt = quick.erase_user("1", tenant="acme", unclaimed=True)
    assert places_in(quick) == [(("globex", "1", "prefs"), "k")]
    assert "globex/1/prefs" in receipt.remains[0]
