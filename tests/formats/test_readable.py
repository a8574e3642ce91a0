"""Exporting and importing Markdown and CSV."""

import csv
import re
from datetime import UTC, datetime

import pytest

from solid_memory import (
    Exported,
    Imported,
    InvalidInputError,
    View,
    export_memories,
    import_memories,
)
from tests.support.doubles import NoteMapping

DAY = datetime(2026, 3, 4).astimezone()


@pytest.fixture(params=["md", "csv"])
def file(request, tmp_path):
    return tmp_path / f"export.{request.param}"


def test_forgotten_memories_are_left_out_unless_asked_for_and_stay_forgotten(quick, file, opened):
    quick.create("tea")
    quick.forget(quick.create("secret").id)
    assert export_memories(quick, file).hidden == 1
    assert "secret" not in file.read_text()
    done = export_memories(quick, file, include_forgotten=True, overwrite=True)
    assert done == Exported(done.format, 2, forgotten=1)
    import_memories(other := opened(":memory:"), file)
    assert [(m.text, m.is_forgotten) for m in other.all()] == [("tea", False), ("secret", True)]


def test_an_export_adds_nothing_to_its_own_store_and_shares_nothing_private(quick, file, opened):
    view = View(quick, "notes", mapping=NoteMapping())
    view.put(("c",), "shared", {"note": "tea"}, "alice")
    view.put(("c",), "scratch", {"note": "draft", "private": 1}, "alice")
    view.put(("c",), "state", {"note": "step 3"})
    erased, edited = quick.create("erased"), quick.create("edited")
    export_memories(quick, file)
    quick.delete(erased.id)
    quick.update(edited.id, text="newer")
    assert import_memories(quick, file) == Imported(5, unchanged=3, withheld=1, kept=1)
    done = import_memories(other := opened(":memory:"), file)
    assert [m.text for m in other.all()] == ["tea", "erased", "edited"]
    assert done.left_out.total() == 2


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(quick, home, separator):
    for text in ("=1+1", "+1", "-1", "@a", "\t=1", " =1", "a;=1", "a\n=1", "＝1"):
        quick.create(text, user=text, keywords=[text])
    export_memories(quick, file := home / "x.csv")
    with file.open(encoding="utf-8-sig", newline="") as opened:
        cells = [cell for row in csv.reader(opened, delimiter=separator) for cell in row]
    assert len(cells) >= 10
    assert [cell for cell in cells if re.match(r"\s*[-=+@＝]", cell)] == []


def test_text_in_markdown_is_never_markup(quick, home):
    from rich.markdown import Markdown

    text = "![x](https://x.example/) <img src=x> **a**\n# b\n```\n- c\n==="
    quick.create(text, user="<b>", keywords=["[a](b)"])
    export_memories(quick, file := home / "x.md")
    tokens = [each for token in Markdown(file.read_text()).parsed for each in token.children or ()]
    assert {t.type for t in tokens} == {"text", "hardbreak", "em_open", "em_close", "html_inline"}
    assert all(t.content.startswith("<!-- solid") for t in tokens if t.type == "html_inline")
    assert set(text.split("\n")) <= {token.content for token in tokens}


def test_a_line_added_to_a_markdown_export_is_about_the_user_above_it(quick, home):
    quick.create("tea", user="bob")
    export_memories(quick, file := home / "x.md")
    file.write_text(file.read_text() + "- wine\n")
    assert import_memories(quick, file) == Imported(2, imported=1, unchanged=1)
    assert [(m.text, m.user, m.keywords) for m in quick.all()][1] == ("wine", "bob", ())


