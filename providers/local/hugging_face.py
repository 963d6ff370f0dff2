"""Imports a model from Hugging Face into Ollama, for names of the form hf:OWNER/NAME."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
from filelock import AsyncFileLock

from ...core.home import folder
from ...core.network import is_loopback
from ...core.report import Json
from ..faults import ModelError
from ..messages import User
from ..ollama_server import OllamaServer
from . import hub, library
from .downloads import NotFetched, readable_size, require_consent, require_online
from .server import remove_unused_blobs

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
    "chat_template.json",
)
# These tell whether the model will work, so they are read before the user is asked.
_DESCRIPTIONS = (
    "config.json",
    "generation_config.json",
    "tokenizer_config.json",
    "chat_template.jinja",
    "chat_template.json",
    "README.md",
)
_MAX_DESCRIPTION_BYTES = 5 * 2**20
# A smaller model loses too much by it, and is quick enough.
_QUANTISED_ABOVE_BYTES = 1e9
# The download, Ollama's copy of it, the converted model and the quantised one are all there at the end.
_DISK_FACTOR = 3.4
_UNREADABLE_QUANTISATIONS = ("awq", "gptq", "bitsandbytes", "compressed-tensors", "exl2")
# Ollama has its own code for these formats, whose tools or thinking no template can express. By `model_type`.
BUILT_IN_FORMATS = {
    "qwen3_5": "qwen3.5",
    "qwen3_vl": "qwen3-vl-instruct",
    "gemma4": "gemma4",
    "glm4_moe_lite": "glm-4.7",
    "nemotron_h": "nemotron-3-nano",
    "lfm2": "lfm2",
}
# Ollama's settings, each with its name in generation_config.json and a default. Ollama's own defaults suit chat, and
# make a model misspell the names that a call has to repeat.
_SAMPLING = {"temperature": ("temperature", 0.2), "repeat_penalty": ("repetition_penalty", 1.0)}
_USE_GGUF = "choose a repository that has it as GGUF, whose name usually ends in -GGUF"
_EMPTY_WEIGHTS = (2).to_bytes(8, "little") + b"{}"


def imported_name(repository: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository, re.ASCII):
        raise ModelError(f"{PREFIX}{repository} is not a Hugging Face name. It looks like {PREFIX}OWNER/NAME.")
    return f"hf-{repository.replace('.', '-', repository.partition('/')[0].count('.'))}:latest".lower()


def choose_files(names: list[str]) -> list[str]:
    """The safetensors weights with their settings. Empty if there are no such weights."""
    top_level = [name for name in names if "/" not in name and "\\" not in name]
    if any(name.startswith("model") and name.endswith(".safetensors") for name in top_level):
        top_level = [name for name in top_level if not name.startswith("consolidated")]  # The same weights again.
    has_weights = any(name.endswith(".safetensors") for name in top_level)
    return [name for name in top_level if has_weights and name.endswith(_WEIGHTS_AND_SETTINGS)]


async def import_model(server: OllamaServer, repository: str, user: User, online: bool, remark: str = "") -> str:
    name = imported_name(repository)
    require_online(f"the model {repository}", online)
    user.progress(f"Looking up {repository}")
    files = await hub.file_names(repository)
    if choose_files(files):
        # Kept until the import succeeds, so that finished files are not fetched twice.
        target = folder("cache", "models") / repository.replace("/", "--")
        async with AsyncFileLock(f"{target}.lock"):
            await _convert(server, repository, files, target, user, remark)
            shutil.rmtree(target, ignore_errors=True)
    elif any(file.endswith(".gguf") for file in files):
        # The hub serves these as Ollama's library does, with the template, the part that sees and a middling size.
        host = urlsplit(os.environ.get("HF_ENDPOINT", "")).netloc or "hf.co"
        pulled = await library.pull(server, f"{host}/{repository}", user, online)
        await server.fetch("/api/copy", {"source": pulled, "destination": name})
    else:
        raise hub.unavailable(repository, "it has no safetensors or GGUF weights")
    return name


async def _convert(
    server: OllamaServer, repository: str, files: list[str], target: Path, user: User, remark: str
) -> None:
    sizes = await hub.file_sizes(repository, choose_files(files))
    descriptions = await _read_descriptions(repository, files, target)
    try:
        config = dict(json.loads(descriptions["config.json"]))
        body = await asyncio.to_thread(_chat_format, config, descriptions)
        own = json.loads(descriptions.get("generation_config.json", "{}"))
        sampling = {name: own.get(source, default) for name, (source, default) in _SAMPLING.items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        raise hub.unavailable(repository, "its config.json or its tokenizer's settings cannot be read") from None
    await _require_convertible(server, repository, config)
    if not body:
        raise hub.unavailable(repository, "it has no chat format that Axiom can read; choose its Instruct version")
    body["parameters"] = sampling | body.get("parameters", {})
    size = sum(sizes.values())
    needed = _DISK_FACTOR * size if is_loopback(server.address) else size
    fetched = sum(path.stat().st_size for name in sizes if (path := target / name).exists())
    if (free := shutil.disk_usage(target).free + fetched) < needed:
        lack = f"importing it takes {readable_size(needed)} of disk space, and {readable_size(free)} is free"
        raise hub.unavailable(repository, f"{lack}; make room, or {_USE_GGUF}")
    if size > _QUANTISED_ABOVE_BYTES:
        body["quantize"] = "q4_K_M"
        remark = f"{remark} It is then quantised to about {readable_size(0.3 * size)}."
    await require_consent(user, f"the model {repository}", size, remark.strip())
    paths = await hub.download(repository, sizes, target, user)
    user.progress(f"Importing {repository}")
    started = time.time()
    try:
        digests = {path.name: await _upload(server, path) for path in paths}
        await _create(server, {"model": imported_name(repository), "files": digests, **body})
    finally:
        remove_unused_blobs(server, started)


async def _read_descriptions(repository: str, files: list[str], target: Path) -> dict[str, str]:
    sizes = await hub.file_sizes(repository, [name for name in _DESCRIPTIONS if name in files])
    small = {name: size for name, size in sizes.items() if size <= _MAX_DESCRIPTION_BYTES}
    paths = await hub.download(repository, small, target)
    return {path.name: path.read_text("utf-8-sig", "replace") for path in paths}


def _chat_format(config: Json, descriptions: dict[str, str]) -> Json:
    """The fields that tell Ollama how to write a conversation for this model. Empty if that is not known."""
    from .chat_template import go_template  # Jinja takes long to import, and is needed once.

    tokenizer = json.loads(descriptions.get("tokenizer_config.json", "{}"))
    tokenizer |= json.loads(descriptions.get("chat_template.json", "{}"))
    jinja = descriptions.get("chat_template.jinja") or tokenizer.get("chat_template") or ""
    if isinstance(jinja, list):
        named = {entry["name"]: entry["template"] for entry in jinja}
        jinja = named.get("tool_use") or named["default"]
    kind = config.get("model_type", "")
    built_in = next((name for start, name in BUILT_IN_FORMATS.items() if kind.startswith(start)), None)
    if jinja and (built_in := built_in or ("qwen3-coder" if "<function=" in jinja else None)):
        return {"renderer": built_in, "parser": built_in}
    end = tokenizer.get("eos_token") or ""
    end = end["content"] if isinstance(end, dict) else end
    template = go_template(jinja, end, calls_in_tags="<tool_call>" in descriptions.get("README.md", ""))
    return {"template": template, "parameters": {"stop": [end]} if end else {}} if template else {}


async def _require_convertible(server: OllamaServer, repository: str, config: Json) -> None:
    """Has Ollama convert the model without its weights. That always fails, but first for an unknown architecture."""
    quantisation = config.get("quantization_config") or config.get("quantization") or {}
    if quantisation and quantisation.get("quant_method", "mlx") in (*_UNREADABLE_QUANTISATIONS, "mlx"):
        raise hub.unavailable(repository, f"Ollama cannot read weights that are quantised that way; {_USE_GGUF}")
    contents = {"config.json": json.dumps(config).encode(), "model.safetensors": _EMPTY_WEIGHTS}
    digests = {name: f"sha256:{hashlib.sha256(content).hexdigest()}" for name, content in contents.items()}
    for name, content in contents.items():
        await _send(server, name, digests[name], content, len(content))
    try:
        await _create(server, {"model": imported_name(repository), "files": digests})
    except ModelError as error:
        if unknown := re.search(r'architecture "?(\w+)', str(error)):
            raise hub.unavailable(repository, f"this Ollama cannot convert a {unknown[1]}; {_USE_GGUF}") from None


async def _create(server: OllamaServer, body: Json) -> None:
    """Creates the model through Ollama's API, which works on any server and needs no `ollama` command."""
    async with aclosing(server.stream("/api/create", body, timeout=None)) as parts:
        async for _ in parts:
            pass


async def _upload(server: OllamaServer, path: Path) -> str:
    with path.open("rb") as file:
        digest = "sha256:" + (await asyncio.to_thread(hashlib.file_digest, file, "sha256")).hexdigest()
        file.seek(0)

        async def chunks() -> AsyncIterator[bytes]:
            while chunk := file.read(_UPLOAD_BYTES):
                yield chunk

        await _send(server, path.name, digest, chunks(), path.stat().st_size)
    return digest


async def _send(server: OllamaServer, name: str, digest: str, content: bytes | AsyncIterator[bytes], size: int) -> None:
    url = f"{server.address}/api/blobs/{digest}"
    try:
        if (await server.http.head(url)).is_error:
            (await server.http.post(url, content=content, headers={"content-length": str(size)})).raise_for_status()
    except httpx2.HTTPError as error:
        raise NotFetched(f"Ollama did not accept {name}: {type(error).__name__}.") from None
