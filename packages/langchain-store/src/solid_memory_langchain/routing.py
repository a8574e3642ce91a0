"""Which store a namespace or a prefix is for, and moving items when the patterns change that."""

from collections.abc import Iterable
from contextlib import suppress
from weakref import WeakSet

from solid_memory import (
    AccessError,
    InvalidInputError,
    SolidMemoryError,
    StorageError,
    View,
    Views,
    freed_lock,
    literal_user,
)
from solid_memory_langchain.namespaces import Namespace, Patterns

_PREFIXES = ("prefixes",)
_CALL = "a search or a listing"


class Router:
    """Finds the view for a namespace. Before a view's first use, its items get today's users.

    In a fleet, `("alice",)` looks like `("settings",)`, so a directory in the fallback store has
    the prefixes under which users have items.
    """

    def __init__(self, views: Views, patterns: Patterns) -> None:
        self._views, self._patterns = views, patterns
        self._claimed: WeakSet[View] = WeakSet()
        self._stranded: set[str] | None = None
        """The users whose items could not yet be moved out of the fallback. None until tried."""
        self._fetched: set[tuple[str, str]] = set()
        self._moving = freed_lock()
        # Opening alone must be enough for `delete --user` to follow new patterns.
        with suppress(SolidMemoryError):
            views.main.claim(patterns.belongs_to, overrule=patterns.are_chosen, refresh=False)

    def holder(self, namespace: Namespace) -> str | None:
        """In a fleet, return the user whose store a namespace is in."""
        return self._patterns.belongs_to(namespace) if self._views.is_fleet else None

    def locate(self, namespace: Namespace) -> str | None:
        """Return `holder`, after moving its items out of the stores that earlier patterns chose."""
        if (user := self.holder(namespace)) is None:
            return None
        for earlier in self._patterns.earlier_users(namespace):
            if (earlier, user) not in self._fetched:
                # The app's function need not know a user who never existed.
                with suppress(KeyError):
                    self._move(self._views.of(earlier), {user})
                self._fetched.add((earlier, user))
        return user

    def view(self, user: object) -> View:
        """Return the view of a user's store or, for None, of the only store or the fallback."""
        if self._views.is_fleet:
            self._empty_fallback(user)
        view = self._views.of(user)
        if view not in self._claimed:
            self._claim(view)
        return view

    def note(self, namespaces: Iterable[Namespace]) -> None:
        """Enter the prefixes of some namespaces in the directory, before items are put there."""
        for namespace in set(namespaces) if self._views.is_fleet else ():
            if user := literal_user(self.holder(namespace)):
                starts = (namespace[:end] for end in range(1, len(namespace)))
                spans = self._patterns.spans_users
                unclear = [each for each in starts if not (self.holder(each) or spans(each))]
                self._views.note(_PREFIXES, user, map(".".join, unclear), new=True)

    def searched(self, prefix: Namespace) -> View:
        """Return the one view that holds all items under a prefix, or raise if there is none."""
        views, main = self._views, self.view(None)
        if not views.is_fleet:
            return main
        if user := self.locate(prefix):
            return self.view(user) if literal_user(user) else views.across(_CALL)
        if self._patterns.spans_users(prefix):
            return views.across(_CALL)
        try:
            user = views.user_holding(_PREFIXES, ".".join(prefix))
        except InvalidInputError:  # Several users have items there.
            return views.across(_CALL)
        view = self.view(user)
        if user is not None and any(each[: len(prefix)] == prefix for each in main.collections()):
            raise InvalidInputError(
                f"the items under {prefix} are in a user's store and in the fallback; "
                "give a longer prefix"
            )
        return view

    def _claim(self, view: View) -> None:
        # The call itself will report a store that is out of reach, and a reader needs no claim.
        with suppress(StorageError):
            with suppress(AccessError):
                view.claim(self._patterns.belongs_to, overrule=self._patterns.are_chosen)
            self._claimed.add(view)

    def _empty_fallback(self, user: object) -> None:
        """Move the items that were stored in the fallback before a pattern gave them a user."""
        main = self._views.main
        if self._stranded is None:
            with self._moving:
                if self._stranded is None:
                    self._stranded = self._move_all(main)
        if user in self._stranded:
            self._move(main, {str(user)})
            self._stranded.discard(str(user))

    def _move_all(self, main: View) -> set[str]:
        namespaces = main.collections(include_hidden=True)
        users = {user for each in namespaces if (user := literal_user(self.holder(each)))}
        self.note(namespaces)
        # One user's store that can't be opened must not stop the others' calls.
        with suppress(Exception):
            if users:
                self._move(main, users)
            users.clear()
        return users

    def _move(self, source: View, users: set[str]) -> None:
        def user_of(namespace: Namespace) -> str | None:
            return user if (user := self.holder(namespace)) in users else None

        source.hand_over(user_of, self._views.of)
