"""`add_messages`: each turn of a chat is stored once, in order."""

import asyncio
import random
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from solid_memory import (
    AsyncMemoryStore,
    InvalidInputError,
    MemoryStore,
    conversation_iri,
    copy_store,
)

TRIP = {"user": "alice", "conversation": "trip-1"}


def chat(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": t} for i, t in enumerate(texts)]


def said(memories):
    return [memory.text.partition(": ")[2] for memory in memories]


def test_a_chat_becomes_dated_turns_of_one_conversation(store):
    march, messages = datetime(2024, 3, 1, tzinfo=UTC), chat("Which kayak?", "The red one.", "Why")
    first = store.add_messages(messages[:2], **TRIP, created=march)
    later = store.add_messages(messages, **TRIP, created=march)
    assert store.all() == first + later
    assert [each.text for each in first] == ["user: Which kayak?", "assistant: The red one."]
    assert (first[0].created, first[0].generated_by) == (march, conversation_iri("trip-1"))
    store.delete(first[1].id)
    assert store.add_messages(messages, **TRIP) == []


def test_other_users_and_conversations_have_their_own_turns(quick):
    for where in (TRIP, {**TRIP, "user": "bob"}, {**TRIP, "conversation": "trip-2"}, {}):
        assert said(quick.add_messages(chat("Hello"), **where)) == ["Hello"]
    assert (len(quick.all()), quick.problems()) == (4, [])


def test_only_the_words_of_each_frameworks_messages_are_kept(quick):
    from anthropic.types import Message, TextBlock, ThinkingBlock, ToolUseBlock
    from langchain_core import messages as lc
    from langchain_core.load import dumpd
    from openai.types import responses
    from openai.types.chat import ChatCompletionMessage

    blocks = [
        ThinkingBlock(type="thinking", thinking="x", signature=""),
        TextBlock(type="text", text="three"),
        ToolUseBlock(type="tool_use", id="1", name="f", input={}),
    ]
    output = responses.ResponseOutputText(type="output_text", text="five", annotations=[])
    messages = [
        {"role": "developer", "content": "x"},
        {"role": "user", "name": "Ann", "content": [{"type": "text", "text": "one"}]},
        {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]},
        {"role": "assistant", "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "x"},
        ChatCompletionMessage(role="assistant", content=None),
        ChatCompletionMessage(role="assistant", content="two"),
        Message.model_construct(type="message", role="assistant", content=blocks),
        {"role": "user", "content": [{"type": "tool_result", "content": "x"}]},
        {"role": "user", "content": [{"type": "input_text", "text": "four"}]},
        responses.ResponseReasoningItem(type="reasoning", id="1", summary=[]),
        {"type": "function_call_output", "output": "x"},
        responses.ResponseOutputMessage(
            type="message", id="1", role="assistant", status="completed", content=[output]
        ),
        lc.SystemMessage("x"),
        lc.HumanMessage("six"),
        lc.AIMessageChunk([{"type": "reasoning", "reasoning": "x"}, "seven"]),
        lc.ToolMessage("x", tool_call_id="1"),
        ("human", "eight"),
        lc.message_to_dict(lc.AIMessage("nine")),
        dumpd(lc.HumanMessage("ten")),
    ]
    assert "|".join(each.text for each in quick.add_messages(messages, **TRIP)) == (
        "Ann: one|assistant: two|assistant: three|user: four|assistant: five|user: six|"
        "assistant: seven|user: eight|assistant: nine|user: ten"
    )


@pytest.mark.parametrize(
    "bad",
    [
        None,
        7,
        {"content": "x"},
        {"role": "usr", "content": "x"},
        {"role": "user", "text": "x"},
        {"role": "user", "content": 7},
        {"role": "user", "content": [7]},
        {"role": "user", "content": [{"type": "text"}]},
        {"role": "user", "content": "\ud800"},
        {"role": "user", "content": "x", "name": 7},
    ],
)
def test_a_bad_message_is_named_and_nothing_is_stored(quick, bad):
    with pytest.raises(InvalidInputError, match=r"messages\[1\]"):
        quick.add_messages([*chat("Hello"), bad], **TRIP)
    assert quick.all() == []


@pytest.mark.parametrize(
    "bad", [{"messages": "Hi"}, {"conversation": " "}, {"created": "soon"}, {"user": ""}]
)
def test_a_bad_argument_is_named(quick, bad):
    with pytest.raises(InvalidInputError, match=next(iter(bad))):
        quick.add_messages(**{"messages": chat("Hello"), **TRIP, **bad})


@pytest.mark.parametrize("seed", range(40))
def test_any_way_of_passing_a_growing_chat_stores_each_turn_once(quick, seed):
    """The user often says "yes", and the owner erases and forgets turns meanwhile."""
    rng, texts, removed = random.Random(seed), [], set()
    for _ in range(15):
        start = len(texts)
        for _ in range(rng.randint(1, 2)):
            texts += [rng.choice(["yes", "yes", "no", f"I have {len(texts)} pets"])]
            texts += [f"Here is reply {len(texts)}"]
        window = chat(*texts)[rng.choice([0, start, rng.randint(0, start)]) :]
        added = quick.add_messages(window, **TRIP)
        assert said(added) == texts[start:]
        assert quick.add_messages(window, **TRIP) == []
        if rng.random() < 0.4:
            i = rng.randrange(len(added))
            is_unique = texts[start + i] not in ("yes", "no")
            (quick.forget if is_unique and rng.random() < 0.5 else quick.delete)(added[i].id)
            removed.add(start + i)
    assert quick.add_messages(chat(*texts), **TRIP) == []
    assert said(quick.search()) == [text for i, text in enumerate(texts) if i not in removed]


def test_one_turn_at_a_time_keeps_a_repeated_yes(quick):
    messages = chat("Find a flight", "Shall I book it?", "yes", "With a window seat?", "yes")
    for message in messages:
        assert len(quick.add_messages([message], **TRIP)) == 1
    assert quick.add_messages(messages, **TRIP) == []


def test_a_regenerated_answer_is_added_alone(quick):
    quick.add_messages(chat("Name a river in Spain", "The Rhine"), **TRIP)
    again = chat("Name a river in Spain", "The Ebro", "Thanks")
    assert said(quick.add_messages(again[:2], **TRIP)) == ["The Ebro"]
    assert said(quick.add_messages(again, **TRIP)) == ["Thanks"]


def test_early_turns_that_come_late_go_before_the_others(quick):
    texts = [f"This is turn {i}" for i in range(6)]
    for part in (slice(2, 4), slice(None), slice(None)):
        quick.add_messages(chat(*texts)[part], **TRIP)
    assert said(quick.all()) == texts


def test_a_text_that_was_forgotten_elsewhere_is_skipped(quick):
    quick.forget(quick.create("I have asthma", user="alice").id)
    for expected in (["Sorry"], []):
        assert said(quick.add_messages(chat("I have asthma", "Sorry"), **TRIP)) == expected


def test_a_copy_of_the_store_knows_the_turns_and_an_erased_user_stays_erased(quick, tmp_path):
    messages = chat("I have asthma", "Sorry")
    quick.add_messages(messages, **TRIP)
    with MemoryStore(tmp_path / "copy", embedder=None) as copy:
        copy_store(quick, copy)
        assert copy.add_messages(messages, **TRIP) == []
        copy.erase_user("alice")
        assert copy.add_messages(messages, **TRIP) == []


def test_a_batch_that_was_stored_in_part_is_completed(quick, monkeypatch):
    texts, save = ["yes", "ok", "yes", "ok", "yes"], quick.repository.save
    with monkeypatch.context() as patch:
        patch.setattr(quick.repository, "save", lambda edits, **_: save(edits[2:3]))
        quick.add_messages(chat(*texts), **TRIP)
    quick.add_messages(chat(*texts), **TRIP)
    assert said(quick.all()) == texts


def test_turns_stay_in_order_when_a_rival_stores_the_early_ones_first(
    store, elsewhere, monkeypatch
):
    texts, save = ["one", "two", "three"], store.repository.save

    def late(edits, **options):
        elsewhere.add_messages(chat(*texts[:2]), **TRIP)
        return save(edits, **options)

    monkeypatch.setattr(store.repository, "save", late)
    assert said(store.add_messages(chat(*texts), **TRIP)) == ["three"]
    assert said(store.all()) == texts


def test_two_processes_store_each_turn_once(tmp_path):
    script = """
import sys
from solid_memory import MemoryStore
chat = [("user", "yes") if i % 2 else ("assistant", f"Step {i}?") for i in range(120)]
with MemoryStore(sys.argv[1], embedder=None) as store:
    print(flush=True)
    sys.stdin.readline()
    for end in range(0, 121, int(sys.argv[2])):
        store.add_messages(chat[:end], user="alice")
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    commands = [[sys.executable, "-c", script, str(tmp_path), step] for step in "23"]
    with (
        subprocess.Popen(commands[0], **pipes) as one,
        subprocess.Popen(commands[1], **pipes) as two,
    ):
        for process in (one, two):
            process.stdout.readline()
        for process in (one, two):
            process.stdin.close()
    assert (one.returncode, two.returncode) == (0, 0)
    with MemoryStore(tmp_path, embedder=None) as store:
        assert said(store.all()) == ["yes" if i % 2 else f"Step {i}?" for i in range(120)]


async def test_an_async_context_sees_the_turns_that_were_added_before_it(quick):
    store = AsyncMemoryStore(quick)
    _, block = await asyncio.gather(
        store.add_messages(chat("I keep bees"), **TRIP), store.context("bees", user="alice")
    )
    assert "user: I keep bees" in block


def test_the_opening_question_can_be_asked_again_later(opened):
    store, question = opened(":memory:", embedder=None), ("user", "What should I cook tonight?")
    store.add_messages([question, ("assistant", "Soup"), ("user", "Why?"), ("assistant", "Cold")])
    assert len(store.add_messages([question, ("assistant", "Curry")])) == 2


def test_the_same_turns_on_another_day_are_new(opened):
    store, said = (
        opened(":memory:", embedder=None),
        [("user", "I took my insulin"), ("ai", "Logged")],
    )
    days = ["2027-01-01", "2027-01-02", "2027-01-02", "2027-01-03"]
    assert [len(store.add_messages(said, created=day)) for day in days] == [2, 2, 0, 2]
    assert store.context("When did I take insulin?").count("I took my insulin") == 3


def test_a_name_does_not_bring_back_a_forgotten_or_erased_turn(opened):
    store = opened(":memory:", embedder=None)
    chat = [{"role": "user", "content": text} for text in ("I have HIV", "I smoke a pipe")]
    forgotten, erased = store.add_messages(chat, user="a")
    store.forget(forgotten.id)
    store.delete(erased.id)
    named = [each | {"name": "Ann"} for each in chat]
    assert store.add_messages(named, user="a") == []
    assert store.add_messages(named[:1], user="a", conversation="another") == []


def test_a_question_is_not_shown_with_the_answer_to_a_removed_one(opened):
    store = opened(":memory:", embedder=None)
    texts = ["Do you use drugs?", "No", "Do you like dogs?", "Yes"]
    turns = store.add_messages(list(zip(["assistant", "user"] * 2, texts, strict=True)))
    store.delete_many(turn.id for turn in turns[1:3])
    assert "\n  [" not in store.context("drugs")
