"""The job that renders pictures, and measures what is in each."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.report import Json
from ...inspection.arrays import Array
from ...inspection.context import borrowed
from ...inspection.framing import EFFECT, box_corners
from ...inspection.pixels import read_pixels, tiled, write_png
from . import staging

_MAX_LISTED = 8


def render_preview(
    folder: Path,
    view: str,
    pixels: int,
    samples: int,
    subjects: Sequence[str] = (),
    frames: Sequence[int] = (),
    viewport: Json | None = None,
) -> list[Json]:
    """Writes picture.png, and returns the measurements of each view in it. `subjects`, if any, are shown alone."""
    scene: Any = bpy.context.scene
    staging.use_quick_settings(scene, samples)
    if subjects:
        _isolate(scene, set(subjects))
    sheet = _ContactSheet(scene, folder)
    if view == "FOUR_VIEWS":
        sheet.four_views(pixels // 2)
    elif view == "FRAMES":
        sheet.frames(frames, pixels, use_own_camera=bool(scene.camera) and not subjects)
    elif viewport:
        staging.match_viewport(staging.new_camera(scene), viewport)
        staging.use_studio_light(scene)
        staging.set_resolution(scene, pixels, viewport["aspect"])
        sheet.add_view("viewport")
    else:
        sheet.through_camera(pixels, is_preview=view == "PREVIEW")
    write_png(folder / "picture.png", tiled(sheet.tiles))
    return sheet.measurements


def _isolate(scene: Any, names: set[str]) -> None:
    for item in scene.objects:
        if item.type != "LIGHT" and item.name not in names:
            item.hide_render = True


class _ContactSheet:
    """Renders the views that are tiled into one picture, and measures each."""

    def __init__(self, scene: Any, folder: Path) -> None:
        self._scene, self._folder = scene, folder
        self.tiles: list[Array] = []
        self.measurements: list[Json] = []
        render = scene.render
        self._aspect = render.resolution_x / render.resolution_y

    def four_views(self, pixels: int) -> None:
        corners, camera = staging.subject_corners(self._scene), staging.new_camera(self._scene)
        staging.use_studio_light(self._scene)
        staging.set_resolution(self._scene, pixels, 1)
        for name, direction in staging.FOUR_VIEWS.items():
            staging.view_from(camera, corners, direction)
            self.add_view(name, is_captioned=True)

    def through_camera(self, pixels: int, *, is_preview: bool) -> None:
        """Renders the camera's view. A preview must show something, so it adds a camera and a light if needed."""
        scene = self._scene
        if is_preview:
            pixels = min(pixels, max(scene.render.resolution_x, scene.render.resolution_y))
        staging.set_resolution(scene, pixels, self._aspect)
        if not scene.camera:
            staging.add_overview_camera(scene, staging.subject_corners(scene))
        if is_preview and not any(item.type == "LIGHT" for item in scene.objects):
            staging.add_sun(scene)
        self.add_view("camera", is_measured=not is_preview)

    def frames(self, frames: Sequence[int], pixels: int, *, use_own_camera: bool) -> None:
        scene = self._scene
        staging.set_resolution(scene, pixels // math.ceil(math.sqrt(len(frames))), self._aspect)
        if not use_own_camera:  # One fixed camera takes in all the movement.
            reached = []
            for frame in frames:
                self._go_to(frame)
                reached.append(staging.subject_corners(scene))
            staging.add_overview_camera(scene, box_corners(np.concatenate(reached)))
            staging.use_studio_light(scene)
        for frame in frames:
            self._go_to(frame)
            self.add_view(f"frame {frame}", is_captioned=True)
        self.measurements[0]["seen_with"] = (
            "the scene's camera and light" if use_own_camera else "a camera that takes in the movement, in even light"
        )

    def _go_to(self, frame: int) -> None:
        staging.play_to(self._scene, frame, has_played=bool(self.tiles))

    def add_view(self, name: str, *, is_captioned: bool = False, is_measured: bool = True) -> None:
        if is_captioned:
            staging.caption(self._scene, name)
        self.tiles.append(self._render("PNG"))
        if is_measured:
            self.measurements.append({"view": name, **_measure(self.tiles[-1], *self._object_ids())})

    def _render(self, file_format: str) -> Array:
        settings, path = self._scene.render.image_settings, self._folder / f"tile.{file_format}"
        settings.file_format, settings.color_mode = file_format, "RGB"
        settings.color_depth = "8" if file_format == "PNG" else "32"
        bpy.ops.render.render()
        next(image for image in bpy.data.images if image.type == "RENDER_RESULT").save_render(str(path))
        return read_pixels(path)

    def _object_ids(self) -> tuple[Array, list[str]]:
        """Renders each object in a flat colour that encodes its number. Returns each pixel's number, and the names."""
        scene, layer = self._scene, bpy.context.view_layer
        objects: list[Any] = list(bpy.data.objects)
        colors = [item.color[:] for item in objects]
        for number, item in enumerate(objects, 1):
            item.color = (number % 1000, number // 1000, 0, 1)
        with (
            ExitStack() as effects,
            borrowed(layer, material_override=_flat_object_color()),
            borrowed(scene, world=None),
            borrowed(scene.render, use_stamp=False),
            borrowed(scene.cycles, samples=1, max_bounces=0, film_exposure=1, sample_clamp_direct=0),
        ):
            for item in (item for item in objects if EFFECT in item):  # In a flat colour, fog would hide everything.
                effects.enter_context(borrowed(item, hide_render=True))
            encoded = self._render("OPEN_EXR").round()
        for item, color in zip(objects, colors, strict=True):
            item.color = color
        numbers = (encoded[..., 0] + 1000 * encoded[..., 1]).astype("i8")
        return np.where((numbers <= len(objects)) & (encoded[..., 2] == 0), numbers, 0), [item.name for item in objects]


def _flat_object_color() -> Any:
    material: Any = bpy.data.materials.new("Axiom")
    material.use_nodes, material.cycles.emission_sampling = True, "NONE"
    nodes, links = material.node_tree.nodes, material.node_tree.links
    emission = nodes.new("ShaderNodeEmission")
    links.new(nodes.new("ShaderNodeObjectInfo").outputs["Color"], emission.inputs[0])
    links.new(emission.outputs[0], material.node_tree.get_output_node("ALL").inputs[0])
    return material


def _measure(picture: Array, numbers: Array, names: list[str]) -> Json:
    counts = np.bincount(numbers.ravel(), minlength=len(names) + 1)
    seen = [number for number in np.argsort(-counts).tolist() if number and counts[number]]
    listed = []
    for number in seen[:_MAX_LISTED]:
        rows, columns = np.nonzero(numbers == number)
        across, up = (columns + 0.5) / numbers.shape[1], (rows + 0.5) / numbers.shape[0]
        listed.append(
            {
                "name": names[number - 1],
                "percent": float(f"{100 * counts[number] / numbers.size:.2g}"),
                "at": [round(float(across.mean()), 2), round(float(up.mean()), 2)],
                "color": "#" + "".join(f"{round(part * 255):02x}" for part in picture[rows, columns, :3].mean(axis=0)),
            }
        )
    more = {"smaller_objects": len(seen) - _MAX_LISTED} if len(seen) > _MAX_LISTED else {}
    return {"brightness": round(float(picture[..., :3].mean()), 2), "objects": listed, **more}
