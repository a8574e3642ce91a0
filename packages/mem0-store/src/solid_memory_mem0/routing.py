"""Which store a call is for, when each user has one."""

from solid_memory import View, Views
from solid_memory_mem0.config import SolidConfig
from solid_memory_mem0.filters import Filter, named_user
from solid_memory_mem0.mapping import FRAMEWORK


def views_for(config: SolidConfig) -> Views:
    return Views(config.open(), FRAMEWORK, config.app, share=config.shared, shows_expired=True)


def view_for(views: Views, filters: Filter | None) -> View:
    """Filters that name only an agent or a run are about the records that have no user."""
    if not views.is_fleet:
        return views.main
    user = named_user(filters or {})
    if user is None and (not filters or _mentions_users(filters)):
        return views.across("the filters")
    return views.of(user)


def _mentions_users(filters: object) -> bool:
    if isinstance(filters, list):
        return any(map(_mentions_users, filters))
    return isinstance(filters, dict) and (
        "user_id" in filters or _mentions_users([*filters.values()])
    )
