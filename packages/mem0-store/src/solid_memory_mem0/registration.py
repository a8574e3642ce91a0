"""Registration of "solid" as a vector store provider in mem0's own config.

mem0 has no plugin API for this, so this module adds to mem0's private tables.
"""

import sys
from importlib.metadata import version
from typing import Any

from solid_memory import PluginError
from solid_memory_mem0 import config
from solid_memory_mem0.config import PROVIDER


def register() -> None:
    """Add the vector store provider "solid" to mem0.

    Call this before mem0's own `Memory.from_config`. `SolidMemory` calls it for you, and calling it
    again does no harm.

    Raises:
        PluginError: If the installed version of mem0 is not supported.
    """
    try:
        from mem0.utils.factory import VectorStoreFactory
        from mem0.vector_stores.configs import VectorStoreConfig

        configs = VectorStoreConfig.__private_attributes__["_provider_configs"].default
        configs[PROVIDER] = config.SolidConfig.__name__
        VectorStoreFactory.provider_to_class[PROVIDER] = f"{__name__}.open_collection"
        sys.modules[f"mem0.configs.vector_stores.{PROVIDER}"] = config
        VectorStoreConfig(provider=PROVIDER)
    except (ImportError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise unsupported_version() from error


def unsupported_version() -> PluginError:
    """Return the error for a version of mem0 that lacks the private names that we use."""
    return PluginError(
        f"solid-memory-mem0 does not work with mem0ai {version('mem0ai')}, whose private names "
        "have moved. It works with 2.2: pip install 'mem0ai>=2.2,<2.3'"
    )


def open_collection(**settings: Any) -> object:
    """Open a collection for mem0, which uses one provider for its memories and its entities."""
    from solid_memory_mem0.entities import EntityRows
    from solid_memory_mem0.vector_store import SolidVectorStore

    parsed = config.SolidConfig(**settings)
    return EntityRows(parsed) if parsed.entities_of else SolidVectorStore(**settings)
