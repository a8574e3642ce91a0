"""`CallOrder`, which makes async calls take effect in the order in which they were made.

A call waits in several first-in, first-out lines, which act like fair read-write locks on its
paths. Its turn starts when it is at the front of all of them.
"""

import asyncio
import os
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable, Hashable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
Path = tuple[Hashable, ...]
"""The name of some data, such as `("users", "alice")`. It covers every path below it."""
_Modes = dict[Hashable, str]
"""The lines that a call waits in, with its mode in each.

Neighbours with the same mode run together, unless that mode is `_EXCLUSIVE`.
"""

_EXCLUSIVE = "alone"
_THREADS = 32
_MAX_BATCH = 256


def _line_modes(reads: Iterable[Path], writes: Iterable[Path]) -> _Modes:
    """Return the lines that a call must wait in, with its mode in each.

    Each path has two lines, so that a call waits only for those that it conflicts with. In the
    "whole" line, a write of the path excludes every other use of it or of a path below it. In the
    "contents" line, reads of the path take turns with writes below it.
    """
    modes: _Modes = {}

    def join(line: Hashable, mode: str) -> None:
        modes[line] = mode if modes.get(line, mode) == mode else _EXCLUSIVE

    for path in reads:
        join(("contents", path), "read")
        for end in range(len(path) + 1):
            join(("whole", path[:end]), "use")
    for path in writes:
        join(("whole", path), _EXCLUSIVE)
        for end in range(len(path)):
            join(("whole", path[:end]), "use")
            join(("contents", path[:end]), "write")
    return modes


@dataclass(eq=False, slots=True)
class _Turn:
    """One call's place in its lines, or one batch's."""

    start: Callable[["_Turn"], bool]
    """Starts the call, or returns False if it can't. It is called with the lock held."""
    groups: dict[Hashable, "_Group"] = field(default_factory=dict)
    """The turn's group in each line. It is empty once the turn is over."""
    waits: int = 0
    """The number of lines in which it is not at the front."""
    jobs: list[tuple[Any, Future[Any]]] = field(default_factory=list)
    """The item and the future of each call that shares this turn."""


@dataclass(eq=False, slots=True)
class _Group:
    """Neighbours in a line that may run at the same time."""

    mode: str
    turns: dict[_Turn, None] = field(default_factory=dict)


_HELD: ContextVar[tuple[tuple["_Queue", _Turn], ...]] = ContextVar("held_turns", default=())


