"""`ConversationStore`, which adds `add_messages` and `context` to LangGraph's operations."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from typing import Any

from langgraph.store.base import Item, PutOp, SearchOp, validate_op_namespace

from solid_memory import AppEmbedder, InvalidInputError, Put, Turn, View, one_look
from solid_memory_langchain.indexing import Loop
from solid_memory_langchain.items import as_item
from solid_memory_langchain.namespaces import Namespace
from solid_memory_langchain.operations import OperationStore

CountTokens = Callable[[str], int]


class ConversationStore(OperationStore):
    """Stores chats, and gives blocks of memories for prompts."""

    def add_messages(
        self,
        namespace: Namespace,
        messages: Iterable[object],
        *,
        conversation: str = "default",
        created: datetime | str | None = None,
    ) -> list[Item]:
        """Store each turn of a chat that has not been stored before, as one item.

        Args:
            namespace: The namespace for the items.
            messages: The chat or any part of it, as LangChain's, OpenAI's or Anthropic's messages.
                Only what the user and the assistant say in words is stored.
            conversation: The chat's name or URL, such as the thread's id.
            created: When the new turns were said. The default is now.

        Returns:
            The new items, whose values have `text`, `conversation` and `created_at`. A turn that
            was forgotten or deleted is not stored again.

        Raises:
            InvalidInputError: If a message can't be read. Then nothing is stored.
        """
        return self._add_messages(_checked(namespace), messages, conversation, created, None)

    async def aadd_messages(
        self,
        namespace: Namespace,
        messages: Iterable[object],
        *,
        conversation: str = "default",
        created: datetime | str | None = None,
    ) -> list[Item]:
        """Run `add_messages` in a thread, in order with the other async calls."""
        namespace = _checked(namespace)
        call = partial(self._add_messages, namespace, messages, conversation, created)
        return await self.in_thread(call, namespace)

    def context(
        self,
        namespace_prefix: Namespace,
        query: str = "",
        *,
        max_tokens: int = 1000,
        filter: dict[str, Any] | None = None,
        count_tokens: CountTokens | None = None,
    ) -> str:
        """Return the matches of a search as a block for a prompt, with a dated line for each.

        Args:
            namespace_prefix: The namespaces to search, as for `search`.
            query: A question or a topic. If it is empty, the newest memories are given.
            max_tokens: The most tokens that the block may have.
            filter: A filter on the values, as for `search`.
            count_tokens: A function that counts a text's tokens for your model. The default is an
                estimate that errs on the high side.

        Returns:
            The block, or an empty string if nothing matches or fits.

        Raises:
            InvalidInputError: If the filter is invalid, or the prefix spans several stores.
        """
        op = SearchOp(_checked(namespace_prefix), filter, query=query)
        return self._context(op, max_tokens, count_tokens, None)

    async def acontext(
        self,
        namespace_prefix: Namespace,
        query: str = "",
        *,
        max_tokens: int = 1000,
        filter: dict[str, Any] | None = None,
        count_tokens: CountTokens | None = None,
    ) -> str:
        """Run `context` in a thread, in order with the other async calls."""
        op = SearchOp(_checked(namespace_prefix), filter, query=query)
        call = partial(self._context, op, max_tokens, count_tokens)
        return await self.in_thread(call, op.namespace_prefix, writes=False)

    def _add_messages(
        self,
        namespace: Namespace,
        messages: Iterable[object],
        conversation: str,
        created: datetime | str | None,
        loop: Loop,
    ) -> list[Item]:
        validate_op_namespace(PutOp(namespace, "", {}))
        view, ttl = self.view_of(namespace), (self.ttl_config or {}).get("default_ttl")
        # An `index` that names other fields would leave the turns out of every search.
        is_indexed = self._indexer is None or self._indexer.texts({"text": "a"}, None)
        index = None if is_indexed else ["text"]

        def to_put(turn: Turn) -> Put:
            value = {"text": turn.text, "conversation": conversation, "created_at": turn.created}
            return self.as_put(PutOp(namespace, turn.key, value, index, ttl))

        def to_puts(turns: list[Turn]) -> list[Put]:
            self.router.save_prefixes([namespace])
            return self.embedded(view, [*map(to_put, turns)], loop)

        user = self.user_of(namespace) or self._patterns.belongs_to(namespace)
        added = view.add_messages(
            namespace, messages, to_puts, user=user, conversation=conversation, created=created
        )
        self.check_sharing(record.collection for record in added)
        return [as_item(record, None) for record in added]

    def _context(
        self, op: SearchOp, max_tokens: int, count_tokens: CountTokens | None, loop: Loop
    ) -> str:
        validate_op_namespace(op)
        prefix = op.namespace_prefix
        with one_look():
            view = self.router.view_for_prefix(prefix)
            # A block has only texts, so foreign memories need a shape only for a filter.
            shape = self._shape(prefix) if op.filter else None
            return view.context(
                op.query or "",
                self._scope(prefix, op.filter, shape),
                max_tokens=max_tokens,
                count_tokens=count_tokens,
                embedder=self._embedder(view, loop) if op.query else None,
                on_read=partial(self.refresh_on_read, prefix),
            )

    def _embedder(self, view: View, loop: Loop) -> AppEmbedder | None:
        if (indexer := self._indexer) is None:
            return None
        return AppEmbedder(
            indexer.model_name(view, loop),
            partial(indexer.embed_query, loop=loop),
            partial(indexer.embed_records, loop=loop),
            indexer.metric,
            self._is_hybrid,
        )


def _checked(namespace: Namespace) -> Namespace:
    if not isinstance(namespace, tuple | list) or not all(isinstance(n, str) for n in namespace):
        raise InvalidInputError('the first argument is a namespace, such as ("memories", "alice")')
    return tuple(namespace)
