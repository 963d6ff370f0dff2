"""Opening, saving and picturing the scene for the command line."""

import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NoReturn

import bpy
from mathutils import Vector

from ..core.errors import AxiomError
from .execution.context import borrowed, in_viewport
from .inspection.space import WITH_GEOMETRY, evaluate, world_box
from .session.worker import worker

_PREVIEW_PIXELS = 640
_PREVIEW_SAMPLES = 24


def open_scene(blend: Path | None) -> None:
    """With no file, the factory scene, which is what a new process holds."""
    if blend is None:
        return
    if not blend.is_file():
        raise AxiomError(f"There is no file {blend}.")
    try:
        bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=False)
    except RuntimeError as error:
        raise AxiomError(f"Blender cannot open {blend}: {_cause(error)}") from None


def check_writable(path: Path) -> None:
    """Before the work starts, since a path that fails afterwards would lose it."""
    if path.is_dir():
        raise AxiomError(f"{path} is a folder. Give a file's name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AxiomError(f"Cannot write {path}: {error.strerror}.") from None
    if not os.access(path.parent, os.W_OK):
        raise AxiomError(f"Cannot write {path}: its folder is read-only.")


def save_scene(path: Path) -> None:
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, check_existing=False)
    except RuntimeError as error:
        raise AxiomError(f"Blender cannot save {path}: {_cause(error)}") from None


def render_preview(path: Path) -> None:
    """A small render in Cycles, the one engine that is quick without a GPU. The scene's settings are only borrowed."""
    scene: Any = bpy.context.scene
    render = scene.render
    percentage = min(100, max(1, round(100 * _PREVIEW_PIXELS / max(render.resolution_x, render.resolution_y))))
    with in_viewport(), ExitStack() as stack:
        if not scene.camera:
            stack.enter_context(borrowed(scene, camera=_temporary_camera(stack)))
        if not any(item.type == "LIGHT" for item in scene.objects):
            _temporary_object(stack, bpy.data.lights.new("Preview", "SUN")).rotation_euler = (0.7, 0.2, 0.6)
        stack.enter_context(borrowed(render, engine="CYCLES", resolution_percentage=percentage, use_sequencer=False))
        stack.enter_context(borrowed(render, use_compositing=False))  # Its File Output nodes would write files.
        stack.enter_context(borrowed(scene.cycles, samples=_PREVIEW_SAMPLES, device="CPU", use_denoising=False))
        stack.enter_context(borrowed(scene.cycles, sample_clamp_indirect=1))  # No speckles.
        if hasattr(render.image_settings, "media_type"):
            stack.enter_context(borrowed(render.image_settings, media_type="IMAGE"))
        stack.enter_context(borrowed(render.image_settings, file_format="PNG"))
        try:
            bpy.ops.render.render()
            next(image for image in bpy.data.images if image.type == "RENDER_RESULT").save_render(str(path))
        except RuntimeError as error:
            raise AxiomError(f"Blender cannot render {path}: {_cause(error)}") from None


def _temporary_object(stack: ExitStack, data: Any) -> Any:
    item = bpy.data.objects.new("Preview", data)
    scene: Any = bpy.context.scene
    scene.collection.objects.link(item)
    stack.callback(bpy.data.batch_remove, [item, data])
    return item


def _temporary_camera(stack: ExitStack) -> Any:
    evaluate()
    scene: Any = bpy.context.scene
    shown = [item for item in scene.objects if item.type in WITH_GEOMETRY and not item.hide_render]
    corners = [corner for item in shown for corner in world_box(item, item.matrix_world)] or [Vector((0, 0, 0))]
    low, high = (Vector([pick(axis) for axis in zip(*corners, strict=True)]) for pick in (min, max))
    distance = 2.6 * ((high - low).length or 1)
    direction = Vector((1, -1, 0.7)).normalized()
    camera = _temporary_object(stack, bpy.data.cameras.new("Preview"))
    camera.location = (low + high) / 2 + direction * distance
    camera.rotation_euler = direction.to_track_quat("Z", "Y").to_euler()
    camera.data.clip_start, camera.data.clip_end = distance / 100, distance * 3
    return camera


def leave(status: int) -> NoReturn:
    """Ends a process that has loaded the bpy module. Left to tear itself down, 4.2's often crashes."""
    worker.close_and_wait()
    # Blender falls back on the system's own temporary folder if it cannot make one.
    if (scratch := Path(bpy.app.tempdir)).name.startswith("blender_"):
        shutil.rmtree(scratch, ignore_errors=True)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _cause(error: RuntimeError) -> str:
    return str(error).removeprefix("Error: ").strip()
