"""Blender data apart from the open file, so that neither undo nor the user ever sees it."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

# Blender's context manager, the variable that holds the data, and the argument of `getrefcount`.
_REFERENCES = 3


@contextmanager
def scratch_data() -> Iterator[Any]:
    """Use this in place of `bpy.data.temp_data()`.

    In Blender 4 that hands out its data without counting the reference. Python then frees the object too early and
    later writes to its memory, which crashes Blender long afterwards, in unrelated code.
    """
    data: Any = bpy.data
    fonts = set(data.fonts)
    try:
        with data.temp_data() as scratch:
            if sys.getrefcount(scratch) < _REFERENCES:
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(scratch))
            yield scratch
    finally:
        for font in set(data.fonts) - fonts:  # String to Curves loads its font into the open file all the same.
            data.fonts.remove(font)
