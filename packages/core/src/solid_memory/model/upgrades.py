"""Reading documents that an earlier release wrote under rules that have since changed.

This is part of the format, so it holds whichever adapters are installed beside the reader.
"""

import json
from contextlib import suppress
from typing import Any


def upgraded(values: dict[str, Any]) -> dict[str, Any]:
    """Return a stored memory's values as the current rules interpret them."""
    if values.get("framework") == "mem0" and _is_agent_scoped(values.get("native") or ""):
        values["private"] = True
    return values


def _is_agent_scoped(native: str) -> bool:
    """Return whether a mem0 record has an `agent_id` and was not explicitly shared.

    Release 0.1 did not mark such a record as private.
    """
    if '"agent_id"' in native:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            record = json.loads(native)
            return bool(record["payload"]["agent_id"]) and not record.get("shared")
    return False
