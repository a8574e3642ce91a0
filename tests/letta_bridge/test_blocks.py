import httpx
import pytest

from examples.minilm import keyless_mem0
from solid_memory import InvalidInputError
from solid_memory_langchain import SolidStore
from solid_memory_letta import LettaError
from tests.support.letta_agent import HUMAN, PERSONA, Agent

pytestmark = pytest.mark.letta
PULLED, PUSHED = ("pulled", "block"), ("pushed", "block")
LISBON = HUMAN.replace("Oslo", "Lisbon")


def seen_by_others(store, user="alice"):
    return sorted(item.value["text"] for item in SolidStore(store).search(("memories", user)))


def is_block_update(request):
    return request.method == "PATCH" and "/v1/blocks/" in request.url.path


def test_what_the_agent_writes_in_its_block_is_recalled_by_langgraph_and_mem0(letta, store):
    agent = Agent(letta, store)
    assert agent.sync() == [PULLED, PULLED]
    agent.use("memory_insert", label="human", new_string="Is allergic to peanuts")
    assert agent.sync() == [PULLED]

    text = f"{HUMAN}\nIs allergic to peanuts"
    [item] = SolidStore(store).search(("memories", "alice"), query="allergies")
    [hit] = keyless_mem0(location=store).search("allergies", filters={"user_id": "alice"})[
        "results"
    ]
    assert (item.value["text"], hit["memory"]) == (text, text)
    agent.assert_idle()


def test_the_owners_edit_reaches_each_conversation_and_keeps_the_blocks_settings(agent):
    settings = {"description": "Hers", "limit": 900, "read_only": True, "metadata": {"a": [1]}}
    agent.edit(tags=["crm"], **settings)
    conversation = agent.client.conversations.create(agent_id=agent.id).id
    assert "Oslo" in agent.prompt(conversation)
    agent.sync()
    assert agent.memory().keywords == ("crm",)

    agent.store.update(agent.memory().id, text=LISBON + "\0", keywords=["crm", "home"])
    assert agent.sync() == [PUSHED]
    block = agent.block().to_dict()
    assert (block["value"], sorted(block["tags"])) == (LISBON, ["crm", "home"])
    assert settings.items() <= block.items()
    assert "Lisbon" in agent.prompt(conversation)
    agent.assert_idle()


def test_edits_on_both_sides_merge_and_a_conflict_keeps_both_lines(agent):
    agent.store.update(agent.memory().id, text=LISBON)
    agent.edit(value=f"{HUMAN}\nHas a cat")
    assert agent.sync() == [PULLED, PUSHED]
    assert agent.memory().text == agent.block().value == f"{LISBON}\nHas a cat"

    agent.store.update(agent.memory().id, text=f"{LISBON}\nHas two cats")
    agent.edit(value=f"{LISBON}\nHas a dog")
    assert agent.sync() == [("conflict", "block"), PULLED, PUSHED]
    assert agent.memory().text == agent.block().value == f"{LISBON}\nHas two cats\nHas a dog"
    agent.assert_idle()


@pytest.mark.parametrize(("label", "added"), [("human", "\nHas a cat"), ("persona", "")])
def test_an_owners_edit_during_a_slow_model_call_survives(agent, label, added):
    with agent.slowly("memory_insert", label=label, new_string="Has a cat"):
        agent.store.update(agent.memory().id, text=LISBON)
        assert agent.sync() == [PUSHED]
        assert agent.sync() == []
    assert agent.block().value == HUMAN + added  # Letta undid our write.
    assert PUSHED in agent.sync()
    assert agent.memory().text == agent.block().value == LISBON + added
    agent.assert_idle()


def test_a_deliberate_change_back_is_an_edit(agent):
    agent.store.update(agent.memory().id, text=LISBON)
    agent.sync()
    agent.use("memory_replace", label="human", old_string="Lisbon", new_string="Oslo")
    assert agent.sync() == [PULLED]
    assert agent.memory().text == HUMAN


def test_an_edit_in_letta_just_before_our_write_is_not_overwritten(agent):
    def edit_once(request):
        if request.url.path.endswith("/agents"):
            agent.wire.after = lambda request: None
            agent.edit(value=f"{HUMAN}\nHas a cat")

    agent.store.update(agent.memory().id, text=LISBON)
    agent.wire.after = edit_once
    agent.sync()
    assert agent.memory().text == agent.block().value == f"{LISBON}\nHas a cat"


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_sync_that_dies_around_its_write_is_finished_by_the_next(agent, moment):
    def die(request):
        if is_block_update(request):
            raise httpx.ReadError("cut")

    conversation = agent.client.conversations.create(agent_id=agent.id).id
    agent.prompt(conversation)
    agent.store.update(agent.memory().id, text=LISBON, keywords=["home"])
    agent.edit(value=f"{HUMAN}\nHas a cat")
    setattr(agent.wire, moment, die)
    with pytest.raises(LettaError, match="can't be reached"):
        agent.sync()
    setattr(agent.wire, moment, lambda request: None)
    assert ("conflict", "block") not in agent.sync()
    assert agent.memory().text == agent.block().value == f"{LISBON}\nHas a cat"
    assert agent.block().tags == ["home"]
    assert "Lisbon" in agent.prompt(conversation)
    agent.assert_idle()


