"""The docs name what exists, and their links lead somewhere."""

import re
from importlib import import_module
from pathlib import Path

import click
import pytest

from solid_memory import get_plugins

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize("ending", ["", ".testing", "_langchain", "_mem0", "_letta", "_mcp"])
def test_each_public_name_exists_and_is_in_the_reference(ending):
    package = import_module("solid_memory" + ending)
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text()))
    assert [n for n in package.__all__ if n not in listed or not hasattr(package, n)] == []


def test_each_command_and_option_is_in_the_docs():
    def words(command):
        yield command.name
        for option in command.params:
            if isinstance(option, click.Option) and not option.hidden:
                yield max(option.opts, key=len)
        for inner in getattr(command, "commands", {}).values():
            yield from words(inner)

    text = "".join(page.read_text() for page in PAGES)
    wanted = {word for each in get_plugins().supplied("commands").values() for word in words(each)}
    assert sorted(word for word in wanted if not re.search(rf"[` \[]{word}\b", text)) == []


def test_each_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    broken = [
        (page.relative_to(ROOT).as_posix(), path, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
        if not (target := page.parent / path if path else page).exists()
        or (anchor and anchor not in anchors(target))
    ]
    assert broken == []
