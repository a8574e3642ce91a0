"""The context that the block sync and the passage sync share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from solid_memory import InvalidInputError, PolicyError, View
from solid_memory_letta.mapping import Json
from solid_memory_letta.report import Event, Report
from solid_memory_letta.server import RefusedError, Server
from solid_memory_letta.state import State

REFUSALS = (RefusedError, InvalidInputError, PolicyError)
"""The errors, from Letta or from the store, that affect one item and do not end the sync."""


@dataclass
class Sync:
    """The connections, the settings and the report of one sync of one agent."""

    server: Server
    view: View
    state: State
    report: Report
    agent: Json
    user: str
    shared: list[str] | None
    """Patterns for the labels of the shared blocks. None turns all sharing off."""
    is_explicit: bool
    """Whether the caller gave `shared`, rather than leaving the saved or default choice."""
    old_user: str | None
    """The user's previous label, if the caller is correcting it."""

    @property
    def dry_run(self) -> bool:
        return self.report.dry_run

    def emit(self, event: Event) -> None:
        """Add an event to the report."""
        self.report.events.append(event)

    @contextmanager
    def attempt(self, event: Event) -> Iterator[None]:
        """Run a `with` block. If it is refused, report `event` as refused rather than raising."""
        try:
            yield
        except REFUSALS as error:
            self.emit(event._replace(action="refused", reason=str(error)))

    def outdate_prompts(self, agent_ids: list[str]) -> None:
        """Mark the agents' system prompts as needing to be recompiled.

        Call it before the write, so that the next sync recompiles them if this one is interrupted.
        """
        self.state.set(self._outdated, **dict.fromkeys(agent_ids, True))

    def recompile_prompts(self) -> None:
        """Recompile the system prompts that are marked as outdated."""
        if self.dry_run:
            return
        for agent_id in self.state.get(self._outdated):
            with self.attempt(Event("pushed", "prompt", agent_id)):
                self.server.recompile(agent_id)
                self.state.change(self._outdated, partial(without, [agent_id]))

    @property
    def _outdated(self) -> str:
        return f"prompts {self.agent['id']}"


def without(names: Iterable[str], entries: Json) -> Json:
    """Return a copy of a dict without some of its keys."""
    dropped = set(names)
    return {name: entry for name, entry in entries.items() if name not in dropped}