def test_a_value_over_the_limit_is_refused_whole_until_it_fits(agent):
    agent.edit(limit=50)
    agent.store.update(agent.memory().id, text=(long := f"{HUMAN}\nCollects old maps"))
    for _ in range(2):
        agent.sync()
        [refused] = agent.report.refused
        assert "has 59 characters, and the block's limit is 50" in refused.reason
        assert (agent.block().value, agent.memory().text) == (HUMAN, long)
    agent.edit(limit=59)
    agent.sync()
    assert agent.block().value == long


def test_only_blocks_about_the_user_are_shared_and_the_choice_is_remembered(agent):
    agent.note("Had a cold in May")
    agent.store.create("Has a cat", user="alice")
    agent.sync()
    assert seen_by_others(agent.store) == ["Had a cold in May", "Has a cat", HUMAN]

    agent.sync(shared=["Pers*"])
    agent.assert_idle()
    assert seen_by_others(agent.store) == ["Had a cold in May", "Has a cat", PERSONA]
    assert agent.memory().user == "alice"

    agent.sync(shared=False)
    agent.assert_idle()
    assert (seen_by_others(agent.store), agent.texts()) == (["Has a cat"], ["Had a cold in May"])


def test_a_block_of_several_agents_is_one_memory_and_private_under_two_users(agent, new_agent):
    second = new_agent(memory_blocks=[], block_ids=[agent.block().id])
    assert second.sync() == []
    agent.store.update(agent.memory().id, text=LISBON)
    assert (second.sync(), agent.sync()) == ([PUSHED], [])
    assert seen_by_others(agent.store) == [LISBON]

    new_agent(user="bob", memory_blocks=[], block_ids=[agent.block().id]).sync()
    agent.assert_idle()
    assert seen_by_others(agent.store) == seen_by_others(agent.store, "bob") == []
    with pytest.raises(InvalidInputError, match="is synced for the user 'alice'"):
        agent.sync(user="bob")

    agent.erase_state(settings_too=True)
    agent.sync()
    assert seen_by_others(agent.store) == []


def test_a_mistyped_user_is_put_right(new_agent):
    agent = new_agent()
    agent.note("Had a cold in May")
    agent.sync(user="alcie")
    agent.sync(was="alcie")
    assert seen_by_others(agent.store) == ["Had a cold in May", HUMAN]
    assert agent.store.search(user="alcie") == []
    agent.assert_idle()


def test_forgotten_settings_are_reported(agent):
    agent.store.forget(agent.store.search(text="The settings of")[0].id)
    assert agent.sync() == [("refused", "agent")]


def test_what_was_private_stays_so_when_the_sync_state_is_erased(agent):
    agent.note("Had a cold in May")
    agent.store.create("Has a cat", user="alice")
    agent.sync(shared=False)
    agent.erase_state(settings_too=True)
    agent.sync()
    assert (seen_by_others(agent.store), agent.texts()) == (["Has a cat"], ["Had a cold in May"])
    agent.sync(shared=True)
    assert seen_by_others(agent.store) == ["Had a cold in May", "Has a cat", HUMAN]


def test_a_block_is_forgotten_when_deleted_but_not_when_unlisted_or_detached(agent):
    human, persona = agent.memory(), agent.memory("persona")
    conversation = agent.client.conversations.create(agent_id=agent.id).id
    assert "Alice" in agent.prompt(conversation)
    agent.wire.before = lambda request: (
        httpx.Response(200, json=[]) if request.url.path.endswith("/blocks") else None
    )
    agent.edit(value=LISBON)
    assert [agent.sync(), agent.sync()] == [[PULLED], []]

    agent.client.agents.blocks.detach(human.key, agent_id=agent.id)
    agent.client.blocks.delete(persona.key)
    assert [agent.sync(), agent.sync()] == [[], [("forgotten", "block")]]
    assert [agent.store.get(each.id).is_forgotten for each in (human, persona)] == [False, True]

    agent.store.delete(human.id)
    agent.sync()
    assert agent.client.blocks.retrieve(human.key).value == ""
    assert "Alice" not in agent.prompt(conversation)
    agent.assert_idle()


def test_a_dry_run_says_what_a_sync_does_and_writes_nothing(new_agent):
    agent = new_agent()
    cat = agent.store.create("Has a cat", user="alice")
    for change in (
        lambda: None,
        lambda: (agent.note("Had a cold"), agent.store.update(agent.memory().id, text=LISBON)),
        lambda: (agent.store.forget(cat.id), agent.store.delete(agent.memory().id)),
    ):
        change()
        agent.wire.writes.clear()
        head = agent.store.repository.resources.head()
        planned = agent.sync(dry_run=True)
        assert (agent.wire.writes, agent.store.repository.resources.head()) == ([], head)
        assert planned == agent.sync() != []
