"""Expiry of items: checking TTLs, refreshing them on reads, and erasing expired items."""

import logging
import queue
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from solid_memory import AccessError, InvalidInputError, Record, SolidMemoryError, View, Views
from solid_memory_langchain.mapping import settings_of

_MAX_MINUTES = 1000 * 365 * 24 * 60
_MAX_MARGIN = timedelta(hours=1)
_log = logging.getLogger("solid_memory")


def to_duration(name: str, minutes: object) -> timedelta:
    """Return a number of minutes as a duration, or raise an error that names the setting."""
    if type(minutes) is bool or not isinstance(minutes, int | float):
        raise InvalidInputError(f"{name} must be a number of minutes")
    if not 0 <= minutes <= _MAX_MINUTES:
        raise InvalidInputError(f"{name} must be from 0 minutes to 1,000 years")
    return timedelta(minutes=minutes)


def refresh(view: View, records: Iterable[Record]) -> None:
    """Restart the TTLs of the app's own records.

    Each refresh adds a small margin, so that further reads within the margin need not write.
    """
    due = []
    for record in records:
        if record.memory.expires is None or record.is_foreign:
            continue
        ttl = to_duration("ttl", settings_of(record.memory).get("ttl", 0))
        if record.memory.expires < (end := datetime.now(UTC) + ttl):
            due.append((record, end + min(ttl / 10, _MAX_MARGIN)))
    # A read must still succeed for an app that has read-only access.
    with suppress(AccessError):
        if due:
            view.renew(due)


def sweep(views: Views) -> int:
    """Erase the app's expired items in every open store, and return how many there were."""
    return sum(view.sweep() for view in views.open())


class Sweeper:
    """A thread that sweeps at intervals until it is stopped or its `future` is cancelled."""

    def __init__(self, views: Views, minutes: float) -> None:
        self.future: Future[None] = Future()
        # Unlike an Event, this queue takes no lock, so it is safe to use from a finalizer.
        self._stops: queue.SimpleQueue[None] = queue.SimpleQueue()
        self.future.add_done_callback(lambda _: self.ask_to_stop())
        seconds = to_duration("sweep_interval_minutes", minutes).total_seconds()
        self._thread = threading.Thread(
            target=self._run, args=(views, seconds), name="solid-memory-sweeper", daemon=True
        )
        self._thread.start()

    def ask_to_stop(self) -> None:
        self._stops.put(None)

    def stop(self, timeout: float | None = None) -> bool:
        """Stop the thread, and return whether it ended within the timeout."""
        self.ask_to_stop()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self, views: Views, seconds: float) -> None:
        while not self._is_stopped_within(min(seconds, threading.TIMEOUT_MAX)):
            try:
                sweep(views)
            except SolidMemoryError as error:
                _log.warning("Expired items were not swept this time: %s", error)
        if self.future.set_running_or_notify_cancel():
            self.future.set_result(None)

    def _is_stopped_within(self, seconds: float) -> bool:
        with suppress(queue.Empty):
            self._stops.get(timeout=seconds)
            return True
        return False
