"""A scope that an app chose is kept: mem0's agents, and tenants."""

import asyncio

import pytest
from hypothesis import given, strategies as st
from langchain_core.embeddings import DeterministicFakeEmbedding
from mcp import Client

from solid_memory import Fleet, InvalidInputError, in_tenant, literal_user, split_tenant
from solid_memory_langchain import SolidStore, SolidVectorStore, memory_tools
from solid_memory_mcp import MemoryServer
from solid_memory_mem0 import SolidMemory
from tests.guarantees.apps import mem0_with
from tests.support.cli import Cli
from tests.support.doubles import WordEmbedder
from tests.support.mem0 import ScriptedLlm, add, texts

BY_TENANT = [("{tenant}", "{user}", "memories")]
ONE = {"user_id": "1"}


def mem0_on(store, **settings):
    config = mem0_with(WordEmbedder(), store).config
    config.vector_store.config = config.vector_store.config.model_copy(update=settings)
    return SolidMemory(config)


def found(app, namespace):
    return sorted(item.value["text"] for item in app.search(namespace))


def test_a_mem0_agents_memory_is_private_unless_its_app_opts_in(store):
    therapy, other = {"user_id": "alice", "agent_id": "therapy"}, mem0_on(store, app="other")
    add(mem0_on(store), "Is anxious", **therapy)
    assert found(SolidStore(store), ("memories", "alice")) == []
    assert texts(other.search("anxious", filters=therapy)) == []
    assert texts(mem0_on(store).search("anxious", filters=therapy)) == ["Is anxious"]

    add(mem0_on(store, share_agent_memories=True), "Is calm", **therapy)
    store.create("Is calm at sea", user="alice")
    assert found(SolidStore(store), ("memories", "alice")) == ["Is calm", "Is calm at sea"]
    assert len(texts(other.search("calm", filters=therapy))) == 2
    travel = {**therapy, "agent_id": "travel"}
    assert texts(other.search("calm", filters=travel)) == ["Is calm at sea"]


@pytest.mark.parametrize("pattern", ["{tenant}", "*"])
def test_equal_ids_in_two_tenants_are_two_people(store, pattern):
    shared = [(pattern, "{user}", "memories")]
    app, other = (SolidStore(store, app=name, shared=shared) for name in ("one", "two"))
    for tenant in ("acme", "globex"):
        app.put((tenant, "1", "memories"), "k", {"text": f"Works at {tenant}"})
    store.create("Has no tenant", user="1")
    add(mem0_on(store, tenant="acme"), "Takes tea", **ONE)

    assert found(other, ("acme", "1", "memories")) == ["Takes tea", "Works at acme"]
    assert found(other, ("globex", "1", "memories")) == ["Works at globex"]
    assert texts(mem0_on(store).get_all(filters=ONE)) == ["Has no tenant"]

    receipt = store.erase_user("1", tenant="acme")
    assert len(receipt.erased) == 2
    assert "1 (tenant globex)" in receipt.remains[-1]
    assert len(store.erase_user("1").erased) == 1
    with pytest.raises(InvalidInputError, match="name the tenant"):
        store.erase_user("1")
    cli = Cli("--store", store.location, "--allow-public")
    assert cli("delete", "--user", "1", "--tenant", "globex", "--yes") == "Erased 1 memory.\n"


def test_an_app_can_say_that_a_label_is_no_tenant(quick):
    shared = [("{any}", "{user}", "memories")]
    SolidStore(quick, shared=shared).put(("web", "1", "memories"), "k", {"text": "Takes tea"})
    other = SolidStore(quick, app="other", shared=shared)
    assert found(other, ("phone", "1", "memories")) == ["Takes tea"]


