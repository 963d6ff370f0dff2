"""Evaluating a few objects at other frames, apart from the scene.

Changing the scene's own frame would evaluate all of it, and would cost the artist poses that are not yet keyed.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from .animation import action_strips, keyed_curves
from .context import forget_freed_scene
from .dependencies import with_inputs

SIMULATIONS = ("CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT", "FLUID")
_USING_TIME = ("NODES", "WAVE", "BUILD", "OCEAN", "MESH_CACHE", "MESH_SEQUENCE_CACHE")
# Uneven, so that a loop is not caught in the same pose each time.
_SHARES_OF_A_RANGE = (0, 0.37, 0.71, 1)
_MAX_FRAMES = 8


def is_simulated(item: Any) -> bool:
    """Whether a simulation shapes the object. Its cache must not be disturbed by a jump to another frame."""
    inputs = with_inputs([item])
    modifiers = (modifier for other in inputs for modifier in other.modifiers)
    is_falling = any(other.rigid_body and other.rigid_body.type == "ACTIVE" for other in inputs)
    return is_falling or any(
        entry.type in SIMULATIONS or (entry.type == "NODES" and entry.bakes) for entry in modifiers
    )


def telling_frames(items: list[Any]) -> list[int]:
    """A few frames from across the animation that moves or shapes the objects. Empty if they stand still."""
    scene: Any = bpy.context.scene
    ranges = set()
    for item in with_inputs(items):
        if any(modifier.type in _USING_TIME for modifier in item.modifiers):
            ranges.add((scene.frame_start, scene.frame_end))
        for owner in (item, item.data, getattr(item.data, "shape_keys", None)):
            if not (animation := getattr(owner, "animation_data", None)):
                continue
            if keyed_curves(owner):
                ranges.add(tuple(animation.action.curve_frame_range))
            if animation.drivers:
                ranges.add((scene.frame_start, scene.frame_end))
            for track in (track for track in animation.nla_tracks if not track.mute):
                ranges.update((strip.frame_start, strip.frame_end) for strip in action_strips(track.strips))
    frames = sorted({round(start + share * (end - start)) for start, end in ranges for share in _SHARES_OF_A_RANGE})
    if len(frames) <= _MAX_FRAMES:
        return frames
    return [frames[index * (len(frames) - 1) // (_MAX_FRAMES - 1)] for index in range(_MAX_FRAMES)]


@contextmanager
def graphs_at(frames: Sequence[float], items: list[Any]) -> Iterator[Iterator[Any]]:
    """Gives a dependency graph for each frame in turn. Such a graph is not active, so it writes nothing back."""
    if not (frames and items):
        yield iter(())
        return
    own: Any = bpy.context.scene
    scene: Any = bpy.data.scenes.new("Axiom: other frames")

    def graph_at(frame: float) -> Any:
        scene.frame_set(int(frame // 1), subframe=frame % 1)
        return scene.view_layers[0].depsgraph

    try:
        scene.render.fps, scene.render.fps_base = own.render.fps, own.render.fps_base
        for item in items:
            scene.collection.objects.link(item)
        yield map(graph_at, frames)
    finally:
        bpy.data.scenes.remove(scene)
        forget_freed_scene()
