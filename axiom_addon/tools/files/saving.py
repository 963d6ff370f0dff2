"""Saving, opening and starting .blend files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.home import PACKAGE_NAME
from ....core.report import Json
from ....safety import rules
from ....safety.approval import Approval
from ....safety.policy import Blocked, Policy, Rule, Violation
from ...execution.call import Call, current_call
from ...execution.recovery import RecoveryCopy
from ...execution.registry import free, note, tool
from ...inspection.blend_copy import WorkingCopy, save_copy
from ...inspection.context import borrowed, user_activity
from ...inspection.description import some_names
from ..common.paths import PathArgument, file_to_read, file_to_write

OPENING_VARIABLE = "AXIOM_ALLOW_OPENING_FILES"
_OPENING_IS_OFF = Rule(
    rules.SESSION.id,
    "would close the open file, which the user has not allowed",
    f"They can turn on Allow Opening Files in Axiom's preferences, or set {OPENING_VARIABLE}=1. "
    "import_file brings in objects from a .blend.",
)


@tool("writes", cost=free)
def save_file(path: PathArgument) -> Json:
    """Save a copy of the scene as a .blend file, such as a backup. The open file stays the open one. The user is asked
    before a file is overwritten, or written to a place that they did not name."""
    if not path.lower().endswith(".blend"):
        raise AxiomError(f"save_file writes .blend files, and {path!r} does not end in .blend.")
    target = file_to_write(path)
    written = current_call().request.written
    preferences: Any = bpy.context.preferences
    # A backup of the request's own file would push out the .blend1 of the file that was there before.
    backups = 0 if target in written else preferences.filepaths.save_version
    try:
        with borrowed(preferences.filepaths, save_version=backups):
            for warning in save_copy(target):
                current_call().warn("not_saved", target.name, warning)
    except RuntimeError as error:
        raise AxiomError(f"Could not save {target}: {error}") from None
    written.add(target)
    return {"path": str(target), "bytes": target.stat().st_size}


def _check_allowed(call: Call, **_: object) -> None:
    if call.request.permissions.policy is Policy.READ_ONLY:
        raise Blocked(Violation(rules.READ_ONLY, "Opening a file"))
    preferences: Any = bpy.context.preferences
    addon = preferences.addons.get(PACKAGE_NAME)
    if os.environ.get(OPENING_VARIABLE) != "1" and not (addon and addon.preferences.allow_opening_files):
        raise Blocked(Violation(_OPENING_IS_OFF, "That"))
    call.writes = True


@tool("destroys", preflight=_check_allowed)
def open_file(path: PathArgument) -> Json:
    """Close the current scene and open another .blend project in its place. It is off until the user allows it, and
    undo cannot take it back, but unsaved work is kept in a recovery copy. Call it alone."""
    source = file_to_read(path, 2**40)
    with _leaving_this_file() as result:
        try:
            bpy.ops.wm.open_mainfile(filepath=str(source), load_ui=False, use_scripts=False)
        except RuntimeError as error:
            current_call().warn_if_newer(source)
            raise AxiomError(f"Blender cannot open {source}: {str(error).removeprefix('Error: ').strip()}") from None
    return {"path": bpy.data.filepath, **result}


@tool("destroys", preflight=_check_allowed)
def new_file(empty: bool = False) -> Json:
    """Close the current scene and start over from scratch with a fresh one, blank if `empty`. It is off until the user
    allows it, and undo cannot take it back, but unsaved work is kept in a recovery copy. Call it alone."""
    with _leaving_this_file() as result:
        bpy.ops.wm.read_homefile(load_ui=False, use_empty=empty)
    return result


@contextmanager
def _leaving_this_file() -> Iterator[Json]:
    """Wraps the closing of the open file: asks about unsaved work, keeps a recovery copy, and fills in the result."""
    call = current_call()
    result: Json = {}
    call.require_alone("Opening a file")
    if activity := user_activity():
        raise AxiomError(f"Blender is busy with {activity}, so nothing was done. Try again when it has finished.")
    # Blender does not count a script's edits as unsaved, so a copy is made even if `is_dirty` is false.
    recovery = RecoveryCopy(WorkingCopy(is_recoverable=True), call.request.options.recovery_limit_mb, is_wanted=True)
    try:
        has_paint = any(image.is_dirty for image in bpy.data.images)
        if has_paint or not recovery.path:
            lost = "unsaved paint" if recovery.path else "unsaved work, since no recovery copy could be made"
            call.require(Approval(f"Close this file, and lose any {lost}?", bpy.data.filepath or "Untitled"))
        elif bpy.data.is_dirty and not bpy.app.background:
            call.require(Approval("Close this file unsaved? A recovery copy is kept.", bpy.data.filepath or "Untitled"))
        yield result
        recovery.keep()
    finally:
        recovery.discard_if_unneeded()
    call.request.steps.clear()
    call.request.recovery = None
    if recovery.path:
        call.report.audit.recovery_copy = str(recovery.path)
        note(f"The scene that was open is kept in {recovery.path}.")
    result |= {"objects": some_names(bpy.data.objects), "count": len(bpy.data.objects)}
