"""What the parts of one sync have in common."""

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
"""Faults of one item, on either side."""


@dataclass
class Sync:
    server: Server
    view: View
    state: State
    report: Report
    agent: Json
    user: str
    shared: list[str] | None
    """Patterns for the labels of the shared blocks. None turns all sharing off."""
    is_chosen: bool
    """Whether the caller gave them, and they are not the remembered or default ones."""
    was: str | None
    """A label that the user had before."""

    @property
    def dry_run(self) -> bool:
        return self.report.dry_run

    def tell(self, event: Event) -> None:
        self.report.events.append(event)

    @contextmanager
    def trying(self, event: Event) -> Iterator[None]:
        """If an item is refused, report it and go on to the next."""
        try:
            yield
        except REFUSALS as error:
            self.tell(event._replace(action="refused", reason=str(error)))

    def outdate_prompts(self, agent_ids: list[str]) -> None:
        """Call it before the write, so that a sync which is cut short leaves the next a note."""
        self.state.set(self._outdated, **dict.fromkeys(agent_ids, True))

    def recompile_prompts(self) -> None:
        if self.dry_run:
            return
        for agent_id in self.state.get(self._outdated):
            with self.trying(Event("pushed", "prompt", agent_id)):
                self.server.recompile(agent_id)
                self.state.change(self._outdated, partial(without, [agent_id]))

    @property
    def _outdated(self) -> str:
        return f"prompts {self.agent['id']}"


def without(names: Iterable[str], entries: Json) -> Json:
    dropped = set(names)
    return {name: entry for name, entry in entries.items() if name not in dropped}
