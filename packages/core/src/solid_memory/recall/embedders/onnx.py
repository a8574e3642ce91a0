"""Running sentence embedding models on onnxruntime, including the default one, int8 MiniLM."""

import json
import os
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from solid_memory.errors import PluginError

T = TypeVar("T")
MINILM, MULTILINGUAL = "minilm", "multilingual"
INSTALL = (
    'install the core with its "semantic" extra, as in: pip install "./packages/core[semantic]"'
)
WITHOUT = (
    "To run on keywords alone, pass embedder=None or --no-model, or set "
    "SOLID_MEMORY_EMBEDDER=none; to load a model from a folder, set that variable to the folder"
)
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_MODELS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_TOKENS = 256
_THREADS = min(4, os.cpu_count() or 1)
_LATIN = re.compile("[\0-\u024f]")


def is_installed() -> bool:
    """Return whether the packages of the `semantic` extra are installed."""
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


def _prepare() -> None:
    """Check that the libraries are installed, and turn off their telemetry."""
    if not is_installed():
        raise PluginError(f"to run a model, {INSTALL}")
    # Both libraries report usage unless they are told not to before they are imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


def load_tokenizer(folder: Path, max_tokens: int) -> Any:
    """Return the tokenizer in a folder, set to cut long texts and not to pad short ones."""
    import tokenizers

    settings = json.loads((folder / _TOKENIZER).read_bytes())
    cut = {"max_length": max_tokens, "strategy": "LongestFirst", "stride": 0}
    settings.update(padding=None, truncation={**cut, "direction": "Right"})
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(settings))
    # tokenizers 1.x needs `compile`, but transformers keeps many users on 0.x.
    return getattr(tokenizer, "compile", lambda: tokenizer)()


def in_threads(run: Callable[[str], T], texts: list[str]) -> list[T]:
    """Run a model on each text, on several cores if there are enough texts."""
    if len(texts) < 2 * _THREADS:
        return list(map(run, texts))
    with ThreadPoolExecutor(_THREADS) as threads:
        return list(threads.map(run, texts))


class OnnxEmbedder:
    """A mean-pooled ONNX model that runs on this machine. Pass it to `MemoryStore` as `embedder`.

    Args:
        folder: The folder that holds `tokenizer.json` and `model.onnx`. The model may be in an
            `onnx` subfolder, and a `model_quantized.onnx` is preferred if there is one.

    Raises:
        PluginError: If the `semantic` extra is not installed, or the model is missing or can't be
            loaded.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        _prepare()
        import onnxruntime

        path = Path(folder).expanduser()
        model = next((path / name for name in _MODELS if (path / name).is_file()), None)
        if model is None or not (path / _TOKENIZER).is_file():
            raise PluginError(f"{path} has no model.onnx and {_TOKENIZER}. {WITHOUT}")
        options = onnxruntime.SessionOptions()
        # One thread embeds each text, and several texts run at once. That is quicker than letting
        # onnxruntime spread one text over several threads.
        options.intra_op_num_threads = 1
        onnxruntime.disable_telemetry_events()
        try:
            self._tokenizer = load_tokenizer(path, _TOKENS)
            self._start = partial(
                onnxruntime.InferenceSession, model, options, ["CPUExecutionProvider"]
            )
            self._session, self._process = self._start(), os.getpid()
        except Exception as error:
            raise PluginError(
                f"the model in {path} can't be loaded; delete it, and fetch it again. {WITHOUT}"
            ) from error
        self._inputs = [each.name for each in self._session.get_inputs()]

    def __call__(self, texts: list[str]) -> list[NDArray[np.float32]]:
        """Return one vector for each text, of which only the first 256 tokens are read.

        Texts are not batched, because a quantised model's output depends on the rest of its batch.
        """
        if self._process != os.getpid():
            # Another thread may have been inside the old session when this process was forked.
            self._retired, self._session, self._process = self._session, self._start(), os.getpid()
        return in_threads(self._embed, texts)

    def _embed(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids)}
        inputs = {name: given.get(name, np.zeros_like(ids)) for name in self._inputs}
        vector: NDArray[np.float32] = self._session.run(None, inputs)[0][0].mean(axis=0)
        return vector


class _MiniLm(OnnxEmbedder):
    """The default model, for which unrelated texts are known to have a cosine of about 0."""

    baseline = 0.0

    def _embed(self, text: str) -> NDArray[np.float32]:
        # The model knows only English, and would find any two texts in another script alike.
        if not text.isascii() and len(_LATIN.findall(text.replace(" ", ""))) < len(text) / 3:
            return np.zeros(384, np.float32)
        return super()._embed(text)


@cache
def load_minilm() -> OnnxEmbedder:
    """Return the default model for English."""
    return _MiniLm(model_folder(_REPOSITORY, _REVISION, _MODELS[0]))


def model_folder(repository: str, revision: str, weights: str) -> Path:
    """Return a model's folder in Hugging Face's cache, after downloading any missing file."""
    _prepare()
    from huggingface_hub.constants import HF_HUB_CACHE

    # This follows the cache's documented layout, as importing the hub's client takes 0.2 seconds.
    folder = Path(HF_HUB_CACHE, "models--" + repository.replace("/", "--"), "snapshots", revision)
    for name in (weights, _TOKENIZER):
        if not (folder / name).is_file():
            from huggingface_hub import hf_hub_download

            try:
                hf_hub_download(repository, name, revision=revision, token=False)
            except Exception as error:
                raise PluginError(
                    f"the model {repository} can't be downloaded ({type(error).__name__}). "
                    + WITHOUT
                ) from error
    return folder
