"""Shapes, which describe an app's items so that foreign memories can be shown like them."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache, reduce
from typing import Any

from solid_memory import Memory, compile_filter
from solid_memory_langchain.mapping import text_fields

Value = dict[str, Any]

_TEXT_FIELDS = ("content", "text", "data", "memory")
_DATE_FIELDS = {"created_at": "created_at", "timestamp": "created_at", "updated_at": "updated_at"}
# No standard value passes this filter, and the core can tell that from an index alone.
_MATCH_NOTHING = {"kind": False}
_isoformat = lru_cache(maxsize=4096)(datetime.isoformat)


def standard_value(memory: Memory) -> Value:
    """Return a foreign memory's standard value, which has every field that a shape can use.

    The core runs filters on this value.
    """
    value = text_fields(memory)
    value["created_at"] = _isoformat(memory.created or memory.updated)
    value["updated_at"] = _isoformat(memory.updated)
    return value


@dataclass(frozen=True)
class Shape:
    """The field names and types of an app's items. It holds none of the items' data."""

    sources: dict[str, str] = field(default_factory=dict)
    """Maps each field that a memory can fill to the field of the standard value that fills it.

    If it is empty, the items have no place for a text, and foreign memories are not shown.
    """
    blanks: Value = field(default_factory=dict)
    """Maps each other field to an empty value of its type."""
    may_hold_files: bool = False
    """Whether deepagents may list the namespace. It treats any item with `content` as a file."""

    def show(self, standard: Value) -> Value:
        """Return a foreign memory's standard value in this shape."""
        filled = {name: standard[source] for name, source in self.sources.items()}
        return filled | deepcopy(self.blanks) if self.blanks else filled

    def for_listing(self) -> "Shape":
        """Return the shape for a search with no query, which is how deepagents lists its files."""
        if not self.may_hold_files:
            return self
        sources = {k: v for k, v in self.sources.items() if k not in ("content", "kind")}
        blanks = {k: v for k, v in self.blanks.items() if k != "content"}
        return Shape(sources, blanks) if "text" in sources.values() else Shape()

    def translate(self, where: object) -> Mapping[str, Any]:
        """Return a filter that a standard value passes if its shown value would pass `where`."""
        compile_filter(where)  # Raise for an invalid filter before taking it apart.
        if not isinstance(where, Mapping):
            return _MATCH_NOTHING
        parts = [self._translate(name, condition) for name, condition in where.items()]
        return _MATCH_NOTHING if _MATCH_NOTHING in parts else {"$and": parts}

    def _translate(self, name: str, condition: Any) -> Mapping[str, Any]:
        if name in ("$and", "$or"):
            return {name: [self.translate(each) for each in condition]}
        if name in ("$not", "$some"):
            return {name: self.translate(condition)}
        first, dot, rest = name.partition(".")
        if first in self.sources and name not in self.blanks:
            return {self.sources[first] + dot + rest: condition}
        return {} if compile_filter({name: condition})(self.blanks) else _MATCH_NOTHING


DEFAULT_SHAPE = Shape(
    {"kind": "kind", "content": "content", "text": "text", "data": "text", "memory": "text"},
    may_hold_files=True,
)
"""The shape for an app with no items yet. It suits langmem and the apps in LangGraph's guides."""


def shape_of(key: str, value: Value) -> Shape:
    """Return the shape of one item."""
    content = value.get("content")
    if content is not None and ("encoding" in value or key.startswith("/")):
        return Shape(may_hold_files=True)
    sources = {name: "text" for name in _TEXT_FIELDS if isinstance(value.get(name), str)}
    if isinstance(content, dict):
        # This is how langmem stores a plain text. Anything else follows a schema of the app's.
        is_text = content.keys() == {"content"} and isinstance(content["content"], str)
        if is_text and value.get("kind", "Memory") == "Memory":
            sources |= {name: name for name in ("kind", "content") if name in value}
    if not sources:
        return Shape()
    sources |= {k: v for k, v in _DATE_FIELDS.items() if isinstance(value.get(k), str)}
    return Shape(sources, {k: _blank(v) for k, v in value.items() if k not in sources})


def merge_shapes(shapes: Iterable[Shape], *, common_only: bool = False) -> Shape:
    """Return one shape that fits several items. Where they disagree, the first one wins.

    With `common_only`, keep only the blank fields that all the items have. That is enough for an
    app that reads a field of every item, and it leaves out field names that are one person's data.
    """
    shapes = list(shapes)
    files = any(each.may_hold_files for each in shapes)
    usable = [each for each in shapes if each.sources]
    if not usable:
        return Shape(may_hold_files=files)
    first = usable[0]
    others = [each for each in usable if each != first]
    sources = {k: v for each in reversed(usable) for k, v in each.sources.items()}
    if sources.get("kind"):
        sources["content"] = "content"
    if common_only:
        blanks = reduce(_intersection, (each.blanks for each in others), first.blanks)
        # The keys of a nested object are often one person's data, so never show them to another.
        if any(isinstance(blank, dict) and blank for blank in blanks.values()):
            return Shape(may_hold_files=files)
    else:
        blanks = reduce(_union, (each.blanks for each in others), first.blanks)
    blanks = {name: blank for name, blank in blanks.items() if name not in sources}
    return replace(first, sources=sources, blanks=blanks, may_hold_files=files)


def _blank(value: object) -> object:
    """Return an empty value of the same type. A boolean gets None, since False states a fact."""
    if isinstance(value, dict):
        return {name: _blank(each) for name, each in value.items()}
    if isinstance(value, bool) or value is None:
        return None
    return "" if isinstance(value, str) else [] if isinstance(value, list | tuple) else 0


def _union(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: _union(first.get(name), second.get(name)) for name in first | second}
    return second if first is None else first


def _intersection(first: Any, second: Any) -> Any:
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: _intersection(first[name], second[name]) for name in first if name in second}
    return second if first is None else first
