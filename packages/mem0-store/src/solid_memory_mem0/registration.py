"""Making "solid" a provider that mem0's own config accepts. mem0 has no plugin API for this."""

import sys
from importlib.metadata import version

from solid_memory import PluginError
from solid_memory_mem0 import config

_PROVIDER = "solid"


def register() -> None:
    """Call this before `Memory.from_config`. Calling it again does no harm."""
    try:
        from mem0.utils.factory import VectorStoreFactory
        from mem0.vector_stores.configs import VectorStoreConfig

        configs = VectorStoreConfig.__private_attributes__["_provider_configs"].default
        configs[_PROVIDER] = config.SolidConfig.__name__
        VectorStoreFactory.provider_to_class[_PROVIDER] = "solid_memory_mem0.SolidVectorStore"
    except (ImportError, AttributeError, KeyError, TypeError) as error:
        raise PluginError(
            f"can't register with mem0ai {version('mem0ai')}; mem0ai 2.2 is known to work"
        ) from error
    sys.modules[f"mem0.configs.vector_stores.{_PROVIDER}"] = config
