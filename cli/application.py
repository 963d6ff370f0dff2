"""Finding the Blender application, and asking it about itself."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import manifest
from .platforms import PLATFORMS

PATH_VARIABLE = "AXIOM_BLENDER"
_MARK = "AXIOM-PROBE "
_PROBE = (
    "import bpy, json, platform, sys; "
    f"print('\\n{_MARK}' + json.dumps([bpy.app.version, sys.version_info[:2], sys.platform, platform.machine()]))"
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
    installed = [
        *Path(os.environ.get("PROGRAMFILES", "C:/Program Files")).glob("Blender Foundation/Blender*/blender.exe"),
        *Path("/Applications").glob("Blender*.app/Contents/MacOS/Blender"),
        *Path.home().glob("Applications/Blender*.app/Contents/MacOS/Blender"),
        *Path("/opt").glob("blender*/blender"),
    ]
    newest = max(installed, key=lambda path: [int(part) for part in re.findall(r"\d+", str(path))], default=None)
    if usual := shutil.which("blender") or newest:
        return str(usual)
    raise AxiomError(
        f"No Blender application was found. Install Blender {manifest()['blender_version_min']} or newer from "
        f"blender.org, or name it with --blender PATH or {PATH_VARIABLE}."
    )


def blender_environment() -> dict[str, str]:
    """Returns the environment without any virtualenv, be it this program's or another that is active.

    A Linux distribution's Blender would load the standard library of the Python that it finds there, and can crash.
    """
    folders = [folder for folder in os.get_exec_path() if not os.path.exists(Path(folder).parent / "pyvenv.cfg")]
    environment = {**os.environ, "PATH": os.pathsep.join(folders)}
    environment.pop("VIRTUAL_ENV", None)
    return environment


def run_blender(path: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [path, *arguments],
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
    done = run_blender(path, "--background", "--factory-startup", "--python-expr", _PROBE)
    if not (found := re.search(f"^{_MARK}(.*)", done.stdout, re.MULTILINE)):
        raise AxiomError(f"{path} does not run as Blender: {done.stderr.strip()[-300:] or 'it printed nothing'}")
    version, python, system, machine = json.loads(found[1])
    version_text, oldest = ".".join(map(str, version)), manifest()["blender_version_min"]
    if version < [int(part) for part in oldest.split(".")]:
        raise AxiomError(f"{path} is Blender {version_text}, and Axiom needs {oldest} or newer.")
    for name, platform in PLATFORMS.items():
        if (platform.sys_platform, platform.platform_machine) == (system, machine):
            return Application(path, version_text, ".".join(map(str, python)), name)
    return Application(path, version_text, ".".join(map(str, python)), f"{system}-{machine}")
