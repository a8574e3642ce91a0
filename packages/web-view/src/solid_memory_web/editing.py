"""One memory's page, and the forms that add and edit. A refused form keeps what was typed."""

import csv
from typing import Any, NamedTuple

from starlette.responses import Response

from solid_memory import (
    OWNER,
    ConflictError,
    InvalidInputError,
    Memory,
    NotFoundError,
    SolidMemoryError,
    literal_user,
    stored_user,
)
from solid_memory_web.display import user_name
from solid_memory_web.visit import Visit

_SUGGESTED_USERS = 200


class Typed(NamedTuple):
    text: str = ""
    tags: str = ""
    user: str = ""


def show(visit: Visit) -> Response:
    memory = _fetch(visit)
    return visit.render("memory.html", typed=_as_typed(memory), **_about(visit, memory))


def save(visit: Visit) -> Response:
    typed = _typed(visit)
    try:
        memory = _fetch(visit)
    except SolidMemoryError as error:
        return visit.failure(error, unsaved=typed.text)
    # Browsers alter line breaks, so a field is written only if it was typed in.
    shown, changes = _as_typed(memory), dict[str, Any]()
    try:
        if "text" in visit.form and typed.text != shown.text:
            changes["text"] = _text(typed)
        if typed.tags != shown.tags:
            changes["keywords"] = _tags(typed)
        if "user" in visit.form and typed.user != shown.user:
            changes["user"] = _user(typed)
        visit.store.update(memory.id, if_match=visit.form.get("etag", ""), **changes)
    except ConflictError as error:
        if (now := visit.store.get(memory.id)) is None:
            return visit.failure(error, unsaved=typed.text)
        return visit.render("memory.html", 409, typed=typed, conflict=True, **_about(visit, now))
    except SolidMemoryError as error:
        # With a newer etag, sending it again could overwrite a version that was never shown.
        about = _about(visit, memory) | {"etag": visit.form.get("etag", "")}
        return visit.failure(error, "memory.html", typed=typed, **about)
    return visit.redirect("memory", id=memory.id, done="saved")


def unhide(visit: Visit) -> Response:
    memory = visit.store.unhide(visit.query.get("id", ""))
    return visit.redirect("memory", id=memory.id, done="saved")


def blank(visit: Visit) -> Response:
    user = visit.query.get("user", "")
    users = [each for each in visit.store.browse(limit=0).users if each not in ("", OWNER)]
    typed = Typed(user="" if user == OWNER else user)
    return visit.render("new.html", typed=typed, users=users[:_SUGGESTED_USERS])


def add(visit: Visit) -> Response:
    typed = _typed(visit)
    try:
        memory = visit.store.create(_text(typed), keywords=_tags(typed), user=_user(typed))
    except SolidMemoryError as error:
        return visit.failure(error, "new.html", typed=typed, users=[])
    return visit.redirect("memory", id=memory.id, done="added")


def _fetch(visit: Visit) -> Memory:
    memory = visit.store.get(visit.query.get("id", ""))
    if memory is None:
        raise NotFoundError("there is no such memory; it may have been erased")
    return memory


def _about(visit: Visit, memory: Memory) -> dict[str, Any]:
    is_lost = any(problem.url == memory.url for problem in visit.store.problems())
    return {
        "memory": memory,
        "etag": memory.etag,
        "audience": _audience(memory, visit.store.owners(), is_lost),
        "can_move": is_lost or bool(memory.user and not memory.origin),
    }


def _audience(memory: Memory, owners: tuple[str, ...], is_lost: bool) -> str:
    if memory.is_forgotten or memory.is_expired:
        return f"No agent: it {'is forgotten' if memory.is_forgotten else 'has expired'}"
    if is_lost:
        return "No agent: other software dropped the labels that said whose it is"
    if memory.private or (memory.origin and not memory.user):
        return f"Only {memory.origin}"
    if memory.user in (None, OWNER, *owners):
        return f"Agents that act for {' or '.join(('you', *owners))}"
    return f"Agents that act for {memory.user}"


def _typed(visit: Visit) -> Typed:
    return Typed(*(_in_a_box(visit.form.get(name, "")) for name in Typed._fields))


def _as_typed(memory: Memory) -> Typed:
    """What the form sends back if nothing is changed."""
    line = ", ".join(map(_quoted, memory.keywords))
    tags, user = (_in_a_box(t).replace("\n", "") for t in (line, memory.user or ""))
    return Typed(_in_a_box(memory.text), tags, user)


def _quoted(tag: str) -> str:
    return '"' + tag.replace('"', '""') + '"' if "," in tag or '"' in tag else tag


def _in_a_box(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _text(typed: Typed) -> str:
    if not typed.text.strip():
        raise InvalidInputError("the text is empty")
    return typed.text


def _user(typed: Typed) -> str | None:
    user = typed.user.strip() or None
    if user == user_name(OWNER):
        return OWNER
    if user is not None and literal_user(stored_user(user)) is None:
        raise InvalidInputError("the user must be one label; no agent acts for a wildcard")
    return user


def _tags(typed: Typed) -> list[str]:
    try:
        [tags] = csv.reader([typed.tags.strip()], skipinitialspace=True)
    except csv.Error:
        raise InvalidInputError("a tag is too long, or holds a line break") from None
    return [tag.strip() for tag in tags if tag.strip()]
