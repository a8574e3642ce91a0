"""Items that expire: their lifetimes, renewing them on reads, and sweeping."""

import logging
import queue
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from solid_memory import AccessError, InvalidInputError, Record, SolidMemoryError, View, Views
from solid_memory_langchain.mapping import settings_of

_LONGEST_MINUTES = 1000 * 365 * 24 * 60
_MOST_SLACK = timedelta(hours=1)
_log = logging.getLogger("solid_memory")


def lifetime(name: str, minutes: object) -> timedelta:
    if type(minutes) is bool or not isinstance(minutes, int | float):
        raise InvalidInputError(f"{name} must be a number of minutes")
    if not 0 <= minutes <= _LONGEST_MINUTES:
        raise InvalidInputError(f"{name} must be from 0 minutes to 1,000 years")
    return timedelta(minutes=minutes)


def refresh(view: View, records: Iterable[Record]) -> None:
    """Each renewal gives a little more than is due, so that the next reads need not write."""
    due = []
    for record in records:
        if record.memory.expires is None or record.is_foreign:
            continue
        life = lifetime("ttl", settings_of(record.memory).get("ttl", 0))
        if record.memory.expires < (end := datetime.now(UTC) + life):
            due.append((record, end + min(life / 10, _MOST_SLACK)))
    # An agent that may only read still gets its answer.
    with suppress(AccessError):
        if due:
            view.renew(due)


def sweep(views: Views) -> int:
    return sum(view.sweep() for view in views.open())


class Sweeper:
    """A thread that sweeps until its `future` is cancelled, or it is stopped."""

    def __init__(self, views: Views, minutes: float) -> None:
        self.future: Future[None] = Future()
        # Unlike an Event, this queue takes no lock, so the garbage collector can use it.
        self._stops: queue.SimpleQueue[None] = queue.SimpleQueue()
        self.future.add_done_callback(lambda _: self.ask_to_stop())
        seconds = lifetime("sweep_interval_minutes", minutes).total_seconds()
        self._thread = threading.Thread(
            target=self._run, args=(views, seconds), name="solid-memory-sweeper", daemon=True
        )
        self._thread.start()

    def ask_to_stop(self) -> None:
        self._stops.put(None)

    def stop(self, timeout: float | None = None) -> bool:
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
