"""Cosines for records that have no vector of an adapter's model, when that can't be run."""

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

# From where unrelated texts fall, to a near copy.
_BY_WORDS = (0.1, 0.9)
_WORDS_BESIDE_A_MODEL = 0.6
_RETRY_SECONDS = 600
_log = logging.getLogger("solid_memory")


class Estimator:
    """By the store's own model and by words, or by words alone if that model can't be had."""

    def __init__(self, repository: Repository, model: StoreModel) -> None:
        self._model = model
        self._repository = repository
        self._retry_at = 0.0

    @contextmanager
    def completed(
        self, select: Select, model: str, query: Matrix, text: str
    ) -> Iterator[tuple[Selection, Scores]]:
        def lacking(selection: Selection) -> Mask:
            return selection.lacking(model, query.size)

        with ExitStack() as stack:
            selection, ours = None, None
            if time.monotonic() >= self._retry_at:
                try:
                    selection, ours = stack.enter_context(
                        self._model.cosines_for(select, text, lacking)
                    )
                except PluginError as error:
                    _log.warning("Other apps' memories are ranked by their words: %s", error)
                    self._retry_at = time.monotonic() + _RETRY_SECONDS
            if selection is None:
                selection = select(
                    stack.enter_context(self._repository.locked_index(refresh=False))
                )
            theirs = selection.cosines(model, query)
            share = selection.corpus.match(query_terms(text)).share()
            estimates = np.interp(share, (0, 1), _BY_WORDS)
            if ours is not None:
                estimates = np.where(
                    np.isnan(ours), estimates, np.maximum(ours, _WORDS_BESIDE_A_MODEL * share)
                )
            # Some models put even unrelated texts far above 0.
            known = theirs[selection.visible & ~np.isnan(theirs)]
            floor = known.min() if len(known) >= 5 and known.min() > 0.5 else 0
            yield selection, np.where(np.isnan(theirs), floor + estimates * (1 - floor), theirs)
