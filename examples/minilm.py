"""A mem0 `Memory` that needs no key: MiniLM embeds on this machine, and no LLM is called."""

import os
from functools import cache

# These libraries report usage unless told not to, and mem0 must be told before it is imported.
os.environ.update(MEM0_TELEMETRY="False", HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")

from fastembed import TextEmbedding
from fastembed.common.model_description import ModelSource, PoolingType

import solid_memory_mem0
from solid_memory_mem0 import SolidMemory

MODEL = "Xenova/all-MiniLM-L6-v2"


@cache
def register():
    solid_memory_mem0.register()
    TextEmbedding.add_custom_model(
        MODEL,
        pooling=PoolingType.MEAN,
        normalization=True,
        sources=ModelSource(hf=MODEL),
        dim=384,
        model_file="onnx/model_quantized.onnx",
    )


def keyless_config(**config):
    """`config` is the "solid" provider's. Add memories with `infer=False`."""
    register()
    return {
        "vector_store": {"provider": "solid", "config": config},
        "embedder": {"provider": "fastembed", "config": {"model": MODEL}},
        "llm": {"provider": "openai", "config": {"api_key": "never used"}},
        "history_db_path": ":memory:",
    }


def keyless_mem0(kind=SolidMemory, **config):
    return kind.from_config(keyless_config(**config))
