"""Simulations that have been played but not baked. Their caches are in no file, and undo empties some of them."""

import time
from typing import Any

import bpy
import numpy as np

from ..inspection.layout import Layout

_MODIFIERS = ("CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "DYNAMIC_PAINT")
_NODES = ("SIMULATION_OUTPUT", "BAKE")


def has_simulations() -> bool:
    return (
        any(scene.rigidbody_world for scene in bpy.data.scenes)
        or any(modifier.type in _MODIFIERS for item in bpy.data.objects for modifier in item.modifiers)
        or any(node.type in _NODES for group in bpy.data.node_groups for node in group.nodes)
    )


def has_caches_on_disk() -> bool:
    """Whether going to another frame may write files, or delete them."""
    worlds = [scene.rigidbody_world for scene in bpy.data.scenes]
    modifiers: list[Any] = [modifier for item in bpy.data.objects for modifier in item.modifiers]
    if any(modifier.type == "FLUID" and modifier.fluid_type == "DOMAIN" for modifier in modifiers):
        return True
    holders = [*filter(None, worlds)]
    for modifier in (modifier for modifier in modifiers if modifier.type in _MODIFIERS):
        canvas = getattr(modifier, "canvas_settings", None)
        holders += canvas.canvas_surfaces if canvas else [getattr(modifier, "particle_system", modifier)]
    caches = filter(None, (getattr(holder, "point_cache", None) for holder in holders))
    return any(cache.use_disk_cache or cache.use_external for cache in caches)


def out_of_place(played: Layout) -> list[str]:
    """The names of the simulated objects whose place or evaluated shape is not as in `played`."""
    now = Layout()
    _, old, new = np.intersect1d(played.uids, now.uids, True, return_indices=True)
    rows = new[played.differs(old, now, new)]
    items = now.items() if len(rows) else []
    return [item.name for item in (items[row] for row in rows) if _may_be_simulated(item)]


def _may_be_simulated(item: Any) -> bool:
    return bool(item.rigid_body) or any(modifier.type in (*_MODIFIERS, "NODES") for modifier in item.modifiers)


def play_again(seconds: float) -> None:
    """Plays the scene from its start up to the present frame, for at most this long."""
    scene: Any = bpy.context.scene
    present, subframe, ends_at = scene.frame_current, scene.frame_subframe, time.monotonic() + seconds
    world = scene.rigidbody_world
    for frame in range(min(scene.frame_start, world.point_cache.frame_start if world else present), present):
        if time.monotonic() < ends_at:
            scene.frame_set(frame)
    scene.frame_set(present, subframe=subframe)
