"""Reading the turns of a chat from OpenAI's, Anthropic's and LangChain's messages."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from solid_memory.errors import InvalidInputError
from solid_memory.model.fields import STRING

_ROLES = {
    **dict.fromkeys(("user", "human", "humanmessagechunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "aimessagechunk"), "assistant"),
}
_OTHER_ROLES = re.compile(r"(?:system|developer|tool|function|remove)(?:messagechunk)?")
# The items of OpenAI's Responses API that are not messages. They have a type and no role.
_OTHER_ITEMS = re.compile(r"reasoning|compaction|item_reference|mcp_\w+|\w+_(?:call|output)")
_TEXT_BLOCKS = ("text", "input_text", "output_text")
_NAME_CHARACTERS = 64


class Message(NamedTuple):
    """What the user or the assistant said in one turn."""

    role: str
    """Either "user" or "assistant"."""
    name: str | None
    content: str

    @property
    def text(self) -> str:
        """The content after a label for its speaker, which ranking reads."""
        return f"{self.name or self.role}: {self.content}"


def read_messages(messages: Iterable[object]) -> list[Message]:
    """Return the turns in which the user or the assistant says something, in order."""
    # A string, a dict and a pydantic model are all iterable, but none is a list of messages.
    is_one = isinstance(messages, str | bytes | Mapping) or hasattr(messages, "content")
    is_pair = isinstance(messages, tuple) and len(messages) == 2 and str(messages[0]) in _ROLES
    if is_one or is_pair or not isinstance(messages, Iterable):
        raise InvalidInputError(
            'messages must be a list, such as [{"role": "user", "content": "Hello"}]'
        )
    found = (_read(message, f"messages[{i}]") for i, message in enumerate(messages))
    return [message for message in found if message]


def _field(source: object, name: str) -> object:
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)


def _read(message: object, where: str) -> Message | None:
    message = _unwrapped(message)
    kind = _field(message, "type")
    role = _field(message, "role")
    if role is None and isinstance(kind, str) and _OTHER_ITEMS.fullmatch(kind):
        return None
    role = role or kind
    if not isinstance(role, str):
        raise InvalidInputError(
            f'{where} has no role; give a message such as {{"role": "user", "content": "Hello"}}'
        )
    if _OTHER_ROLES.fullmatch(role.lower()):
        return None
    if role.lower() not in _ROLES:
        raise InvalidInputError(
            f'{where} has the unknown role {role[:40]!r}; use "user" or "assistant", and put a '
            'speaker\'s name in "name"'
        )
    role, content = _ROLES[role.lower()], _field(message, "content")
    # An assistant's message has no content if it only calls a tool, refuses or speaks aloud.
    instead = ("tool_calls", "function_call", "refusal", "audio")
    is_absent = isinstance(message, Mapping) and "content" not in message
    needs_content = (role == "user" or is_absent) and not any(_field(message, n) for n in instead)
    if content is None and needs_content:
        raise InvalidInputError(f'{where} has no "content"')
    said = STRING.clean(f"the content of {where}", _text_of(content, where)).strip()
    return Message(role, _name_of(message, where), said) if said else None


def _unwrapped(message: object) -> object:
    """Return LangChain's shorthands and serialised messages as plain ones."""
    if isinstance(message, str):
        return {"role": "user", "content": message}
    if isinstance(message, tuple | list) and len(message) == 2 and not hasattr(message, "role"):
        return {"role": message[0], "content": message[1]}
    if isinstance(message, Mapping) and "content" not in message:
        for inner in (message.get("data"), message.get("kwargs")):
            if isinstance(inner, Mapping) and "content" in inner:
                return {"type": message.get("type"), **inner}
    return message


def _text_of(content: object, where: str) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    if not isinstance(content, list | tuple):
        raise InvalidInputError(
            f"the content of {where} must be a string or a list of blocks, not "
            f"{type(content).__name__}"
        )
    return "\n".join(filter(None, (_block_text(block, where) for block in content)))


def _block_text(block: object, where: str) -> str:
    """Return the text of a block of content, which is empty unless it is a text block."""
    if isinstance(block, str):
        return block
    kind, text = _field(block, "type"), _field(block, "text")
    if kind is None and not isinstance(block, Mapping):
        raise InvalidInputError(f"the content of {where} has a block with no type")
    if kind in _TEXT_BLOCKS and not isinstance(text, str):
        raise InvalidInputError(f'the content of {where} has a text block with no string in "text"')
    return text if isinstance(text, str) and kind in (None, *_TEXT_BLOCKS) else ""


def _name_of(message: object, where: str) -> str | None:
    if (name := _field(message, "name")) is None:
        return None
    words = STRING.clean(f"the name in {where}", name).replace(":", " ").split()
    return " ".join(words)[:_NAME_CHARACTERS] or None