@pytest.mark.parametrize(
    "content",
    [
        'text,user,created,keywords\n"Tea, green",alice,2026-03-04,"a, b"\n',
        '\ufeffMemory;User ID;Date;Tags\r\n\r\nTea, green;alice;04.03.2026;"a;b"\r\n;;;\r\n',
        "My notes\n\nTAGS\t Text \tuser\tCreatedAt\t\na,b\t Tea, green \talice \tMarch 4, 2026\t\n",
        "sep=|\rtext|user|date|tags\rtext|user|date|tags\rTea, green|alice|4-Mar-26|a,b",
    ],
)
def test_csv_as_people_save_it_reads_the_same(read, content):
    [m] = read("x.CSV", content)
    assert (m.text, m.user, m.created, m.keywords) == ("Tea, green", "alice", DAY, ("a", "b"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n1,2\n", "no column is headed"),
        ("text,note\na,b\n", "line 1: two columns"),
        ('text,user\n"a\nb",x\nc,d,e\n', "line 4: it has more cells"),
        ("text,user\na,x\nb\n", "line 3: it has fewer cells"),
        ('text\na\n"b\nc\n', "line 3: a quote is left open"),
        ("text,user\n,x\n", "line 2: it has no text"),
        ("text,date\na,46085\n", "line 2: created is not a date.*day number"),
        ("text,date\na,3/4/2026\n", "line 2: 3/4/2026 could be day first"),
        ("text,about\na,javascript:x\n", "line 2: about takes only http"),
        ("text\na\nthé\n".encode("cp1252"), "line 3: it is not UTF-8"),
        ("text\na\n".encode("utf-16"), "not UTF-8"),
        ("text\na\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_bad_csv_is_refused_with_its_cause(quick, read, content, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read("x.csv", content)
    assert quick.all() == []


@pytest.mark.parametrize(
    ("spelling", "day_first", "expected"),
    [
        ("3/4/2026", False, DAY),
        ("4/3/26", True, DAY),
        ("2026/3/4", True, DAY),
        ("Wednesday, 4th March 2026", None, DAY),
        ("3/14/2026 1:05 PM", None, datetime(2026, 3, 14, 13, 5).astimezone()),
        ("14/3/2026 12:05 am", None, datetime(2026, 3, 14, 0, 5).astimezone()),
        ("Wed, 04 Mar 2026 09:30:00 GMT", None, datetime(2026, 3, 4, 9, 30, tzinfo=UTC)),
        ("2026-03-04t10:30:00+01:00", None, datetime(2026, 3, 4, 9, 30, tzinfo=UTC)),
        ("1772616600000", None, datetime(2026, 3, 4, 9, 30, tzinfo=UTC)),
        ("Mar 2026", None, datetime(2026, 3, 1).astimezone()),
    ],
)
def test_dates_are_read_as_people_spell_them(read, spelling, day_first, expected):
    assert read("x.csv", f'text,date\na,"{spelling}"', day_first=day_first)[0].created == expected


NOTES = """---
tags: [home, "2026"]
---
# Food

- Takes green tea
  - but not at night
* [2026-03-04] - Bakes

Allergies:
1. Nuts

A paragraph
on two lines.

```sh
# not a heading

make
```

<!-- a comment -->

March 4, 2026
-------------
- [Shop](https://shop.example/) is shut
"""


def test_notes_give_a_memory_for_each_item_and_paragraph(read):
    found = {m.text: (m.keywords[2:], m.created == DAY) for m in read("notes.md", NOTES)}
    assert found == {
        "Takes green tea\n- but not at night": (("Food",), False),
        "Bakes": (("Food",), True),
        "Nuts": (("Food", "Allergies"), False),
        "A paragraph\non two lines.\n\n```sh\n# not a heading\n\nmake\n```": (("Food",), False),
        "[Shop](https://shop.example/) is shut": (("Food",), True),
    }


def test_a_folder_of_daily_notes_and_topic_files_is_imported(quick, saved):
    saved("notes/2026-03-04.md", "- Ran\n")
    saved("notes/2026-03-05.md", "- Ran\n")
    saved("notes/.hidden.md", "- No\n")
    topic = "---\nname: tests\ndescription: Rule: no mocks\ntype: feedback\n---\nA\n\n**Why:** B\n"
    folder = saved("notes/topic.md", topic).parent
    assert import_memories(quick, folder) == Imported(3, imported=3)
    first, second, rule = quick.all()
    assert (first.created, second.text) == (DAY, "Ran")
    assert (rule.text, rule.keywords) == ("Rule: no mocks\n\nA\n\n**Why:** B", ("feedback",))


def test_a_markdown_export_keeps_its_users_or_is_refused_after_an_editors_damage(
    quick, home, opened
):
    quick.create("tea", user="bob")
    quick.create("wine", user="bob")
    export_memories(quick, file := home / "x.md")
    text = file.read_text()
    file.write_text(text.replace("- wine", "wine"))
    with pytest.raises(InvalidInputError, match="line 5: it runs into the next"):
        import_memories(quick, file)
    file.write_text(text.replace(" ", "\xa0"))
    import_memories(other := opened(":memory:"), file)
    assert [(m.text, m.user) for m in other.all()] == [("tea", "bob"), ("wine", "bob")]


def test_indented_code_and_comments_hold_no_headings_or_items(read):
    notes = "Run:\n\n    # as root\n    make\n\n<!--\n# Old\n\n- Drafted\n-->\n\n- Bakes\n"
    assert [(m.text, m.keywords) for m in read("x.md", notes)] == [
        ("Run:\n\n    # as root\n    make", ()),
        ("Bakes", ()),
    ]


def test_a_code_block_in_an_item_lasts_until_it_is_closed_however_it_is_indented(read):
    notes = "• Run:\n  ```sh\n# as root\nmake\n  ```\n\n# Health\n• Asthma\n"
    assert [(m.text, m.keywords) for m in read("x.md", notes)] == [
        ("Run:\n```sh\n# as root\nmake\n```", ()),
        ("Asthma", ("Health",)),
    ]


def test_tsv_is_read_and_never_written_with_commas(quick, read, home):
    assert not read("x.tsv", "text\tforgotten\ntea\tFALSE")[0].is_forgotten
    assert len(read("y.tsv", "text\nwine")) == 2
    with pytest.raises(InvalidInputError, match=r"one of \.csv"):
        export_memories(quick, home / "z.tsv")
