"""What the store's owner sees, which is everything that their query asks for."""

from dataclasses import dataclass

from solid_memory.backends.resource import FORGOTTEN, SKIPPED, user_partition
from solid_memory.index.index import Index
from solid_memory.index.partition import Labels


@dataclass(frozen=True)
class OwnerVisibility:
    """Shows the owner all memories, or all of one user's. See `Visibility` for the members.

    A ranking leaves out the memories that are derived from another, such as graph relations.
    """

    user: str | None = None
    include_forgotten: bool = False
    hides_copies: bool = False
    within = ()
    expired = None

    def __call__(self, labels: Labels) -> bool:
        return not labels.derived

    def partitions(self, index: Index) -> list[str]:
        if self.user is not None:
            names = [user_partition(self.user), FORGOTTEN + user_partition(self.user)]
        else:
            names = sorted(index.catalog().partitions - {SKIPPED})
        return [name for name in names if self.include_forgotten or not name.startswith(FORGOTTEN)]
