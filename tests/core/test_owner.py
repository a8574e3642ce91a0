"""A view that acts for the store's owner, and finds records by id or by text."""

import json
from datetime import UTC, datetime

import pytest

from solid_memory import ANY_USER, Scope, View
from solid_memory.model.users import OWNER
from tests.support.doubles import NoteMapping

OWNERS = Scope((), OWNER, only_user=True, any_label=True)


def view_of(store, app, mapping=None):
    return View(store, "notes", app, mapping=mapping or NoteMapping())


def texts(view, scope):
    return sorted(record.memory.text for record in view.list(scope))


def test_an_owner_with_no_labels_shares_between_apps(store, elsewhere):
    one, two = view_of(store, "one"), view_of(elsewhere, "two")
    written = one.put((), "k", {"note": "by one"}, OWNER)
    one.put((), "state", {"note": "app state"})
    store.create("by hand")
    store.create("hers", user="alice")

    assert texts(two, OWNERS) == texts(one, OWNERS) == ["by hand", "by one"]
    assert texts(two, Scope((), "alice")) == ["hers"]
    assert two.get((), written.id, ANY_USER) is None

    store.set_owners(["alice"])
    assert texts(two, Scope((), "alice")) == texts(two, OWNERS) == ["by hand", "by one", "hers"]
    assert two.get((), written.id, ANY_USER).foreign_user == "alice"


def test_a_user_who_takes_the_owners_label_as_a_name_gets_nothing(quick):
    one, two = view_of(quick, "one"), view_of(quick, "two")
    secret = one.put((), "k", {"note": "the owner's"}, OWNER)
    for typed in (json.loads('"(owner)"'), secret.user):
        two.put((), "planted", {"note": "planted"}, typed)
        assert texts(two, Scope((), typed)) == ["planted"]
        assert two.get((), secret.id, typed) is None
        assert texts(one, OWNERS) == ["the owner's"]


@pytest.mark.parametrize(("first", "second"), [(OWNER, "alice"), ("alice", OWNER), (OWNER, OWNER)])
def test_what_was_forgotten_stays_so_under_each_of_the_owners_labels(quick, first, second):
    quick.set_owners(["alice"])
    quick.forget(view_of(quick, "one").put((), "k", {"note": "Smokes"}, first).id)
    assert view_of(quick, "two").put((), "k", {"note": "smokes."}, second) is None


def test_own_records_under_another_label_are_seen_only_on_request(quick):
    quick.set_owners(["alice"])
    view = view_of(quick, "one")
    for user in (OWNER, "alice", "bob"):
        view.put((), user, {"note": str(user)}, user)
    assert texts(view, Scope((), "alice", only_user=True)) == ["alice"]
    assert texts(view, Scope((), "alice", only_user=True, any_label=True)) == ["(owner)", "alice"]
    assert texts(view, Scope((), "bob", only_user=True, any_label=True)) == ["bob"]


def test_lookups_by_id_and_by_text_show_just_what_a_listing_does(quick):
    class Expired(NoteMapping):
        def to_draft(self, value):
            return super().to_draft(value)._replace(expires=datetime(2000, 1, 1, tzinfo=UTC))

    one, two, tea = view_of(quick, "one"), view_of(quick, "two"), {"note": "Tea"}
    for view in (one, two):
        for user in (OWNER, "alice", "bob", None):
            view.put((), f"{user}", tea, user)
            view.put((), f"{user} private", tea | {"private": True}, user)
    view_of(quick, "three", Expired()).put((), "k", tea, "alice")
    one.delete((), quick.create("Tea", user="alice").id, "alice")
    one.forget(one.with_id(quick.create("Tea").id, OWNERS), retract=True)

    for scope in (OWNERS, Scope((), "alice", only_user=True)):
        listed = {record.memory.id for record in one.list(scope)}
        assert len(listed) == 3
        assert {m.id for m in quick.all() if one.with_id(m.id, scope)} == listed
        assert {record.memory.id for record in one.with_text(" tea.", scope)} == listed
        assert one.with_text("Coffee", scope) == []
