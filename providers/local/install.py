"""Finds the Ollama that the user installed, or installs conda-forge's build in Axiom's folder."""

import asyncio
import os
import shutil
from pathlib import Path
from typing import Any

from filelock import AsyncFileLock

from ...core.home import folder, home
from ..messages import User
from .downloads import NotFetched, require_consent, require_online

PROGRAM_VARIABLE = "AXIOM_OLLAMA"
_REQUIREMENT = "ollama >=0.24"
# Where its installers put it. A Blender that was started from an icon has few of these in its PATH.
_USUAL_FOLDERS = (
    "/usr/local/bin",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/snap/bin",
    "~/.local/bin",
    "/Applications/Ollama.app/Contents/Resources",
    "~/Applications/Ollama.app/Contents/Resources",
    "~/AppData/Local/Programs/Ollama",
)


def _prefix() -> Path:
    return home() / "ollama/program"


def installed_program() -> Path | None:
    """The user's own Ollama comes first, since ollama.com's build can use more graphics cards than conda-forge's."""
    if (given := os.environ.get(PROGRAM_VARIABLE)) is not None:
        found = shutil.which(given)
    else:
        folders = [*os.get_exec_path(), *map(os.path.expanduser, _USUAL_FOLDERS)]
        found = shutil.which("ollama", path=os.pathsep.join(filter(os.path.isabs, folders)))
    return Path(found) if found else own_program()


def own_program() -> Path | None:
    if not (_prefix() / ".complete").exists():
        return None
    candidates = ("bin/ollama", "bin/ollama.exe", "Library/bin/ollama.exe", "Scripts/ollama.exe")
    return next((path for name in candidates if (path := _prefix() / name).is_file()), None)


def own_program_has_cuda() -> bool:
    return any(_prefix().glob("conda-meta/ollama-*-cuda*.json"))


def library_folders() -> list[Path]:
    """Where Windows finds the libraries that came with the program."""
    return [_prefix(), _prefix() / "Library/bin"]


async def install_ollama(user: User, online: bool) -> Path:
    require_online("Ollama", online)
    user.progress("Looking up Ollama")
    async with AsyncFileLock(folder("ollama") / "install.lock"):
        if not own_program():  # Another Blender may have done it meanwhile.
            try:
                await _install(user)
            except NotFetched:
                raise
            except Exception as error:  # noqa: BLE001 - rattler's errors share no base class.
                cause = " ".join(str(error).split())[:200]
                raise NotFetched(f"Axiom could not set up Ollama ({cause}). Install it from ollama.com.") from None
    if not (program := own_program()):
        raise NotFetched(f"The Ollama package in {_prefix()} holds no program. Install Ollama from ollama.com.")
    return program


async def _install(user: User) -> None:
    import rattler  # 80 MB of native code, needed once.
    from rattler.install import InstallerReporter

    cache = folder("ollama", "downloads")
    records = await rattler.solve(
        ["conda-forge"],
        [_REQUIREMENT],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    size = sum(record.size or 0 for record in records)
    await require_consent(user, "Ollama", size, "It runs models on this computer, and is kept in Axiom's folder.")
    loop = asyncio.get_running_loop()
    received: dict[int, int] = {}

    class Reporter(InstallerReporter):
        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            return operation

        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_download_progress(self, download_idx: int, progress: int, total: Any) -> None:
            received[download_idx] = progress
            loop.call_soon_threadsafe(user.progress, "Downloading Ollama", sum(received.values()) / max(size, 1))

    reporter = Reporter()  # type: ignore[abstract]  # The other callbacks do nothing, as they should.
    await rattler.install(records, _prefix(), cache_dir=cache / "packages", show_progress=False, reporter=reporter)
    (_prefix() / ".complete").touch()
    shutil.rmtree(cache, ignore_errors=True)
