"""The `conversation` and `created_at` with which an app says that a record is a turn of a chat."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from solid_memory.errors import InvalidInputError
from solid_memory.model.ids import is_uuid
from solid_memory.model.iri import safe_iri
from solid_memory.model.zones import user_zone

_CONVERSATIONS = "https://conversations.invalid/"
_LONGEST_URL = 2000


class TurnInfo(NamedTuple):
    """The conversation that a record is a turn of, and when it was said. Either may be unknown."""

    conversation: str | None = None
    """The conversation's name or URL, which sets the memory's `generated_by`."""
    created: datetime | None = None
    """The time, which sets the memory's `created` even when a record is overwritten."""


def turn_info(value: Mapping[str, object]) -> TurnInfo:
    """Read the `conversation` and `created_at` of a record, for a mapping to put in its `Draft`.

    Args:
        value: The record, or its metadata.

    Returns:
        The conversation if it is a string that is not blank, and the time if it is a `datetime` or
        is in ISO 8601. A time with no zone is in the user's zone. Anything else gives None.
    """
    name = value.get("conversation")
    is_name = isinstance(name, str) and name.strip()
    return TurnInfo(str(name) if is_name else None, read_time(value.get("created_at")))


def read_time(given: object) -> datetime | None:
    """Return a `datetime` or an ISO 8601 string in UTC, or None if it is neither."""
    try:
        moment = datetime.fromisoformat(given) if isinstance(given, str) else given
        if not isinstance(moment, datetime):
            return None
        return moment.replace(tzinfo=moment.tzinfo or user_zone()).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        return None


def conversation_iri(name: str, *scope: str) -> str:
    """Return the IRI that the turns of a conversation have as their `generated_by`.

    Args:
        name: The conversation's name, or its http(s) URL.
        *scope: Whose name it is, so that two apps can use the same one. For an app's records, give
            the app's origin, such as "mem0/default", and then their collection's labels if they
            have no user. Give none for the turns that `MemoryStore.add_messages` stored.

    Returns:
        The URL in its normal form, or else an IRI under the reserved host `conversations.invalid`.
        That holds only a hash, because other apps can see it.

    Raises:
        InvalidInputError: If the name is not a string, or is blank.
    """
    if not isinstance(name, str) or not name.strip():
        raise InvalidInputError("conversation must be a string that is not blank")
    is_url = name[:8].lower().startswith(("http://", "https://")) and len(name) <= _LONGEST_URL
    if is_url and name.isprintable() and (url := safe_iri(name)):
        return url
    return _CONVERSATIONS + hashlib.sha256(json.dumps([*scope, name]).encode()).hexdigest()[:32]


def turn_id(prefix: str, number: int, text_hash: str) -> str:
    """Return the UUID of a turn that `add_messages` stores, given its chat's first three groups."""
    digits = f"{number:06x}"
    return f"{prefix}a{digits[:3]}-{digits[3:]}{text_hash}"


def turn_number(memory_id: str) -> int:
    """Return the number in an id that `turn_id` made."""
    return int(memory_id[20:23] + memory_id[24:27], 16)


def skips_turns(one: str, other: str) -> bool:
    """Return whether two ids are of turns of one chat that had other turns between them."""
    of_one_chat = is_uuid(one) and is_uuid(other) and one[:20] == other[:20] and one[19] == "a"
    return of_one_chat and abs(turn_number(one) - turn_number(other)) > 1
