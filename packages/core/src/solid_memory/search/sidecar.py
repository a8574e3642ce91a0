"""Sidecars: a memory's vectors as a safetensors file, which holds numbers and nothing to run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from solid_memory.backends.resource import Resource, content_hash
from solid_memory.errors import LimitError
from solid_memory.model.data import text_hash
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.search.vectors import Matrix

_TEXT_HASH = "text-sha256"
_MODEL = "model:"
_DATA = "json"


def write_sidecar(
    name: str, text: str, vectors: Mapping[str, Matrix], data: bytes | None = None
) -> Resource:
    tensors: dict[str, Any] = {_MODEL + model: rows for model, rows in vectors.items()}
    tensors[_TEXT_HASH] = np.frombuffer(text_hash(text), np.uint8)
    if data is not None:
        tensors[_DATA] = np.frombuffer(data, np.uint8)
    body = safetensors.numpy.save(tensors)
    if len(body) > DOCUMENT_BYTES:
        raise LimitError(f"{name} would be over the limit of {DOCUMENT_BYTES:,} bytes")
    return Resource(name, body, "application/octet-stream", content_hash(body))


class Sidecar:
    """One that is damaged holds nothing."""

    def __init__(self, body: bytes) -> None:
        try:
            self._tensors = dict(safetensors.deserialize(body))  # type: ignore[no-untyped-call]
        except safetensors.SafetensorError:
            self._tensors = {}

    def is_for(self, text: str) -> bool:
        return bool(self._tensors.get(_TEXT_HASH, {}).get("data") == text_hash(text))

    def data(self) -> bytes:
        return bytes(self._tensors.get(_DATA, {}).get("data", b""))

    def vectors(self, model: str) -> Matrix | None:
        rows = self._tensors.get(_MODEL + model)
        if rows is None or rows["dtype"] != "F32" or len(rows["shape"]) != 2 or not rows["data"]:
            return None
        matrix: Matrix = np.frombuffer(rows["data"], "<f4").reshape(rows["shape"])
        return matrix if np.isfinite(matrix).all() else None


def read_sidecar(body: bytes, text: str, model: str) -> Matrix | None:
    """A model's vectors for this text. None if it has none, or is stale or damaged."""
    sidecar = Sidecar(body)
    return sidecar.vectors(model) if sidecar.is_for(text) else None