def test_a_mem0_tenant_reaches_nothing_of_anothers(store):
    acme, globex, plain = (mem0_on(store, tenant=each) for each in ("acme", "globex", None))
    [learned] = ScriptedLlm().learn(acme, "I|lives in|Oslo", **ONE)["results"]
    add(acme, "The agent's own", agent_id="bot")
    [memory] = store.search(text="|")
    for stranger in (globex, plain):
        assert stranger.get(learned["id"]) is stranger.get(memory.id) is None
        for filters in (ONE, {"user_id": "*"}, {"agent_id": "bot"}):
            assert stranger.get_all(filters=filters) == {"results": [], "relations": []}
        stranger.delete_all(**ONE)
        stranger.reset()
    reply = acme.get_all(filters=ONE)
    assert reply["results"][0]["user_id"] == "1"
    assert len(reply["relations"]) == 1
    assert mem0_on(store, app="other", tenant="acme").get(memory.id)["user_id"] == "1"
    assert len(acme.erase_user("1").erased) == 2


def test_a_forget_stays_within_its_tenant(quick):
    app = SolidStore(quick, shared=BY_TENANT)
    remember, recall, forget = memory_tools(app, namespace=BY_TENANT[0])
    runs = [{"configurable": {"user_id": "1", "tenant_id": each}} for each in ("acme", "globex")]
    keys = [remember.invoke({"text": "Takes tea"}, run).split()[-1][:-1] for run in runs]
    forget.invoke({"id": keys[0]}, runs[0])
    assert ["tea" in recall.invoke({"query": "tea"}, run) for run in runs] == [False, True]
    with pytest.raises(InvalidInputError, match="need one tenant"):
        recall.invoke({"query": "tea"}, {"configurable": {"user_id": "1"}})


def test_every_adapter_takes_a_tenant(quick):
    async def remember():
        async with Client(MemoryServer(quick, user="1", tenant="acme")) as client:
            await client.call_tool("remember", {"text": "From MCP"})

    asyncio.run(remember())
    SolidStore(quick, tenant="acme").put(("memories", "1"), "k", {"text": "From LangGraph"})
    embedding = DeterministicFakeEmbedding(size=4)
    SolidVectorStore(embedding, quick, user="1", tenant="acme").add_texts(["From LangChain"])
    assert len(texts(mem0_on(quick, tenant="acme").get_all(filters=ONE))) == 3
    for tenant in ("globex", None):
        assert SolidStore(quick, tenant=tenant).search(("memories", "1")) == []
        assert SolidStore(quick, tenant=tenant).get(("memories", "1"), "k") is None
    with pytest.raises(InvalidInputError, match="give the user too"):
        MemoryServer(quick, tenant="acme")


def test_a_fleet_gives_each_tenants_user_a_store_and_moves_what_a_star_had_merged(tmp_path):
    with Fleet(lambda user: tmp_path / user, tmp_path / "app") as fleet:
        merged = SolidStore(fleet, shared=[("{any}", "{user}", "memories")])
        for tenant in ("acme", "globex"):
            merged.put((tenant, "1", "memories"), "k", {"text": tenant})
        app = SolidStore(fleet, shared=[("*", "{user}", "memories")])
        for tenant in ("acme", "globex"):
            assert found(app, (tenant, "1", "memories")) == [tenant]
            assert [m.text for m in fleet.open(in_tenant("1", tenant)).store.all()] == [tenant]
        assert fleet.open("1").store.all() == []


NAMES = st.text("a (tenant)%29/", min_size=1).filter(str.strip)


@given(user=NAMES.filter(literal_user), tenant=NAMES)
def test_a_label_names_one_user_in_one_tenant_and_can_not_be_typed(user, tenant):
    label = in_tenant(user, tenant)
    assert split_tenant(label) == (user, tenant)
    assert literal_user(label) == label
    assert literal_user("".join(label)) is None


def test_an_adapter_can_not_erase_another_tenants_user(quick):
    SolidStore(quick, tenant="globex").put(("memories", "1"), "k", {"text": "Takes tea"})
    with pytest.raises(InvalidInputError, match="only erase the users of acme"):
        SolidStore(quick, tenant="acme").erase_user("1", tenant="globex")
    for adapter in (SolidStore(quick), mem0_on(quick)):
        with pytest.raises(InvalidInputError, match="names no one"):
            adapter.erase_user("1 (tenant globex)")
    assert len(quick.all()) == 1
