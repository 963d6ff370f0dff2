"""The pose that the open file shows. Its copy opens at the keyed values, and without unbaked simulations."""

from typing import Any

import bpy
import numpy as np

from ....core.report import Json
from ...inspection.dependencies import with_inputs
from ...inspection.meshes import evaluated
from ...inspection.other_frames import is_simulated, telling_frames
from ...inspection.space import world_box
from ..rendering.staging import play_to
from ..rendering.unsaved_values import hold_unkeyed_values, unkeyed_values
from .losses import Losses


def shown_pose(items: list[Any]) -> Json:
    """In the open file. An object that Blender does not evaluate shows no pose, and has the values of any frame."""
    live = [item for item in with_inputs(items) if evaluated(item) != item and not item.library]
    # An export draws an instancer as a render does, and a mesh as it is outside Edit Mode.
    comparable = {item for item in live if item.visible_get() and not item.is_instancer and item.mode != "EDIT"}
    moving = (item for item in items if item in comparable and (is_simulated(item) or telling_frames([item])))
    boxes = {item.name: np.array(box).tolist() for item in moving if (box := world_box([item]))}
    return {"boxes": boxes, "unkeyed": unkeyed_values(live)}


def take_pose(pose: Json, objects: dict[str, Any], losses: Losses, *, is_animated: bool) -> None:
    """In the copy, whose `objects` are given by their names in the open file. What stays elsewhere is a loss."""
    scene: Any = bpy.context.scene
    if any(is_simulated(objects[name]) for name in _elsewhere(pose["boxes"], objects)):
        play_to(scene, scene.frame_current, has_played=False)
    if is_animated and pose["unkeyed"]:
        reason = "They have no keyframe, so the clips replace them. Insert keyframes, or set animation to false."
        losses.add("unkeyed changes", (f"{name}: {path}" for name, _, path, _ in pose["unkeyed"]), reason)
    else:
        hold_unkeyed_values(pose["unkeyed"], objects)
    reason = "The file has them as playing up to this frame does. Key their changes, or bake their simulation."
    losses.add("pose", _elsewhere(pose["boxes"], objects), reason)


def _elsewhere(boxes: Json, objects: dict[str, Any]) -> list[str]:
    bpy.context.evaluated_depsgraph_get()
    now = {name: world_box([objects[name]]) or 0 for name in boxes}
    return [name for name, box in boxes.items() if not np.allclose(now[name], box, atol=1e-3 * np.ptp(box, 0).max())]
