"""Long work for a tool. It reports its progress, and can be cancelled."""

import asyncio
from typing import Any

from ..assets.store import OnProgress


async def run_errand(errand: str, on_progress: OnProgress, **details: Any) -> Any:
    from ..assets import fetching, local  # Late, so that the worker starts as quickly as without them.
    from . import pictures

    in_thread: dict[str, Any] = {
        "show_picture": pictures.show,
        "measure_picture": pictures.measure,
        "compare_pictures": pictures.compare,
    }
    if errand in in_thread:
        return await asyncio.to_thread(in_thread[errand], **details)
    errands: dict[str, Any] = {
        "search_assets": fetching.search,
        "describe_asset": fetching.describe,
        "download_asset": fetching.download,
        "open_package": local.open_package,
    }
    return await errands[errand](on_progress=on_progress, **details)
