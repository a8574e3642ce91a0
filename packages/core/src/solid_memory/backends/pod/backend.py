"""`PodBackend`, which writes to a Solid container and keeps a local mirror of it up to date."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from solid_memory.backends.layout import ERASED, is_file_history
from solid_memory.backends.mirror.erasures import MirrorScrubber
from solid_memory.backends.mirror.files import OtherMirrors, open_mirror
from solid_memory.backends.pod.checks import check_pod
from solid_memory.backends.pod.documents import Documents
from solid_memory.backends.pod.feed import Feed
from solid_memory.backends.pod.follower import FeedFollower, age
from solid_memory.backends.pod.guests import grant, rules_of
from solid_memory.backends.pod.mirroring import Mirror
from solid_memory.backends.pod.parallel import in_parallel, run_both
from solid_memory.backends.pod.privacy import is_public, make_container, public_error
from solid_memory.backends.pod.version import FormatVersion
from solid_memory.backends.protocol import ABSENT, BUSY_SECONDS, BackendOptions, Change, Finding
from solid_memory.backends.refresh_scope import REFRESHED
from solid_memory.backends.resource import Resource
from solid_memory.backends.sqlite.replica import Replica
from solid_memory.errors import (
    AccessError,
    DeniedError,
    IndeterminateError,
    SolidMemoryError,
    StorageError,
)
from solid_memory.model.ids import is_uuid
from solid_memory.solid.http import Container, UnreachableError
from solid_memory.solid.login.provider import LoginEndedError
from solid_memory.solid.login.saved import default_auth
from solid_memory.solid.profile import checked_webid
from solid_memory.solid.scope import container_url

_BATCH = 256
_PRIVACY_SECONDS = 30
_OFFLINE_SECONDS = 15
_log = logging.getLogger("solid_memory")


class PodBackend:
    """The backend for a container in a Solid pod. It implements all the optional protocols."""

    in_parallel = staticmethod(in_parallel)

    def __init__(self, location: str, options: BackendOptions) -> None:
        self.base = container_url(location)
        self._options = options
        auth = options.auth or (None if options.client else default_auth(self.base))
        self.container = Container(self.base, auth, options.client)
        # A mirror belongs to one identity, so it stays in memory unless we know whose it is.
        identity = getattr(auth, "identity", None) or getattr(auth, "webid", None)
        whose = str(identity or "") if identity or self.container.is_anonymous else None
        self.resources = Replica(None) if whose is None else open_mirror(self.base, whose)
        self.cache = self.resources.cache
        self.needs_scrub, self.watch = self.resources.needs_scrub, self.resources.watch
        self.documents = Documents(self.container)
        self.as_of: datetime | None = None
        self._scrubber = MirrorScrubber(self.resources, OtherMirrors(self.base, whose))
        self._mirror = Mirror(self.container, self.documents, self.resources, self._scrubber.add)
        feed = Feed(self.container, self.documents)
        self.version = version = FormatVersion(self.base, self.documents)
        self._follower = FeedFollower(feed, self._mirror, self.resources, version, options.max_age)
        self._is_closed = False
        self._private_at = 0.0
        self._unreachable_at = 0.0

    def refresh(self, *, full: bool = False) -> None:
        refreshed = REFRESHED.get()
        if full or not (self._is_offline() or self in (refreshed or ())):
            with self._or_offline(allowed=not full):
                try:
                    self._follower.refresh(full)
                except (DeniedError, LoginEndedError):
                    self._follower.join()
                    self.resources.wipe()
                    raise
            self._scrubber.scrub_if_others_erased()
            if refreshed is not None:
                refreshed.add(self)

    def read(self, name: str) -> Resource | None:
        if is_file_history(name):
            self.version.check()
            return self.documents.get(name)
        if not self._is_offline():
            with self._or_offline():
                try:
                    self.version.check()
                    self._follower.flush()
                    resource = self._read(name)
                    self._scrubber.scrub_if_others_erased()
                    return resource
                except (DeniedError, LoginEndedError):
                    if self.resources.progress().synced_at:
                        self.refresh()  # If all access has been withdrawn, this wipes the mirror.
                    raise
        return self.resources.get(name)

    def _read(self, name: str) -> Resource | None:
        """Fetch a resource from the pod into the mirror, and return the mirror's version."""
        since = self.resources.head()
        resource = self.documents.get(name)
        known = self.resources.version(name)[1]
        if resource is not None and known is None and is_uuid(name):
            # A late writer may have put it back after an erasure, so look for a marker.
            self._read(ERASED + name)
        if (resource and resource.etag) != known:
            self._mirror.save({name: resource}, since)
        return self.resources.get(name)

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        if any(change.discloses for change in changes):
            self._prepare()
        elif changes:
            self.version.check()
            with suppress(AccessError):
                self._make_container()
        if any(change.sweep for change in changes):
            with suppress(DeniedError):
                self._follower.refresh(full=False)
        return [
            made
            for start in range(0, len(changes), _BATCH)
            for made in self._commit(changes[start : start + _BATCH])
        ]

    def scrub(self, patience: float) -> None:
        self._scrubber.scrub(patience)

    def grants(self) -> dict[str, set[str]]:
        return rules_of(self.container).grants()

    def grant(self, webid: str, *, read: bool, write: bool) -> None:
        webid = checked_webid(webid)
        self.version.check()
        make_container(self.container, self.documents, allow_public=False)
        grant(self.container, webid, read=read, write=write)

    def exists(self) -> bool:
        return not self.container.request("HEAD", "").missing

    def diagnose(self) -> Iterator[Finding]:
        return check_pod(self.container, self.documents)

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        with suppress(SolidMemoryError):
            self._follower.flush()
        self.container.close()
        self._follower.join()
        try:
            self.scrub(BUSY_SECONDS)
        finally:
            self.resources.close()

    def _is_offline(self) -> bool:
        """Return whether the pod was unreachable so recently that it is not worth trying again."""
        return self.as_of is not None and age(self._unreachable_at) < _OFFLINE_SECONDS

    @contextmanager
    def _or_offline(self, *, allowed: bool = True) -> Iterator[None]:
        """Suppress an unreachable pod's error and set `as_of`, if the mirror may answer instead."""
        was_offline = self.as_of is not None
        try:
            yield
        except UnreachableError:
            synced_at = self.resources.progress().synced_at
            if not (allowed and self._options.offline and synced_at):
                raise
            self.as_of, self._unreachable_at = datetime.fromtimestamp(synced_at, UTC), time.time()
            if not was_offline:
                when = self.as_of.astimezone().isoformat(" ", "minutes")
                _log.warning("The pod can't be reached, so this is its mirror as of %s", when)
        else:
            self.as_of = None

    def _prepare(self) -> None:
        """Create the container if necessary, and check that it is safe to write to."""
        self.version.check()
        self._make_container()
        if age(self._private_at) >= min(self._options.max_age, _PRIVACY_SECONDS):
            if not self._options.allow_public and is_public(self.container, self.documents):
                raise public_error(self.base)
            self._private_at = time.time()
        self.version.record()

    def _make_container(self) -> None:
        """Create the container, with private access rules, if it is missing.

        This runs before each write, because a PUT would recreate a removed container with its
        parent's rules.
        """
        allow_public, had_written = self._options.allow_public, bool(self._private_at)
        if allow_public and had_written:
            return
        if make_container(self.container, self.documents, allow_public=allow_public):
            self._private_at = 0
            if self.resources.progress().position:
                self._follower.start_over()
            if had_written:
                self.version.recheck()

    def _commit(self, changes: Sequence[Change]) -> list[bool]:
        since = self.resources.head()
        written: dict[str, Resource | None] = {}
        if all(is_file_history(change.name) for change in changes):
            return in_parallel(lambda change: self._apply(change, written), changes)
        self._mirror.note_overwriting(
            {
                change.name: change.expect
                for change in changes
                if change.resource
                and change.expect != ABSENT
                and not change.name.startswith(ERASED)
            }
        )
        try:
            made, is_confirmed = run_both(
                lambda: in_parallel(lambda change: self._apply(change, written), changes),
                self._follower.confirm_position,
            )
        except BaseException:
            # Any of the changes may have reached the pod. If they can't be announced in the feed
            # now, they are at the next chance.
            self._follower.mark_uncertain(name for change in changes for name in change.names())
            raise
        self._publish(written, since, is_confirmed)
        with suppress(DeniedError):
            for change, done in zip(changes, made, strict=True):
                if not done:
                    self._read(change.name)
        # Publishing read the feed to its end, so the mirror also has any concurrent erasures.
        return [
            done and not (change.unless and self.resources.has(change.unless))
            for change, done in zip(changes, made, strict=True)
        ]

    def _apply(self, change: Change, written: dict[str, Resource | None]) -> bool:
        """Make one change on the pod, add its writes to `written`, and return if it was made."""
        documents = self.documents
        if change.unless and self._exists(change.unless):
            return False
        for resource in change.attach:
            documents.put(resource)
        if change.resource is None:
            done = documents.delete(change.name, change.expect)
        else:
            done = documents.put(change.resource, change.expect)
        if not done:
            # Two copies of one store attach the same sidecar, and the winner's must stay.
            winner = documents.get(change.name) if change.attach else None
            for resource in change.attach:
                if winner is None or resource.name.encode() not in winner.body:
                    documents.delete(resource.name)
            return False
        written.update({resource.name: resource for resource in change.attach})
        written[change.name] = change.resource
        swept = self.resources.names(*change.sweep)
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
        """Return whether a resource exists on the pod, or in the mirror if reading is denied.

        The mirror alone is not enough, because neither a write-only agent's erasure nor the
        restoring of a backup appears in the feed.
        """
        try:
            return self._read(name) is not None
        except DeniedError:
            return self.resources.has(name)

    def _publish(self, written: dict[str, Resource | None], since: int, is_confirmed: bool) -> None:
        """Store our own writes in the mirror, and announce them in the change feed."""
        try:
            self._mirror.save(written, since, are_ours=True)
            self._follower.announce(written, is_confirmed=is_confirmed)
        except (AccessError, StorageError) as error:
            self._follower.mark_uncertain(written)
            raise IndeterminateError(
                f"the write is in {self.base}, but others may not see it at once: {error}"
            ) from error
