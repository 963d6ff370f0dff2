"""Objects that will not be in the picture: in no scene, outside the camera, or unlit."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np

from ..inspection.datablocks import session_uids
from ..inspection.layout import type_codes
from ..inspection.screen import View
from ..inspection.shading import color_sockets, emission, uses_nodes
from .registry import Fault, check
from .step import StepChanges, is_shown
from .wording import listed, quoted

# The factory world is 0.05, and leaves a render nearly black.
_LEAST_WORLD_BRIGHTNESS = 0.1


@check("unlinked_object")
def unlinked_object(step: StepChanges) -> Iterator[Fault]:
    others = [scene for scene in bpy.data.scenes if scene != bpy.context.scene]
    in_scenes = set(step.layout.uids).union(*(session_uids(scene.objects) for scene in others))
    suspects = (step.new_uids | (step.baseline.in_scenes if step.baseline else frozenset())) - in_scenes
    uids = session_uids(bpy.data.objects)
    pairs = () if suspects.isdisjoint(uids) else zip(uids, bpy.data.objects, strict=True)
    lost = [item for uid, item in pairs if uid in suspects and not (item.use_fake_user or item.library)]
    users = bpy.data.user_map(subset=[*lost, *bpy.data.collections]) if lost else {}

    def is_used(datablock: Any) -> bool:
        """Whether something uses the datablock, such as a modifier or an emitter of instances or particles."""
        return datablock.use_fake_user or any(
            is_used(user) if isinstance(user, bpy.types.Collection) else getattr(user, "parent", None) != datablock
            for user in users[datablock]
            if user != datablock and not isinstance(user, bpy.types.Scene)
        )

    for item in step.paced(lost):
        if not is_used(item):
            collections = [user for user in users[item] if isinstance(user, bpy.types.Collection)]
            remedy = (
                f"Its collection {quoted(collections[0])} is not linked: call scene.collection.children.link on that"
                if collections
                else "Call bpy.context.collection.objects.link on it"
            )
            yield Fault(item, f"{quoted(item)} is in no scene, so it cannot be seen. {remedy}.")


@check("outside_camera")
def outside_camera(step: StepChanges) -> Iterator[Fault]:
    scene: Any = bpy.context.scene
    if not (view := View.of_camera()):
        return
    rows = step.placed_rows
    outside = [step.objects[row] for row in rows[view.shares(step.layout, rows) < 0]]
    if outside := list(filter(is_shown, step.paced(outside))):
        where = f"Outside the view of the camera {quoted(view.name)} at frame {scene.frame_current}"
        message = f"{where}: {listed(outside)}. It matters only for renders."
        yield Fault(outside[0], message, severity="info")
    everything = np.flatnonzero(step.layout.has_geometry) if step.has_changed(scene.camera) else rows[:0]
    if not outside and len(everything) and (view.shares(step.layout, everything) < 0).all():
        message = f"The camera {quoted(view.name)} sees no object. It looks along its own -Z axis."
        yield Fault(scene.camera, message, severity="info")


def _world_gives_light(world: Any) -> bool:
    if not (world and uses_nodes(world)):
        return bool(world and max(world.color) >= _LEAST_WORLD_BRIGHTNESS)
    return any(
        socket.is_linked
        or max(socket.default_value[:3]) * socket.node.inputs[1].default_value >= _LEAST_WORLD_BRIGHTNESS
        for socket in color_sockets(world)
    )


@check("no_light")
def no_light(step: StepChanges) -> Iterator[Fault]:
    scene: Any = bpy.context.scene
    light = type_codes()["LIGHT"]
    lights = [step.objects[row] for row in np.flatnonzero(step.layout.types == light)]
    if any(item.data.energy > 0 and not item.hide_render for item in lights):
        return
    lost_a_light = step.baseline and (step.baseline.layout.types == light).sum() > len(lights)
    is_relevant = lost_a_light or any(step.has_changed(item) or step.has_changed(item.data) for item in lights)
    if not (is_relevant or any(step.is_new(step.objects[row]) for row in step.placed_rows)):
        return
    if scene.render.engine == "BLENDER_WORKBENCH" or _world_gives_light(scene.world):
        return
    if not any(material.users and emission(material) for material in step.paced(bpy.data.materials)):
        message = "The scene has no light, glowing material or bright world, so a render would be dark."
        yield Fault(scene, message, severity="info")
