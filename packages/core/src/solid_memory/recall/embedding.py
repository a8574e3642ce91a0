"""Choosing the store's embedding model, and running it on texts."""

import inspect
import logging
import os
from collections.abc import Callable, Sequence
from enum import Enum
from functools import cache
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from solid_memory.errors import InvalidInputError
from solid_memory.index.column import Matrix, Scores
from solid_memory.index.passages import passages
from solid_memory.index.vectors import as_matrix, unit
from solid_memory.lazy import lazy
from solid_memory.plugins.registry import get_plugins
from solid_memory.recall.embedders import onnx
from solid_memory.repository.repository import Repository

Embed = Callable[[list[str]], ArrayLike]
"""A function that returns one vector for each text."""

# These sentences show how similar a model finds texts that have nothing to do with a query.
UNRELATED = [
    "The invoice is due on receipt.",
    "Her grandmother grew tomatoes.",
    "A glacier carved this valley.",
    "Restart the router twice.",
    "Violins need rosin.",
]
_PASSAGE_BYTES = 320
_MAX_PASSAGES = 3000
VARIABLE = "SOLID_MEMORY_EMBEDDER"


class Default(Enum):
    """The value of `embedder` when the caller gives none, since None means no model."""

    MODEL = "the default model"


def own_model(origin: str, model: str) -> str:
    """Return the name under which an app's vectors of a model are kept.

    Each app chooses which parts of its records to embed, so apps can't share their vectors.
    """
    return f"{origin} {model}"


def passages_of(text: str) -> list[str]:
    """Return the passages of a text that are embedded. A blank text has none."""
    return passages(text, _PASSAGE_BYTES)[:_MAX_PASSAGES] if text.strip() else []


def usual_cosine(unrelated: Matrix, query: Matrix) -> float:
    """Return a query's median cosine with the unit vectors of `UNRELATED`, at least 0."""
    if query.shape != unrelated[:1].shape:
        raise InvalidInputError("the embedder gave vectors of different lengths")
    usual = float(np.median(unrelated @ unit(query)[0]))
    return usual if 0 < usual < 0.98 else 0


def above_baseline(cosines: Scores, baseline: float) -> Scores:
    """Rescale cosines so that `baseline`, the cosine of unrelated texts, becomes 0."""
    return (cosines - baseline) / (1 - baseline) if baseline else cosines


class Embedder:
    """Runs an embedding model and checks its output. The model is loaded on first use."""

    def __init__(self, load: Callable[[], Embed], name: str | None, repository: Repository) -> None:
        self._load = load
        self._name = name
        self._repository = repository

    @lazy
    def _function(self) -> Embed:
        return self._load()

    @lazy
    def model(self) -> str:
        """The name under which the vectors are kept. An unnamed model is known by its output."""
        return self._name or self._repository.identify_model(lambda text: self.embed([text])[0])

    @lazy
    def _unrelated(self) -> Matrix:
        return unit(self.embed(UNRELATED))

    def baseline(self, query: Matrix) -> float:
        """Return a query's usual cosine with unrelated texts: 0 for some models, 0.8 for others."""
        if (known := getattr(self._function, "baseline", None)) is not None:
            return float(known)
        return usual_cosine(self._unrelated, query)

    def embed_query(self, text: str) -> Matrix:
        """Return a query's vector as one row, using the model's `embed_query` if it has one."""
        embed_query = getattr(self._function, "embed_query", None)
        return as_matrix(embed_query(text)) if embed_query else self.embed([text])

    def embed(self, texts: list[str]) -> Matrix:
        """Return a matrix with one row for each text."""
        rows = as_matrix(
            getattr(self._function, "embed_documents", self._function)(texts) if texts else ()
        )
        if len(rows) != len(texts):
            raise InvalidInputError(f"the embedder gave {len(rows)} vectors for {len(texts)} texts")
        return rows

    def embed_groups(self, groups: Sequence[list[str]]) -> list[Matrix]:
        """Return a matrix for each group of passages, from one call of the model."""
        rows = self.embed([passage for group in groups for passage in group])
        return np.split(rows, list(accumulate(map(len, groups))))[:-1]


def chosen_embedder(given: str | Embed | Default | None, repository: Repository) -> Embedder | None:
    """Return the embedder that `MemoryStore`'s `embedder` argument asks for, or None."""
    if given is Default.MODEL:
        setting = os.environ.get(VARIABLE, "").strip()
        if "/" in setting or os.sep in setting:
            return Embedder(lambda: onnx.OnnxEmbedder(setting), None, repository)
        if setting.lower() == "none" or not (setting or onnx.is_installed()):
            return None
        given = setting or onnx.MINILM
    if given is None:
        return None
    if isinstance(given, str) and (given.lower() == "none" or "/" in given):
        raise InvalidInputError("for no model pass None, and for a folder OnnxEmbedder(folder)")
    if isinstance(given, str):
        return Embedder(get_plugins().find("embedders", given), given, repository)
    if inspect.iscoroutinefunction(given):
        raise InvalidInputError("embedder must be a plain function, in async code too")
    if not callable(given) and not hasattr(given, "embed_documents"):
        raise InvalidInputError("embedder must be a plugin's model name, a function or None")
    return Embedder(lambda: given, None, repository)


def multilingual_embedder(
    given: str | Embed | Default | None, repository: Repository
) -> Embedder | None:
    """Return the model for other languages than English, unless the caller has chosen a model."""
    if (
        given is not Default.MODEL
        or os.environ.get(VARIABLE, "").strip()
        or not onnx.is_installed()
    ):
        return None
    return chosen_embedder(onnx.MULTILINGUAL, repository)


@cache
def warn_keywords_only() -> None:
    """Warn once that no model is installed, unless the environment variable chose that."""
    if not os.environ.get(VARIABLE, "").strip():
        logger = logging.getLogger("solid_memory")
        logger.warning("recall ranks by keywords alone. To rank by meaning too, %s", onnx.INSTALL)
