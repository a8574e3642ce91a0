"""Which store a call is for, when each user has one."""

from collections.abc import Iterable

from solid_memory import InvalidInputError, Put, View, Views, literal_user
from solid_memory_mem0.config import SolidConfig
from solid_memory_mem0.filters import Filter, named_user
from solid_memory_mem0.mapping import FRAMEWORK, Mem0Mapping

_SESSIONS = "sessions"
_IDS = ("agent_id", "run_id")


def views_for(config: SolidConfig) -> Views:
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
    """Filters that name only an agent or a run are about the records that have no user."""
    if not views.is_fleet:
        return views.main
    user = named_user(filters or {})
    if user is None and (not filters or _mentions_users(filters)):
        return views.across("the filters")
    return views.of(user)


def whole_view_for(views: Views, collection: str, filters: Filter | None) -> View:
    """The same, but an error where the fallback would be only a part of the answer."""
    view = view_for(views, filters)
    if views.is_fleet and filters and named_user(filters) is None:
        ids = [(name, filters[name]) for name in _IDS if literal_user(filters.get(name))]
        if all(_has_users(views, collection, f"{name} {id}") for name, id in ids):
            return views.across("filters for an agent or a run that has users' memories")
    return view


def note_sessions(views: Views, puts: Iterable[Put]) -> None:
    """Tell all workers which agents and runs have memories outside the fallback."""
    for put in puts if views.is_fleet else ():
        if literal_user(put.user):
            ids = [f"{name} {put.value[name]}" for name in _IDS if put.value.get(name)]
            views.note((*put.collection, _SESSIONS), put.user, ids, new=True)


def _has_users(views: Views, collection: str, session: str) -> bool:
    try:
        return views.holder((collection, _SESSIONS), session) is not views.main
    except InvalidInputError:  # Several users have.
        return True


def _mentions_users(filters: object) -> bool:
    if isinstance(filters, list):
        return any(map(_mentions_users, filters))
    return isinstance(filters, dict) and (
        "user_id" in filters or _mentions_users([*filters.values()])
    )
