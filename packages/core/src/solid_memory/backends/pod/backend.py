"""The pod backend's reads, writes and freshness."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from solid_memory.backends.layout import ERASED, is_member
from solid_memory.backends.pod.cache import erase_from_mirrors, mirror_path
from solid_memory.backends.pod.documents import Documents
from solid_memory.backends.pod.feed import Feed
from solid_memory.backends.pod.mirror import Mirror
from solid_memory.backends.pod.parallel import in_parallel
from solid_memory.backends.pod.privacy import is_public
from solid_memory.backends.protocol import BackendOptions, Change
from solid_memory.backends.replica import Replica
from solid_memory.backends.resource import Resource
from solid_memory.errors import (
    AccessError,
    DeniedError,
    IndeterminateError,
    SolidMemoryError,
    StorageError,
)
from solid_memory.model.ids import is_uuid
from solid_memory.solid.http import Container
from solid_memory.solid.scope import container_url

_BATCH = 256


class PodBackend:
    def __init__(self, location: str, options: BackendOptions) -> None:
        self.base = container_url(location)
        self._options = options
        self._container = Container(self.base, options.auth, options.client)
        # A mirror belongs to one identity, so it stays in memory unless we know whose it is.
        webid = getattr(options.auth, "webid", None)
        known = webid or self._container.is_anonymous
        self.replica = Replica(mirror_path(self.base, webid or "") if known else None)
        self._erased: set[str] = set()
        self._documents = Documents(self._container)
        self._mirror = Mirror(self._container, self._documents, self.replica)
        self._feed = Feed(self._container, self._documents)
        self._feed_lock = threading.Lock()
        self._unannounced: set[str] = set()
        self._compared_at = 0.0
        self._private_at = 0.0

    def refresh(self, *, full: bool = False) -> None:
        with self._feed_lock:
            self._announce()
            if full or self._feed.expired or self._is_old(self._compared_at):
                began, self._compared_at = time.time(), 0.0
                self._feed.skip_to_end()
                self._mirror.compare()
                self._compared_at = began
            else:
                self._follow_feed()

    def read(self, name: str) -> Resource | None:
        since = self.replica.head()
        resource = self._documents.get(name)
        known = self.replica.version(name)[1]
        if resource is not None and known is None and is_uuid(name):
            # It may be what a late writer put back after an erasure.
            self.read(ERASED + name)
        if (resource and resource.etag) != known:
            self._mirror.learn({name: resource}, since)
        return self.replica.get(name)

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        if any(change.discloses for change in changes):
            self._check_private()
        if any(change.sweep for change in changes):
            with suppress(DeniedError):
                self.refresh()
        return [
            made
            for start in range(0, len(changes), _BATCH)
            for made in self._commit(changes[start : start + _BATCH])
        ]

    def close(self) -> None:
        self._container.close()
        self.replica.close()
        erase_from_mirrors(self.base, self._erased)

    def _is_old(self, moment: float) -> bool:
        return not 0 <= time.time() - moment < self._options.max_age

    def _follow_feed(self) -> None:
        names, position = self._feed.unread()
        self._mirror.fetch(names)
        self._feed.position = position

    def _check_private(self) -> None:
        if self._options.allow_public or not self._is_old(self._private_at):
            return
        if is_public(self._container, self._documents):
            raise AccessError(
                f"anyone can read {self.base}, so nothing was written. Make it private, or "
                "pass allow_public=True (--allow-public) if that is what you want"
            )
        self._private_at = time.time()

    def _commit(self, changes: Sequence[Change]) -> list[bool]:
        since = self.replica.head()
        written: dict[str, Resource | None] = {}
        try:
            made = in_parallel(lambda change: self._make(change, written), changes)
        except BaseException:
            # Any of them may be on the pod. If that can't be announced now, it is next time.
            with self._feed_lock, suppress(SolidMemoryError):
                self._compared_at = 0.0
                self._unannounced.update(name for change in changes for name in change.names())
                self._announce()
            raise
        self._publish(written, since)
        with suppress(DeniedError):
            for change, done in zip(changes, made, strict=True):
                if not done:
                    self.read(change.name)
        # Publishing read the feed to its end, so the mirror also has the erasures that raced us.
        return [
            done and not (change.unless and self.replica.has(change.unless))
            for change, done in zip(changes, made, strict=True)
        ]

    def _make(self, change: Change, written: dict[str, Resource | None]) -> bool:
        documents = self._documents
        if change.unless and self._exists(change.unless):
            return False
        for resource in change.attach:
            documents.put(resource)
        if change.resource is None:
            done = documents.delete(change.name, change.expect)
        else:
            done = documents.put(change.resource, change.expect)
        if not done:
            for resource in change.attach:
                documents.delete(resource.name)
            return False
        written.update({resource.name: resource for resource in change.attach})
        written[change.name] = change.resource
        swept = self.replica.names(*change.sweep)
        try:
            for resource in change.then:
                documents.put(resource)
                written[resource.name] = resource
            for name in (*change.remove, *swept):
                documents.delete(name)
                written[name] = None
        except StorageError as error:
            raise IndeterminateError(f"the write was cut short; repeat it: {error}") from error
        return True

    def _exists(self, name: str) -> bool:
        """Asks the pod, as a write-only agent's erasure is in no feed."""
        try:
            return self.replica.has(name) or self.read(name) is not None
        except DeniedError:
            return False

    def _publish(self, written: dict[str, Resource | None], since: int) -> None:
        try:
            with self._feed_lock:
                self._unannounced.update(written)
                self._erased.update(n for n, new in written.items() if not new and is_member(n))
            self._mirror.learn(written, since)
            with self._feed_lock:
                self._announce()
        except (AccessError, StorageError) as error:
            raise IndeterminateError(
                f"the write is in {self.base}, but others may not see it at once: {error}"
            ) from error

    def _announce(self) -> None:
        if not self._unannounced:
            return
        # A write-only agent can't read the feed. Listings find its writes.
        with suppress(DeniedError):
            if self._feed.expired:
                self._compared_at = 0.0
                self._feed.skip_to_end()
            while not self._feed.append(self._unannounced):
                position = self._feed.position
                self._follow_feed()
                if self._feed.position == position:
                    raise StorageError("the change feed is not readable")
        self._unannounced.clear()
