"""Telling embedding models apart, so that their vectors are never mixed."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.backends.cache import Cache
from solid_memory.backends.layout import SETTINGS
from solid_memory.backends.protocol import ABSENT, Change, Resources
from solid_memory.backends.resource import content_hash
from solid_memory.errors import InvalidInputError
from solid_memory.index.column import Matrix
from solid_memory.index.sidecar import read_sidecar, write_sidecar
from solid_memory.index.vectors import as_matrix

PROBE = "A memory that its owner can read, correct, forget and take along."
_PROBES = SETTINGS + "probe-"
# Hosted and quantised models don't give the same floats twice.
_SAME_MODEL = 0.05


class ModelNames:
    """Names an unnamed embedding model by its vector for the text `PROBE`.

    That vector, called the model's probe, is kept in the store so that the model is recognised
    again.
    """

    def __init__(self, resources: Resources, cache: Cache) -> None:
        self._resources, self._cache = resources, cache
        self._unsaved: dict[str, Matrix] = {}

    def identify(self, embed_one: Callable[[str], ArrayLike]) -> str:
        """Return the name of the known model with the same probe, or else a new name."""
        probe = as_matrix(embed_one(PROBE))
        if len(probe) != 1:
            raise InvalidInputError("an embedder must give one vector for each text")
        resources = self._resources
        for name in resources.names(_PROBES):
            model = name.removeprefix(SETTINGS)
            resource = resources.get(name)
            known = resource and read_sidecar(resource, PROBE, model)
            if known is not None and known.shape == probe.shape and _close(known, probe):
                return model
        for model, body in self._cache.cached_probes():
            known = np.frombuffer(body, "<f4")[None]
            if known.shape == probe.shape and _close(known, probe):
                self._unsaved[model] = known
                return model
        model = (_PROBES + content_hash(probe.tobytes())[:16]).removeprefix(SETTINGS)
        self._unsaved[model] = probe
        return model

    def cache_probe(self, model: str) -> None:
        """Keep a model's probe in the cache, if it is not in the store.

        A reader writes nothing to the store, but must recognise the model of its cached vectors.
        """
        if (probe := self._unsaved.get(model := model.rpartition(" ")[2])) is not None:
            self._cache.cache_probe(model, probe.astype("<f4").tobytes())

    def unsaved_probes(self, models: Iterable[str]) -> list[Change]:
        """Return the changes that store these models' probes, which must precede their vectors."""
        names = {name.rpartition(" ")[2] for name in models} if self._unsaved else ()
        found = ((name, self._unsaved.get(name)) for name in names)
        probes = [write_sidecar(SETTINGS + n, PROBE, {n: p}) for n, p in found if p is not None]
        return [Change(probe.name, probe, ABSENT) for probe in probes]

    def mark_saved(self, changes: list[Change]) -> None:
        """Note that the changes from `unsaved_probes` have been committed."""
        for change in changes:
            self._unsaved.pop(change.name.removeprefix(SETTINGS), None)


def _close(one: Matrix, other: Matrix) -> bool:
    return bool(np.linalg.norm(one - other) <= _SAME_MODEL * np.linalg.norm(one))
