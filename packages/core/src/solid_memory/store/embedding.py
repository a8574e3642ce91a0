"""Telling embedding models apart, so that vectors of different ones are never compared."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.backends.layout import SETTINGS
from solid_memory.backends.protocol import ABSENT, Backend, Change
from solid_memory.backends.resource import content_hash
from solid_memory.errors import InvalidInputError
from solid_memory.plugins.registry import get_plugins
from solid_memory.search.sidecar import read_sidecar, write_sidecar
from solid_memory.search.vectors import Matrix, as_matrix

Embed = Callable[[list[str]], ArrayLike]
"""Gives one vector for each text."""

PROBE = "A memory that its owner can read, correct, forget and take along."
_PROBES = SETTINGS + "probe-"
# Hosted and quantised models don't give the same floats twice.
_SAME_MODEL = 0.05


def own_model(origin: str, model: str) -> str:
    """An origin chooses which parts of its records to embed, so its vectors are its own."""
    return f"{origin} {model}"


class Models:
    """Names each nameless model by its vector for the probe text, which the store keeps."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._unsaved: dict[str, Matrix] = {}

    def identify(self, embed_one: Callable[[str], ArrayLike]) -> str:
        probe = as_matrix(embed_one(PROBE))
        if len(probe) != 1:
            raise InvalidInputError("an embedder must give one vector for each text")
        self._backend.refresh()
        replica = self._backend.replica
        for name in replica.names(_PROBES):
            model = name.removeprefix(SETTINGS)
            resource = replica.get(name)
            known = resource and read_sidecar(resource.body, PROBE, model)
            if known is not None and known.shape == probe.shape and _close(known, probe):
                return model
        model = (_PROBES + content_hash(probe.tobytes())[:16]).removeprefix(SETTINGS)
        self._unsaved[model] = probe
        return model

    def save(self, models: Iterable[str]) -> None:
        """Keep these models' probes, now that their vectors are about to be stored."""
        for model in (name.rpartition(" ")[2] for name in models):
            if (probe := self._unsaved.get(model)) is not None:
                resource = write_sidecar(SETTINGS + model, PROBE, {model: probe})
                self._backend.commit([Change(resource.name, resource, ABSENT)])
                self._unsaved.pop(model, None)


def _close(one: Matrix, other: Matrix) -> bool:
    return bool(np.linalg.norm(one - other) <= _SAME_MODEL * np.linalg.norm(one))


class Embedder:
    """The model that a store was opened with: a plugin's, by name, or any function."""

    def __init__(self, embedder: str | Embed, models: Models) -> None:
        if not isinstance(embedder, str) and not callable(embedder):
            raise InvalidInputError("embedder must be a plugin's model name, a function or None")
        self._name = embedder if isinstance(embedder, str) else None
        self._load: Callable[[], Embed] = (
            get_plugins().find("embedders", embedder)
            if isinstance(embedder, str)
            else lambda: embedder
        )
        self._models = models

    @cached_property
    def _embed(self) -> Embed:
        return self._load()

    @cached_property
    def model(self) -> str:
        return self._name or self._models.identify(lambda text: self([text])[0])

    def __call__(self, texts: list[str]) -> list[Matrix]:
        rows = as_matrix(self._embed(texts))
        if len(rows) != len(texts):
            raise InvalidInputError(f"the embedder gave {len(rows)} vectors for {len(texts)} texts")
        return [row[None] for row in rows]
