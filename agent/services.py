"""The worker's implementation of core/services.py.

Some modules are imported on first use, because their packages would slow the worker's start.
"""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from ..core.report import Json
from ..core.services import Arguments, Result
from ..mcp_endpoint.listeners import Listeners
from . import local_models, provider_check
from .lookups import Lookups, find_tools
from .own_agent.finding import survey_agents


def _in_thread(function: Callable[Arguments, Result]) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    return partial(asyncio.to_thread, function)


class WorkerServices:
    """Made for one call, whose progress goes to `on_progress`."""

    def __init__(
        self, lookups: Lookups, listeners: Listeners, on_progress: Callable[[str, float | None], None]
    ) -> None:
        self._on_progress = on_progress
        self.search_docs = lookups.search_docs
        self.look_up_symbol = lookups.look_up_symbol
        self.find_tools = _in_thread(find_tools)
        self.find_places = _in_thread(lookups.find_places)
        self.search_lessons = _in_thread(lookups.lessons.search)
        self.read_lesson = _in_thread(lookups.lessons.read)
        self.lesson_stats = _in_thread(lookups.lessons.stats)
        self.save_lesson = _in_thread(lookups.lessons.save)
        self.key_source = provider_check.key_source
        self.save_key = provider_check.save_key
        self.list_models = provider_check.list_models
        self.test_provider = provider_check.test
        self.survey_agents = _in_thread(survey_agents)
        self.survey_ollama = local_models.survey_ollama
        self.preload_model = local_models.preload_model
        self.listen = listeners.listen

    async def sign_in(self, choice: Json, is_another_account: bool) -> str:
        from .signing_in import sign_in

        return await sign_in(choice, lambda link: self._on_progress(link, None), is_another_account=is_another_account)

    async def sign_out(self, choice: Json) -> str:
        from .signing_in import sign_out

        return await sign_out(choice)

    async def search_assets(
        self, source: str, choice: Json, library: str, query: str, kind: str | None, limit: int, cursor: str | None
    ) -> Json:
        from ..assets import fetching

        return await fetching.search(
            source, choice, library, self._on_progress, query=query, asset_type=kind, limit=limit, cursor=cursor
        )

    async def describe_asset(self, source: str, choice: Json, asset_id: str) -> Json:
        from ..assets import fetching

        return await fetching.describe(source, choice, asset_id, self._on_progress)

    async def download_asset(self, source: str, choice: Json, asset_id: str, resolution: str, max_bytes: float) -> Json:
        from ..assets import fetching

        return await fetching.download(source, choice, asset_id, resolution, max_bytes, self._on_progress)

    async def open_package(self, path: str, item: str | None, max_bytes: float) -> Json:
        from ..assets import local

        return await local.open_package(path, item, max_bytes, self._on_progress)

    async def encode_picture(self, path: str) -> Json:
        from . import pictures

        return await asyncio.to_thread(pictures.encode, path)

    async def measure_picture(self, path: str) -> Json:
        from . import pictures

        return await asyncio.to_thread(pictures.measure, path)

    async def compare_pictures(self, first: str, second: str) -> Json:
        from . import pictures

        return await asyncio.to_thread(pictures.compare, first, second)
