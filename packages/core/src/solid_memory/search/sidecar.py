"""Sidecars: a memory's vectors as a safetensors file, which holds numbers and nothing to run."""

import hashlib
from collections.abc import Mapping

import numpy as np
import safetensors
import safetensors.numpy

from solid_memory.backends.resource import Resource, content_hash
from solid_memory.errors import LimitError
from solid_memory.model.limits import DOCUMENT_BYTES
from solid_memory.search.vectors import Matrix

_TEXT_HASH = "text-sha256"
_MODEL = "model:"


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()


def write_sidecar(name: str, text: str, vectors: Mapping[str, Matrix]) -> Resource:
    tensors = {_MODEL + model: rows for model, rows in vectors.items()}
    body = safetensors.numpy.save({_TEXT_HASH: np.frombuffer(_hash(text), np.uint8), **tensors})
    if len(body) > DOCUMENT_BYTES:
        raise LimitError(f"a memory's vectors are over the limit of {DOCUMENT_BYTES:,} bytes")
    return Resource(name, body, "application/octet-stream", content_hash(body))


def read_sidecar(body: bytes, text: str, model: str) -> Matrix | None:
    """A model's vectors for this text. None if it has none, or is stale or damaged."""
    try:
        tensors = dict(safetensors.deserialize(body))  # type: ignore[no-untyped-call]
    except safetensors.SafetensorError:
        return None
    text_hash, rows = tensors.get(_TEXT_HASH), tensors.get(_MODEL + model)
    if text_hash is None or rows is None or text_hash["data"] != _hash(text):
        return None
    if rows["dtype"] != "F32" or len(rows["shape"]) != 2 or not rows["data"]:
        return None
    matrix: Matrix = np.frombuffer(rows["data"], "<f4").reshape(rows["shape"])
    return matrix if np.isfinite(matrix).all() else None
