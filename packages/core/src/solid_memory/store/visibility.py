"""Who sees what: the sharing rules of `docs/sharing.md`, as code."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from solid_memory.index.index import Index
from solid_memory.index.partition import Labels, labels_of
from solid_memory.model.data import Memory, has_lost_labels, origin_name
from solid_memory.model.mapping import Collection
from solid_memory.model.users import OWNER, Person, label_of, person, split_tenant
from solid_memory.repository.forgotten_texts import partitions_of
from solid_memory.store.values import AnyUser, Scope


@dataclass(frozen=True)
class AppVisibility:
    """Decides which memories one call by one app sees. It implements `Visibility`.

    Forgotten memories are in partitions of their own, which `partitions` never returns.
    """

    origin: str
    prefix: Collection
    """The app sees its own records in this collection and below it."""
    own_about: Person
    """If set, the app sees its own records only if they are about this person."""
    foreign_about: Person
    """If set, this person's foreign memories are visible too."""
    shows_expired: bool = False
    hides_copies = True

    def __call__(self, labels: Labels) -> bool:
        if labels.origin == self.origin:
            in_prefix = labels.collection[: len(self.prefix)] == self.prefix
            return in_prefix and (not self.own_about or labels.user in self.own_about)
        return labels.user in self.foreign_about and _is_shared(labels, self.origin)

    @property
    def within(self) -> tuple[str, ...]:
        return () if self.foreign_about else (self.origin, *self.prefix)

    @property
    def expired(self) -> "AppVisibility | None":
        """The rule for expired records. An app may ask to see its own, but never another app's."""
        if not self.shows_expired:
            return None
        return replace(self, foreign_about=()) if self.foreign_about else self

    def partitions(self, index: Index) -> list[str]:
        if self.own_about:
            own = set(partitions_of(self.own_about))
        else:
            own = index.catalog().live_under(self.origin, self.prefix)
        return sorted(own.union(partitions_of(self.foreign_about)))


class App(NamedTuple):
    """The app that a view serves, and what it has chosen to share."""

    framework: str
    name: str
    """The app's name, with its tenant appended if it has one."""
    tenant: str | None = None
    shares: bool = False
    """Whether it sees foreign memories, and lets other apps see its own."""
    shows_expired: bool = False
    """Whether it sees its own expired records, because its framework hides them itself."""

    @property
    def origin(self) -> str:
        return origin_name(self.framework, self.name)

    def label(self, user: object) -> str | None:
        """Return the label under which the user that a call names is stored, if it names one."""
        return label_of(user, self.tenant)

    def visibility(self, scope: Scope, owners: tuple[str, ...]) -> AppVisibility:
        """Return what a listing or a search with this scope may see."""
        label = self.label(scope.user)
        who = person(label, owners)
        own_about: Person = ()
        if scope.only_user and scope.user is not None:
            # A value such as "*" must match no record, so it becomes a label that none has.
            own_about = tuple(filter(None, who if scope.any_label else (label,))) or ("",)
        foreign = who if self.shares else ()
        return AppVisibility(self.origin, scope.collection, own_about, foreign, self.shows_expired)

    def shown_for(self, memory: Memory, user: str | AnyUser, owners: tuple[str, ...]) -> str | None:
        """Return the user for whom a foreign memory is shown when fetched by id, or None if not."""
        labels = labels_of(memory)
        if not self.shares or labels.origin == self.origin or not _is_shared(labels, self.origin):
            return None
        if memory.is_expired or not is_usable(memory):
            return None
        if not isinstance(user, AnyUser):
            return user if memory.user in person(self.label(user), owners) else None
        label = next(iter(owners), None) if memory.user in (None, OWNER) else memory.user
        user_id, tenant = split_tenant(label or "")
        return user_id if user_id and tenant == self.tenant else None


def _is_shared(labels: Labels, origin: str) -> bool:
    """Return whether a foreign memory's labels let an origin see it."""
    about_someone = labels.user is not None or labels.origin is None
    return about_someone and not labels.private and origin not in labels.hidden_from


def is_usable(memory: Memory) -> bool:
    """Return whether apps may see a memory at all: it is not forgotten, and has its labels."""
    return memory.invalidated_at is None and not has_lost_labels(memory)
