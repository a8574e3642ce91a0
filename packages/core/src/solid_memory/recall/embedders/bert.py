"""Running a MiniLM-sized BERT from its safetensors file, as 8-bit integers and without torch."""

import os
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray

from solid_memory.errors import PluginError
from solid_memory.recall.embedders.onnx import load_tokenizer, model_folder

_WEIGHTS = "model.safetensors"
Floats = NDArray[np.float32]
# Products of 8-bit weights can overflow on x86 processors that lack VNNI, and of 7-bit ones can't.
_LARGEST_WEIGHT = 63


class Bert:
    """The encoder of a model that is 384 wide and has 12 heads, with any number of layers.

    Args:
        repository: The model's name on Hugging Face.
        revision: The commit to download.
        max_tokens: How much of a text is read.
    """

    def __init__(self, repository: str, revision: str, max_tokens: int) -> None:
        from safetensors import safe_open

        folder = model_folder(repository, revision, _WEIGHTS)
        try:
            self._tokenizer = load_tokenizer(folder, max_tokens)
            opened: Any = safe_open(folder / _WEIGHTS, "np")
        except Exception as error:
            raise PluginError(
                f"the model in {folder} can't be loaded; delete it, and it is fetched again"
            ) from error
        # Most of the file is this table, of which only the rows in use are ever read.
        self._words = opened.get_slice("embeddings.word_embeddings.weight")
        self._file, weight = opened, opened.get_tensor
        segment = weight("embeddings.token_type_embeddings.weight")[0]
        self._positions = weight("embeddings.position_embeddings.weight") + segment
        self._scale, self._shift = (weight(f"embeddings.LayerNorm.{n}") for n in ("weight", "bias"))
        self._sessions: dict[int, list[Any]] = {}
        self._layers()

    def __call__(self, text: str) -> Floats:
        """Return the last layer's vector for each token of a text."""
        ids = self._tokenizer.encode(text).ids
        states = np.concatenate([self._words[each : each + 1] for each in ids])
        states += self._positions[: len(ids)]
        states -= states.mean(axis=1, keepdims=True)
        batch = (states / states.std(axis=1, keepdims=True) * self._scale + self._shift)[None]
        for layer in self._layers():
            [batch] = layer.run(None, {"input": batch})
        tokens: Floats = batch[0]
        return tokens

    def _layers(self) -> list[Any]:
        # A forked process makes its own, as another thread may have been inside its parent's.
        if (process := os.getpid()) not in self._sessions:
            layers: dict[int, list[str]] = {}
            for name in self._file.keys():  # noqa: SIM118 (it is no dict)
                if (rest := name.removeprefix("encoder.layer.")) != name:
                    number, _, part = rest.partition(".")
                    layers.setdefault(int(number), []).append(part)
            self._sessions[process] = [self._session(*each) for each in sorted(layers.items())]
        return self._sessions[process]

    def _session(self, number: int, names: list[str]) -> Any:
        import onnxruntime

        arrays: dict[str, NDArray[Any]] = {}
        for name in names:
            arrays[name] = weight = self._file.get_tensor(f"encoder.layer.{number}.{name}")
            if weight.ndim == 2:
                scale = np.abs(weight).max(axis=1) / _LARGEST_WEIGHT
                arrays[name] = np.rint(weight / scale[:, None]).astype(np.int8).T.copy()
                arrays[name.replace(".weight", ".scale")] = scale
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(each) for each in arrays.values()]
        options.add_external_initializers([*arrays], values)
        graph = (files(__package__) / "bert_layer.onnx").read_bytes()
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
