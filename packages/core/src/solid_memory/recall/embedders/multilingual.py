"""The default model for languages other than English."""

from functools import cache

from solid_memory.recall.embedders.bert import Bert, Floats
from solid_memory.recall.embedders.onnx import in_threads

_REPOSITORY = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_TOKENS = 128


class _Multilingual:
    baseline = 0.04
    """The usual cosine of unrelated texts, beyond what it is for the English model."""

    def __init__(self) -> None:
        self._bert = Bert(_REPOSITORY, _REVISION, _TOKENS)

    def __call__(self, texts: list[str]) -> list[Floats]:
        return in_threads(lambda text: self._bert(text).mean(axis=0), texts)


@cache
def load_multilingual() -> _Multilingual:
    """Return the model, which is downloaded the first time."""
    return _Multilingual()
