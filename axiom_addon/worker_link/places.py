"""Finds places in the interface: Blender indexes them in slices, and the worker ranks them."""

import math
from typing import Any

import bpy

from ...core.pending import Pending, Progress
from ...core.report import Json
from ...core.services import Services
from ..execution.phases import Waiting
from ..interface.index import Index, interface_state
from .connection import worker

_SLICE_SECONDS = 0.025
_index: Index | None = None


class _Indexing(Pending):
    def __init__(self, index: Index) -> None:
        self._index = index

    def is_done(self) -> bool:
        self._advance(_SLICE_SECONDS)
        return self._index.is_built

    def result(self) -> None:
        self._advance(math.inf)

    def _advance(self, seconds: float) -> None:
        global _index
        try:
            if not self._index.is_built:
                self._index.advance(seconds)
        except BaseException:
            _index = None  # Half an index must not pass for a whole one.
            raise

    def cancel(self) -> None:
        """The next search goes on from here."""

    def progress(self) -> Progress:
        return "Reading Blender's interface", self._index.progress


def current_index() -> Waiting[Index]:
    global _index
    # The artist may enable an add-on while it is being built.
    while not (_index and _index.is_built and _index.state == interface_state()):
        if not _index or _index.state != interface_state():
            _index = Index()
        worker.start()
        yield _Indexing(_index)
    return _index


def find_places(query: str, limit: int) -> Waiting[list[Json]]:
    index = yield from current_index()
    context: Any = bpy.context
    question = {"query": query, "limit": limit, "index": index.name, "mode": context.mode, "engine": context.engine}
    positions = yield worker.ask_later(Services.find_places, **question, entries=None)
    if positions is None:
        positions = yield worker.ask_later(Services.find_places, **question, entries=index.entries)
    return [index.described(position) for position in positions]
