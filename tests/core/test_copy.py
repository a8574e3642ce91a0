import pytest

from solid_memory import Annex, Copied, MemoryData, Scope, View, copy_store
from tests.support.cli import Cli
from tests.support.doubles import NoteMapping, turtle, write_as_other_software

C = ("notes",)


@pytest.fixture(params=["to a folder", pytest.param("to a pod", marks=pytest.mark.pod)])
def target(request, tmp_path, opened):
    is_pod = request.param == "to a pod"
    return opened(request.getfixturevalue("server").container() if is_pod else tmp_path / "target")


def view_of(store, app="default"):
    return View(store, "notes", app, mapping=NoteMapping())


def state(store):
    return [(m.id, m.text, m.user, m.key, m.updated, m.invalidated_at) for m in store.all()]


def test_everything_is_kept_and_nothing_names_the_old_store(store, target):
    view = view_of(store)
    made = view.put(C, "k", {"note": "tea", "n": 1}, "alice", {"m": [1, 0]})
    view.annexes("a").revise([(made, lambda _: Annex([1]))])
    store.forget(store.create("forgotten").id)
    store.delete(erased := store.create("erased").id)
    store.set_owners(["me"])
    absolute = turtle("theirs", "; <https://other.example/p> 1").replace(
        "<#it>", f"<{store.container}note#it>"
    )
    write_as_other_software(store, "note", absolute)
    write_as_other_software(store, "stray", "<a> <b> <c>.")
    reports = []
    assert copy_store(store, target, progress=lambda *r: reports.append(r)) == Copied(3, skipped=1)
    assert (state(target), target.owners(), reports[-1]) == (state(store), ("me",), (5, 5))
    [record] = view_of(target).nearest([1, 0], "m", Scope(C))
    assert (record.value, record.score) == ({"note": "tea", "n": 1}, 1)
    assert view_of(target).annexes("a").get(record.memory).data == [1]
    assert len(target.graph()) == len(store.graph())
    with pytest.raises(LookupError):
        target.replace(erased, MemoryData("back"))
    assert copy_store(store, target) == Copied(unchanged=3, skipped=1)
    assert copy_store(target, store) == Copied(unchanged=3)


def test_a_repeat_brings_changes_over_and_revives_nothing(store, target):
    names = (
        "edited here",
        "edited there",
        "forgotten here",
        "forgotten there",
        "erased here",
        "erased there",
    )
    ids = {name: store.create(name, user="alice").id for name in names}
    copy_store(store, target)
    for side, where in ((store, "here"), (target, "there")):
        side.update(ids[f"edited {where}"], text=where)
        side.forget(ids[f"forgotten {where}"])
        side.delete(ids[f"erased {where}"])
    target.update(ids["forgotten here"], text="edited after it was forgotten")
    store.update(ids["forgotten there"], text="edited after it was forgotten")
    store.create("Forgotten there.", user="alice")
    view_of(store, "app").delete(C, ids["edited here"], "alice")
    assert copy_store(store, target) == Copied(2, newer_there=1, withheld=3, erased=1, replaced=2)
    assert [(m.text, m.hidden_from) for m in target.search()] == [
        ("here", ("notes/app",)),
        ("there", ()),
    ]
    assert len(target.all()) == 4


def test_an_erasure_of_a_key_spares_a_later_use_of_it_in_another_store(store, target):
    view_of(store).put(C, "k", {"note": "old"})
    view_of(store).delete(C, "k")
    view_of(target).put(C, "k", {"note": "unrelated"})
    copy_store(store, target)
    assert view_of(target).get(C, "k").value == {"note": "unrelated"}


def test_a_copy_that_was_cut_short_resumes(quick, tmp_path, opened):
    def interrupt(done, total):
        raise KeyboardInterrupt

    quick.create_many(MemoryData(str(n)) for n in range(300))
    with pytest.raises(KeyboardInterrupt):
        copy_store(quick, tmp_path, progress=interrupt)
    assert copy_store(quick, tmp_path) == Copied(172, unchanged=128)
    assert state(opened(tmp_path)) == state(quick)


def test_the_command(home):
    cli = Cli()
    cli("--store", "a", "add", "tea")
    assert cli("copy", "a", "b") == "Copied 1 memory.\n"
    assert "same store" in cli.error("copy", "a", "./b/../a")
    assert "no store at" in cli.error("copy", "typo", "b")
    assert "only you" in cli("--store", "b", "doctor")
    assert "on a pod" in cli.error("--store", "b", "share", "https://friend.invalid/#me")


@pytest.mark.parametrize("case", ["forgotten here", "deleted there", "both in use", "reused here"])
def test_two_memories_under_one_key_are_reported_and_both_left_as_they_are(quick, opened, case):
    ours, theirs = view_of(quick), view_of(target := opened(":memory:"))
    if case == "reused here":
        ours.put(C, "k", {"note": "earlier"})
        ours.delete(C, "k")
    theirs.put(C, "k", {"note": "theirs"})
    if case == "deleted there":
        theirs.delete(C, "k")
    made, before = ours.put(C, "k", {"note": "ours"}), state(target)
    if case == "forgotten here":
        quick.forget(made.id)
    assert (copy_store(quick, target), state(target)) == (Copied(clashing=1), before)


def test_a_repeat_keeps_the_targets_later_annex(quick, opened):
    made, target = view_of(quick).put(C, "k", {"note": "tea"}), opened(":memory:")
    for store, data in ((quick, "old"), (target, "new")):
        view_of(store).annexes("a").revise([(made, lambda _, data=data: Annex(data))])
        copy_store(quick, target)
    assert view_of(target).annexes("a").get(made).data == "new"


def test_a_source_that_is_not_there_is_an_error(server, quick):
    with pytest.raises(LookupError, match="no store at"):
        copy_store(server.container(), quick)
