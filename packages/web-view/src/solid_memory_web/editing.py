"""The page for one memory, and the forms that add and edit memories.

If a form is refused, it is shown again with what the user typed.
"""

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
from solid_memory_web.request import PageRequest

_SUGGESTED_USERS = 200


class FormValues(NamedTuple):
    """The contents of a memory form's fields."""

    text: str = ""
    tags: str = ""
    user: str = ""


def show(request: PageRequest) -> Response:
    """Show a memory with its edit form."""
    memory = _fetch(request)
    return request.render(
        "memory.html", typed=_form_values(memory), **_page_values(request, memory)
    )


def save(request: PageRequest) -> Response:
    """Save the edited fields, or show both versions if the memory has changed in the meantime."""
    typed = _submitted(request)
    try:
        memory = _fetch(request)
    except SolidMemoryError as error:
        return request.failure(error, unsaved=typed.text)
    # Browsers alter line breaks, so write a field only if the user changed it.
    shown, changes = _form_values(memory), dict[str, Any]()
    try:
        if "text" in request.form and typed.text != shown.text:
            changes["text"] = _text(typed)
        if typed.tags != shown.tags:
            changes["keywords"] = _tags(typed)
        if "user" in request.form and typed.user != shown.user:
            changes["user"] = _user(typed)
        request.store.update(memory.id, if_match=request.form.get("etag", ""), **changes)
    except ConflictError as error:
        if (now := request.store.get(memory.id)) is None:
            return request.failure(error, unsaved=typed.text)
        return request.render(
            "memory.html", 409, typed=typed, conflict=True, **_page_values(request, now)
        )
    except SolidMemoryError as error:
        # Keep the form's etag. With a newer one, a resend could overwrite a version never shown.
        about = _page_values(request, memory) | {"etag": request.form.get("etag", "")}
        return request.failure(error, "memory.html", typed=typed, **about)
    return request.redirect("memory", id=memory.id, done="saved")


def unhide(request: PageRequest) -> Response:
    """Make a memory visible again to the apps that hid it."""
    memory = request.store.unhide(request.query.get("id", ""))
    return request.redirect("memory", id=memory.id, done="saved")


def show_new(request: PageRequest) -> Response:
    """Show the empty form for a new memory."""
    user = request.query.get("user", "")
    users = [each for each in request.store.browse(limit=0).users if each not in ("", OWNER)]
    typed = FormValues(user="" if user == OWNER else user)
    return request.render("new.html", typed=typed, users=users[:_SUGGESTED_USERS])


def add(request: PageRequest) -> Response:
    """Create a memory from the form, and go to its page."""
    typed = _submitted(request)
    try:
        memory = request.store.create(_text(typed), keywords=_tags(typed), user=_user(typed))
    except SolidMemoryError as error:
        return request.failure(error, "new.html", typed=typed, users=[])
    return request.redirect("memory", id=memory.id, done="added")


def _fetch(request: PageRequest) -> Memory:
    memory = request.store.get(request.query.get("id", ""))
    if memory is None:
        raise NotFoundError("there is no such memory; it may have been erased")
    return memory


def _page_values(request: PageRequest, memory: Memory) -> dict[str, Any]:
    """Return the template values for a memory's page."""
    lost_labels = any(problem.url == memory.url for problem in request.store.problems())
    return {
        "memory": memory,
        "etag": memory.etag,
        "audience": _audience(memory, request.store.owners(), lost_labels),
        "can_move": lost_labels or bool(memory.user and not memory.origin),
    }


def _audience(memory: Memory, owners: tuple[str, ...], lost_labels: bool) -> str:
    """Return a phrase that says which agents can see a memory."""
    if memory.is_forgotten or memory.is_expired:
        return f"No agent: it {'is forgotten' if memory.is_forgotten else 'has expired'}"
    if lost_labels:
        return "No agent: other software dropped the labels that said whose it is"
    if memory.private or (memory.origin and not memory.user):
        return f"Only {memory.origin}"
    if memory.user in (None, OWNER, *owners):
        return f"Agents that act for {' or '.join(('you', *owners))}"
    return f"Agents that act for {memory.user}"


def _submitted(request: PageRequest) -> FormValues:
    return FormValues(*(_normalize(request.form.get(name, "")) for name in FormValues._fields))


def _form_values(memory: Memory) -> FormValues:
    """Return the values that a memory's form sends back if nothing is changed."""
    line = ", ".join(map(_quoted, memory.keywords))
    tags, user = (_normalize(t).replace("\n", "") for t in (line, memory.user or ""))
    return FormValues(_normalize(memory.text), tags, user)


def _quoted(tag: str) -> str:
    return '"' + tag.replace('"', '""') + '"' if "," in tag or '"' in tag else tag


def _normalize(text: str) -> str:
    """Return a text with its line breaks and NUL characters normalised, as in a form field."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _text(typed: FormValues) -> str:
    if not typed.text.strip():
        raise InvalidInputError("the text is empty")
    return typed.text


def _user(typed: FormValues) -> str | None:
    user = typed.user.strip() or None
    if user == user_name(OWNER):
        return OWNER
    if user is not None and literal_user(stored_user(user)) is None:
        raise InvalidInputError("the user must be one label; no agent acts for a wildcard")
    return user


def _tags(typed: FormValues) -> list[str]:
    try:
        [tags] = csv.reader([typed.tags.strip()], skipinitialspace=True)
    except csv.Error:
        raise InvalidInputError("a tag is too long, or holds a line break") from None
    return [tag.strip() for tag in tags if tag.strip()]
