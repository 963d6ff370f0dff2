"""Searches of the docs, lessons and tools. They run in threads, so that a model's reply keeps streaming."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.wire import Sources, as_offered
from ..rst_search.folders import FolderListing, list_folder
from ..rst_search.index import Index
from ..rst_search.lessons import Library
from ..rst_search.loading import guides_index, load_index
from ..rst_search.places import Places
from ..rst_search.tools import best_tools, nearest_names

_STILL_BUILDING = "The API reference is still building"
_ONLY_GUIDES = f"{_STILL_BUILDING}, so only the guides were searched."
_NOTHING_FITS = "Nothing in Blender's API fits that. Search in English, in a few of Blender's own words."
_NO_TOOL_FITS = "No tool fits that. Try other English words, or write it with execute_code."
_BRIEF_WAIT_SECONDS = 0.2
_RELIST_SECONDS = 30
# With fewer, most guides that went with a request did not help.
_WORKFLOW_KEYWORDS = 3
_LESSONS_WITH_DOCS = 2


class Lookups:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self.lessons = Library()
        self._send = send
        self._guides: asyncio.Task[Index] | None = None
        self._loading: asyncio.Task[Index] | None = None
        self._loaded_folders: tuple[object, ...] = ()
        self._listings: list[FolderListing] = []
        self._listed_at = 0.0
        self._places: dict[str, Places] = {}

    def load(self, sources: Sources) -> asyncio.Task[Index] | None:
        """Returns the task that loads the full index, or None while Blender is still writing the reference.

        The task is started again when the sources change, and now and then to notice new files in the user's folders.
        """
        if not sources.reference:
            return None
        folders, earlier = (sources.reference, sources.docs_folders), None
        if (loading := self._loading) and folders == self._loaded_folders:
            if not loading.done():
                return loading
            earlier = None if loading.exception() else loading.result()
            is_due = sources.docs_folders and time.monotonic() - self._listed_at > _RELIST_SECONDS
            if earlier and not is_due:
                return loading
        self._loaded_folders, self._listed_at = folders, time.monotonic()
        self._loading = asyncio.create_task(self._load(sources, earlier))
        return self._loading

    async def _load(self, sources: Sources, earlier: Index | None) -> Index:
        loop, reference = asyncio.get_running_loop(), Path(sources.reference or "")

        def on_progress(fraction: float) -> None:
            loop.call_soon_threadsafe(self._send, {"type": "docs", "fraction": fraction})

        try:
            listings = [await asyncio.to_thread(list_folder, given, ".rst") for given in sources.docs_folders]
            if earlier and listings == self._listings:
                return earlier
            self._listings = listings
            return await asyncio.to_thread(load_index, reference, tuple(sources.blender_version), listings, on_progress)
        except (OSError, ValueError) as error:
            raise AxiomError(f"The API reference cannot be read ({error}). Delete {reference} to rebuild it.") from None
        finally:
            on_progress(1)

    async def _full_index(self, sources: Sources, wait: bool) -> Index | None:
        """None if the index is not ready."""
        if not (loading := self.load(sources)):
            return None
        done, _ = await asyncio.wait([loading], timeout=None if wait else _BRIEF_WAIT_SECONDS)
        return done.pop().result() if done else None

    async def _index_of_guides(self, sources: Sources) -> Index:
        if not self._guides:
            self._guides = asyncio.create_task(asyncio.to_thread(guides_index, tuple(sources.blender_version)))
        return await asyncio.shield(self._guides)

    async def search_docs(self, query: str, limit: int, sources: Json, wait: bool) -> Json:
        if not query.strip():
            raise AxiomError("The query is empty.")
        searched = Sources(**sources)
        full_index = await self._full_index(searched, wait)
        index = full_index or await self._index_of_guides(searched)
        started = time.perf_counter()
        hits = await asyncio.to_thread(index.search, query, limit)
        optional = {
            "workflow": index.workflow_for(query),
            **await self._lessons_for(query, searched),
            "note": (None if hits else _NOTHING_FITS) if full_index else _ONLY_GUIDES,
        }
        found = {"query": query[:2000], "ms": round((time.perf_counter() - started) * 1000, 1), "hits": hits}
        return found | {name: value for name, value in optional.items() if value}

    async def docs_for_request(self, request: str, sources: Json, wait: bool) -> Json:
        """Like a search, but with only what will probably help, since no one asked for it."""
        searched = Sources(**sources)
        index = await self._full_index(searched, wait) or await self._index_of_guides(searched)
        found = {
            "hits": await asyncio.to_thread(index.likely, request),
            "workflow": index.workflow_for(request, _WORKFLOW_KEYWORDS),
        }
        return found | await self._lessons_for(request, searched)

    async def _lessons_for(self, query: str, sources: Sources) -> Json:
        saved = await asyncio.to_thread(
            self.lessons.search, query, _LESSONS_WITH_DOCS, sources.team_folders, drafts=False
        )
        warnings = [
            *(warning for listing in self._listings for warning in listing.warnings),
            *saved.get("warnings", ()),
        ]
        return {"lessons": saved["lessons"], "warnings": warnings[:10]}

    async def look_up_symbol(self, symbol: str, sources: Json, wait: bool) -> Json:
        if not (index := await self._full_index(Sources(**sources), wait)):
            raise AxiomError(f"{_STILL_BUILDING}. Try again in a few seconds.")
        return await asyncio.to_thread(index.lookup, symbol)

    def find_places(
        self, query: str, limit: int, index: str, mode: str, engine: str, entries: list[Json] | None
    ) -> list[int] | None:
        if entries is not None:
            self._places = {index: Places(entries)}
        return places.best(query, limit, mode, engine) if (places := self._places.get(index)) else None


def find_tools(query: str, limit: int, catalog: list[Json]) -> Json:
    if found := best_tools(query, limit, catalog):
        return {"tools": as_offered(found)}
    # The names cost little, and save the search if the tool was only called something else.
    return {"tools": [], "note": _NO_TOOL_FITS, "nearest": nearest_names(query, catalog)}
