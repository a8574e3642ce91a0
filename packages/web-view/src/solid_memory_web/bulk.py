"""Forgetting, restoring and erasing one memory, some, or all that a list holds."""

from collections import Counter
from collections.abc import Callable

from starlette.responses import Response

from solid_memory import OWNER, ConflictError, InvalidInputError, Memory, UnclaimedError
from solid_memory_web.visit import Visit


def forget(visit: Visit) -> Response:
    return _apply(visit, visit.store.forget_many, "forgot")


def restore(visit: Visit) -> Response:
    return _apply(visit, visit.store.unforget_many, "restored")


def erase(visit: Visit) -> Response:
    if _is_all_of_a_user(visit):
        return erase_user(visit)
    if not visit.form.get("confirmed"):
        memories = _chosen(visit)
        users = Counter(m.user or ("" if m.origin else OWNER) for m in memories).most_common()
        return visit.render("erase.html", memories=memories, users=users)

    def erase_now(ids: list[str]) -> None:
        visit.store.delete_many(ids)
        visit.store.scrub()

    return _apply(visit, erase_now, "erased")


def erase_user(visit: Visit) -> Response:
    """Ask first, then erase all that belongs to the list's user and show the receipt."""
    user = visit.query.get("user", "")
    if not visit.form.get("confirmed"):
        return visit.render("erase_user.html", found=visit.store.find_user(user))
    try:
        receipt = visit.store.erase_user(user, unclaimed=bool(visit.form.get("unclaimed")))
    except UnclaimedError as error:
        return visit.render("receipt.html", 409, receipt=error.receipt)
    return visit.render("receipt.html", receipt=receipt)


def _is_all_of_a_user(visit: Visit) -> bool:
    """Return whether "All" was ticked in a list that only a user filters."""
    filters = {name for name, _ in visit.kept(page=None, exact=None)}
    if "all" not in visit.form or "only" in visit.form or filters != {"user"}:
        return False
    return bool(visit.query["user"] and _chosen(visit))


def _apply(visit: Visit, action: Callable[[list[str]], None], done: str) -> Response:
    ids = [memory.id for memory in _chosen(visit)]
    action(ids)
    return visit.redirect(done=done, count=len(ids))


def _chosen(visit: Visit) -> list[Memory]:
    """The memories that the form names, if they are still as the page showed them."""
    form = visit.form
    if "all" in form and "only" not in form:
        page = visit.browse(limit=None)
        if page.version != form["all"]:
            raise ConflictError("the list has changed since it was shown, so nothing was done")
        return page.memories
    memories = []
    for choice in dict.fromkeys(form.getlist("only") or form.getlist("chosen")):
        etag, _, id = choice.partition(" ")
        memory = visit.store.get(id)
        if memory is None or memory.etag != etag:
            raise ConflictError("a memory has changed since it was shown, so nothing was done")
        memories.append(memory)
    if not memories:
        raise InvalidInputError("no memory was selected")
    return memories
