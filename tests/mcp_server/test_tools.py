"""The tools, through the SDK's client."""

import asyncio
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
from mcp import Client
from mcp.types import Implementation

from solid_memory import (
    OWNER,
    FileMemory,
    InvalidInputError,
    MemoryData,
    Scope,
    SyncedFolder,
    View,
    hookimpl,
)
from solid_memory_mcp import MemoryServer
from tests.support.doubles import NoteMapping, turtle, write_as_other_software


class Expiring(NoteMapping):
    def to_draft(self, value):
        return super().to_draft(value)._replace(expires=datetime(2999, 1, 1, tzinfo=UTC))


class Assistant:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text

    async def texts(self, **arguments):
        return [memory["text"] for memory in (await self("recall", **arguments))["memories"]]


@asynccontextmanager
async def assistant(store, name="desk", **options):
    info = Implementation(name=name, version="1")
    async with Client(MemoryServer(store, **options), client_info=info) as client:
        yield Assistant(client)


async def test_two_assistants_share_the_owners_memory(store, elsewhere):
    async with assistant(store) as one, assistant(elsewhere, "editor") as two:
        chat = "https://chat.example/7"
        saved = await one("remember", text=" Takes tea ", tags=["food"], conversation=chat)
        [found] = (await two("recall", query="what does she drink, tea?"))["memories"]
        assert (found["id"], found["tags"]) == (saved["id"], ["food"])
        assert (found["written_by"], found["conversation"]) == ("mcp/desk", chat)

        await two("update", id=found["id"], version=found["version"], text="Takes coffee")
        stale = await one.error("update", id=saved["id"], version=saved["version"], text="Milk")
        assert "has changed" in stale
        now = await one("get", id=saved["id"])
        assert now["text"] == "Takes coffee"
        await one("update", id=now["id"], version=now["version"], text="Takes black coffee")
        memory = store.get(saved["id"])
        assert (memory.keywords, memory.generated_by) == (("food",), chat)

        await two("forget", id=saved["id"])
        assert await one.texts() == []
        assert "no memory" in await one.error("get", id=saved["id"])
        assert "forgotten" in await one.error("remember", text="takes black coffee.")
        assert [(m.text, m.is_forgotten) for m in store.all()] == [("Takes black coffee", True)]


async def test_the_owners_other_agents_and_labels_are_one_person(quick):
    quick.set_owners(["alice"])
    notes = View(quick, "notes", mapping=NoteMapping())
    notes.put((), "k", {"note": "from notes"}, "alice")
    async with assistant(quick) as owner, assistant(quick, user="alice") as alice:
        first = await owner("remember", text="as the owner")
        second = await alice("remember", text="as alice")
        await alice("update", id=first["id"], version=first["version"], text="one")
        await owner("update", id=second["id"], version=second["version"], text="two")
        assert await owner.texts() == await alice.texts() == ["two", "one", "from notes"]
    assert [memory.user for memory in quick.all()] == ["alice", "(owner)", "alice"]
    assert len(notes.list(Scope((), "alice"))) == 3


@pytest.mark.parametrize("user", [None, "alice"])
async def test_no_argument_reaches_another_users_memories(quick, user):
    async with assistant(quick, user="bob") as bob, assistant(quick, user=user) as other:
        await bob("remember", text="Bob's tea")
        quick.create("Bob's tea too", user="bob")
        View(quick, "notes", mapping=NoteMapping()).put((), "k", {"note": "app state tea"})
        before = quick.all()
        assert await other.texts() == await other.texts(query="tea") == []
        assert "takes only" in await other.error("recall", user="bob")
        assert "takes only" in await other.error("remember", text="x", user="bob")
        for memory in before:
            edit = {"version": memory.etag[:8], "text": "x"}
            for tool, more in (("get", {}), ("forget", {}), ("update", edit)):
                assert "no memory" in await other.error(tool, id=memory.id, **more)
        assert quick.all() == before
        assert (await other("remember", text="Bob's tea"))["status"] == "remembered"


async def test_tools_say_what_they_do_and_read_only_has_three(quick):
    async with assistant(quick) as full, assistant(quick, read_only=True) as reader:
        tools = {tool.name: tool for tool in (await full.client.list_tools()).tools}
        offered = [tool.name for tool in (await reader.client.list_tools()).tools]
        assert offered == ["recall", "context", "get"]
        await reader.error("remember", text="x")
    assert quick.all() == []
    assert {
        n: (t.annotations.read_only_hint, t.annotations.destructive_hint) for n, t in tools.items()
    } == {
        "recall": (True, False),
        "context": (True, False),
        "get": (True, False),
        "remember": (False, False),
        "update": (False, True),
        "forget": (False, True),
    }
    assert all(tool.description and tool.output_schema for tool in tools.values())


async def test_a_text_is_stored_once_even_by_parallel_calls(quick):
    async with assistant(quick) as one:
        saved = await asyncio.gather(*(one("remember", text=t) for t in ["Tea", "tea."] * 4))
    assert {each["id"] for each in saved} == {memory.id for memory in quick.all()}
    assert len(quick.all()) == 1


async def test_a_fact_is_not_left_to_a_record_that_will_expire(quick):
    notes = View(quick, "notes", mapping=Expiring())
    notes.put((), "k", {"note": "Takes tea"}, OWNER)
    async with assistant(quick) as one:
        saved = [await one("remember", text="Takes tea") for _ in range(2)]
    assert [each["status"] for each in saved] == ["remembered", "already known"]
    assert quick.get(saved[1]["id"]).expires is None


