"""The rules for who may see a block or an archive, which several agents may use."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from solid_memory import Record
from solid_memory_letta.mapping import Json
from solid_memory_letta.state import State
from solid_memory_letta.sync import Sync


class Sharing(IntEnum):
    """How widely a block or an archive is shared, from the narrowest to the widest."""

    NO_USER = 0
    OFF = 1
    ON = 2


class Audience(NamedTuple):
    """The user and the privacy to give the memories of a block or an archive."""

    user: str | None
    private: bool
    agents: frozenset[str]
    """The ids of the agents for which it has been synced."""


def audience(
    sync: Sync, key: str, choice: Sharing, stored: Callable[[], Record | None]
) -> Audience:
    """Record this agent's user and sharing choice for an item, and return the item's audience.

    A block or an archive that was ever synced for two users has no user. An agent that is synced
    for the first time can only narrow the sharing, but one that changes its choice decides for all.
    If the sync state was erased, it is inferred from the labels of the record that `stored`
    returns.
    """
    agent = sync.agent["id"]

    def updated(old: Json) -> Json:
        old = old or _infer_state(stored(), agent)
        choices = old.get("choices", {})
        last = choices.get(agent)
        mine = min(choice, last) if last == Sharing.OFF and not sync.is_explicit else choice
        sharing = old.get("sharing", mine)
        if last != mine:
            sharing = min(sharing, mine) if last is None else mine
        return {
            "users": sorted({*old.get("users", ())} - {sync.old_user} | {sync.user}),
            "choices": {**choices, agent: int(mine)},
            "sharing": int(sharing),
        }

    state = sync.state.change(_name(key), updated)
    user = sync.user if len(state["users"]) == 1 and state["sharing"] != Sharing.NO_USER else None
    private = user is None or state["sharing"] != Sharing.ON
    return Audience(user, private, frozenset(state["choices"]))


def claim(state: State, key: str, user: str) -> None:
    """Assign an imported block to a user, unless it already has an audience.

    Such a block may lack a user only because the import was given none.
    """
    state.change(_name(key), lambda old: old or {"users": [user]})


def _infer_state(record: Record | None, agent: str) -> Json:
    """Return the audience state that a stored record's user and privacy imply."""
    if record is None:
        return {}
    if (user := record.memory.user) is None:
        return {"sharing": Sharing.NO_USER}
    if record.memory.private and record.memory.text.strip():
        return {"users": [user], "sharing": Sharing.OFF, "choices": {agent: Sharing.OFF}}
    return {"users": [user]}


def _name(key: str) -> str:
    return f"audience of {key}"
