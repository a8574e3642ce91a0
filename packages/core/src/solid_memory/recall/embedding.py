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
from solid_memory.index.column import Matrix
from solid_memory.index.passages import passages
from solid_memory.index.vectors import as_matrix, unit
from solid_memory.lazy import lazy
from solid_memory.plugins.registry import get_plugins
from solid_memory.recall.embedders import onnx
from solid_memory.repository.repository import Repository

Embed = Callable[[list[str]], ArrayLike]
"""Gives one vector for each text."""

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


def passages_of(text: str) -> list[str]:
    return passages(text, _PASSAGE_BYTES)[:_MOST_PASSAGES] if text.strip() else []


class Embedder:
    """A plugin's model by name, or any function. It is loaded when it is first needed."""

    def __init__(self, load: Callable[[], Embed], name: str | None, repository: Repository) -> None:
        self._load = load
        self._name = name
        self._repository = repository

    @lazy
    def _embed(self) -> Embed:
        return self._load()

    @lazy
    def model(self) -> str:
        return self._name or self._repository.identify_model(lambda text: self.rows([text])[0])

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


def chosen_embedder(given: str | Embed | Default | None, repository: Repository) -> Embedder | None:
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


@cache
def note_keywords_only() -> None:
    if not os.environ.get(VARIABLE, "").strip():
        logger = logging.getLogger("solid_memory")
        logger.warning("recall ranks by keywords alone. To rank by meaning too, %s", onnx.INSTALL)