async def test_null_is_the_same_as_leaving_an_argument_out(quick):
    async with assistant(quick) as one:
        await one("remember", text="Tea", tags=None, conversation=None)
        assert await one.texts(query=None, tag=None, limit=None, offset=None) == ["Tea"]


@pytest.mark.parametrize("text", ["null", "[1, 2]", '{"a": 1}', "42", '"quoted"'])
async def test_text_that_looks_like_json_stays_text(quick, text):
    async with assistant(quick) as one:
        await one("remember", text=text, tags=[text])
        assert await one.texts(tag=text) == [text]


async def test_answers_are_bounded_and_paging_misses_nothing(quick):
    made = quick.create_many(MemoryData(f"{n} " + "word " * 500) for n in range(60))
    seen, offset = [], 0
    async with assistant(quick) as one:
        while offset is not None:
            result = await one.client.call_tool("recall", {"limit": 50, "offset": offset})
            assert len(result.content[0].text) < 30_000
            seen += result.structured_content["memories"]
            offset = result.structured_content["next_offset"]
    assert [each["id"] for each in seen] == [memory.id for memory in reversed(made)]
    assert {(each["version"], each["next_offset"]) for each in seen} == {(None, 1000)}


async def test_a_long_memory_is_read_in_parts_and_never_replaced_by_one(quick):
    memory = quick.create("".join(map(str, range(7000))))
    text, offset = "", 0
    async with assistant(quick) as one:
        while offset is not None:
            part = await one("get", id=memory.id, offset=offset)
            text, offset = text + part["text"], part["next_offset"]
        edit = {"id": memory.id, "version": memory.etag[:8], "text": "short"}
        assert "too long" in await one.error("update", **edit)
    assert text == memory.text == quick.get(memory.id).text


async def test_tags_change_only_on_own_memories(quick):
    foreign = quick.create("By hand", keywords=["a"])
    async with assistant(quick) as one:
        own = await one("remember", text="Own", tags=["a"])
        await one("update", id=own["id"], version=own["version"], text="Own", tags=["b"])
        edit = {"id": foreign.id, "version": foreign.etag[:8], "text": "By hand"}
        assert "only its text" in await one.error("update", **edit, tags=["b"])
        assert (await one("update", **edit, tags=["a"]))["status"] == "unchanged"
        assert (await one.texts(tag="a"), await one.texts(tag="b")) == (["By hand"], ["Own"])


async def test_another_solid_apps_memory_is_updated_by_its_name(store):
    write_as_other_software(store, "preferences", turtle("Light theme"))
    async with assistant(store) as one:
        found = await one("get", id="preferences")
        await one("update", id="preferences", version=found["version"], text="Dark theme")
    assert [(memory.id, memory.text) for memory in store.all()] == [("preferences", "Dark theme")]


@pytest.mark.parametrize("user", [None, "alice", "bob"])
async def test_an_update_to_a_forgotten_text_changes_nothing(quick, user):
    quick.set_owners(["alice"])
    quick.forget(quick.create("Smokes", user="bob" if user == "bob" else None).id)
    quick.forget(quick.create("Rows", user="carol").id)
    lost = quick.create("Drinks", user=user or "alice")
    write_as_other_software(quick, lost.id, turtle("Drinks"))
    quick.forget(lost.id)
    foreign = quick.create("By hand", user=user)
    async with assistant(quick, user=user) as one:
        own = await one("remember", text="Own")
        before = quick.all()
        for id, version in ((own["id"], own["version"]), (foreign.id, foreign.etag[:8])):
            for text in ("smokes.", "Drinks"):
                assert "forgotten" in await one.error("update", id=id, version=version, text=text)
        assert quick.all() == before
        await one("update", id=own["id"], version=own["version"], text="Rows")


async def test_a_files_section_is_not_updated(quick):
    folder = SyncedFolder(files := FileMemory(quick), "memory", "notes")
    folder.sync()
    Path("memory/MEMORY.md").write_text("# Sport\nRows\n")
    folder.sync()
    files.remember("notes")
    async with assistant(quick) as one:
        [found] = (await one("recall", query="*"))["memories"]
        edit = {"id": found["id"], "version": found["version"], "text": "Sails"}
        assert "from a file" in await one.error("update", **edit)


async def test_forgetting_covers_the_copies(quick):
    first, second = quick.create("Smokes"), quick.create("smokes.")
    async with assistant(quick) as one:
        await one("forget", id=first.id)
    assert quick.get(second.id).is_forgotten


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("remember", {"text": "  "}, "done. text: String should have at least 1"),
        ("remember", {"text": "x" * 10_001}, "at most 10000"),
        ("remember", {"text": "x", "conversation": "c" * 301}, "at most 300"),
        ("remember", {"text": "My password is x"}, "it holds a password"),
        ("recall", {"limit": 51}, "50"),
        ("get", {"id": "../settings/owners"}, "directly in the store"),
    ],
)
async def test_a_bad_call_is_told_why(opened, plugin, tool, arguments, cause):
    class NoPasswords:
        @hookimpl
        def solid_memory_write_policies(self):
            return {"p": lambda w: "it holds a password" if "password" in w.memory.text else None}

    plugin(NoPasswords())
    store = opened(":memory:")
    async with assistant(store) as one:
        assert cause in await one.error(tool, **arguments)
    assert store.all() == []


@pytest.mark.parametrize(
    "options", [{"user": ""}, {"user": "*"}, {"user": "(owner)"}, {"app": " "}]
)
def test_a_blank_or_wildcard_never_falls_back_to_the_owner(quick, options):
    with pytest.raises(InvalidInputError):
        MemoryServer(quick, **options)
