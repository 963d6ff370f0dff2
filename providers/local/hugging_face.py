"""Imports a model from Hugging Face into Ollama, for names of the form hf:OWNER/NAME."""

import asyncio
import hashlib
import re
import shutil
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from pathlib import Path
from typing import Any

import httpx2
from filelock import AsyncFileLock

from ...core.home import folder
from ...prompts import read_prompt
from ..faults import ModelError
from ..messages import User
from ..ollama import OllamaServer
from .downloads import NotFetched, require_consent, require_online

PREFIX = "hf:"
_UPLOAD_BYTES = 2**22
# What Ollama's converter reads. Repositories also hold training logs as JSON, which mirrors may leave out.
_WEIGHTS_AND_SETTINGS = (
    ".safetensors",
    "config.json",
    "index.json",
    "tokenizer.json",
    "tokenizer.model",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.json",
    "modules.json",
)


def imported_name(repository: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository, re.ASCII):
        raise ModelError(f"{PREFIX}{repository} is not a Hugging Face name. It looks like {PREFIX}OWNER/NAME.")
    return f"hf-{repository.replace('.', '-', repository.partition('/')[0].count('.'))}:latest".lower()


def choose_files(names: list[str]) -> list[str]:
    """The safetensors weights with their settings, or else one GGUF file of a middling size."""
    top_level = [name for name in names if "/" not in name and "\\" not in name]
    if any(name.endswith(".safetensors") for name in top_level):
        return [name for name in top_level if name.endswith(_WEIGHTS_AND_SETTINGS)]
    whole = [name for name in top_level if name.endswith(".gguf") and not re.search(r"mmproj|-of-\d+", name)]
    return sorted(whole, key=lambda name: "q4_k_m" not in name.lower())[:1]


async def import_model(server: OllamaServer, repository: str, user: User, online: bool, remark: str = "") -> str:
    name = imported_name(repository)
    require_online(f"the model {repository}", online)
    user.progress(f"Looking up {repository}")
    sizes = await _from_hub(repository, lambda: _file_sizes(repository))
    await require_consent(user, f"the model {repository}", sum(sizes.values()), remark)
    # Kept until the import succeeds, so that finished files are not fetched twice.
    target = folder("cache", "models") / repository.replace("/", "--")
    async with AsyncFileLock(f"{target}.lock"):
        paths = await _download(repository, sizes, target, user)
        user.progress(f"Importing {repository}")
        await _create(server, name, paths)
        shutil.rmtree(target, ignore_errors=True)
    if not (await server.describe(name)).has_chat_template:
        user.notice(f"Ollama does not know the chat format of {repository}, so its replies may be poor.")
    return name


async def _from_hub(repository: str, work: Callable[[], Any]) -> Any:
    try:
        return await asyncio.to_thread(work)
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise NotFetched(f"The model {repository} could not be fetched from Hugging Face: {_cause(error)}.") from None


def _cause(error: Exception) -> str:
    response = getattr(error, "response", None)
    if response is None or response.status_code not in (401, 403, 404):
        return " ".join(str(error).split())[:200]
    if "/api/models/" in response.url.path:
        return "there is no such public model"
    fault = "is missing" if response.status_code == 404 else "needs permission"
    return f"its file {response.url.path.rpartition('/')[2]} {fault}"


def _file_sizes(repository: str) -> dict[str, int]:
    import huggingface_hub as hub

    if not (names := choose_files([file.rfilename for file in hub.model_info(repository, timeout=20).siblings or ()])):
        raise ValueError("it has no safetensors or GGUF weights")
    return {name: hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0 for name in names}


async def _download(repository: str, sizes: dict[str, int], target: Path, user: User) -> list[Path]:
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
                fraction = min(1, received / max(sum(sizes.values()), 1))
                loop.call_soon_threadsafe(user.progress, f"Downloading {repository}", fraction)

        return [Path(hf_hub_download(repository, name, local_dir=target, tqdm_class=Progress)) for name in sizes]

    try:
        paths: list[Path] = await _from_hub(repository, fetch_all)
        return paths
    finally:
        abandoned.set()


async def _create(server: OllamaServer, name: str, paths: list[Path]) -> None:
    """Creates the model through Ollama's API, which works on any server and needs no `ollama` command."""
    body: dict[str, Any] = {"model": name, "files": {path.name: await _upload(server, path) for path in paths}}
    # Ollama recognises few chat templates by itself, and most small models use this one.
    if any(path.name == "tokenizer_config.json" and b"<|im_start|>" in path.read_bytes() for path in paths):
        body |= {"template": read_prompt("chatml.tmpl"), "parameters": {"stop": ["<|im_start|>", "<|im_end|>"]}}
    async with aclosing(server.stream("/api/create", body)) as parts:
        async for _ in parts:
            pass


async def _upload(server: OllamaServer, path: Path) -> str:
    with path.open("rb") as file:
        digest = "sha256:" + (await asyncio.to_thread(hashlib.file_digest, file, "sha256")).hexdigest()
        file.seek(0)

        async def chunks() -> AsyncIterator[bytes]:
            while chunk := file.read(_UPLOAD_BYTES):
                yield chunk

        url = f"{server.address}/api/blobs/{digest}"
        try:
            if (await server.http.head(url)).is_error:
                (await server.http.post(url, content=chunks())).raise_for_status()
        except httpx2.HTTPError as error:
            raise NotFetched(f"Ollama did not accept {path.name}: {type(error).__name__}.") from None
    return digest
