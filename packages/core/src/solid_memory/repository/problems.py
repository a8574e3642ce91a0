"""Finding and logging the documents in a container that adapters can't use."""

import logging
from typing import NamedTuple

from solid_memory.backends.protocol import Changed, Resources
from solid_memory.backends.resource import FORGOTTEN, SKIPPED, UNLABELLED, Resource

_PROBLEM_PARTITIONS = (SKIPPED, UNLABELLED, FORGOTTEN + UNLABELLED)
_log = logging.getLogger("solid_memory")


class Problem(NamedTuple):
    """A document that was skipped, or a memory that is hidden because it lost its labels."""

    url: str
    """The document's URL."""
    reason: str
    """A sentence that says what is wrong with it."""


class Problems:
    """Lists the problems of one store, and logs each of them once."""

    def __init__(self, base: str, resources: Resources) -> None:
        self._base, self._resources = base, resources
        self._reported: set[Problem] = set()
        self._may_have_new = True

    def current(self) -> list[Problem]:
        """Return all the problems that the store has now."""
        return [
            Problem(self._base + resource.name, _reason(resource))
            for partition in _PROBLEM_PARTITIONS
            for resource in self._resources.load(partition)
        ]

    def observe(self, change: Changed) -> None:
        """Note whether a change may have added a problem."""
        self._may_have_new |= change.partition in _PROBLEM_PARTITIONS

    def report_new(self) -> None:
        """Log the problems that have appeared since the last call."""
        if self._may_have_new:
            self._may_have_new = False
            self.report(*self.current())

    def report(self, *problems: Problem) -> None:
        """Log each problem, unless it has been logged before."""
        for problem in problems:
            if problem not in self._reported:
                self._reported.add(problem)
                _log.warning("%s", problem.reason)


def _reason(resource: Resource) -> str:
    if resource.partition != SKIPPED:
        return (
            f"The memory {resource.name} is hidden from adapters: "
            "other software dropped the labels that said whose it is"
        )
    return f"Skipped {resource.name}: {resource.fault or 'it holds no memory'}"
