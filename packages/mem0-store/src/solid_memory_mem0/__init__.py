"""mem0's vector store and graph store, on memory that its user owns."""

from typing import TYPE_CHECKING

from solid_memory import lazy_exports

if TYPE_CHECKING:
    from solid_memory_mem0.async_memory import AsyncSolidMemory
    from solid_memory_mem0.graph import SolidGraphStore
    from solid_memory_mem0.memory import SolidMemory
    from solid_memory_mem0.migration import migrate
    from solid_memory_mem0.registration import register
    from solid_memory_mem0.vector_store import SolidVectorStore
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "graph": ["SolidGraphStore"],
            "async_memory": ["AsyncSolidMemory"],
            "memory": ["SolidMemory"],
            "migration": ["migrate"],
            "registration": ["register"],
            "vector_store": ["SolidVectorStore"],
        },
    )

__all__ = [
    "AsyncSolidMemory",
    "SolidGraphStore",
    "SolidMemory",
    "SolidVectorStore",
    "migrate",
    "register",
]
