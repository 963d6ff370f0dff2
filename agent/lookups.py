"""The worker's side of the tools that look things up. Each runs in a thread, so that replies keep streaming."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from ..core.errors import AxiomError
from ..core.report import Json
from ..rst_search.index import Index, load_index
from ..rst_search.ranking import Ranker

_STILL_BUILDING = "The API reference is still building"
_BRIEF_WAIT_SECONDS = 0.2


class Lookups:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._loading: dict[str | None, asyncio.Task[Index]] = {}

    def load(self, reference: str | None) -> asyncio.Task[Index]:
        """With no reference, the index holds the guides alone."""
        if reference not in self._loading:
            self._loading[reference] = asyncio.create_task(self._load(reference))
        return self._loading[reference]

    async def _load(self, reference: str | None) -> Index:
        if reference is None:
            return await asyncio.to_thread(Index, [])
        loop = asyncio.get_running_loop()

        def on_progress(fraction: float) -> None:
            loop.call_soon_threadsafe(self._send, {"type": "docs", "fraction": fraction})

        try:
            return await asyncio.to_thread(load_index, Path(reference), on_progress)
        except (OSError, ValueError) as error:
            raise AxiomError(f"The API reference cannot be read ({error}). Delete {reference} to rebuild it.") from None
        finally:
            on_progress(1)

    async def _full_index(self, reference: str | None, wait: bool) -> Index | None:
        if reference is None:
            return None
        done, _ = await asyncio.wait([self.load(reference)], timeout=None if wait else _BRIEF_WAIT_SECONDS)
        return done.pop().result() if done else None

    async def search(self, query: str, limit: int, reference: str | None, wait: bool) -> Json:
        if not query.strip():
            raise AxiomError("The query is empty.")
        full = await self._full_index(reference, wait)
        index = full or await asyncio.shield(self.load(None))
        started = time.perf_counter()
        hits = await asyncio.to_thread(index.search, query, limit)
        found = {"query": query[:2000], "ms": round((time.perf_counter() - started) * 1000, 1), "hits": hits}
        return found if full else {**found, "note": f"{_STILL_BUILDING}, so only the guides were searched."}

    async def lookup(self, symbol: str, reference: str | None, wait: bool) -> Json:
        if not (index := await self._full_index(reference, wait)):
            raise AxiomError(f"{_STILL_BUILDING}. Try again in a few seconds.")
        return await asyncio.to_thread(index.lookup, symbol)

    async def find_tools(self, query: str, limit: int, catalog: list[Json]) -> list[Json]:
        ranker = Ranker([f"{tool['name']} {tool['name']} {tool['domain']} {tool['description']}" for tool in catalog])
        return [{key: catalog[i][key] for key in ("name", "description", "schema")} for i in ranker.best(query, limit)]
