"""Reads the log of a Blender before 5.2, whose Python API has no `WindowManager.reports`, straight from memory.

The only other way there is Copy in the Info editor, which would replace what the artist has on the clipboard.
"""

import ctypes
import os
from collections.abc import Iterator
from typing import Any

import bpy

# For each version: where wmWindowManager has its `runtime` pointer, and where that struct has its list of reports.
_OFFSETS = {
    (4, 2): (1448, 8),
    (4, 3): (1448, 8),
    (4, 4): (1448, 8),
    (4, 5): (1432, 8),
    (5, 0): (1472, 24),
    (5, 1): (1472, 24),
}
# Blender's flags for the kinds of report. Every higher flag is a kind of error.
_KINDS = {1: "debug", 2: "info", 4: "operator", 8: "property", 16: "warning"}
# Blender prints errors and stores information. Finding these two levels shows that the list is where it should be.
_LEVELS = (32, 2)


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


class _ReportList(ctypes.Structure):
    _fields_ = (
        ("first", ctypes.c_void_p),
        ("last", ctypes.c_void_p),
        ("print_level", ctypes.c_int),
        ("store_level", ctypes.c_int),
    )


def copy_of(kind: Any, address: int) -> Any:
    """None for a bad address. The system makes the copy, through a pipe, and so gives an error in place of a crash."""
    try:
        reading, writing = os.pipe()
        with open(reading, "rb", buffering=0) as source, open(writing, "wb", buffering=0) as sink:
            size = sink.write(kind.from_address(address))
            return kind.from_buffer_copy(source.read(size))
    except (OSError, ValueError):
        return None


def read_reports(manager: Any) -> Iterator[tuple[int, str, str]]:
    """Each report's key, kind and text, newest first. Nothing, in a build whose memory is laid out otherwise."""
    if not (offsets := _OFFSETS.get(bpy.app.version[:2])):
        return
    runtime = copy_of(ctypes.c_void_p, manager.as_pointer() + offsets[0])
    reports = copy_of(_ReportList, runtime.value + offsets[1]) if runtime else None
    address = reports.last if reports and (reports.print_level, reports.store_level) == _LEVELS else None
    while address:
        report = _Report.from_address(address)
        text = (report.message or b"").decode(errors="replace")
        # A deleted report's address can be used again.
        yield hash((address, text)), _KINDS.get(report.type, "error"), text
        address = report.previous
