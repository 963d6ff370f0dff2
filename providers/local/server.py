"""Finds a running Ollama, or runs an installed one on a private port for as long as the worker lives."""

import asyncio
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ...core import launch
from ...core.home import folder, home
from ...core.network import is_loopback, web_address
from ..faults import ModelError
from ..messages import User
from ..ollama_server import OllamaServer
from . import watchdog
from .install import install_ollama, installed_program, library_folders, own_program

_DEFAULT_PORT = 11434
_START_SECONDS = 60

_watchdog: subprocess.Popen[bytes] | None = None
_private: OllamaServer | None = None
_private_program: Path | None = None
# A request can arrive while the model is being preloaded, and only one of them may start the server.
_starting = asyncio.Lock()


def usual_address() -> str:
    """Where Ollama's own command looks for a server."""
    given = os.environ.get("OLLAMA_HOST", "").strip() or "127.0.0.1"
    address = web_address(given.replace("0.0.0.0", "127.0.0.1"))
    return address if "://" in given or urlsplit(address).port else f"{address}:{_DEFAULT_PORT}"


async def running_server(online: bool, address: str = "") -> OllamaServer | None:
    """`address` is the one that the user gave, if any. None means that an installed Ollama could be started."""
    if address:
        # People type the usual address too, and then still mean the Ollama on this computer.
        given = OllamaServer(address)
        is_usual = is_loopback(address) and urlsplit(address).port == urlsplit(usual_address()).port
        if not (is_usual and installed_program()) or await given.is_running():
            return given
    if _private and _private_program == installed_program() and await _private.is_running():
        return _private
    usual = OllamaServer(usual_address())
    return usual if (online or is_loopback(usual.address)) and await usual.is_running() else None


async def available_server(online: bool, address: str) -> OllamaServer | None:
    """Returns a running server, or starts an installed one. It downloads nothing."""
    async with _starting:
        if server := await running_server(online, address):
            return server
        return await _start(program) if (program := installed_program()) else None


async def find_server(user: User, online: bool, address: str) -> OllamaServer:
    if server := await running_server(online, address):
        return server
    program = installed_program() or await install_ollama(user, online)
    user.progress("Starting Ollama")
    async with _starting:
        return await running_server(online) or await _start(program)


def is_own(server: OllamaServer) -> bool:
    """Whether the server is the build that Axiom installed."""
    return bool(_private and _private.address == server.address and _private_program == own_program())


def remove_unused_blobs(server: OllamaServer, since: float) -> None:
    """Deletes what an import left: its files, and the model before it was quantised.

    Other servers do so themselves when they next start. Older blobs may belong to another Blender's download.
    """
    if _private and _private.address == server.address:
        with suppress(OSError):
            manifests = "".join(path.read_text() for path in _own_store().glob("manifests/*/*/*/*"))
            for blob in _own_store().glob("blobs/sha256-" + "?" * 64):
                if blob.stat().st_mtime >= since and blob.name.removeprefix("sha256-") not in manifests:
                    blob.unlink()


def _own_store() -> Path:
    return home() / "ollama/models"


def _environment_for(program: Path) -> dict[str, str]:
    own_store = {"OLLAMA_MODELS": str(_own_store())}
    if program != own_program():
        # Someone who has just installed Ollama for its speed keeps the models that Axiom downloaded before.
        store = Path(os.environ.get("OLLAMA_MODELS") or Path.home() / ".ollama/models")
        return own_store if _has_models(_own_store()) and not _has_models(store) else {}
    own_home = str(folder("ollama"))  # Ollama writes a key into the home folder.
    path = os.pathsep.join([*map(str, library_folders()), os.environ.get("PATH", "")])
    return own_store | {"HOME": own_home, "USERPROFILE": own_home, "PATH": path, "OLLAMA_NO_CLOUD": "1"}


def _has_models(store: Path) -> bool:
    return any(store.glob("manifests/*/*/*/*"))


async def _start(program: Path) -> OllamaServer:
    global _watchdog, _private, _private_program
    stop_private_server()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    # Nothing is pruned, since another Blender may be in the middle of a download.
    environment = os.environ | _environment_for(program) | {"OLLAMA_HOST": host, "OLLAMA_NOPRUNE": "1"}
    log_path = folder("logs") / "ollama.log"
    with log_path.open("wb") as log:
        _watchdog = subprocess.Popen(
            [sys.executable, "-I", *launch.arguments(watchdog.__name__, {"command": [str(program), "serve"]})],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        )
    _private, _private_program = OllamaServer(f"http://{host}"), program
    give_up_at = time.monotonic() + _START_SECONDS
    while not await _private.is_running():
        if _watchdog.poll() is not None or time.monotonic() > give_up_at:
            stop_private_server()
            raise ModelError(f"Ollama ({program}) did not start. {log_path} says why.")
        await asyncio.sleep(0.1)
    return _private


def stop_private_server() -> None:
    global _watchdog, _private
    if _watchdog and _watchdog.stdin:
        _watchdog.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            _watchdog.wait(5)
    _watchdog = _private = None
