"""The size of a character at rest. Its size in a pose is no guide to its height, or to where its feet are."""

from contextlib import ExitStack
from typing import Any

import numpy as np

from ...core.report import Json
from .arrays import Array, read_all
from .context import borrowed
from .dependencies import with_dependents
from .other_frames import is_simulated
from .space import evaluate, extent, world_box


def are_posed(rig: Any) -> Array:
    """Whether each pose bone was away from its rest pose when the rig was last evaluated, whatever the cause."""
    bones = rig.pose.bones if rig.pose else ()
    if not bones or len(bones) != len(rig.data.bones):
        return np.zeros(len(bones), "?")
    rows = dict(zip(rig.data.bones.keys(), range(len(bones)), strict=True))
    order = [rows[name] for name in bones.keys()]  # noqa: SIM118 - a Blender collection yields its values.
    rest = read_all(rig.data.bones, "matrix_local", "f4", 16)[order]
    change = np.abs(read_all(bones, "matrix", "f4", 16) - rest).reshape(-1, 4, 4)
    lengths = read_all(rig.data.bones, "length", "f4").ravel()[order]
    posed: Array = (change[:, :3].max(axis=(1, 2)) > 5e-3) | (change[:, 3].max(axis=1) > 5e-3 * lengths)
    return posed


def posing_rigs(items: list[Any]) -> list[Any]:
    """The rigs that deform or carry any of the objects, and that are in a pose."""
    rigs: set[Any] = set()
    for item in items:
        skins = (entry for entry in item.modifiers if entry.type == "ARMATURE" and entry.show_viewport)
        rigs.update(entry.object for entry in skins if entry.show_in_editmode or item.mode != "EDIT")
        while item.parent:
            rigs.add(item.parent if item.parent_type == "BONE" else None)
            item = item.parent
    return [rig for rig in rigs if rig and are_posed(rig).any()]


def rest_extent(items: list[Any]) -> Json:
    """The fields to add to the objects' extent. There are none unless a rig poses them."""
    if not (rigs := posing_rigs(items)):
        return {}
    # Leaving the pose would empty a simulation's cache.
    if any(map(is_simulated, with_dependents(rigs))):
        return {"posed": True}
    with ExitStack() as stack:
        stack.callback(evaluate)
        for rig in rigs:
            stack.enter_context(borrowed(rig.data, pose_position="REST"))
        box = world_box(items)
    return {"posed": True, "at_rest": extent(*box)} if box else {}
