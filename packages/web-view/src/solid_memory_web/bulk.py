"""The handlers that forget, restore or erase the selected memories, or all those in a list."""

from collections import Counter
from collections.abc import Callable

from starlette.responses import Response

from solid_memory import OWNER, ConflictError, InvalidInputError, Memory, UnclaimedError
from solid_memory_web.request import PageRequest


def forget(request: PageRequest) -> Response:
    """Forget the selected memories, and return to the list."""
    return _apply(request, request.store.forget_many, "forgot")


def restore(request: PageRequest) -> Response:
    """Restore the selected forgotten memories, and return to the list."""
    return _apply(request, request.store.unforget_many, "restored")


def erase(request: PageRequest) -> Response:
    """Ask for confirmation, and then erase the selected memories."""
    if _is_all_of_a_user(request):
        return erase_user(request)
    if not request.form.get("confirmed"):
        memories = _selected(request)
        users = Counter(m.user or ("" if m.origin else OWNER) for m in memories).most_common()
        return request.render("erase.html", memories=memories, users=users)

    def erase_now(ids: list[str]) -> None:
        request.store.delete_many(ids)
        request.store.scrub()

    return _apply(request, erase_now, "erased")


def erase_user(request: PageRequest) -> Response:
    """Ask for confirmation, then erase all that belongs to the list's user and show the receipt."""
    user = request.query.get("user", "")
    if not request.form.get("confirmed"):
        return request.render("erase_user.html", found=request.store.find_user(user))
    try:
        receipt = request.store.erase_user(user, unclaimed=bool(request.form.get("unclaimed")))
    except UnclaimedError as error:
        return request.render("receipt.html", 409, receipt=error.receipt)
    return request.render("receipt.html", receipt=receipt)


def _is_all_of_a_user(request: PageRequest) -> bool:
    """Return whether "All" was ticked in a list whose only filter is a user."""
    filters = {name for name, _ in request.list_query(page=None, exact=None)}
    if "all" not in request.form or "only" in request.form or filters != {"user"}:
        return False
    return bool(request.query["user"] and _selected(request))


def _apply(request: PageRequest, action: Callable[[list[str]], None], done: str) -> Response:
    ids = [memory.id for memory in _selected(request)]
    action(ids)
    return request.redirect(done=done, count=len(ids))


def _selected(request: PageRequest) -> list[Memory]:
    """Return the selected memories, or raise if any has changed since the page was shown."""
    form = request.form
    if "all" in form and "only" not in form:
        page = request.browse(limit=None)
        if page.version != form["all"]:
            raise ConflictError("the list has changed since it was shown, so nothing was done")
        return page.memories
    memories = []
    for choice in dict.fromkeys(form.getlist("only") or form.getlist("chosen")):
        etag, _, id = choice.partition(" ")
        memory = request.store.get(id)
        if memory is None or memory.etag != etag:
            raise ConflictError("a memory has changed since it was shown, so nothing was done")
        memories.append(memory)
    if not memories:
        raise InvalidInputError("no memory was selected")
    return memories
