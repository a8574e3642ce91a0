"""Whatever the adapters and the owner do, no user sees another's memory or a forgotten one.

Each text is used once, so a text alone tells the test who may see it.
"""

import itertools
import random
from dataclasses import dataclass, field

import pytest

from solid_memory import OWNER
from solid_memory.recall.narrowing import FieldIndex
from tests.guarantees.apps import KINDS, Mcp, Mem0, users_of
from tests.support.soak import rounds

# Each is near another, by case, prefix or what a pattern would make of it.
LABELS = ["alice", "Alice", "alice2", "bob", "a%"]
TAGS = ["red", "green", "blue"]


@dataclass
class Fact:
    user: str | None
    origin: str | None
    tag: str
    is_forgotten: bool = False
    hidden_from: set = field(default_factory=set)


class World:
    def __init__(self, stores, chance):
        self.store, self.chance, self.numbers = stores[0], chance, itertools.count()
        self.apps = [kind(store) for store in stores for kind in KINDS]
        self.facts, self.owners, self.seen = {}, set(), 0

    def text(self):
        return f"fact n{next(self.numbers)}"

    def actor(self):
        app = self.chance.choice(self.apps)
        return app, self.chance.choice(users_of(app, LABELS))

    def is_for(self, fact, app, user):
        if fact.is_forgotten or app.origin in fact.hidden_from:
            return False
        if fact.user == user:
            return True
        # An adapter's own records stay under their own labels, but for one that serves one person.
        is_apart = fact.origin == app.origin and not isinstance(app, Mcp)
        return not is_apart and {fact.user, user} <= {None, OWNER, *self.owners}

    def chosen(self, app, user):
        found = sorted(app.read(user).items(), key=lambda pair: pair[1])
        return self.chance.choice(found) if found else (None, None)

    def owners_choice(self):
        text = self.chance.choice([*self.facts])
        [memory] = [each for each in self.store.all() if each.text == text]
        return memory.id, text

    def app_writes(self):
        (app, user), text, tag = self.actor(), self.text(), self.chance.choice(TAGS)
        app.write(user, text, tag)
        self.facts[text] = Fact(user, app.origin, tag)

    def app_edits(self):
        app, user = self.actor()
        key, old = self.chosen(app, user)
        if key:
            app.write(user, text := self.text(), self.facts[old].tag, key)
            self.facts[text] = self.facts.pop(old)

    def app_deletes(self):
        app, user = self.actor()
        key, text = self.chosen(app, user)
        if key:
            app.delete(user, key)
            if isinstance(app, Mcp):
                self.facts[text].is_forgotten = True
            elif self.facts[text].origin == app.origin:
                del self.facts[text]
            else:
                self.facts[text].hidden_from.add(app.origin)

    def app_repeats_a_forgotten_text(self):
        app = self.chance.choice(self.apps)
        for text, fact in self.facts.items():
            if fact.is_forgotten and fact.user in users_of(app, LABELS):
                app.write(fact.user, text.upper() + ".", fact.tag)
                return

    def owner_writes(self):
        user, text = self.chance.choice([None, *LABELS]), self.text()
        self.store.create(text, user=user)
        self.facts[text] = Fact(user, None, "")

    def owner_edits(self):
        id, old = self.owners_choice()
        self.store.update(id, text=(text := self.text()))
        self.facts[text] = self.facts.pop(old)

    def owner_relabels(self):
        id, text = self.owners_choice()
        if self.facts[text].user and not self.facts[text].origin:
            self.facts[text].user = self.store.update(id, user=self.chance.choice(LABELS)).user

    def owner_forgets(self):
        id, text = self.owners_choice()
        self.store.forget(id)
        self.facts[text].is_forgotten = True

    def owner_restores(self):
        id, text = self.owners_choice()
        self.store.unhide(self.store.unforget(id).id)
        self.facts[text].is_forgotten, self.facts[text].hidden_from = False, set()

    def owner_erases(self):
        id, text = self.owners_choice()
        self.store.delete(id)
        del self.facts[text]

    def owner_takes_labels(self):
        self.owners = set(self.chance.sample(LABELS, self.chance.randrange(3)))
        self.store.set_owners(sorted(self.owners))

    def check(self, app, user):
        due = {text for text, fact in self.facts.items() if self.is_for(fact, app, user)}
        found = app.read(user)
        assert sorted(found.values()) == sorted(due), (app, user)
        assert {*app.read(user, query="fact").values()} <= due, (app, user)
        tag = self.chance.choice(TAGS)
        own = {t for t in due if (self.facts[t].origin, self.facts[t].tag) == (app.origin, tag)}
        assert own <= {*app.read(user, tags=[tag]).values()} <= due, (app, user)
        assert {*app.read(user, query="fact", tags=[tag]).values()} <= due, (app, user)
        memory = self.chance.choice(sorted(self.store.all(), key=lambda each: each.text))
        for key in filter(None, (memory.id, memory.key)):
            if (text := app.get(user, key)) and text not in due:
                # mem0's `get` names no user.
                assert isinstance(app, Mem0), (app, user)
                assert not self.facts[text].is_forgotten
                assert app.origin not in self.facts[text].hidden_from
        self.seen += len(found)


@pytest.mark.parametrize("seed", range(rounds(1, 10)))
def test_each_user_sees_their_own_memories_and_no_others(store, elsewhere, seed, monkeypatch):
    looked_up, holding = [], FieldIndex.with_values
    monkeypatch.setattr(
        "solid_memory.recall.filters._MIN_SLOTS_FOR_INDEX", 1 if seed % 3 < 2 else 8
    )
    monkeypatch.setattr(FieldIndex, "with_values", lambda *a: looked_up.append(1) or holding(*a))
    world = World([store, elsewhere], chance := random.Random(seed))
    steps = [getattr(world, name) for name in vars(World) if name.startswith(("app_", "owner_"))]
    count = rounds(15, 60) if store.location.startswith("http") else rounds(150, 600)
    for step in [world.app_writes] * 8 + chance.choices(steps + [world.app_writes] * 3, k=count):
        step()
        world.check(*world.actor())
    for app in world.apps[len(KINDS) :]:
        for user in users_of(app, LABELS)[:: 3 if count < 50 else 1]:
            world.check(app, user)
    assert world.seen
    assert looked_up
