"""Saving a copy of the open file."""

from pathlib import Path

import bpy


def save_copy(path: Path, *, uncompressed: bool = False) -> None:
    """The open file keeps its path and its unsaved state. Raises RuntimeError if Blender cannot write the copy.

    Axiom's own copies are `uncompressed`, which is quicker. A copy for the user follows Blender's preference.
    """
    if uncompressed:
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, check_existing=False, compress=False)
    else:
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, check_existing=False)
