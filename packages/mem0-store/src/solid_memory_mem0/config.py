"""The settings of the "solid" vector store provider."""

import uuid
from typing import Any, Literal, Self
from weakref import WeakValueDictionary

from pydantic import BaseModel, ConfigDict, Field

from solid_memory import Fleet, MemoryStore, open_stores

PROVIDER = "solid"
_opened: WeakValueDictionary[str, MemoryStore | Fleet] = WeakValueDictionary()


class SolidConfig(BaseModel):
    """The settings that go in mem0's config, under `vector_store` and then `config`."""

    model_config = ConfigDict(extra="forbid")

    location: Any = Field(None, description="A folder, a URL, a store, a Fleet or a function")
    fallback: Any = Field(None, description="In a fleet, the store for records with no user")
    collection_name: str = "mem0"
    app: str = Field("default", description="Apps with different names are foreign to each other")
    shared: bool = Field(True, description="False turns sharing with other apps off")
    tenant: str | None = Field(None, description="Equal user ids in two tenants are two people")
    share_agent_memories: bool = Field(False, description="Share memories that have an agent_id")
    ranking: Literal["hybrid", "vector"] = Field("hybrid", description="How searches are ranked")
    allow_public: bool = False
    embedding_model_dims: int | None = Field(None, description="If set, other lengths are refused")
    copied_from: str | None = Field(None, description="Set when mem0 copies the config")
    handle: str = Field(
        default_factory=lambda: uuid.uuid4().hex, description="An id that mem0's copies share"
    )

    @property
    def entities_of(self) -> str | None:
        """The collection whose entities this config is for, or None if it is for memories."""
        is_entities = self.collection_name == f"{self.copied_from}_entities"
        return self.copied_from if is_entities else None

    def open(self) -> MemoryStore | Fleet:
        """Open the store. An entity collection reuses the store that its memories have open."""
        if self.collection_name == "mem0migrations":
            return MemoryStore(":memory:")  # mem0 keeps its telemetry id there.
        store = _opened.get(self.handle) if self.entities_of else None
        if store is None:
            store = open_stores(
                self.location, fallback=self.fallback, allow_public=self.allow_public
            )
            _opened[self.handle] = store
        return store

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # mem0 copies the config for its entity collection, and an open store can't be copied.
        return self.model_copy(update={"copied_from": self.collection_name})
