"""Finding the Blender application, and asking it about itself."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import manifest
from .installations import FLATPAK, LAUNCHER, installed_blender
from .platforms import platform_of

PATH_VARIABLE = "AXIOM_BLENDER"
_MARK = "AXIOM-PROBE "
_PROBE = (
    "import bpy, json, sys, sysconfig; "
    f"print('\\n{_MARK}' + json.dumps([bpy.app.version, sys.version_info[:2], sysconfig.get_platform()]))"
)


@dataclass(frozen=True)
class Application:
    path: str
    version: str
    # Linux distributions build Blender against their own Python, so only Blender can say which it has.
    python: str
    platform: str


def find_blender(given: str | None) -> str:
    if named := given or os.environ.get(PATH_VARIABLE):
        path = Path(named).expanduser()
        if found := shutil.which(path / "Contents/MacOS/Blender" if path.suffix == ".app" else path):
            return str(found)
        raise AxiomError(f"{named} is not a program. Give the path of Blender's executable.")
    if installed := installed_blender():
        return installed
    raise AxiomError(
        f"No Blender application was found. Install Blender {manifest()['blender_version_min']} or newer from "
        f"blender.org, or name it with --blender PATH or {PATH_VARIABLE}."
    )


def obstacle_to_commands(path: str) -> str:
    """Why this Blender can only be installed into and opened. Empty if it can also run the commands."""
    if Path(path).name.lower() == LAUNCHER:
        return "It is a launcher, as from the Microsoft Store, which hides Blender's input and output."
    if Path(path).resolve().name == FLATPAK:
        return "It is a Flatpak, whose sandbox hides this program's temporary files and the system's Python."
    return ""


def find_blender_for_commands(given: str | None) -> str:
    path = find_blender(given)
    if obstacle := obstacle_to_commands(path):
        raise AxiomError(
            f"{path} works with `axiom open`, but not with this command. {obstacle} "
            "Use a Blender from blender.org or Steam."
        )
    return path


def blender_environment() -> dict[str, str]:
    """Returns the environment without any virtualenv, be it this program's or another that is active.

    A Linux distribution's Blender would load the standard library of the Python that it finds there, and can crash.
    """
    folders = [folder for folder in os.get_exec_path() if not os.path.exists(Path(folder).parent / "pyvenv.cfg")]
    environment = {**os.environ, "PATH": os.pathsep.join(folders)}
    environment.pop("VIRTUAL_ENV", None)
    return environment


def run_blender(path: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    """Runs Blender with no window, and waits for it."""
    if Path(path).name.lower() != LAUNCHER:
        return _run(path, *arguments)
    # The launcher gives Blender a hidden console, so what Python prints there has to come back in a file.
    with tempfile.TemporaryDirectory(prefix="axiom-launcher-", ignore_cleanup_errors=True) as folder:
        log = Path(folder, "log")
        log.touch()  # Windows may keep a file that a Store app creates to that app.
        redirect = f"import sys; sys.stdout = sys.stderr = open({str(log)!a}, 'a', 1, 'utf-8')"
        done = _run(path, "--python-expr", redirect, *arguments)
        done.stdout = log.read_text(encoding="utf-8", errors="replace")
    return done


def _run(path: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [path, "--background", *arguments],  # Without this flag, the launcher does not wait.
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
            env=blender_environment(),
        )
    except subprocess.TimeoutExpired:
        raise AxiomError(f"{path} did not finish within five minutes.") from None


def inspect_blender(given: str | None) -> Application:
    path = find_blender(given)
    done = run_blender(path, "--factory-startup", "--python-expr", _PROBE)
    if not (found := re.search(f"^{_MARK}(.*)", done.stdout, re.MULTILINE)):
        raise AxiomError(f"{path} does not run as Blender: {done.stderr.strip()[-300:] or 'it printed nothing'}")
    version, python, build = json.loads(found[1])
    version_text, oldest = ".".join(map(str, version)), manifest()["blender_version_min"]
    if version < [int(part) for part in oldest.split(".")]:
        raise AxiomError(f"{path} is Blender {version_text}, and Axiom needs {oldest} or newer.")
    return Application(path, version_text, ".".join(map(str, python)), platform_of(build))
