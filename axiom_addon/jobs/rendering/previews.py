"""The job that renders pictures, and measures what is in each."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.report import Json
from ...inspection.arrays import Array
from ...inspection.framing import box_corners
from ...inspection.pixels import tiled, write_png
from . import staging
from .stills import object_numbers, render_pixels
from .unsaved_values import hold_driven_values

_MAX_LISTED = 8


def render_preview(
    folder: Path,
    view: str,
    pixels: int,
    samples: int,
    subjects: Sequence[str] = (),
    frames: Sequence[int] = (),
    viewport: Json | None = None,
    denoises: bool = False,
    driven: Json | None = None,
) -> list[Json]:
    """Writes picture.png, and returns the measurements of each view in it. `subjects`, if any, are shown alone."""
    scene: Any = bpy.context.scene
    hold_driven_values(driven or {})
    staging.use_quick_settings(scene, samples)
    if denoises:
        staging.denoise(scene)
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
        self._seen: set[str] = set()
        render = scene.render
        self._aspect = render.resolution_x / render.resolution_y

    def four_views(self, pixels: int) -> None:
        corners, camera = staging.subject_corners(self._scene), staging.new_camera(self._scene)
        staging.use_studio_light(self._scene)
        staging.set_resolution(self._scene, pixels, 1)
        for name, direction in staging.FOUR_VIEWS.items():
            staging.view_from(camera, corners, direction)
            self.add_view(name, is_captioned=True)
        meshes = {item.name for item in self._scene.objects if item.type == "MESH" and item.visible_get()}
        unseen = [name for name in meshes - self._seen if not self._scene.objects[name].hide_render]
        if len(unseen) > max(len(self._seen), _MAX_LISTED):
            self.measurements[0]["not_seen"] = (
                f"{len(unseen)} objects show in none of these views from outside. "
                "For the inside of a room, use the view CAMERA, or give object_names."
            )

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
        self.tiles.append(render_pixels(self._scene, self._folder))
        if is_measured:
            numbers, names = object_numbers(self._scene, self._folder)
            self._seen.update(names[number - 1] for number in np.unique(numbers) if number)
            self.measurements.append({"view": name, **_measure(self.tiles[-1], numbers, names)})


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
                "color": _mean_color(picture[rows, columns]),
            }
        )
    more = {"smaller_objects": len(seen) - _MAX_LISTED} if len(seen) > _MAX_LISTED else {}
    background = {"background": _mean_color(picture[numbers == 0])} if counts[0] else {}
    return {"brightness": round(float(picture[..., :3].mean()), 2), **background, "objects": listed, **more}


def _mean_color(pixels: Array) -> str:
    return "#" + "".join(f"{round(part * 255):02x}" for part in pixels[:, :3].mean(axis=0))
