"""Pictures of a scene before and after a step, from one place. It runs only in a second Blender."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.report import Changes
from ...inspection.arrays import Array
from ...inspection.framing import box_corners
from ...inspection.layout import Layout
from . import staging
from .previews import render_preview

_PIXELS, _SAMPLES, _ASPECT = 512, 6, 4 / 3
# How much of its surroundings is shown with what changed.
_ZOOM_OUT = 1.25

Boxes = dict[str, Array]


def boxes_now() -> Boxes:
    """The lowest and the highest corner of each object that has a shape."""
    layout = Layout(is_exact=True)
    boxes = zip(layout.items(), np.stack(layout.boxes, axis=1), layout.has_geometry, strict=True)
    return {item.name: box for item, box, has_geometry in boxes if has_geometry}


def region_to_show(changes: Changes, before: Boxes) -> Array | None:
    """The corners of a box around what changed, then and now. None if only the scene's camera would show it."""
    scene: Any = bpy.context.scene
    is_of_light = {"LIGHT", "CAMERA"} & set(changes.types.values()) or _names_any(changes, ("World: ", "Scene: "))
    changed = [boxes[name] for boxes in (before, boxes_now()) for name in changes.types if name in boxes]
    if is_of_light and scene.camera and not changed:
        return None
    corners = box_corners(np.concatenate(changed)) if changed else staging.subject_corners(scene)
    centre = corners.mean(axis=0)
    region: Array = centre + (corners - centre) * (_ZOOM_OUT if changed else 1)
    return region


def _names_any(changes: Changes, prefixes: Collection[str]) -> bool:
    return any(label.startswith(tuple(prefixes)) for label in changes.labels())


def render(path: Path, region: Array | None) -> None:
    """This sets the scene up for the picture, and leaves it so."""
    scene: Any = bpy.context.scene
    if region is not None:
        scene.render.resolution_percentage = 100
        staging.set_resolution(scene, _PIXELS, _ASPECT)
        staging.add_overview_camera(scene, region)
        staging.use_studio_light(scene)
    render_preview(path.parent, "PREVIEW", _PIXELS, _SAMPLES)
    (path.parent / "picture.png").replace(path)
