"""Gets the docs ready in the background: Blender writes the reference in slices, then the worker indexes it."""

import time
from collections.abc import Generator

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.services import Services
from ...core.settings import load_settings
from ...core.wire import Sources
from ..bpy_api.reference.writer import is_written, reference_folder, write_reference
from .connection import ANSWER_SECONDS, worker

_SLICE_SECONDS = 0.004
_BUILD_SECONDS = 600
_LOCK_POLL_SECONDS = 0.2


class Docs:
    def __init__(self) -> None:
        # What to show while the docs are being prepared.
        self.progress: tuple[str, float] | None = None
        self._writing: Generator[float | None] | None = None

    @property
    def is_writing(self) -> bool:
        return self._writing is not None

    def reference(self) -> str | None:
        """The reference's folder, once it is written."""
        return str(reference_folder()) if is_written() else None

    def sources(self) -> Json:
        """The folders that the worker searches, as the fields of `Sources`."""
        settings = load_settings()
        return vars(Sources(self.reference(), list(bpy.app.version), settings.docs_folders, settings.team_folders))

    def prepare(self) -> None:
        """Starts writing the reference if that is needed. `advance` does the work."""
        if not self._writing and not is_written():
            self._writing = write_reference()
            self.progress = ("Reading Blender's API", 0.0)

    def advance(self, seconds: float = _SLICE_SECONDS) -> None:
        until = time.perf_counter() + seconds
        try:
            while self._writing and time.perf_counter() < until:
                if (fraction := next(self._writing)) is None:  # Another Blender is writing it.
                    time.sleep(min(seconds, _LOCK_POLL_SECONDS) / 4)
                self.progress = ("Reading Blender's API", fraction or 0)
        except StopIteration:
            self._writing = None
            self.progress = ("Indexing the docs", 0.0)
            worker.send({"type": "load_docs", "sources": self.sources()})
        except OSError as error:
            self.cancel()
            raise AxiomError(f"Axiom could not write the API reference: {error}") from None

    def handle(self, message: Json) -> None:
        if message["type"] == "lost":
            self.cancel()
        elif not self._writing:
            self.progress = ("Indexing the docs", message["fraction"]) if message["fraction"] < 1 else None

    def cancel(self) -> None:
        if self._writing:
            self._writing.close()
        self._writing = self.progress = None

    def search(self, query: str, limit: int, *, wait: bool) -> Json:
        timeout = self._prepare_to_ask(wait)
        task = worker.ask_later(Services.search_docs, query=query, limit=limit, sources=self.sources(), wait=wait)
        return task.result(timeout)

    def lookup(self, symbol: str, *, wait: bool) -> Json:
        timeout = self._prepare_to_ask(wait)
        task = worker.ask_later(Services.look_up_symbol, symbol=symbol, sources=self.sources(), wait=wait)
        return task.result(timeout)

    def _prepare_to_ask(self, wait: bool) -> float:
        """With `wait`, writes the whole reference first. Returns how many seconds the worker may take to answer."""
        self.prepare()
        if not wait:
            return ANSWER_SECONDS
        self.advance(_BUILD_SECONDS)
        return _BUILD_SECONDS


docs = Docs()
worker.handlers.update(docs=docs.handle, lost=docs.handle)
