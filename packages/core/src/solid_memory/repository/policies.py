"""The checks on every write: the plugins' write policies, and the store's SHACL shapes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from solid_memory.backends.resource import Resource
from solid_memory.errors import PolicyError
from solid_memory.model.syntax import read_triples
from solid_memory.plugins.hookspecs import Write
from solid_memory.plugins.registry import get_plugins
from solid_memory.repository.edits import Proposal

if TYPE_CHECKING:
    from solid_memory.repository.shapes import ShapesSource


class WritePolicies:
    """The write policies that were installed when a store was opened, and its optional shapes."""

    def __init__(self, shapes: ShapesSource | None) -> None:
        self._policies = get_plugins().policies()
        self._shapes = None
        if shapes is not None:
            from solid_memory.repository.shapes import Shapes

            self._shapes = Shapes(shapes)

    def check(self, proposals: Sequence[Proposal], actor: str | None) -> None:
        """Raise `PolicyError` if a policy or a shape refuses any of the proposals."""
        for each in proposals if self._policies or self._shapes else ():
            if each.change.resource and not each.housekeeping:
                write = Write("create" if each.is_new else "update", each.memory)
                write.actor = actor
                self._check(write, each.change.resource)

    def _check(self, write: Write, resource: Resource) -> None:
        for name, policy in self._policies:
            try:
                reason = policy(write)
            except Exception as error:
                raise PolicyError(
                    f"the write policy {name!r} failed with {type(error).__name__}, "
                    "so nothing was written"
                ) from error
            if reason is not None:
                raise PolicyError(f"the write policy {name!r} refused the write: {reason}")
        if self._shapes:
            triples = read_triples(
                resource.body, resource.media_type, write.memory.url, limit=len(resource.body)
            )
            if found := self._shapes.violations(triples):
                raise PolicyError(f"the store's shapes refused the write: {'; '.join(found[:3])}")
