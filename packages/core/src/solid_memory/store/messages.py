"""Storing the turns of a chat, so that each is stored once however often it is passed.

A turn's id is made of a hash of its conversation, its number and a short hash of its text. So the
ids alone say what has been stored, even after an erasure, which leaves only an id. Two writers with
the same new turn also ask for the same id, and one of them wins.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from datetime import MAXYEAR, datetime, timedelta
from typing import NamedTuple

from solid_memory.backends.layout import ERASED
from solid_memory.errors import InvalidInputError
from solid_memory.model.chats import Message, read_messages
from solid_memory.model.data import Memory, clean_values
from solid_memory.model.fields import LABEL
from solid_memory.model.ids import is_uuid
from solid_memory.model.mapping import Collection, Put
from solid_memory.model.overlap import match_turns
from solid_memory.model.times import now
from solid_memory.model.turns import conversation_iri, read_time, turn_id, turn_number
from solid_memory.model.users import about_whom
from solid_memory.repository.edits import Edit
from solid_memory.repository.forgotten_texts import was_forgotten
from solid_memory.repository.repository import Repository
from solid_memory.store.writing import Writer

_TICK = timedelta(microseconds=1)
_SAME_MOMENT = timedelta(seconds=1)
_MUCH_LATER = timedelta(hours=1)
_HASH_DIGITS = 9
_BRIEF_WORDS, _BRIEF_BYTES = 2, 16


class Turn(NamedTuple):
    """A new turn of a chat, for which an adapter makes a `Put`."""

    key: str
    """The key that the put must have."""
    text: str
    """The text to store, which starts with a label for the speaker."""
    role: str
    """Either "user" or "assistant"."""
    name: str | None
    """The speaker's name, if the message has one."""
    created: datetime
    """The time that the record must have as its `created_at`."""


class Chat(NamedTuple):
    """A conversation, and whose it is."""

    name: str
    user: str | None
    """The user's label, as it is stored."""
    origin: str | None = None
    collection: Collection = ()
    session: Sequence[str] = ()


def add_owners_turns(
    repository: Repository,
    messages: Iterable[object],
    user: str | None,
    conversation: str,
    created: datetime | str | None,
) -> list[Memory]:
    """Store a chat's new turns as plain memories, for `MemoryStore.add_messages`."""
    label = None if user is None else str(LABEL.clean("user", user))
    fields = {"user": label, "generated_by": conversation_iri(conversation)}

    def edits(turns: list[Turn]) -> list[Edit]:
        return [
            Edit(turn.key, clean_values({"text": turn.text, "created": turn.created, **fields}))
            for turn in turns
        ]

    return _add(repository, Chat(conversation, label), messages, created, edits)


def add_apps_turns(
    repository: Repository,
    writer: Writer,
    chat: Chat,
    messages: Iterable[object],
    created: datetime | str | None,
    to_puts: Callable[[list[Turn]], Sequence[Put]],
) -> list[Memory]:
    """Store a chat's new turns as an app's records, for `View.add_messages`."""

    def edits(turns: list[Turn]) -> list[Edit]:
        return [
            Edit(turn.key, {"modified": now(), **writer.values(put)[0]}, None, writer.vectors(put))
            for turn, put in zip(turns, to_puts(turns), strict=True)
        ]

    return _add(repository, chat, messages, created, edits)


def _add(
    repository: Repository,
    chat: Chat,
    messages: Iterable[object],
    created: datetime | str | None,
    edits: Callable[[list[Turn]], list[Edit]],
) -> list[Memory]:
    said, moment = read_messages(messages), read_time(created)
    # The ids show only the start of this, so a text's hash can't be tested from an id alone.
    salt = _digest(
        [conversation_iri(chat.name), chat.user, chat.origin, chat.collection, [*chat.session]]
    )
    if created is not None and (moment is None or moment.year == MAXYEAR):
        raise InvalidInputError('created must be a datetime, or a time such as "2027-01-31T09:30"')
    with repository.locked_index() as index:
        repository.check_online()
        who = about_whom(chat.user, chat.origin, repository.owners)
        barred = {
            _text_hash(salt, each)
            for each in said
            # A forgotten text stays out under any label for the same speaker.
            for label in {each.name, each.role, chat.user if each.role == "user" else None} - {None}
            if was_forgotten(
                index, f"{label}: {each.content}", who, chat.origin or "", chat.collection
            )
        }
    turns = _new_turns(repository, _id_prefix(chat, salt), salt, said, barred, moment)
    saved = repository.save(edits(turns), refreshed=True) if turns else []
    if None in saved:
        saved = _after_rival(repository, turns, saved)
    return [memory for memory in saved if memory]


def _id_prefix(chat: Chat, digits: str) -> str:
    """Return the first three groups of the UUID of every turn of a chat."""
    version = 4 if chat.user is None and chat.origin is None else 8  # See `model/ids.py`.
    return f"{digits[:8]}-{digits[8:12]}-{version}{digits[12:15]}-"


def _text_hash(salt: str, message: Message) -> str:
    return _digest([salt, message.role, message.content])[:_HASH_DIGITS]


