"""Making "solid" a provider that mem0's own config accepts. mem0 has no plugin API for this."""

import sys
from importlib.metadata import version
from typing import Any

from solid_memory import PluginError
from solid_memory_mem0 import config
from solid_memory_mem0.config import PROVIDER


def register() -> None:
    """Call this before `Memory.from_config`. Calling it again does no harm."""
    try:
        from mem0.utils.factory import VectorStoreFactory
        from mem0.vector_stores.configs import VectorStoreConfig

        configs = VectorStoreConfig.__private_attributes__["_provider_configs"].default
        configs[PROVIDER] = config.SolidConfig.__name__
        VectorStoreFactory.provider_to_class[PROVIDER] = f"{__name__}.open_collection"
        sys.modules[f"mem0.configs.vector_stores.{PROVIDER}"] = config
        VectorStoreConfig(provider=PROVIDER)
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise unsupported() from error


def unsupported() -> PluginError:
    return PluginError(
        f"solid-memory-mem0 does not work with mem0ai {version('mem0ai')}, whose private names "
        "have moved. It works with 2.2: pip install 'mem0ai>=2.2,<2.3'"
    )


def open_collection(**settings: Any) -> object:
    """mem0 asks one provider for both its memories and its entity rows."""
    from solid_memory_mem0.entities import EntityRows
    from solid_memory_mem0.vector_store import SolidVectorStore

    parsed = config.SolidConfig(**settings)
    return EntityRows(parsed) if parsed.entities_of else SolidVectorStore(**settings)
