"""Deciding what to do with a memory that arrives from another store or from a file.

Copy, import and migrate all ask `reconcile`, so that they settle every conflict in the same way.
"""

import json
from datetime import datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from solid_memory.model.data import Memory, Values
from solid_memory.model.fields import FIELDS
from solid_memory.model.jsontext import from_json
from solid_memory.model.times import EPOCH


class Action(Enum):
    """What becomes of an incoming memory."""

    CREATE = auto()
    """It is new, and is stored."""
    REPLACE = auto()
    """It is later than the existing version, and takes its place."""
    AMEND = auto()
    """The existing version stays, but gains the incoming tombstone or `hidden_from` origins."""
    UNCHANGED = auto()
    """The store already has an equal version."""
    KEEP = auto()
    """The existing version is different and not older, so it stays."""
    WITHHOLD = auto()
    """It was erased or forgotten in this store, and must not come back."""
    CLASH = auto()
    """An app has used its key for another memory in this store."""


class Incoming(NamedTuple):
    """A memory as its source describes it."""

    values: Values
    """The fields that the source knows. Any other field is not compared."""
    updated: datetime | None = None
    """When it last changed. Without that, it never replaces an existing version."""

    @classmethod
    def from_memory(cls, memory: Memory) -> "Incoming":
        """Return the `Incoming` for a stored memory, all of whose fields are known."""
        return cls({name: getattr(memory, name) for name in FIELDS}, memory.updated)


class Existing(NamedTuple):
    """What the receiving store knows about an incoming memory."""

    memory: Memory | None = None
    """The store's own version."""
    barred: bool = False
    """Whether the store has erased that memory, or has forgotten the incoming text."""
    key_taken: bool = False
    """Whether the store has, or has erased, an unrelated record under the incoming key."""


class Decision(NamedTuple):
    """The result of `reconcile`."""

    action: Action
    changes: Values
    """The fields to set on the winning version, so that it loses no tombstone or `hidden_from`."""


def reconcile(incoming: Incoming, existing: Existing, now: datetime) -> Decision:
    """Decide between an incoming memory and what a store has. The later version wins."""
    values, current = incoming.values, existing.memory
    if existing.key_taken or (current and _is_another_record(values, current, now)):
        return Decision(
            Action.WITHHOLD if _has_expired(values.get("expires"), now) else Action.CLASH, {}
        )
    if current is None:
        return Decision(Action.WITHHOLD if existing.barred else Action.CREATE, {})
    if current.is_forgotten and not values.get("invalidated_at"):
        return Decision(Action.WITHHOLD, {})
    if has_values(current, values):
        return Decision(Action.UNCHANGED, {})
    if current.is_forgotten:
        return Decision(Action.WITHHOLD, {})
    hidings = values.get("hidden_from", ())
    if _is_later(incoming, current, now):
        if existing.barred and values["text"] != current.text:
            return Decision(Action.WITHHOLD, {})
        return Decision(Action.REPLACE, _hidden_from_both(hidings, current.hidden_from))
    changes = _hidden_from_both(current.hidden_from, hidings)
    if values.get("invalidated_at"):
        changes["invalidated_at"] = values["invalidated_at"]
        changes["retracted"] = values.get("retracted", False)
    return Decision(Action.AMEND if changes else Action.KEEP, changes)


def has_values(memory: Memory, values: Values) -> bool:
    """Return whether a memory has these values, whatever the order of its tags and JSON keys."""
    return all(_is_equal(name, value, getattr(memory, name)) for name, value in values.items())


def _is_equal(name: str, one: Any, other: Any) -> bool:
    if one == other:
        return True
    if name == "native" and one and other:
        return canonical_json(one) == canonical_json(other)
    return FIELDS[name].many and set(one) == set(other)


def canonical_json(text: str) -> str:
    """Return JSON with its keys sorted, for comparing. Parsed values would have `1 == True`."""
    return json.dumps(from_json(text), sort_keys=True)


def _is_another_record(values: Values, current: Memory, now: datetime) -> bool:
    """Return whether the two are unrelated records that only share an id.

    An id is derived from a key, so two stores can give the same id to different records.
    """
    if not values.get("framework") or values.get("key") is None:
        return False
    stored = values["issued"] or values["created"] or EPOCH
    # When a record expires, the key's next record gets the same id and takes its place.
    follows = _has_expired(current.expires, now) and current.first_stored < stored
    return current.first_stored != stored and not follows


def _is_later(incoming: Incoming, current: Memory, now: datetime) -> bool:
    """Return whether the incoming version is later than the current one."""
    values, updated = incoming
    # A source that knows nothing of the expiry must not revive a record that has expired here.
    if updated is None or ("expires" not in values and _has_expired(current.expires, now)):
        return False
    if updated != current.updated:
        return updated > current.updated
    if values.get("expires", current.expires) != current.expires:
        # A renewal postpones the expiry without changing the time of the last change.
        return bool((values["expires"] or EPOCH) > (current.expires or EPOCH))
    # A source whose clock counts whole seconds can give several changes the same time. Our clock is
    # finer, so a whole second means that the record has not changed here, and any difference was
    # made at the source.
    content: Values = {name: values[name] for name in ("text", "native") if name in values}
    return not updated.microsecond and not has_values(current, content)


def _has_expired(expires: datetime | None, now: datetime) -> bool:
    return expires is not None and expires <= now


def _hidden_from_both(winner: tuple[str, ...], loser: tuple[str, ...]) -> Values:
    """Return the change, if any, that also hides the winner from the loser's origins."""
    both = tuple(dict.fromkeys(winner + loser))
    return {} if both == winner else {"hidden_from": both}
