"""Reads the log of a Blender whose Python API lacks `WindowManager.reports`, straight from memory.

The only other way there is Copy in the Info editor, which would replace what the artist has on the clipboard.
"""

import ctypes
import functools
import mmap
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from .blend.blocks import Format

# Blender's flags for the kinds of report. Every higher flag is a kind of error.
_KINDS = {1: "debug", 2: "info", 4: "operator", 8: "property", 16: "warning"}
_ERROR, _INFO = 32, 2


class _Report(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_void_p),
        ("previous", ctypes.c_void_p),
        ("type", ctypes.c_short),
        ("flag", ctypes.c_short),
        ("length", ctypes.c_int),
        ("type_name", ctypes.c_void_p),
        ("message", ctypes.c_char_p),
    )


class _Runtime(ctypes.Structure):
    """The start of Blender's WindowManagerRuntime: some flags, and then the list of reports."""

    _fields_ = (
        ("flags", ctypes.c_uint64),
        ("first", ctypes.c_void_p),
        ("last", ctypes.c_void_p),
        ("print_level", ctypes.c_int),
        ("store_level", ctypes.c_int),
    )


@functools.cache
def _runtime_offset() -> int | None:
    """Every .blend file describes the structs of the Blender that wrote it, so an empty one gives the offset."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            bpy.data.libraries.write(str(path := Path(folder, "empty.blend")), set(), compress=False)
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return Format(content).dna.offset_of("wmWindowManager", "*runtime")
    except (OSError, RuntimeError):  # A full disk must not fail the step that is about to run.
        return None


def read_reports(manager: Any) -> Iterator[tuple[int, str, str]]:
    """Each report's key, kind and text, newest first. Nothing, if the memory is not laid out as expected."""
    offset = _runtime_offset()
    if not (address := offset and ctypes.c_void_p.from_address(manager.as_pointer() + offset).value):
        return
    runtime = _Runtime.from_address(address)
    if (runtime.print_level, runtime.store_level) != (_ERROR, _INFO):  # The values that Blender starts the list with.
        return
    address = runtime.last
    while address:
        report = _Report.from_address(address)
        text = (report.message or b"").decode(errors="replace")
        # A deleted report's address can be used again.
        yield hash((address, text)), _KINDS.get(report.type, "error"), text
        address = report.previous
