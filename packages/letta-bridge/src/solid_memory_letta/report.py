"""The report of a sync. It names items by label and id, and never contains a memory's text."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Action = Literal["pulled", "pushed", "conflict", "removed", "forgotten", "hidden", "refused"]


class Event(NamedTuple):
    """One change that a sync made, or could not make.

    Attributes:
        action: "pulled" if the item was written to the store, "pushed" if it was written to Letta,
            and "removed" if it was removed from Letta. "forgotten" and "hidden" say what became of
            a memory whose item was deleted in Letta. "conflict" means that both sides changed the
            same line, and "refused" that the change was not made.
        kind: The kind of item.
        name: A block's label, a file's path, or else the item's id.
        memory: The id of the item's memory, if it is known.
        reason: The explanation of a refusal or a conflict.
    """

    action: Action
    kind: Literal["block", "passage", "agent", "archive", "prompt", "file"]
    name: str
    memory: str | None = None
    reason: str | None = None


@dataclass
class Report:
    """The result of a sync. Converting it to a string gives a one-line summary.

    Attributes:
        dry_run: Whether the events only say what would have changed.
        events: The events, in the order in which they happened.
    """

    dry_run: bool = False
    events: list[Event] = field(default_factory=list)

    @property
    def refused(self) -> list[Event]:
        """The changes that were not made. The next sync tries them again."""
        return [event for event in self.events if event.action == "refused"]

    @property
    def conflicts(self) -> list[Event]:
        """The events for items in which both sides changed the same line."""
        return [event for event in self.events if event.action == "conflict"]

    def __str__(self) -> str:
        counts = Counter((event.kind, event.action) for event in self.events)
        parts = [
            f"{count:,} {kind}{'s' * (count != 1)} {action.replace('conflict', 'in conflict')}"
            for (kind, action), count in counts.items()
        ]
        return "Dry run: " * self.dry_run + (", ".join(parts) or "Nothing changed") + "."
