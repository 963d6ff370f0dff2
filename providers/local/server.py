"""Finds a running Ollama, or runs a private one for as long as the worker lives."""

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
from ...core.home import folder
from ...core.network import is_loopback, web_address
from ..faults import ModelError
from ..messages import User
from ..ollama import OllamaServer
from . import watchdog
from .install import install_ollama, installed_program, library_folders

_DEFAULT_PORT = 11434
_START_SECONDS = 60

_watchdog: subprocess.Popen[bytes] | None = None
_private: OllamaServer | None = None
# A request can arrive while the model is being preloaded, and only one of them may start the server.
_starting = asyncio.Lock()


def usual_address() -> str:
    """Where Ollama's own command looks for a server."""
    given = os.environ.get("OLLAMA_HOST", "").strip() or "127.0.0.1"
    address = web_address(given.replace("0.0.0.0", "127.0.0.1"))
    return address if "://" in given or urlsplit(address).port else f"{address}:{_DEFAULT_PORT}"


async def running_server(online: bool) -> OllamaServer | None:
    if _private and await _private.is_running():
        return _private
    usual = OllamaServer(usual_address())
    return usual if (online or is_loopback(usual.address)) and await usual.is_running() else None


async def available_server(online: bool) -> OllamaServer | None:
    """Returns a running server, or starts Axiom's private one if that is installed. It downloads nothing."""
    async with _starting:
        if server := await running_server(online):
            return server
        return await _start(program) if (program := installed_program()) else None


async def find_server(user: User, online: bool) -> OllamaServer:
    if server := await running_server(online):
        return server
    program = installed_program() or await install_ollama(user, online)
    user.progress("Starting Ollama")
    async with _starting:
        return await running_server(online) or await _start(program)


async def _start(program: Path) -> OllamaServer:
    global _watchdog, _private
    stop_private_server()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    own_home = str(folder("ollama"))  # Ollama writes a key into the home folder.
    environment = os.environ | {
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(folder("ollama", "models")),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NOPRUNE": "1",  # Another Blender may be in the middle of a download.
        "HOME": own_home,
        "USERPROFILE": own_home,
        "PATH": os.pathsep.join([*map(str, library_folders()), os.environ.get("PATH", "")]),
    }
    log_path = folder("logs") / "ollama.log"
    with log_path.open("wb") as log:
        _watchdog = subprocess.Popen(
            [sys.executable, "-I", *launch.arguments(watchdog.__name__, {"command": [str(program), "serve"]})],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
        )
    _private = OllamaServer(f"http://{host}")
    give_up_at = time.monotonic() + _START_SECONDS
    while not await _private.is_running():
        if _watchdog.poll() is not None or time.monotonic() > give_up_at:
            stop_private_server()
            raise ModelError(f"Ollama did not start. {log_path} says why.")
        await asyncio.sleep(0.1)
    return _private


def stop_private_server() -> None:
    global _watchdog, _private
    if _watchdog and _watchdog.stdin:
        _watchdog.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            _watchdog.wait(5)
    _watchdog = _private = None
