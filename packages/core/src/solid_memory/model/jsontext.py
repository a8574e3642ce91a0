"""Converting values to and from JSON text. A value is copied exactly, or an error is raised."""

import json
from typing import Any

from solid_memory.errors import InvalidInputError, LimitError
from solid_memory.model.limits import NESTING_DEPTH

# msgspec is not used here, because it silently turns NaN into null and a set into a list.
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode
_TOO_DEEP = f"a JSON value may be nested at most {NESTING_DEPTH} deep"


def to_json(value: object) -> str:
    """Return a value as compact JSON. Raise `InvalidInputError` if JSON can't represent it."""
    try:
        text = _encode(value)
        text.encode()
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None
    except UnicodeEncodeError:
        raise InvalidInputError("the value holds a lone surrogate, which is not text") from None
    except (TypeError, ValueError) as error:
        raise InvalidInputError(f"the value can't be stored as JSON: {error}") from None
    _check_depth(text, value)
    return text


def from_json(text: str | bytes, *, unique_keys: bool = False) -> Any:
    """Parse untrusted JSON. Raise `InvalidInputError` if it is invalid or nested too deeply."""
    try:
        text = text.decode("utf-8-sig") if isinstance(text, bytes) else text
        value = json.loads(text, object_pairs_hook=_unique if unique_keys else None)
    except RecursionError:
        raise LimitError(_TOO_DEEP) from None
    except UnicodeDecodeError as error:
        raise InvalidInputError(f"the JSON is not UTF-8 (byte {error.start})") from None
    except KeyError:
        raise InvalidInputError("the JSON has a key twice in one object") from None
    except ValueError as error:
        where = f" (line {error.lineno})" if isinstance(error, json.JSONDecodeError) else ""
        raise InvalidInputError(f"the text is not valid JSON{where}") from None
    _check_depth(text, value)
    return value


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise KeyError
    return found


def _check_depth(text: str, value: object) -> None:
    if text.count("{") + text.count("[") <= NESTING_DEPTH:
        return
    level = [value]
    for _ in range(NESTING_DEPTH):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list | tuple)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
    if any(isinstance(child, dict | list | tuple) for child in level):
        raise LimitError(_TOO_DEEP)
