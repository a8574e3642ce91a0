"""The tools' results, limited in size so that they do not fill a model's context."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from solid_memory import Memory, excerpt

MAX_TEXT_LENGTH = 10_000
MAX_TAG_LENGTH = 100
MAX_TAGS = 20
MAX_CONTEXT_TOKENS = 6_000
_EXCERPT_LENGTH = 1_000
_MAX_RESULT_LENGTH = 24_000
_MAX_LABEL_LENGTH = 300
_PENDING = "Some memories are still being indexed, so better matches may be missing."


class Shown(BaseModel):
    """One memory. A long text is cut short, and recall shows the passage that matches."""

    id: str
    text: str
    tags: list[str]
    created: str | None
    modified: str | None
    written_by: str | None = Field(description="The app or agent that wrote it, if known")
    conversation: str | None
    version: str | None = Field(description="Pass this to update. Null if the text is cut short")
    next_offset: int | None = Field(description="Pass this to get for the rest of the text, if any")


class Recalled(BaseModel):
    """One page of memories."""

    memories: list[Shown]
    next_offset: int | None = Field(description="Pass this to recall for the next page, if any")
    note: str | None = Field(None, exclude_if=lambda note: note is None)


class Saved(BaseModel):
    """The outcome of saving a memory."""

    status: Literal["remembered", "already known", "updated", "unchanged"]
    id: str
    version: str


class Forgotten(BaseModel):
    """The memory that was forgotten."""

    id: str


def version_of(memory: Memory) -> str:
    """Return a short form of a memory's ETag, which a model passes back to `update`."""
    return memory.etag[:8]


def memory_result(memory: Memory, start: int = 0, length: int = MAX_TEXT_LENGTH) -> Shown:
    """Return the result for a memory, with up to `length` characters of its text from `start`."""
    has_more = start + length < len(memory.text)
    created, modified = (
        moment.isoformat(timespec="seconds") if moment else None
        for moment in (memory.created, memory.modified)
    )
    writer, conversation = (
        label and label[:_MAX_LABEL_LENGTH]
        for label in (memory.origin or memory.attributed_to, memory.generated_by)
    )
    return Shown(
        id=memory.id,
        text=memory.text[start : start + length],
        tags=[tag[:MAX_TAG_LENGTH] for tag in memory.keywords[:MAX_TAGS]],
        created=created,
        modified=modified,
        written_by=writer,
        conversation=conversation,
        # A model that has read only a part must not write that back as the whole.
        version=None if start or has_more else version_of(memory),
        next_offset=start + length if has_more else None,
    )


def _match_result(memory: Memory, query: str) -> Shown:
    """Return the result for a memory, with only the matching passage of a long text."""
    shown = memory_result(memory, length=_EXCERPT_LENGTH)
    if shown.next_offset and query:
        passage = excerpt(memory.text, query, _EXCERPT_LENGTH)
        if not memory.text.startswith(passage.removesuffix(" […]")):
            # The model has not seen the start, so `get` must read from there.
            shown.text, shown.next_offset = passage, 0
    return shown


def recall_result(
    memories: Iterable[Memory], query: str, limit: int, offset: int, *, is_pending: bool
) -> Recalled:
    """Return a page of up to `limit` memories, or fewer if the result would be too long.

    Pass one memory more than `limit`, if there is one, so that the result can point to a next page.
    """
    taken: list[Shown] = []
    size, note = 0, _PENDING if is_pending else None
    for memory in memories:
        shown = _match_result(memory, query)
        size += len(shown.model_dump_json())
        if len(taken) == limit or (taken and size > _MAX_RESULT_LENGTH):
            return Recalled(memories=taken, next_offset=offset + len(taken), note=note)
        taken.append(shown)
    return Recalled(memories=taken, next_offset=None, note=note)
