"""The documents in a container that adapters can't use."""

import logging
from typing import NamedTuple

from solid_memory.backends.protocol import Backend
from solid_memory.backends.resource import FORGOTTEN, SKIPPED, UNLABELLED, Resource
from solid_memory.plugins.hookspecs import PROJECT

TROUBLED = (SKIPPED, UNLABELLED, FORGOTTEN + UNLABELLED)
_log = logging.getLogger(PROJECT)


class Problem(NamedTuple):
    url: str
    reason: str


class Problems:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._reported: set[Problem] = set()

    def current(self) -> list[Problem]:
        return [
            Problem(self._backend.base + resource.name, _reason(resource))
            for partition in TROUBLED
            for resource in self._backend.replica.load(partition)
        ]

    def report(self, *problems: Problem) -> None:
        """Log each once."""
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
