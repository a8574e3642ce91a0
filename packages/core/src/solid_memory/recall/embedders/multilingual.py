"""The default model for languages other than English."""

from functools import cache

import numpy as np

from solid_memory.index.vectors import unit
from solid_memory.recall.embedders.bert import Bert, Floats
from solid_memory.recall.embedders.onnx import in_threads

_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_TOKENS = 128
_BARE_QUESTIONS = [
    "What about me?",
    "What does the user have?",
    "Which one is it?",
    "Does she do that?",
    "What do I do?",
    "How is he?",
]
_DAMPING = 0.5


class _Multilingual:
    baseline = 0.0

    def __init__(self) -> None:
        self._bert = Bert(_REPOSITORY, _REVISION, _TOKENS)
        [self._asking] = unit(unit(np.array(self(_BARE_QUESTIONS))).mean(axis=0, keepdims=True))

    def embed_query(self, text: str) -> Floats:
        """Return a query's vector, with less of the part that all questions have in common."""
        [vector] = self([text])
        vector -= _DAMPING * vector.dot(self._asking) * self._asking
        return vector

    def __call__(self, texts: list[str]) -> list[Floats]:
        return in_threads(self._embed, texts)

    def _embed(self, text: str) -> Floats:
        vector: Floats = self._bert(text).mean(axis=0)
        return vector


@cache
def load_multilingual() -> _Multilingual:
    """Return the model, which is downloaded the first time."""
    return _Multilingual()
