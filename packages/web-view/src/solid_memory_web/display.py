"""The template environment, which escapes every value, and the filters that format values."""

import zlib
from contextlib import suppress
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from solid_memory import OWNER

_FRAMEWORKS = {
    "": "Direct",
    "langgraph": "LangGraph",
    "mem0": "mem0",
    "letta": "Letta",
    "mcp": "MCP",
    "langchain": "LangChain",
    "mem0-graph": "mem0 graph",
    "files": "Files",
}
_SPARE_COLOURS = 3


def framework_name(framework: str | None) -> str:
    """Return the name to display for a framework."""
    return _FRAMEWORKS.get(framework or "", framework or "")


def colour(framework: str | None) -> str:
    """Return the CSS class for a framework's colour, which is the same on every page."""
    if (name := framework or "") in _FRAMEWORKS:
        return f"c{list(_FRAMEWORKS).index(name)}"
    return f"c{len(_FRAMEWORKS) + zlib.crc32(name.encode()) % _SPARE_COLOURS}"


def user_name(user: str) -> str:
    """Return the name to display for a user label."""
    return "You (owner)" if user == OWNER else user or "No user"


def when(moment: datetime) -> str:
    """Return a date and time for display, in the local time zone if possible."""
    with suppress(OSError, OverflowError, ValueError):
        moment = moment.astimezone()
    return f"{moment.day} {moment:%b} {moment.year}, {moment:%H:%M}"


def counted(count: int, one: str = "memory", many: str = "memories") -> str:
    """Return a count with its noun, such as "1 memory" or "2,000 memories"."""
    return f"{count:,} {one if count == 1 else many}"


def cut(text: str, length: int) -> str:
    """Return a text cut to a length, with an ellipsis if it was longer."""
    return text if len(text) <= length else text[:length] + "…"


TEMPLATES = Environment(
    loader=PackageLoader("solid_memory_web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters.update(
    {each.__name__: each for each in (framework_name, colour, user_name, when, counted, cut)},
    grouped="{:,}".format,
)
