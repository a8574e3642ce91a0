"""Estimating cosines for memories that have no vector of an app's model, when it can't be run."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from solid_memory.errors import PluginError
from solid_memory.index.column import Mask, Matrix, Scores
from solid_memory.index.selection import Selection
from solid_memory.index.words import query_terms
from solid_memory.recall.similarity import Select, StoreModel
from solid_memory.repository.repository import Repository

# The share of the query's words that a text has is mapped to this range of cosines, from that of an
# unrelated text to that of a near copy.
_KEYWORD_RANGE = (0.1, 0.9)
_KEYWORD_WEIGHT = 0.6
_RETRY_SECONDS = 600
_log = logging.getLogger("solid_memory")


class Estimator:
    """Estimates cosines from the store's model and shared words, or from words if it has none."""

    def __init__(self, repository: Repository, model: StoreModel) -> None:
        self._model = model
        self._repository = repository
        self._retry_at = 0.0

    @contextmanager
    def cosines(
        self, select: Select, model: str, query: Matrix, text: str
    ) -> Iterator[tuple[Selection, Scores]]:
        """Yield a selection, with the index locked, and a cosine for each memory.

        The cosine is exact for a memory that has a vector of the app's `model`. For any other it is
        estimated from the query's `text`.
        """

        def missing(selection: Selection) -> Mask:
            return selection.without_vectors(model, query.size)

        with ExitStack() as stack:
            selection, by_store = None, None
            if time.monotonic() >= self._retry_at:
                try:
                    selection, by_store = stack.enter_context(
                        self._model.cosines_for(select, text, missing)
                    )
                except PluginError as error:
                    _log.warning("Other apps' memories are ranked by their words: %s", error)
                    self._retry_at = time.monotonic() + _RETRY_SECONDS
            if selection is None:
                selection = select(
                    stack.enter_context(self._repository.locked_index(refresh=False))
                )
            exact = selection.cosines(model, query)
            coverage = selection.corpus.match(query_terms(text)).coverage()
            estimates = np.interp(coverage, (0, 1), _KEYWORD_RANGE)
            if by_store is not None:
                estimates = np.where(
                    np.isnan(by_store), estimates, np.maximum(by_store, _KEYWORD_WEIGHT * coverage)
                )
            # Some models put even unrelated texts far above 0.
            known = exact[selection.visible & ~np.isnan(exact)]
            floor = known.min() if len(known) >= 5 and known.min() > 0.5 else 0
            yield selection, np.where(np.isnan(exact), floor + estimates * (1 - floor), exact)
