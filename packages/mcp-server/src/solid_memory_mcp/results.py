"""The tools' results, limited in size so that they do not fill a model's context."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from solid_memory import Memory

MAX_TEXT_LENGTH = 10_000
MAX_TAG_LENGTH = 100
MAX_TAGS = 20
_EXCERPT_LENGTH = 1_000
_MAX_RESULT_LENGTH = 24_000
_MAX_LABEL_LENGTH = 300


class Shown(BaseModel):
    """One memory. A long text is cut short."""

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


def recall_result(memories: Iterable[Memory], limit: int, offset: int) -> Recalled:
    """Return a page of up to `limit` memories, or fewer if the result would be too long.

    Pass one memory more than `limit`, if there is one, so that the result can point to a next page.
    """
    taken: list[Shown] = []
    size = 0
    for memory in memories:
        excerpt = memory_result(memory, length=_EXCERPT_LENGTH)
        size += len(excerpt.model_dump_json())
        if len(taken) == limit or (taken and size > _MAX_RESULT_LENGTH):
            return Recalled(memories=taken, next_offset=offset + len(taken))
        taken.append(excerpt)
    return Recalled(memories=taken, next_offset=None)
