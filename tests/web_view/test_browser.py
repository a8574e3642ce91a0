"""The pages, as someone uses them in Chromium."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from solid_memory import FileMemory, MemoryData, SyncedFolder, View
from tests.support.doubles import NoteMapping

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

START = datetime(2026, 3, 2, 12, tzinfo=UTC)
MARKUP = "</textarea></title>\"'><img class=made src=x onerror=alert(1)> &amp; {{ 7*7 }}"


def rows(page):
    return page.locator(".rows .text")


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("link", name=name).first.click()


def many(store, count, **fields):
    return store.create_many(
        MemoryData(f"fact {n}", created=START + timedelta(hours=n), **fields) for n in range(count)
    )


def test_a_memory_is_added_edited_forgotten_restored_and_erased(store, visit):
    page = visit(store)
    follow(page, "Add the first one")
    page.get_by_label("Text").fill("Takes tea\nwith milk")
    page.get_by_label("Tags").fill(' food,, "a, b" ,food')
    page.get_by_label("User").fill(" alice ")
    press(page, "Add")
    [memory] = store.all()
    assert (memory.text, memory.user) == ("Takes tea\nwith milk", "alice")
    assert memory.keywords == ("food", "a, b")

    page.get_by_label("Text").fill("Takes coffee")
    press(page, "Save")
    press(page, "Forget")
    assert store.get(memory.id).is_forgotten
    follow(page, "Review or restore")
    expect(rows(page)).to_have_text(["Takes coffee"])
    forgotten = store.get(memory.id).invalidated_at.isoformat()
    expect(page.locator(".badge time")).to_have_attribute("datetime", forgotten)
    press(page, "Restore")
    expect(page.get_by_text("Nothing is forgotten")).to_be_visible()

    page.goto("./")
    follow(page, "Takes coffee")
    press(page, "Erase…")
    assert len(store.search()) == 1
    press(page, "Erase for good")
    assert store.all() == []


def test_filters_the_chart_and_recall_narrow_the_list(quick, visit):
    chat = "https://chat.example/7"
    quick.create("Is allergic to peanuts", user="alice", keywords=["health"], generated_by=chat)
    quick.create("Plays chess", user="bob", created=START)
    View(quick, "notes", "desk", mapping=NoteMapping()).put((), "k", {"note": "Rows"}, "alice")
    page = visit(quick)
    follow(page, "alice 2")
    expect(rows(page)).to_have_text(["Rows", "Is allergic to peanuts"])
    follow(page, "notes 1")
    expect(page.locator(".meta")).to_contain_text("notes · desk")
    follow(page, "Framework: notes")
    follow(page, "health 1")
    follow(page, "Is allergic")
    expect(page.locator("aside")).to_contain_text(chat)
    follow(page, "All of its memories")
    expect(rows(page)).to_have_text(["Is allergic to peanuts"])

    follow(page, "Clear all")
    page.locator(".bars a").first.click()
    expect(rows(page)).to_have_text(["Plays chess"])
    page.get_by_label("From", exact=True).fill("2026-04-01")
    page.get_by_label("To", exact=True).fill("")
    press(page, "Apply dates")
    page.get_by_role("searchbox").fill("Which food should she avoid?")
    press(page, "Search")
    expect(rows(page).first).to_have_text("Is allergic to peanuts")
    page.get_by_label("Exact text").check()
    press(page, "Search")
    expect(page.get_by_text("No memory matches")).to_be_visible()


def test_all_that_match_are_forgotten_and_erased_in_bulk(quick, visit):
    many(quick, 120, user="bob")
    kept = quick.create("kept", user="alice")
    page = visit(quick)
    follow(page, "bob 120")
    page.get_by_label("Select this page").check()
    page.get_by_label("All 120").check()
    page.get_by_label("fact 119").uncheck()
    press(page, "Forget selected")
    assert len(quick.search()) == 121 - 49

    # With a user as its only filter, "All" would erase that user as a whole.
    page.goto(page.url + "&q=fact&exact=1")
    page.get_by_label("Select this page").check()
    page.get_by_label("All 71").check()
    press(page, "Erase selected…")
    expect(page.locator("#whose")).to_have_text("About: bob (71)")
    quick.create("a fact that arrived since", user="bob")
    press(page, "Erase for good")
    expect(page.get_by_role("alert")).to_contain_text("has changed")
    assert len(quick.all()) == 122

    follow(page, "Back to the memories")
    page.get_by_label("Select this page").check()
    page.get_by_label("All 72").check()
    press(page, "Erase selected…")
    press(page, "Erase for good")
    assert (quick.search(), len(quick.all())) == ([kept], 50)


def test_forgetting_covers_the_copies_and_a_user_can_be_erased_whole(quick, visit):
    for text in ("Smokes", "smokes.", "Has a dog"):
        quick.create(text, user="alice")
    page = visit(quick)
    page.locator(".rows li", has_text="smokes.").get_by_role("button", name="Forget").click()
    expect(page.locator(".rows li")).to_have_count(1)
    page.goto("./?user=alice")
    page.get_by_role("button", name="Erase everything about alice").click()
    expect(page.locator("#whose")).to_contain_text("3 memories in all apps, of which 2 are")
    page.get_by_role("button", name="Erase for good").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("alice is erased")
    assert quick.all() == []


def test_a_conflict_shows_both_versions_and_overwrites_neither(store, elsewhere, visit):
    memory = store.create("original")
    page = visit(store)
    follow(page, "original")
    page.get_by_label("Text").fill("mine")
    elsewhere.update(memory.id, text="theirs")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("theirs")
    expect(page.get_by_label("Text")).to_have_value("mine")
    assert store.get(memory.id).text == "theirs"
    press(page, "Save my version")
    assert store.get(memory.id).text == "mine"

    page.get_by_label("Text").fill("too late")
    elsewhere.delete(memory.id)
    press(page, "Save")
    expect(page.get_by_label("Your text")).to_have_value("too late")
    assert store.all() == []


def test_leaving_a_draft_asks_first(quick, visit):
    memory, asked = quick.create("original"), []
    page = visit(quick)
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    follow(page, "original")
    page.get_by_label("Text").fill("draft")
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Back to the list").click(no_wait_after=True)
    press(page, "Save")
    assert (asked, quick.get(memory.id).text) == (["beforeunload"], "draft")


def test_text_stays_text_and_survives_its_form(quick, visit):
    text, tags = f"\n{MARKUP}\r\n\0 ", (MARKUP, " a,\nb")
    memory = quick.create(text, user=MARKUP, keywords=tags)
    View(quick, "<img class=made>", MARKUP, mapping=NoteMapping()).put(
        (MARKUP,), MARKUP, {"note": "x"}
    )
    page = visit(quick)
    page.get_by_role("searchbox").fill(MARKUP)
    page.get_by_label("Exact text").check()
    for step in (lambda: None, lambda: press(page, "Search"), lambda: follow(page, MARKUP)):
        expect(page.locator(".made")).to_have_count(0)
        step()
        expect(page.locator(".made")).to_have_count(0)
    page.goto(f"memory?id={memory.id}")
    expect(page.locator(".made")).to_have_count(0)
    press(page, "Save")
    assert quick.get(memory.id) == memory
    press(page, "Erase…")
    expect(page.locator(".sample")).to_contain_text(MARKUP)


def test_the_keyboard_alone_pages_selects_forgets_and_adds(quick, visit):
    made = many(quick, 60)
    page = visit(quick)

    def leave_by(key):
        with page.expect_navigation():
            page.keyboard.press(key)

    leave_by("]")
    expect(rows(page)).to_have_count(10)
    for key in "jjjkx":
        page.keyboard.press(key)
    expect(page.locator("#selected")).to_have_text("1 selected")
    page.keyboard.press("Tab")
    leave_by("Enter")
    assert [m.id for m in quick.all() if m.is_forgotten] == [made[8].id]
    page.keyboard.type("/jinx")
    expect(page.get_by_role("searchbox")).to_have_value("jinx")
    page.keyboard.press("Escape")
    leave_by("n")
    expect(page.get_by_label("Text")).to_be_focused()
    page.keyboard.type("typed")
    leave_by("Control+Enter")
    assert len(quick.search(text="typed")) == 1


def test_it_works_without_scripts(quick, visit):
    many(quick, 3)
    page = visit(quick, java_script_enabled=False)
    page.get_by_label("fact 1").check()
    press(page, "Forget selected")
    assert [memory.text for memory in quick.search()] == ["fact 0", "fact 2"]


def test_a_narrow_dark_screen_needs_no_sideways_scrolling(quick, visit):
    many(quick, 1200)
    memory = quick.create("w" * 900, user="u" * 300, keywords=["t" * 300])
    sync(quick, "w" * 900)
    page = visit(quick, viewport={"width": 340, "height": 700}, color_scheme="dark")
    for path in ("./", "./?page=2", f"./?user={memory.user}", f"memory?id={memory.id}", "files"):
        page.goto(path)
        assert page.evaluate("() => document.documentElement.scrollWidth") == 340, path
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 17, 24)")


def sync(store, *texts):
    folder = SyncedFolder(FileMemory(store), "memory", "notes")
    folder.sync()
    for text in texts:
        Path("memory/MEMORY.md").write_text(text)
        folder.sync()


def test_file_history_has_diffs_and_old_revisions(quick, visit):
    page = visit(quick)
    follow(page, "Files")
    expect(page.get_by_text("No files yet")).to_be_visible()
    sync(quick, *(f"# Tools\nversion {n}\n" for n in range(11)), f"# Tools\n{MARKUP}\n")
    page.reload()
    newest = page.locator("article").first
    expect(newest.locator("tr.removed .text")).to_have_text(["version 10"])
    expect(newest.locator("tr.added .text")).to_have_text([MARKUP])
    follow(page, "Older")
    expect(page.locator("article h2")).to_have_text(["Edited MEMORY.md", "Added MEMORY.md"])
    follow(page, "Commit 2")
    expect(page.locator("pre")).to_have_text("# Tools\nversion 1\n")

    FileMemory(quick).remember("notes", "alice")
    page.goto("./")
    follow(page, "Tools")
    expect(page.locator("textarea")).to_have_count(0)
    press(page, "Erase…")
    expect(page.locator(".warning")).to_contain_text("files of notes and their history")
    FileMemory(quick).erase("notes")
    assert page.goto("files").ok
    expect(page.locator("article")).to_have_count(0)
