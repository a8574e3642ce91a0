"""The one library that can't be shown a foreign memory."""

import inspect


def is_listing_files() -> bool:
    """Whether deepagents is the caller. It takes each item for a file, and fails on any other.

    No shape suits both it and langmem: one needs `content` to be a string, and the other a dict.
    """
    frame = inspect.currentframe()
    for _ in range(12):
        if frame is None or (frame := frame.f_back) is None:
            return False
        if frame.f_globals.get("__name__") == "deepagents.backends.store":
            return True
    return False
