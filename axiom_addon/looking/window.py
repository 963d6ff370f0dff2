"""Pictures of what Blender's window shows."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...core.report import Json
from ..execution.context import in_area
from ..inspection.screen import largest_area
from .pixels import write_png

# These can show keys, other people's files or what was typed into Python.
_PRIVATE_EDITORS = ("PREFERENCES", "FILE_BROWSER", "CONSOLE", "INFO")


def viewport_area() -> Any:
    if not (found := largest_area()):
        raise AxiomError("No 3D viewport is open. Use the view FOUR_VIEWS or CAMERA.")
    return found[1]


def describe_viewport() -> Json | None:
    """What a render needs to match it. None while it looks through the camera."""
    area = viewport_area()
    space, view = area.spaces.active, area.spaces.active.region_3d
    if view.view_perspective == "CAMERA":
        return None
    matrix = view.view_rotation.to_matrix().to_4x4()
    matrix.translation = view.view_location + matrix.col[2].xyz * view.view_distance
    return {
        "matrix": [list(row) for row in matrix],
        "is_perspective": view.view_perspective == "PERSP",
        "lens": space.lens,
        "distance": view.view_distance,
        "clip": [space.clip_start, space.clip_end],
        "aspect": area.width / area.height if area.height else 1.5,
    }


def draw_viewport(path: Path, pixels: int) -> None:
    """Drawn afresh and without the sidebar, in the artist's own shading and overlays."""
    import gpu

    area = viewport_area()
    space, region = area.spaces.active, next(region for region in area.regions if region.type == "WINDOW")
    width, height = (
        max(1, side * pixels // max(region.width, region.height)) for side in (region.width, region.height)
    )
    context, view = bpy.context, space.region_3d
    surface: Any = gpu.types.GPUOffScreen(width, height)
    try:
        matrices = (view.view_matrix, view.window_matrix)
        surface.draw_view3d(context.scene, context.view_layer, space, region, *matrices, do_color_management=True)
        content = surface.texture_color.read()
        content.dimensions = width * height * 4
        colors = np.array(content, "f4").reshape(height, width, 4) / 255
    finally:
        surface.free()
    write_png(path, colors)


def capture_editor(path: Path, editor: str | None) -> str:
    """Returns the editor's own name for its type."""
    if bpy.app.background:
        raise AxiomError("This Blender has no window, and so no editors. The other views work without one.")
    areas = [area for window in bpy.data.window_managers[0].windows for area in window.screen.areas]
    kinds = sorted({area.ui_type for area in areas if area.type not in _PRIVATE_EDITORS})
    wanted = (editor or "").strip().replace(" ", "_").casefold()
    matching = [
        area.ui_type
        for area in areas
        if area.ui_type in kinds and wanted in (area.type.casefold(), area.ui_type.casefold())
    ]
    if not (found := matching and largest_area(matching[0])):
        raise AxiomError(f"editor must be one of those that are open: {', '.join(kinds)}.")
    with in_area(*found):
        bpy.ops.screen.screenshot_area(filepath=str(path), check_existing=False)
    return str(matching[0])
