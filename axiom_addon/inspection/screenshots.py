"""Pictures of what Blender's window shows."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...core.report import Json
from .arrays import Array
from .context import in_area
from .pixels import read_pixels, write_png
from .screen import largest_area

# These can show keys, other people's files or what was typed into Python.
_PRIVATE_EDITORS = ("PREFERENCES", "FILE_BROWSER", "CONSOLE", "INFO")


def viewport_area() -> Any:
    if not (found := largest_area()):
        raise AxiomError("No 3D viewport is open. Use the view FOUR_VIEWS or CAMERA.")
    return found[1]


def describe_viewport() -> Json | None:
    """What a render needs in order to match the viewport. None while the viewport looks through the camera."""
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
    """Draws the viewport into a PNG, without the sidebar, in the artist's own shading and overlays."""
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
        colors = _as_pixels(surface.texture_color.read(), width, height)
    finally:
        surface.free()
    write_png(path, colors)


def capture_editor(path: Path, editor: str | None) -> str:
    """Saves a picture of an editor, and returns Blender's name for that editor's type."""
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
    write_png(path, _screenshot(path, *found) if found[1].type == "IMAGE_EDITOR" else _redraw_and_read(*found))
    return str(matching[0])


def _screenshot(path: Path, window: Any, area: Any) -> Array:
    """Reads the screen. Only for the editor whose picture and overlays are combined nowhere else."""
    with in_area(window, area):
        bpy.ops.screen.screenshot_area(filepath=str(path), check_existing=False)
    if not (pixels := read_pixels(path))[..., :3].any():
        path.unlink()
        raise AxiomError("This graphics driver does not let Blender read the Image Editor from the screen.")
    return pixels


def _redraw_and_read(window: Any, area: Any) -> Array:
    """Redraws the area and reads its buffer.

    Blender's own screenshot reads the screen, which gives black on some drivers and misses the latest change.
    """
    import gpu

    pictures = []

    def read() -> None:
        region: Any = bpy.context.region
        if bpy.context.area == area:
            surface: Any = gpu.state.active_framebuffer_get()
            content = surface.read_color(0, 0, region.width, region.height, 4, 0, "UBYTE")
            pictures.append(_as_pixels(content, region.width, region.height))

    space = type(area.spaces.active)
    handler = space.draw_handler_add(read, (), "WINDOW", "POST_PIXEL")
    try:
        with in_area(window, area):
            area.tag_redraw()
            bpy.ops.wm.redraw_timer(type="DRAW", iterations=1)
    finally:
        space.draw_handler_remove(handler, "WINDOW")
    if not pictures:
        raise AxiomError("That editor could not be drawn. Its window may be minimised.")
    return pictures[-1]


def _as_pixels(content: Any, width: int, height: int) -> Array:
    content.dimensions = width * height * 4
    pixels: Array = np.array(content, "f4").reshape(height, width, 4) / 255
    return pixels
