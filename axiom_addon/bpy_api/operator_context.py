"""Why an operator would not run: Blender says only that the context is incorrect."""

from contextlib import suppress
from typing import Any

import bpy

_OBJECT_TYPES = {
    "mesh": "MESH",
    "uv": "MESH",
    "armature": "ARMATURE",
    "pose": "ARMATURE",
    "curve": "CURVE",
    "font": "FONT",
    "lattice": "LATTICE",
    "mball": "META",
}
# Entering these can take seconds and starts an undo history of its own, so they are not tried.
_UNTRIED_MODES = {"sculpt": "'SCULPT'", "paint": "'WEIGHT_PAINT', 'VERTEX_PAINT' or 'TEXTURE_PAINT'"}
_EDITORS = {
    "node": "tree.nodes and tree.links",
    "graph": "the F-curves' keyframe_points",
    "action": "the F-curves' keyframe_points",
    "nla": "animation_data.nla_tracks",
    "sequencer": "scene.sequence_editor",
    "outliner": "bpy.data (orphans_purge, batch_remove) and the collections",
    "image": "bpy.data.images",
    "material": "bpy.data.materials",
}


def needs_of(dotted: str) -> str:
    """Returns a hint that says what the operator needs in order to run.

    This may change the mode to find out, so call it only in a step that is about to be rolled back.
    """
    family, name = dotted.split(".")[2:4]
    layer: Any = bpy.context.view_layer
    active, wanted = layer.objects.active, _OBJECT_TYPES.get(family)
    activate = "bpy.context.view_layer.objects.active = obj, and obj.select_set(True)"
    if family in _EDITORS:
        return f"{dotted} works only in its own editor. Change {_EDITORS[family]} directly."
    mode = f", in {'POSE' if family == 'pose' else 'EDIT'} mode" if wanted else ""
    if active is None:
        kind = f"{wanted} object" if wanted else "object"
        return f"{dotted} needs an active {kind}{mode}, and there is none: {activate}."
    state = f"The active object is {active.name!r}, of type {active.type}, in {active.mode} mode."
    if not active.visible_get():
        return f"{state} It is hidden: obj.hide_set(False), and obj.hide_viewport = False."
    if wanted and active.type != wanted:
        return f"{state} {dotted} needs one of type {wanted}{mode}: {activate}."
    if needed := _UNTRIED_MODES.get(family) or _mode_that_works(getattr(getattr(bpy.ops, family), name), active):
        return f"{state} {dotted} needs bpy.ops.object.mode_set(mode={needed}) first."
    return f"{state} {dotted} works in none of its modes, so it needs another object, a selection or other data."


def _mode_that_works(operator: Any, active: Any) -> str | None:
    for mode in [mode for mode in ("OBJECT", "EDIT", "POSE") if mode != active.mode]:
        with suppress(RuntimeError, TypeError):
            bpy.ops.object.mode_set(mode=mode)
            if operator.poll():
                return repr(mode)
    return None
