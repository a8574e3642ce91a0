"""Sidecars: a memory's vectors as a safetensors file, which holds numbers and nothing to run."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from solid_memory.backends.resource import Resource, content_hash
from solid_memory.errors import LimitError
from solid_memory.index.column import Matrix
from solid_memory.model.data import text_hash
from solid_memory.model.limits import DOCUMENT_BYTES

_TEXT_HASH = "text-sha256"
_MODEL = "model:"
_DATA = "json"


def write_sidecar(
    name: str, text: str, vectors: Mapping[str, Matrix], data: bytes | None = None
) -> Resource:
    """Return a sidecar with each model's vectors for a text, and optionally some JSON data.

    Raise `LimitError` if it would be larger than a document may be.
    """
    tensors: dict[str, Any] = {_MODEL + model: rows for model, rows in vectors.items()}
    shapes = tuple((each, rows.shape) for each, rows in tensors.items())
    tensors |= {_TEXT_HASH: text_hash(text), _DATA: data}
    header, order = _layout(shapes, None if data is None else len(data))
    body = b"".join([header, *(_bytes(tensors[each]) for each in order)])
    if len(body) > DOCUMENT_BYTES:
        raise LimitError(f"{name} would be over the limit of {DOCUMENT_BYTES:,} bytes")
    return Resource(name, body, "application/octet-stream", content_hash(body))


def _bytes(tensor: Matrix | bytes) -> bytes:
    return tensor if isinstance(tensor, bytes) else tensor.astype("<f4", copy=False).tobytes()


@lru_cache(maxsize=256)
def _layout(
    shapes: tuple[tuple[str, tuple[int, ...]], ...], data_bytes: int | None
) -> tuple[bytes, list[str]]:
    """Return the file's header and the order of its tensors. Most sidecars have the same ones."""
    blank: dict[str, Any] = {name: np.zeros(shape, np.float32) for name, shape in shapes}
    blank[_TEXT_HASH] = np.zeros(32, np.uint8)
    if data_bytes is not None:
        blank[_DATA] = np.zeros(data_bytes, np.uint8)
    saved = safetensors.numpy.save(blank)
    header = saved[: len(saved) - sum(each.nbytes for each in blank.values())]
    described = json.loads(header[8:])
    return header, sorted(blank, key=lambda name: described[name]["data_offsets"])


class Sidecar:
    """A parsed sidecar. A damaged one is treated as empty."""

    def __init__(self, body: bytes) -> None:
        try:
            self._tensors = dict(safetensors.deserialize(body))  # type: ignore[no-untyped-call]
        except safetensors.SafetensorError:
            self._tensors = {}

    def is_for(self, text: str) -> bool:
        """Return whether the sidecar was written for this text."""
        return bool(self._tensors.get(_TEXT_HASH, {}).get("data") == text_hash(text))

    def data(self) -> bytes:
        """Return the JSON data, or no bytes if there is none."""
        return bytes(self._tensors.get(_DATA, {}).get("data", b""))

    def vectors(self, model: str) -> Matrix | None:
        """Return a model's vectors, or None if they are missing or malformed."""
        rows = self._tensors.get(_MODEL + model)
        if rows is None or rows["dtype"] != "F32" or len(rows["shape"]) != 2 or not rows["data"]:
            return None
        matrix: Matrix = np.frombuffer(rows["data"], "<f4").reshape(rows["shape"])
        return matrix if np.isfinite(matrix).all() else None


def read_sidecar(stored: Resource, text: str, model: str) -> Matrix | None:
    """Return a model's vectors for a text, or None if they are missing, stale or damaged."""
    sidecar, is_intact = Sidecar(stored.body), content_hash(stored.body) == stored.etag
    return sidecar.vectors(model) if is_intact and sidecar.is_for(text) else None
