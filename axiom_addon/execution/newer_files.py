"""Files saved by a newer Blender. This Blender drops the data that it does not know, so overwriting one loses that."""

import functools
import gzip
import importlib
import os
import re
import subprocess
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...core.report import Finding, Json
from ...safety.approval import Approval
from .blender_command import blender_command

Version = tuple[int, ...]

# Up to Blender 4.5 "BLENDER-v405", and from 5.0 "BLENDER17-01v0500".
_HEADER = re.compile(rb"BLENDER(?:[-_][vV](\d{3})|\d\d-\d\dv(\d{4}))")
_HEADER_BYTES = 17
_GZIP, _ZSTANDARD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_OPENING_SECONDS = 120
_UNKNOWN = "an unknown Blender"


def newer_blender_of(path: Path) -> str | None:
    """The newer Blender that saved the file, such as "Blender 5.2". None if it is not a newer .blend file."""
    try:
        return _newer_by_header(path)
    except ImportError:  # Linux distributions build Blender without that module.
        return _ask_second_blender(path, path.stat().st_mtime_ns)


def newer_version_in(path: Path) -> str | None:
    """Like `newer_blender_of`, but only where the header plainly says so. For a Blender that can risk opening it."""
    with suppress(ImportError):
        if (newer := _newer_by_header(path)) != _UNKNOWN:
            return newer
    return None


def newer_blender_of_open_file() -> str | None:
    data: Any = bpy.data
    return _name_if_newer(tuple(data.version))


def is_compressed(path: Path) -> bool:
    return _first_bytes(path).startswith((_GZIP, _ZSTANDARD))


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES)


def _newer_by_header(path: Path) -> str | None:
    if not path.is_file():
        return None
    try:
        header = _first_bytes(path)
        if header.startswith(_GZIP):
            with gzip.open(path) as unpacked:
                header = unpacked.read(_HEADER_BYTES)
        elif header.startswith(_ZSTANDARD):
            header = _zstandard_header(path)
    except (OSError, EOFError, zlib.error):
        return _UNKNOWN
    if found := _HEADER.match(header):
        return _name_if_newer(divmod(int(found[1] or found[2]), 100))
    return _UNKNOWN if header.startswith(b"BLENDER") else None


def _zstandard_header(path: Path) -> bytes:
    zstandard = importlib.import_module("zstandard")
    try:
        with zstandard.open(path) as file:
            return bytes(file.read(_HEADER_BYTES))
    except zstandard.ZstdError as error:
        raise OSError(error) from None


@functools.lru_cache(maxsize=8)
def _ask_second_blender(path: Path, _changed_at: int) -> str | None:
    """Opens the file in another process, since a newer file can crash this Blender."""
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run(
            blender_command(__name__, {"path": str(path)}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_OPENING_SECONDS,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        if found := re.search(rb"^file version (\d+)\.(\d+)", done.stdout, re.MULTILINE):
            return _name_if_newer((int(found[1]), int(found[2])))
    return _UNKNOWN


def launched(spec: Json) -> None:
    """In the second Blender: prints the version that saved the file."""
    bpy.ops.wm.open_mainfile(filepath=spec["path"], use_scripts=False)
    data: Any = bpy.data
    print("\nfile version {}.{}".format(*data.version), flush=True)
    os._exit(0)  # Left to tear itself down, bpy 4.2 often crashes.


def _name_if_newer(version: Version) -> str | None:
    major, minor = version[:2]
    return f"Blender {major}.{minor}" if (major, minor) > bpy.app.version_file[:2] else None


def _this_blender() -> str:
    return "Blender {}.{}".format(*bpy.app.version)


def overwrite_approval(path: Path) -> Approval | None:
    if not (newer := newer_blender_of(path)):
        return None
    return Approval(f"Overwrite this file from {newer}? What {_this_blender()} does not know of it is lost.", str(path))


def warning_for(name: str, newer: str) -> Finding:
    message = (
        f"{name} is from {newer}, and this is {_this_blender()}. What this one does not know, such as newer nodes, is "
        "missing here and from anything saved here. Keep the original file."
    )
    return Finding("newer_file", "warning", name, message)


def warnings_for_open_file() -> dict[str, Finding]:
    """A warning, by path, for the open file and for each library of it that is from a newer Blender."""
    data: Any = bpy.data
    versions = {file.filepath: tuple(file.version) for file in (data, *data.libraries) if file.filepath}
    return {
        path: warning_for(bpy.path.basename(path), newer)
        for path, version in versions.items()
        if (newer := _name_if_newer(version))
    }
