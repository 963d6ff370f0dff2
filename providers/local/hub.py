"""Reads a model's repository on Hugging Face. The hub's client blocks, so it runs in threads."""

import asyncio
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import httpx2

from ..messages import User
from .downloads import NotFetched

Value = TypeVar("Value")


def unavailable(repository: str, cause: str) -> NotFetched:
    return NotFetched(f"The model {repository} could not be fetched from Hugging Face: {cause}.")


async def _from_hub(repository: str, work: Callable[[], Value]) -> Value:
    try:
        return await asyncio.to_thread(work)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise unavailable(repository, _cause(error)) from None


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is None or response.status_code not in (401, 403, 404):
        return " ".join(str(error).split())[:200]
    if "/api/models/" in response.url.path:
        return "there is no such public model"
    fault = "is missing" if response.status_code == 404 else "needs permission"
    return f"its file {response.url.path.rpartition('/')[2]} {fault}"


async def file_names(repository: str) -> list[str]:
    def ask() -> list[str]:
        from huggingface_hub import model_info

        return [file.rfilename for file in model_info(repository, timeout=20).siblings or ()]

    return await _from_hub(repository, ask)


async def file_sizes(repository: str, names: list[str]) -> dict[str, int]:
    def ask() -> dict[str, int]:
        from huggingface_hub import get_hf_file_metadata, hf_hub_url

        return {name: get_hf_file_metadata(hf_hub_url(repository, name)).size or 0 for name in names}

    return await _from_hub(repository, ask)


async def download(repository: str, sizes: dict[str, int], target: Path, user: User | None = None) -> list[Path]:
    """Fetches the files that `target` lacks. The user, if one is given, sees the progress."""
    loop = asyncio.get_running_loop()
    abandoned = threading.Event()

    def fetch_all() -> list[Path]:
        from huggingface_hub import hf_hub_download
        from tqdm import tqdm

        received = 0

        class Progress(tqdm):  # type: ignore[type-arg]
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(disable=True)

            def update(self, n: float | None = 1) -> None:
                nonlocal received
                if abandoned.is_set():  # A thread cannot be cancelled, but its download can be made to fail.
                    raise InterruptedError
                received += int(n or 0)
                if user:
                    fraction = min(1, received / max(sum(sizes.values()), 1))
                    loop.call_soon_threadsafe(user.progress, f"Downloading {repository}", fraction)

        return [Path(hf_hub_download(repository, name, local_dir=target, tqdm_class=Progress)) for name in sizes]

    try:
        return await _from_hub(repository, fetch_all)
    finally:
        abandoned.set()
