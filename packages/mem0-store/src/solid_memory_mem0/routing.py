"""Routing of calls to stores in a fleet, where each user has a store."""

from collections.abc import Iterable

from solid_memory import InvalidInputError, Put, View, Views, literal_user
from solid_memory_mem0.config import SolidConfig
from solid_memory_mem0.filters import Filter, named_user
from solid_memory_mem0.mapping import FRAMEWORK, Mem0Mapping

_SESSIONS = "sessions"
_IDS = ("agent_id", "run_id")


def views_for(config: SolidConfig) -> Views:
    """Open the store or fleet that a config names, and return the app's views of it."""
    return Views(
        config.open(),
        FRAMEWORK,
        config.app,
        share=config.shared,
        tenant=config.tenant,
        mapping=Mem0Mapping(shares_agents=config.share_agent_memories),
        shows_expired=True,
    )


def view_for(views: Views, filters: Filter | None) -> View:
    """Return the view of the store that some filters are about.

    In a fleet, filters that name only an agent or a run go to the fallback store, which holds the
    records that have no user.
    """
    if not views.is_fleet:
        return views.main
    user = named_user(filters or {})
    if user is None and (not filters or _mentions_users(filters)):
        return views.across("the filters")
    return views.of(user)


def complete_view_for(views: Views, collection: str, filters: Filter | None) -> View:
    """Return the same view as `view_for`, but raise if users' stores may also hold matches."""
    view = view_for(views, filters)
    if views.is_fleet and filters and named_user(filters) is None:
        ids = [(name, filters[name]) for name in _IDS if literal_user(filters.get(name))]
        if all(_has_users(views, collection, f"{name} {id}") for name, id in ids):
            return views.across("filters for an agent or a run that has users' memories")
    return view


def register_sessions(views: Views, puts: Iterable[Put]) -> None:
    """In a fleet, record for all processes which agents and runs have memories in users' stores."""
    for put in puts if views.is_fleet else ():
        if literal_user(put.user):
            ids = [f"{name} {put.value[name]}" for name in _IDS if put.value.get(name)]
            views.note((*put.collection, _SESSIONS), put.user, ids, new=True)


def _has_users(views: Views, collection: str, session: str) -> bool:
    try:
        return views.holder((collection, _SESSIONS), session) is not views.main
    except InvalidInputError:  # The session has memories in several users' stores.
        return True


def _mentions_users(filters: object) -> bool:
    if isinstance(filters, list):
        return any(map(_mentions_users, filters))
    return isinstance(filters, dict) and (
        "user_id" in filters or _mentions_users([*filters.values()])
    )
