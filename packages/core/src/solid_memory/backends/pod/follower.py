"""Keeping a mirror up to date within `max_age`, and announcing our writes to other mirrors."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from solid_memory.backends.layout import FORMAT
from solid_memory.backends.pod.feed import POSITION_SECONDS, Feed, FeedListing
from solid_memory.backends.pod.mirroring import Mirror
from solid_memory.backends.pod.parallel import run_both
from solid_memory.backends.pod.version import FormatVersion
from solid_memory.backends.sqlite.replica import MirrorProgress, Replica
from solid_memory.errors import DeniedError, SolidMemoryError, StorageError
from solid_memory.forks import freed_lock

_TRIM_WHILE_WAITING = 64


def age(moment: float) -> float:
    """Return the seconds since a Unix time, or infinity if that time is 0 or in the future.

    This uses the wall clock, which keeps running while a laptop sleeps. A time in the future means
    that the clock was set back, so the age is unknown.
    """
    seconds = time.time() - moment
    return seconds if moment and seconds >= 0 else float("inf")


class FeedFollower:
    """Follows a pod's change feed, and compares the mirror with the pod when that is due.

    Its progress is kept in the mirror, so processes that share a mirror share the work.
    """

    def __init__(
        self, feed: Feed, mirror: Mirror, replica: Replica, version: FormatVersion, max_age: float
    ) -> None:
        self._version = version
        self._feed = feed
        self._mirror = mirror
        self._replica = replica
        self._max_age = max_age
        self._lock = freed_lock()
        self._unannounced: set[str] = set()
        self._worker: threading.Thread | None = None
        self._comparison_seconds = 0.0

    def refresh(self, full: bool) -> None:
        """Read the new feed entries, and compare with the pod's listings if `full` or if due."""
        asked = time.time()
        if (worker := self._worker) and age(self._replica.progress().compared_at) >= self._max_age:
            worker.join()
        with self._lock:
            self._announce()
            at = self._replica.progress()
            if full or age(at.listed_at) >= POSITION_SECONDS or not (now := self._follow(at)):
                self._compare(self._skip_to_end(at, trim_all=full), thorough=True)
            elif age(at.compared_at) - age(asked) >= self._max_age:
                self._compare(now, thorough=False)
            else:
                self._compare_early(now)

    def confirm_position(self) -> bool:
        """Return whether the feed still has the entry that was read last. False if in doubt."""
        with suppress(SolidMemoryError):
            at = self._replica.progress()
            return age(at.listed_at) < POSITION_SECONDS and self._is_intact(at)
        return False

    def announce(self, names: Iterable[str], *, is_confirmed: bool = False) -> None:
        """Append the names of changed resources to the feed.

        If that fails, they are announced at the next chance. Pass what `confirm_position` has just
        returned as `is_confirmed`, to save a request.
        """
        with self._lock:
            self._unannounced.update(names)
            self._announce(is_confirmed)

    def flush(self) -> None:
        """Announce any writes that are still unannounced. A repeated write may need only this."""
        if self._unannounced:
            self.announce(())

    def mark_uncertain(self, names: Iterable[str]) -> None:
        """Announce resources that may have changed in unknown ways, and make a comparison due."""
        with self._lock, suppress(SolidMemoryError):
            self._unannounced.update(names)
            self._save(self._replica.progress()._replace(compared_at=0))
            self._announce()

    def start_over(self) -> None:
        """Discard the position in the feed, because the container has been created again."""
        with self._lock:
            self._save(self._replica.progress()._replace(listed_at=0, compared_at=0))

    def join(self) -> None:
        """Wait for the background thread to finish."""
        if (worker := self._worker) is not None and worker is not threading.current_thread():
            worker.join()

    def _save(self, progress: MirrorProgress) -> MirrorProgress:
        self._replica.set_progress(progress)
        return progress

    def _list_feed(self) -> FeedListing:
        # One of the entries that are about to be skipped may announce a new format.
        self._version.recheck()
        listing = self._feed.list()
        if not listing.end and self._replica.progress().position:
            self._mirror.check_is_a_pod()
        return listing

    def _skip_to_end(self, at: MirrorProgress, *, trim_all: bool = False) -> MirrorProgress:
        """Move to the end of the feed without reading it, which makes a comparison due."""
        began, listing = time.time(), self._list_feed()
        now = listing.old if trim_all else listing.old[:_TRIM_WHILE_WAITING]
        self._feed.trim(now)
        if rest := listing.old[len(now) :]:
            self._in_background(lambda: self._feed.trim(rest))
        at = at._replace(position=listing.end, entry_hash=listing.entry_hash)
        return self._save(at._replace(listed_at=began, compared_at=0))

    def _compare(self, at: MirrorProgress, *, thorough: bool) -> MirrorProgress:
        began = time.time()
        self._mirror.compare(thorough=thorough)
        if at.synced_at:
            self._comparison_seconds = time.time() - began
        return self._save(at._replace(compared_at=began, synced_at=began))

    def _is_intact(self, at: MirrorProgress) -> bool:
        """Return whether the feed still has the entry that was read last."""
        if not at.position:
            return True
        entry_hash = self._feed.entry_hash(at.position)
        return entry_hash is not None and at.entry_hash in (entry_hash, None)

    def _follow(self, at: MirrorProgress) -> MirrorProgress | None:
        """Read the new entries. Return None if the feed is no longer the one that was followed."""
        unread, is_intact = run_both(
            lambda: self._feed.unread(at.position), lambda: self._is_intact(at)
        )
        if not is_intact:
            return None
        names, position, last_hash = unread
        if FORMAT in names:
            self._version.recheck()
        self._mirror.fetch(names - {FORMAT})
        return self._save(at._replace(position=position, entry_hash=last_hash)) if last_hash else at

    def _announce(self, is_confirmed: bool = False) -> None:
        if not self._unannounced:
            return
        # A write-only agent can't read the feed. Others find its writes through listings.
        with suppress(DeniedError):
            at = self._replica.progress()
            # An entry that is written past a gap would never be read.
            if age(at.listed_at) >= POSITION_SECONDS or not (is_confirmed or self._is_intact(at)):
                at = self._skip_to_end(at)
            while not (entry_hash := self._feed.append(at.position, self._unannounced)):
                before, at = at, self._follow(at) or self._skip_to_end(at)
                if at.position == before.position and at.entry_hash == before.entry_hash:
                    raise StorageError("the change feed is not readable")
            self._save(at._replace(position=at.position + 1, entry_hash=entry_hash))
        self._unannounced.clear()

    def _compare_early(self, at: MirrorProgress) -> None:
        """Start the next comparison before it is due, so that no search has to wait for it."""
        lead = max(self._max_age / 4, 2 * self._comparison_seconds)
        lists_feed = age(at.listed_at) > POSITION_SECONDS / 2
        if lists_feed or age(at.compared_at) > max(self._max_age - lead, self._max_age / 3):
            self._in_background(lambda: self._compare_in_background(at, lists_feed))

    def _compare_in_background(self, at: MirrorProgress, lists_feed: bool) -> None:
        began = time.time()
        listing = self._list_feed() if lists_feed else None
        self._mirror.compare(thorough=lists_feed)
        self._comparison_seconds = time.time() - began
        with self._lock:
            now = self._replica.progress()
            if now.wipes == at.wipes and now.compared_at:
                now = now._replace(compared_at=began, synced_at=began)
                if listing is not None:
                    now = now._replace(listed_at=began)
                    # A feed that has become shorter belongs to a store that was created again.
                    if not at.position <= listing.end < now.position:
                        now = now._replace(position=listing.end, entry_hash=listing.entry_hash)
                self._save(now)
        self._feed.trim(listing.old if listing else ())

    def _in_background(self, job: Callable[[], None]) -> None:
        def run() -> None:
            # If the fault persists, the next search runs into it and raises it.
            with suppress(SolidMemoryError, RuntimeError):
                job()

        if self._worker is None or not self._worker.is_alive():
            worker = threading.Thread(target=run, name="solid-memory-listing", daemon=True)
            worker.start()
            self._worker = worker
