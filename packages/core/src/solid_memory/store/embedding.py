"""A store's embedding model, and telling models apart so that their vectors are never mixed."""

import inspect
import logging
import os
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cache
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.backends.layout import SETTINGS
from solid_memory.backends.protocol import ABSENT, Backend, Change
from solid_memory.backends.resource import content_hash
from solid_memory.embedders import onnx
from solid_memory.errors import InvalidInputError
from solid_memory.lazy import lazy
from solid_memory.plugins.hookspecs import PROJECT
from solid_memory.plugins.registry import get_plugins
from solid_memory.search.column import Matrix
from solid_memory.search.passages import passages
from solid_memory.search.sidecar import read_sidecar, write_sidecar
from solid_memory.search.vectors import as_matrix, unit

Embed = Callable[[list[str]], ArrayLike]
"""Gives one vector for each text."""

PROBE = "A memory that its owner can read, correct, forget and take along."
_PROBES = SETTINGS + "probe-"
# Hosted and quantised models don't give the same floats twice.
_SAME_MODEL = 0.05
_UNRELATED = [
    "The invoice is due on receipt.",
    "Her grandmother grew tomatoes.",
    "A glacier carved this valley.",
    "Restart the router twice.",
    "Violins need rosin.",
]
_PASSAGE_BYTES = 320
_MOST_PASSAGES = 3000
VARIABLE = "SOLID_MEMORY_EMBEDDER"


class Default(Enum):
    MODEL = "the default model"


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
            known = resource and read_sidecar(resource, PROBE, model)
            if known is not None and known.shape == probe.shape and _close(known, probe):
                return model
        for model, body in replica.caches.cached_probes():
            known = np.frombuffer(body, "<f4")[None]
            if known.shape == probe.shape and _close(known, probe):
                self._unsaved[model] = known
                return model
        model = (_PROBES + content_hash(probe.tobytes())[:16]).removeprefix(SETTINGS)
        self._unsaved[model] = probe
        return model

    def cache(self, model: str) -> None:
        """A reader stores nothing, but must know the model of its cached vectors again."""
        if (probe := self._unsaved.get(model := model.rpartition(" ")[2])) is not None:
            self._backend.replica.caches.cache_probe(model, probe.astype("<f4").tobytes())

    def save(self, models: Iterable[str]) -> None:
        """Keep these models' probes, now that their vectors are about to be stored."""
        for model in (name.rpartition(" ")[2] for name in models):
            if (probe := self._unsaved.get(model)) is not None:
                resource = write_sidecar(SETTINGS + model, PROBE, {model: probe})
                self._backend.commit([Change(resource.name, resource, ABSENT)])
                self._unsaved.pop(model, None)


def _close(one: Matrix, other: Matrix) -> bool:
    return bool(np.linalg.norm(one - other) <= _SAME_MODEL * np.linalg.norm(one))


def passages_of(text: str) -> list[str]:
    return passages(text, _PASSAGE_BYTES)[:_MOST_PASSAGES] if text.strip() else []


class Embedder:
    """A plugin's model by name, or any function. It is loaded when it is first needed."""

    def __init__(self, load: Callable[[], Embed], name: str | None, models: Models) -> None:
        self._load = load
        self._name = name
        self._models = models

    @lazy
    def _embed(self) -> Embed:
        return self._load()

    @lazy
    def model(self) -> str:
        return self._name or self._models.identify(lambda text: self.rows([text])[0])

    @lazy
    def _unrelated(self) -> Matrix:
        return unit(self.rows(_UNRELATED))

    def baseline(self, query: Matrix) -> float:
        """A query's cosine with unrelated texts, which is 0 for some models and 0.8 for others."""
        if (known := getattr(self._embed, "baseline", None)) is not None:
            return float(known)
        if query.shape != self._unrelated[:1].shape:
            raise InvalidInputError("the embedder gave vectors of different lengths")
        usual = float(np.median(self._unrelated @ unit(query)[0]))
        return usual if 0 < usual < 0.98 else 0

    def query(self, text: str) -> Matrix:
        """A model that embeds questions differently has an `embed_query`."""
        asking = getattr(self._embed, "embed_query", None)
        return as_matrix(asking(text)) if asking else self.rows([text])

    def rows(self, texts: list[str]) -> Matrix:
        rows = as_matrix(
            getattr(self._embed, "embed_documents", self._embed)(texts) if texts else ()
        )
        if len(rows) != len(texts):
            raise InvalidInputError(f"the embedder gave {len(rows)} vectors for {len(texts)} texts")
        return rows

    def grouped(self, groups: Sequence[list[str]]) -> list[Matrix]:
        """The vectors of each group of passages, from one call of the model."""
        rows = self.rows([passage for group in groups for passage in group])
        return np.split(rows, list(accumulate(map(len, groups))))[:-1]


def chosen_embedder(given: str | Embed | Default | None, models: Models) -> Embedder | None:
    if given is Default.MODEL:
        setting = os.environ.get(VARIABLE, "").strip()
        if "/" in setting or os.sep in setting:
            return Embedder(lambda: onnx.OnnxEmbedder(setting), None, models)
        if setting.lower() == "none" or not (setting or onnx.is_installed()):
            return None
        given = setting or onnx.MINILM
    if given is None:
        return None
    if isinstance(given, str) and (given.lower() == "none" or "/" in given):
        raise InvalidInputError("for no model pass None, and for a folder OnnxEmbedder(folder)")
    if isinstance(given, str):
        return Embedder(get_plugins().find("embedders", given), given, models)
    if inspect.iscoroutinefunction(given):
        raise InvalidInputError("embedder must be a plain function, in async code too")
    if not callable(given) and not hasattr(given, "embed_documents"):
        raise InvalidInputError("embedder must be a plugin's model name, a function or None")
    return Embedder(lambda: given, None, models)


@cache
def note_keywords_only() -> None:
    if not os.environ.get(VARIABLE, "").strip():
        logger = logging.getLogger(PROJECT)
        logger.warning("recall ranks by keywords alone. To rank by meaning too, %s", onnx.INSTALL)
