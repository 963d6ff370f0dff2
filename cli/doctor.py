"""What `axiom doctor` looks at. It downloads nothing and sends no prompt."""

import asyncio
import importlib
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..core.errors import AxiomError
from ..core.home import folder
from ..core.network import public_form, web_address
from ..core.settings import load_settings
from ..providers.vendors import find_vendor
from .application import inspect_blender

_WORKER_MODULES = ("docutils", "filelock", "httpx2", "huggingface_hub", "openai", "rank_bm25", "rattler")


@dataclass
class Check:
    check: str
    status: Literal["ok", "warning", "error"]
    message: str


def examine(blender: str | None) -> Iterator[Check]:
    module, application = _attempt("bpy module", _module), _attempt("Blender", lambda: _application(blender))
    # The commands need one of the two, and only the sidebar needs the application.
    if module.status == "error" and application.status == "ok":
        module.status = "warning"
    elif application.status == "error" and module.status == "ok" and not blender:
        application.status = "warning"
    yield from (module, application)
    yield _attempt("folder", _storage)
    yield _attempt("packages", _packages)
    yield _attempt("model", lambda: asyncio.run(_model()))


def _attempt(name: str, look: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", look())
    except (AxiomError, OSError, ImportError) as error:
        return Check(name, "error", str(error))


def _module() -> str:
    # In another process, since a broken bpy can crash the one that imports it.
    code = "import bpy; print(bpy.app.version_string)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, errors="replace", check=False)
    if "No module named 'bpy'" in done.stderr:
        raise AxiomError(f"None for Python {sys.version.split()[0]}, so commands use the Blender application.")
    if done.returncode:
        raise AxiomError(f"It does not load: {done.stderr.strip().rpartition(chr(10))[2]}")
    return f"Blender {done.stdout.strip().splitlines()[0]}"


def _application(given: str | None) -> str:
    blender = inspect_blender(given)
    return f"{blender.version} with Python {blender.python}, at {blender.path}"


def _storage() -> str:
    with tempfile.TemporaryFile(dir=folder()):
        return f"{folder()} can be written."


def _packages() -> str:
    for name in _WORKER_MODULES:
        importlib.import_module(name)
    return "The worker's packages load."


async def _model() -> str:
    from ..providers.chat_completions import ChatCompletionsModel
    from ..providers.local.install import installed_program
    from ..providers.local.server import usual_address
    from ..providers.ollama import OllamaServer

    settings = load_settings()
    vendor = find_vendor(settings.provider)
    given, model = settings.addresses.get(vendor.name), settings.models.get(vendor.name, "")
    if vendor.wire == "ollama":
        server = OllamaServer(web_address(given) if given else usual_address())
        if not given and not await server.is_running():
            if installed_program():
                return "No Ollama is running, so Axiom will start its own."
            return "No Ollama is running. Axiom will offer to download one, and a model, on the first request."
        if given and model and not model.startswith("hf:"):
            await server.describe(model)
        address, models = server.address, await server.installed_models()
    elif given:
        address = web_address(given)
        models = await ChatCompletionsModel(address, model, vendor.key()).available_models()
    else:
        raise AxiomError(f"{vendor.label} needs the server's address. Set it in Axiom's preferences.")
    return f"{vendor.label} answers at {public_form(address)}, with: {', '.join(models[:10]) or 'no models listed'}."
