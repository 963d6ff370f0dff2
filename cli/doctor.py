"""The checks of `axiom doctor`. They download nothing and send no prompt."""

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
from ..core.settings import load_settings
from ..core.wire import ModelChoice
from .application import find_blender, inspect_blender, obstacle_to_commands

_WORKER_MODULES = (
    "acp anthropic authlib docutils filelock httpx2 huggingface_hub keyring openai rank_bm25 rattler snowballstemmer "
    "tiktoken"
)


@dataclass
class Diagnosis:
    check: str
    status: Literal["ok", "warning", "error"]
    message: str


def diagnose(blender: str | None) -> Iterator[Diagnosis]:
    module, application = _attempt("bpy module", _module), _attempt("Blender", lambda: _application(blender))
    # The commands need one of the two, and only the sidebar needs the application.
    if application.status == "ok" and (obstacle := obstacle_to_commands(find_blender(blender))):
        application.message += f". It serves the sidebar, but not the commands. {obstacle}"
    elif module.status == "error" and application.status == "ok":
        module.status = "warning"
    elif application.status == "error" and module.status == "ok" and not blender:
        application.status = "warning"
    yield from (module, application)
    yield _attempt("folder", _storage)
    yield _attempt("packages", _packages)
    yield _attempt("model", lambda: asyncio.run(_model()))


def _attempt(name: str, probe: Callable[[], str]) -> Diagnosis:
    try:
        return Diagnosis(name, "ok", probe())
    except (AxiomError, OSError, ImportError) as error:
        return Diagnosis(name, "error", str(error))


def _module() -> str:
    # In another process, since a broken bpy can crash the one that imports it.
    code = "import bpy; print(bpy.app.version_string)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, errors="replace", check=False)
    if "No module named 'bpy'" in done.stderr:
        raise AxiomError(f"None for Python {sys.version.split()[0]}, so commands need the Blender application.")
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
    for name in _WORKER_MODULES.split():
        importlib.import_module(name)
    return "The worker's packages load."


async def _model() -> str:
    from ..agent import provider_check
    from ..providers import keys

    keys.withhold_from_environment()
    return await provider_check.test(vars(ModelChoice.of(load_settings(), online=True)), sends_prompt=False)
