"""Finding motion that is in no action, by looking at the scene in a few frames."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ...inspection.animation import moves_by_itself
from .clips import find_clips
from .contents import drawn, rigs_of, shape_keys_of

# Uneven, so that a loop does not look still.
_SAMPLED_SHARES = (0, 0.13, 0.41, 0.77, 1)
_STILL_MODIFIERS = ("SUBSURF", "MIRROR", "BEVEL", "SOLIDIFY", "TRIANGULATE", "WEIGHTED_NORMAL", "EDGE_SPLIT")
_SIMULATIONS = ("CLOTH", "SOFT_BODY", "FLUID")
_SAMPLED_VERTICES = 50


def moving_without_keys(items: list[Any]) -> set[Any]:
    """The objects that physics, a constraint, a driver or a parent that is not among them moves."""
    exported, keyed = set(items), {use.owner for uses in find_clips(items).values() for use in uses}
    unkeyed = [item for item in items if item not in keyed]
    movable = [item for item in unkeyed if moves_by_itself(item) or (item.parent and item.parent not in exported)]

    def places() -> dict[Any, Any]:
        return {item: np.array(item.matrix_local if item.parent in exported else item.matrix_world) for item in movable}

    # A simulation does not follow jumps between frames.
    simulated = {item for item in unkeyed if item.rigid_body and item.rigid_body.type == "ACTIVE"}
    return simulated | (_changing(places) if movable else set())


def deforming(items: list[Any]) -> set[Any]:
    """The objects whose modifiers give another shape, or other instances, from frame to frame."""
    loose = [item for item in items if not (rigs_of(item) or shape_keys_of(item))]
    deformable = [item for item in loose if any(entry.type not in _STILL_MODIFIERS for entry in item.modifiers)]

    def shapes() -> dict[Any, Any]:
        sums = {item: np.zeros((4, 4)) for item in deformable}
        for owner, instance in drawn(deformable):
            if instance.is_instance:
                sums[owner] += owner.matrix_world.inverted_safe() @ instance.matrix_world
            if instance.object.original == owner and instance.object.type == "MESH":
                vertices = instance.object.data.vertices
                for number in range(0, len(vertices), 1 + len(vertices) // _SAMPLED_VERTICES):
                    sums[owner][3, :3] += np.square(vertices[number].co)
        return sums

    simulated = {item for item in items if any(entry.type in _SIMULATIONS for entry in item.modifiers)}
    return simulated | (_changing(shapes) if deformable else set())


def _changing(measure: Callable[[], dict[Any, Any]]) -> set[Any]:
    scene: Any = bpy.context.scene
    frame, samples = scene.frame_current, []
    for share in _SAMPLED_SHARES:
        scene.frame_set(round(scene.frame_start + share * (scene.frame_end - scene.frame_start)))
        samples.append(measure())
    scene.frame_set(frame)
    first, *others = samples
    return {item for item in first for other in others if not np.allclose(first[item], other[item], 1e-4, 1e-4)}