def _digest(parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _new_turns(
    repository: Repository,
    prefix: str,
    salt: str,
    said: list[Message],
    barred: set[str],
    created: datetime | None,
) -> list[Turn]:
    """Return the turns to store, with their ids and times. `barred` has the hashes to leave out."""
    names = repository.resources.names(prefix, ERASED + prefix)
    ids = sorted(filter(is_uuid, {name.removeprefix(ERASED) for name in names}))
    # A forgotten text may or may not have been stored, so it is left out of both lists.
    known = [each for each in ids if each[-_HASH_DIGITS:] not in barred]
    given = [(each, digest) for each in said if (digest := _text_hash(salt, each)) not in barred]
    hashes = [digest for _, digest in given]
    if planned := _ids_with_gaps(prefix, ids, hashes):
        taken = set(ids)
        matches = [each if each in taken else None for each in planned]
        new_ids = [each for each in planned if each not in taken]
    else:
        is_brief = [_is_brief(each.content) for each, _ in given]
        found = match_turns([each[-_HASH_DIGITS:] for each in known], hashes, is_brief)
        matches = [None if j is None else known[j] for j in found]
        if _is_said_again(repository, matches, known, created):
            matches = [None] * len(matches)
        fresh = (digest for digest, match in zip(hashes, matches, strict=True) if match is None)
        first = turn_number(ids[-1]) + 1 if ids else 0
        new_ids = [turn_id(prefix, *each) for each in enumerate(fresh, first)]
    new = [message for (message, _), match in zip(given, matches, strict=True) if match is None]
    times = _times(repository, ids, matches, created) if new else []
    return [
        Turn(key, message.text, message.role, message.name, time)
        for key, message, time in zip(new_ids, new, times, strict=True)
    ]


def _is_said_again(
    repository: Repository, matches: list[str | None], known: list[str], created: datetime | None
) -> bool:
    """Return whether one or two turns that are all stored have been said again much later."""
    stored = [each and repository.read_local(each) for each in matches[:3]]
    if not 0 < len(matches) <= 2 or not all(stored):
        return False
    # With no time given, the chat's last turns are more likely to be passed again than repeated.
    if created is None and matches[-1] == known[-1]:
        return False
    ending = str(matches[-1])[-_HASH_DIGITS:]
    last = _first_time(repository, (each for each in reversed(known) if each.endswith(ending)))
    return last is not None and (created or now()) - last > _MUCH_LATER


def _ids_with_gaps(prefix: str, ids: list[str], hashes: list[str]) -> list[str] | None:
    """Return an id for each turn, if the turns fill gaps in the numbers of the stored ones.

    A pod stores a batch one turn at a time, so a fault or a writer that is still busy leaves gaps.
    """
    stored = {turn_number(each): each for each in ids}
    if not ids or len(stored) > (last := turn_number(ids[-1])):
        return None
    for i in reversed(range(min(len(hashes), last + 1))):
        if ids[-1].endswith(hashes[i]):
            planned = {n: turn_id(prefix, n, each) for n, each in enumerate(hashes, last - i)}
            fits = all(stored.get(number, each) == each for number, each in planned.items())
            if fits and any(number not in stored for number in range(last - i, last)):
                return [*planned.values()]
    return None


def _is_brief(content: str) -> bool:
    return len(content.encode()) <= _BRIEF_BYTES and len(content.split()) <= _BRIEF_WORDS


def _times(
    repository: Repository, ids: list[str], matches: list[str | None], created: datetime | None
) -> list[datetime]:
    """Return a time for each new turn, a microsecond apart, so that the turns keep their order."""
    start, last = created or now(), _first_time(repository, reversed(ids))
    if last and last >= start and (created is None or last - start < _SAME_MOMENT):
        start = last + _TICK
    times: list[datetime] = []
    waiting = 0
    for match in matches:
        if match is None:
            waiting += 1
        elif waiting and (following := _first_time(repository, [match])):
            # These turns come before one that is stored, so an earlier call left them out.
            times += (following - (waiting - i) * _TICK for i in range(waiting))
            waiting = 0
    return times + [start + i * _TICK for i in range(waiting)]


def _first_time(repository: Repository, ids: Iterable[str]) -> datetime | None:
    """Return the `created` of the first of some memories that has not been erased."""
    return next((each.memory.created for each in map(repository.read_local, ids) if each), None)


def _after_rival(
    repository: Repository, turns: list[Turn], saved: list[Memory | None]
) -> list[Memory | None]:
    """Move the saved turns after the earlier ones that another writer stored first, if need be."""
    repository.refresh()
    ordered: list[Memory | None] = []
    previous = None
    for turn, memory in zip(turns, saved, strict=True):
        stored = repository.read_local(turn.key)
        if memory and stored and previous and turn.created <= previous:
            edit = Edit(memory.id, {"created": previous + _TICK}, stored, housekeeping=True)
            memory = repository.save([edit], refreshed=True)[0] or memory
        ordered.append(memory)
        previous = _first_time(repository, [turn.key]) or previous
    return ordered