class _Queue:
    """The unfinished calls of one process. Any thread advances it, so it needs no event loop."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.lines: dict[Hashable, deque[_Group]] = {}
        self.open_batches: dict[Hashable, _Turn] = {}
        self.threads: ThreadPoolExecutor | None = None

    def enter(self, turn: _Turn, modes: _Modes) -> None:
        """Put a turn at the back of its lines, and start it if nothing is ahead of it."""
        with self.lock:
            for name, mode in modes.items():
                if (line := self.lines.get(name)) is None:
                    line = self.lines[name] = deque()
                if not line or mode == _EXCLUSIVE or line[-1].mode != mode:
                    line.append(_Group(mode))
                line[-1].turns[turn] = None
                turn.groups[name] = line[-1]
                turn.waits += len(line) > 1
            if not turn.waits and not turn.start(turn):
                self.leave(turn)

    def leave(self, turn: _Turn) -> None:
        """End a turn, whether or not it has started, and start those that waited only for it."""
        with self.lock:
            ended = [turn]
            while ended:
                ended += [each for each in self._remove(ended.pop()) if not each.start(each)]

    def is_nested(self) -> bool:
        """Return whether the caller is inside a running turn, where waiting could deadlock."""
        return any(queue is self and held.groups for queue, held in _HELD.get())

    def is_last(self, turn: _Turn) -> bool:
        """Return whether no call that conflicts with this one was made after it."""
        groups = turn.groups.items()
        return bool(groups) and all(self.lines[name][-1] is group for name, group in groups)

    def _remove(self, turn: _Turn) -> list[_Turn]:
        """Take a turn out of its lines, and return the turns that can start as a result."""
        ready = []
        groups, turn.groups = turn.groups, {}
        for name, group in groups.items():
            del group.turns[turn]
            line = self.lines[name]
            while line and not line[0].turns:
                line.popleft()
                for waiting in line[0].turns if line else ():
                    waiting.waits -= 1
                    if not waiting.waits:
                        ready.append(waiting)
            while line and not line[-1].turns:
                line.pop()
            if not line:
                del self.lines[name]
        return ready


class CallOrder:
    """Makes async calls that conflict take effect in the order in which they were made.

    A call names the paths that it reads and writes. A path is a tuple, such as
    `("users", "alice")`, that covers every path below it, so `()` is everything. Two calls
    conflict if one writes what the other reads or writes. All other calls run side by side.

    One instance serves any number of threads and event loops, and starts empty after a fork.
    A call that is made from within another call's turn does not wait.
    """

    def __init__(self) -> None:
        self._queues: dict[int, _Queue] = {}

    @property
    def _queue(self) -> _Queue:
        process = os.getpid()
        return self._queues.get(process) or self._queues.setdefault(process, _Queue())

    @asynccontextmanager
    async def turn(
        self, *, reads: Iterable[Path] = (), writes: Iterable[Path] = ()
    ) -> AsyncIterator[None]:
        """Wait for the earlier calls that conflict, and hold back later ones until the block ends.

        Cancelling the block ends the turn at once, even if a thread that it started still runs.

        Args:
            reads: The paths that the block reads.
            writes: The paths that the block writes.
        """
        queue, loop, ready = self._queue, asyncio.get_running_loop(), asyncio.Event()

        def start(_: _Turn) -> bool:
            with suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(ready.set)
                return True
            return False

        turn, held = _Turn(start), _HELD.get()
        queue.enter(turn, {} if queue.is_nested() else _line_modes(reads, writes))
        try:
            await ready.wait()
            _HELD.set((*held, (queue, turn)))
            yield
        finally:
            _HELD.set(held)
            queue.leave(turn)

    async def run(
        self, function: Callable[[], R], *, reads: Iterable[Path] = (), writes: Iterable[Path] = ()
    ) -> R:
        """Run a blocking function in a thread when its turn comes.

        If the call is cancelled while it waits, it never runs. Once it has started it runs to the
        end, and later calls still wait for it.

        Args:
            function: The function to call, with no arguments. Any error that it raises is passed
                on.
            reads: The paths that it reads.
            writes: The paths that it writes.

        Returns:
            The function's result.
        """
        modes = _line_modes(reads, writes)
        return await self._submit(lambda _: [function()], None, modes, None)

    async def run_batched(
        self, function: Callable[[list[T]], Sequence[R]], item: T, *, writes: Iterable[Path]
    ) -> R:
        """Run like `run`, but merge consecutive waiting calls with the same function and paths.

        Args:
            function: A function that takes the calls' items in order, and returns a result for
                each. If it raises, it is called again for each item alone, so it must be safe to
                repeat.
            item: This call's item.
            writes: The paths that the function writes.

        Returns:
            The result for this call's item.
        """
        paths = tuple(writes)
        batch_key = function, paths, asyncio.get_running_loop()
        return await self._submit(function, item, _line_modes((), paths), batch_key)

    def close(self) -> None:
        """Let the threads end once they are idle. A later call starts new ones."""
        queue = self._queue
        with queue.lock:
            threads, queue.threads = queue.threads, None
        if threads:
            threads.shutdown(wait=False)

    async def _submit(
        self,
        function: Callable[[list[T]], Sequence[R]],
        item: T,
        modes: _Modes,
        batch_key: Hashable,
    ) -> R:
        queue, context = self._queue, copy_context()
        future: Future[R] = Future()
        if queue.is_nested():
            modes, batch_key = {}, None

        def close_batch(turn: _Turn) -> list[tuple[Any, Future[Any]]]:
            with queue.lock:
                if queue.open_batches.get(batch_key) is turn:
                    del queue.open_batches[batch_key]
            return [job for job in turn.jobs if job[1].set_running_or_notify_cancel()]

        def work(turn: _Turn) -> None:
            _HELD.set((*_HELD.get(), (queue, turn)))
            try:
                _run_jobs(function, close_batch(turn))
            finally:
                queue.leave(turn)

        def start(turn: _Turn) -> bool:
            # The event loop's own threads are not used, because an async embedder may need them
            # while ours wait.
            queue.threads = queue.threads or ThreadPoolExecutor(_THREADS, "solid-memory")
            try:
                queue.threads.submit(partial(context.run, work, turn))
            except RuntimeError as error:  # The interpreter is shutting down.
                for _, waiting in close_batch(turn):
                    waiting.set_exception(error)
                return False
            return True

        with queue.lock:
            turn = queue.open_batches.get(batch_key)
            if turn and len(turn.jobs) < _MAX_BATCH and queue.is_last(turn):
                turn.jobs.append((item, future))
            else:
                turn = _Turn(start, jobs=[(item, future)])
                if batch_key is not None:
                    queue.open_batches[batch_key] = turn
                queue.enter(turn, modes)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            future.cancel()
            with queue.lock:
                if turn.waits and all(each.cancelled() for _, each in turn.jobs):
                    queue.leave(turn)
                    if queue.open_batches.get(batch_key) is turn:
                        del queue.open_batches[batch_key]
            raise


def _run_jobs(function: Callable[[list[T]], Sequence[R]], jobs: list[tuple[T, Future[R]]]) -> None:
    """Run a batch and resolve its futures. If the batch fails, run each of its jobs alone."""
    try:
        results = list(zip(jobs, function([item for item, _ in jobs]) if jobs else (), strict=True))
    except BaseException as error:
        if len(jobs) == 1:
            jobs[0][1].set_exception(error)
            return
    else:
        for (_, future), result in results:
            future.set_result(result)
        return
    for job in jobs:
        _run_jobs(function, [job])
