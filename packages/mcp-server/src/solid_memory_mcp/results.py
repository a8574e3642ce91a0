"""What the tools give back, cut to sizes that leave a model room to think."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, Field

from solid_memory import Memory

TEXT_CHARACTERS = 10_000
TAG_CHARACTERS = 100
MOST_TAGS = 20
_EXCERPT_CHARACTERS = 1_000
_ANSWER_CHARACTERS = 24_000
_LABEL_CHARACTERS = 300


class Shown(BaseModel):
    id: str
    text: str
    tags: list[str]
    created: str | None
    modified: str | None
    written_by: str | None = Field(description="The framework and app, or else the agent, if known")
    conversation: str | None
    version: str | None = Field(description="For update. Null if the text is not whole")
    next_offset: int | None = Field(description="If the text goes on, the offset to give to get")


class Recalled(BaseModel):
    memories: list[Shown]
    next_offset: int | None = Field(description="If there are more, the offset to give to recall")


class Saved(BaseModel):
    status: Literal["remembered", "already known", "updated", "unchanged"]
    id: str
    version: str


class Forgotten(BaseModel):
    id: str


def version_of(memory: Memory) -> str:
    return memory.etag[:8]


def shown(memory: Memory, start: int = 0, length: int = TEXT_CHARACTERS) -> Shown:
    goes_on = start + length < len(memory.text)
    created, modified = (
        moment.isoformat(timespec="seconds") if moment else None
        for moment in (memory.created, memory.modified)
    )
    writer, conversation = (
        label and label[:_LABEL_CHARACTERS]
        for label in (memory.origin or memory.attributed_to, memory.generated_by)
    )
    return Shown(
        id=memory.id,
        text=memory.text[start : start + length],
        tags=[tag[:TAG_CHARACTERS] for tag in memory.keywords[:MOST_TAGS]],
        created=created,
        modified=modified,
        written_by=writer,
        conversation=conversation,
        # A model that has read only a part must not write that back as the whole.
        version=None if start or goes_on else version_of(memory),
        next_offset=start + length if goes_on else None,
    )


def recalled(memories: Iterable[Memory], limit: int, offset: int) -> Recalled:
    """Given one more than `limit`, if there is one."""
    taken: list[Shown] = []
    size = 0
    for memory in memories:
        excerpt = shown(memory, length=_EXCERPT_CHARACTERS)
        size += len(excerpt.model_dump_json())
        if len(taken) == limit or (taken and size > _ANSWER_CHARACTERS):
            return Recalled(memories=taken, next_offset=offset + len(taken))
        taken.append(excerpt)
    return Recalled(memories=taken, next_offset=None)
