"""Routing of namespaces to stores, and moving of items when the patterns change their user."""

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
    """Finds the view of the store that holds a namespace.

    Before a view is first used, its items are assigned to the users that the current patterns name.

    In a fleet, a prefix such as `("alice",)` can't be told apart from one such as `("settings",)`.
    So a directory in the fallback store records the prefixes under which each user has items.
    """

    def __init__(self, views: Views, patterns: Patterns) -> None:
        self._views, self._patterns = views, patterns
        self._claimed: WeakSet[View] = WeakSet()
        self._unmoved_users: set[str] | None = None
        """The users whose items are still in the fallback store, or None before any move."""
        self._moved_pairs: set[tuple[str, str]] = set()
        self._move_lock = freed_lock()
        # Claim on opening, so that `delete --user` follows new patterns even if no call is made.
        with suppress(SolidMemoryError):
            views.main.claim(patterns.belongs_to, overrule=patterns.are_custom, refresh=False)

    def store_user(self, namespace: Namespace) -> str | None:
        """Return the user whose store holds a namespace, or None for the only or fallback store."""
        return self._patterns.belongs_to(namespace) if self._views.is_fleet else None

    def locate(self, namespace: Namespace) -> str | None:
        """Return `store_user`, after moving its items out of the stores of earlier users."""
        if (user := self.store_user(namespace)) is None:
            return None
        for earlier in self._patterns.earlier_users(namespace):
            if (earlier, user) not in self._moved_pairs:
                # The fleet's location function may raise for a user who never existed.
                with suppress(KeyError):
                    self._move(self._views.of(earlier), {user})
                self._moved_pairs.add((earlier, user))
        return user

    def view(self, user: object) -> View:
        """Return the view of a user's store or, for None, of the only store or the fallback."""
        if self._views.is_fleet:
            self._empty_fallback(user)
        view = self._views.of(user)
        if view not in self._claimed:
            self._claim(view)
        return view

    def save_prefixes(self, namespaces: Iterable[Namespace]) -> None:
        """In a fleet, add the prefixes of namespaces to the directory. Call it before a put."""
        for namespace in set(namespaces) if self._views.is_fleet else ():
            if user := literal_user(self.store_user(namespace)):
                starts = (namespace[:end] for end in range(1, len(namespace)))
                spans = self._patterns.spans_users
                ambiguous = [each for each in starts if not (self.store_user(each) or spans(each))]
                self._views.note(_PREFIXES, user, map(".".join, ambiguous), new=True)

    def view_for_prefix(self, prefix: Namespace) -> View:
        """Return the view that holds all the items under a prefix. Raise if they span stores."""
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
        """Assign a view's items to the users that the current patterns name."""
        # If the store is unreachable, the caller's own operation will report it. An app with
        # read-only access can't claim items, and does not need to.
        with suppress(StorageError):
            with suppress(AccessError):
                view.claim(self._patterns.belongs_to, overrule=self._patterns.are_custom)
            self._claimed.add(view)

    def _empty_fallback(self, user: object) -> None:
        """Move the items that were stored in the fallback before a pattern gave them a user."""
        main = self._views.main
        if self._unmoved_users is None:
            with self._move_lock:
                if self._unmoved_users is None:
                    self._unmoved_users = self._move_all(main)
        if user in self._unmoved_users:
            self._move(main, {str(user)})
            self._unmoved_users.discard(str(user))

    def _move_all(self, main: View) -> set[str]:
        """Move users' items out of the fallback. If that fails, return the users to try again."""
        namespaces = main.collections(include_hidden=True)
        users = {user for each in namespaces if (user := literal_user(self.store_user(each)))}
        self.save_prefixes(namespaces)
        # One user's store that can't be opened must not stop the others' calls.
        with suppress(Exception):
            if users:
                self._move(main, users)
            users.clear()
        return users

    def _move(self, source: View, users: set[str]) -> None:
        def user_of(namespace: Namespace) -> str | None:
            return user if (user := self.store_user(namespace)) in users else None

        source.hand_over(user_of, self._views.of)
