"""Stateless workers that serve many people, each in a store of their own."""

import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.store.memory import InMemoryStore
from mem0 import Memory

from examples.minilm import keyless_mem0
from solid_memory import Fleet, InvalidInputError, Views, copy_store
from solid_memory_langchain import SolidStore, memory_tools, migrate
from solid_memory_mem0 import SolidMemory
from tests.support.doubles import WordEmbedder
from tests.support.mem0 import ALICE, ScriptedLlm, add, texts


@pytest.fixture
def layout(location):
    def store_for(user):
        return f"{location.rstrip('/')}/{user}/"

    return {"location": store_for, "fallback": store_for("_app"), "allow_public": True}


def held(opened, layout, user):
    return sorted(m.text for m in opened(layout["location"](user)).all() if m.text)


def test_langgraph(layout, opened):
    index = {"embed": WordEmbedder(), "fields": ["text"]}
    with SolidStore(**layout, index=index, max_open=1) as one, SolidStore(**layout) as two:
        old = InMemoryStore()
        for namespace in (
            ("memories", "alice"),
            ("memories", "alice", "health"),
            ("bob", "memories"),
            ("state",),
        ):
            old.put(namespace, "k", {"text": namespace[-1]})
        assert migrate(old, one).copied == 4
        assert [held(opened, layout, user) for user in ("alice", "bob", "_app")] == [
            *(["alice", "health"], ["memories"], ["state"])
        ]
        memory_tools(two, user="alice")[0].invoke({"text": "Takes tea"})
        assert one.search(("memories", "alice"), query="tea")[0].value == {"text": "Takes tea"}
        assert len(two.list_namespaces(prefix=("memories", "alice"))) == 2
        assert len(two.search(("state",))) == 1
        two.delete(("bob", "memories"), "k")
        assert one.get(("bob", "memories"), "k") is None
        for call in (
            *(
                lambda prefix=prefix: one.search(prefix)
                for prefix in ((), ("memories",), ("memories", "*"))
            ),
            one.list_namespaces,
        ):
            with pytest.raises(InvalidInputError, match="must name one"):
                call()


@pytest.mark.parametrize("kind", [Memory, SolidMemory])
def test_mem0(layout, opened, kind):
    one, two = (keyless_mem0(kind, **layout) for _ in range(2))
    foreign = opened(layout["location"]("alice")).create("Lives in Oslo", user="alice")
    hers, his, own = (
        add(one, "Has a poodle"),
        add(one, "Has a cat", user_id="bob"),
        add(one, "Is terse", agent_id="a"),
    )
    assert [two.get(id)["memory"] for id in (hers, his, own)] == [
        "Has a poodle",
        "Has a cat",
        "Is terse",
    ]
    assert texts(one.search("Where does she live?", filters=ALICE))[0] == "Lives in Oslo"
    assert two.get(foreign.id)["memory"] == "Lives in Oslo"
    two.update(hers, "Has a beagle")
    assert two.history(hers)[-1]["new_memory"] == "Has a beagle"
    two.delete(his)
    assert [held(opened, layout, user) for user in ("alice", "bob", "_app")] == [
        *(["Has a beagle", "Lives in Oslo"], [], ["Is terse"])
    ]
    for call in (lambda: one.search("x", filters={"user_id": "*"}), one.reset):
        with pytest.raises(InvalidInputError, match="must name one"):
            call()
    one.delete_all(**ALICE)
    assert [memory.text for memory in opened(layout["fallback"]).all()] == ["Is terse"]


def test_relations_stay_in_their_users_store(layout, opened):
    with keyless_mem0(**layout) as mem0:
        ScriptedLlm().learn(mem0, "I|lives in|Oslo")
        assert mem0.search("Oslo", filters=ALICE)["relations"][0]["destination"] == "oslo"
    assert held(opened, layout, "alice") == ["I|lives in|Oslo", "alice lives in oslo"]
    assert held(opened, layout, "_app") == []


def test_a_bounded_number_stay_open_and_none_is_closed_while_in_use(tmp_path):
    def work(n):
        namespace = ("memories", f"u{n % 12}")
        store.put(namespace, str(n), {"text": "x"})
        stores.add(store.view_of(namespace).store)
        assert store.get(namespace, str(n))

    stores = weakref.WeakSet()
    gc.disable()  # They must close at once, and not when the collector gets to them.
    try:
        with Fleet(lambda user: tmp_path / user, ":memory:", max_open=3, max_idle=0.5) as fleet:
            store = SolidStore(fleet)
            with ThreadPoolExecutor(8) as threads:
                list(threads.map(work, range(200)))
            assert len(stores) <= 3
            deadline = time.monotonic() + 30
            while (stores or list(tmp_path.rglob("*-wal"))) and time.monotonic() < deadline:
                time.sleep(0.05)
            assert (len(stores), list(tmp_path.rglob("*-wal"))) == (0, [])
    finally:
        gc.enable()


def test_a_fleet_that_could_mix_people_up_is_refused():
    with pytest.raises(InvalidInputError, match="fallback"):
        SolidStore(lambda user: user)
    with pytest.raises(InvalidInputError, match="each user"):
        SolidStore({}.get, fallback=":memory:").put(("memories", "alice"), "k", {})


def test_an_id_that_two_stores_share_leads_to_neither(tmp_path, opened):
    made = opened(tmp_path / "alice").create("from a template")
    copy_store(tmp_path / "alice", tmp_path / "bob")
    mem0 = keyless_mem0(location=lambda user: tmp_path / user, fallback=":memory:")
    for user in ("alice", "bob"):
        opened(tmp_path / user).set_owners([user])
        assert texts(mem0.get_all(filters={"user_id": user})) == [made.text]
    with pytest.raises(InvalidInputError, match="several users"):
        mem0.get(made.id)
    with pytest.raises(InvalidInputError, match="must name one"):
        mem0.delete_all(agent_id="a")
    with pytest.raises(InvalidInputError, match="must name one"):
        mem0.vector_store.insert([[1.0]], [{"data": "x", "user_id": 42}])


def test_a_fleet_keeps_nothing_of_an_adapter_that_is_gone(tmp_path):
    with Fleet(lambda user: tmp_path / user, tmp_path / "_app") as fleet:
        view = weakref.ref(Views(fleet, "letta", "default").of("alice"))
        gc.collect()
        assert view() is None
