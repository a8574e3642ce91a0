"""The `config` of the "solid" provider."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field


class SolidConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    location: Any = Field(None, description="A folder, a container's URL or an open MemoryStore")
    collection_name: str = "mem0"
    app: str = Field("default", description="Apps with different names are foreign to each other")
    shared: bool = Field(True, description="False turns sharing with other apps off")
    allow_public: bool = False
    embedding_model_dims: int | None = Field(None, description="If set, others are refused")
    copied_from: str | None = Field(None, description="Set when mem0 copies the config")

    @property
    def holds_memories(self) -> bool:
        """False for the collections that mem0 adds: its entity rows, and its telemetry id."""
        if self.copied_from and self.collection_name == f"{self.copied_from}_entities":
            return False
        return self.collection_name != "mem0migrations"

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        # mem0 copies the config for its entity collection, and an open store can't be copied.
        return self.model_copy(update={"copied_from": self.collection_name})
