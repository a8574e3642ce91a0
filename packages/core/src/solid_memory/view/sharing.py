"""Who sees what. `docs/sharing.md` states these rules."""

from dataclasses import dataclass

from solid_memory.model.data import Memory, has_lost_labels
from solid_memory.model.users import OWNER, Person, label_of, person, split_tenant
from solid_memory.search.index import Index
from solid_memory.search.partition import Labels, labels_of
from solid_memory.store.forgotten_texts import partitions_of
from solid_memory.view.values import AnyUser, Collection


@dataclass(frozen=True)
class Sight:
    """The memories that one call of one origin sees, of those that are not forgotten."""

    origin: str
    prefix: Collection
    only: Person
    """If anyone, whom its own records must be about."""
    shared: Person
    """Whose foreign memories it sees."""

    def __call__(self, labels: Labels) -> bool:
        if labels.origin == self.origin:
            in_prefix = labels.collection[: len(self.prefix)] == self.prefix
            return in_prefix and (not self.only or labels.user in self.only)
        return labels.user in self.shared and _is_shared(labels, self.origin)

    @property
    def within(self) -> tuple[str, ...]:
        return () if self.shared else (self.origin, *self.prefix)

    @property
    def own(self) -> "Sight":
        return Sight(self.origin, self.prefix, self.only, ())

    def partitions(self, index: Index) -> list[str]:
        if self.only:
            own = set(partitions_of(self.only))
        else:
            own = index.catalog().live_holding(self.origin, self.prefix)
        return sorted(own.union(partitions_of(self.shared)))


def _is_shared(labels: Labels, origin: str) -> bool:
    about_someone = labels.user is not None or labels.origin is None
    return about_someone and not labels.private and origin not in labels.hidden_from


def is_usable(memory: Memory) -> bool:
    return memory.invalidated_at is None and not has_lost_labels(memory)


def shown_for(
    memory: Memory, origin: str, user: str | AnyUser, tenant: str | None, owners: tuple[str, ...]
) -> str | None:
    """The user for whom an origin sees a foreign memory that it asks for by id, if it does."""
    labels = labels_of(memory)
    if labels.origin == origin or not is_usable(memory) or not _is_shared(labels, origin):
        return None
    if memory.is_expired:
        return None
    if not isinstance(user, AnyUser):
        return user if memory.user in person(label_of(user, tenant), owners) else None
    label = next(iter(owners), None) if memory.user in (None, OWNER) else memory.user
    user_id, its_tenant = split_tenant(label or "")
    return user_id if user_id and its_tenant == tenant else None
