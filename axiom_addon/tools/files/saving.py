"""Blender's own files."""

from typing import Annotated

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ..registry import tool


@tool("writes")
def save_file(path: Annotated[str, "a relative path starts at the open file's folder"]) -> Json:
    """Save a copy of the scene as a .blend file. The open file stays the open one. The user is asked before a file
    is overwritten, or written to a place that they did not name."""
    call = current_call()
    if not path.lower().endswith(".blend"):
        raise AxiomError(f"save_file writes .blend files, and {path!r} does not end in .blend.")
    target = call.permitted_path(path, writing=True)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(target), copy=True, check_existing=False)
    except (OSError, RuntimeError) as error:
        raise AxiomError(f"Could not save {target}: {error}") from None
    if call.needs_checkpoint:
        call.beyond_undo.add(f"the file {target}")
    return {"path": str(target), "bytes": target.stat().st_size}
