"""Where Axiom's own files are, and where it stores things."""

import functools
import json
import os
import sys
import time
import tomllib
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

PACKAGE_ROOT = Path(__file__).resolve().parents[1]
# "axiom" from pip, "bl_ext.REPOSITORY.axiom" as an extension.
PACKAGE_NAME = __name__.rsplit(".", 2)[0]
_REPLACE_TRIES, _REPLACE_WAIT_SECONDS = 20, 0.025


def manifest() -> dict[str, Any]:
    return tomllib.loads((PACKAGE_ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))


@functools.cache
def tool_catalog() -> list[dict[str, Any]]:
    """The registry's tools, for a process that has no Blender. MCP clients ask for them before one is open."""
    return list(json.loads((PACKAGE_ROOT / "data/tool_catalog.json").read_bytes()))


def home() -> Path:
    """The folder for all that Axiom stores. It is outside the extension, so that the data survives upgrades."""
    if moved := os.environ.get("AXIOM_HOME"):
        return Path(moved).expanduser().absolute()
    if sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local") / "Axiom"
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/Axiom"
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "axiom"


def folder(*parts: str) -> Path:
    """A folder inside the home, created if it is missing."""
    path = home().joinpath(*parts)
    path.mkdir(parents=True, exist_ok=True)
    return path


def scratch_name(path: Path) -> Path:
    """A temporary name beside `path`. Build the file or folder there, then rename it to `path`."""
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")


def write_atomically(path: Path, content: str | bytes, *, private: bool = False) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_name(path)
    scratch.touch(0o600 if private else 0o666)
    with scratch.open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.flush()
        os.fsync(file.fileno())  # Otherwise a power cut could leave the new name on an empty file.
    for _ in range(_REPLACE_TRIES):
        with suppress(PermissionError):  # Windows refuses while another process is reading the file.
            scratch.replace(path)
            return
        time.sleep(_REPLACE_WAIT_SECONDS)
    scratch.replace(path)
