"""Deciding whether a server's modification times can tell two versions apart.

Some servers keep only whole seconds, in their ETags too. Such a time proves nothing about a
resource until its second has passed (RFC 9110, 8.8.2.2).
"""

from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime

from solid_memory.solid.http import Reply

SETTLE_SECONDS = 1.05


def header_time(reply: Reply, name: str) -> datetime | None:
    """Return the time in a reply's header, or None if it is missing or not valid."""
    try:
        moment = parsedate_to_datetime(reply.headers.get(name, ""))
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else None


def earliest_start(reply: Reply) -> datetime | None:
    """Return the earliest time at which the request can have begun, by the server's clock."""
    answered = header_time(reply, "Date")
    return answered - timedelta(seconds=reply.seconds) if answered else None


def had_settled(modified: datetime | None, began: datetime | None) -> bool:
    """Return whether the second in which a resource changed was over when the request began."""
    if modified is None or began is None:
        return False
    return (began - modified).total_seconds() >= SETTLE_SECONDS
