"""Sets up the copy of the file for a quick render: engine, cameras and light. It runs only in a job."""

import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...core.report import Json
from ..inspection.layout import Array, Layout

THREE_QUARTER = (1.0, -1.3, 0.8)
# Where the camera stands, seen from the subject.
FOUR_VIEWS = {"front": (0, -1, 0), "right": (1, 0, 0), "top": (0, 0, 1), "three-quarter": THREE_QUARTER}
_MARGIN = 1.12
_VIEWPORT_SENSOR_MM = 72
_STUDIO_GREY = (0.32, 0.34, 0.38, 1)


def use_quick_settings(scene: Any, samples: int) -> None:
    """Cycles is the one engine that needs no GPU."""
    render, cycles = scene.render, scene.cycles
    scene.animation_data_clear()
    render.engine, cycles.device, cycles.samples = "CYCLES", "CPU", samples
    cycles.use_denoising, cycles.sample_clamp_indirect, cycles.time_limit = False, 1, 0
    # The compositor's File Output nodes would write files.
    render.use_compositing = render.use_sequencer = render.use_border = render.use_multiview = False
    render.use_motion_blur = render.use_freestyle = render.film_transparent = render.use_stamp = False
    render.use_persistent_data = render.use_single_layer = True
    render.resolution_percentage = 100
    if hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "IMAGE"
    for item in scene.objects:
        if item.type in ("GPENCIL", "GREASEPENCIL"):  # Drawing these starts the GPU.
            item.hide_render = True


def caption(scene: Any, text: str) -> None:
    render = scene.render
    for prop in render.bl_rna.properties:
        if prop.identifier.startswith("use_stamp_"):
            setattr(render, prop.identifier, False)
    render.use_stamp = render.use_stamp_note = True
    render.stamp_note_text, render.stamp_font_size = text, 14
    render.stamp_foreground, render.stamp_background = (1, 1, 1, 1), (0, 0, 0, 0.6)


def _new_object(scene: Any, data: Any) -> Any:
    item = bpy.data.objects.new("Axiom", data)
    scene.collection.objects.link(item)
    return item


def new_camera(scene: Any) -> Any:
    scene.timeline_markers.clear()  # They can switch cameras.
    scene.camera = _new_object(scene, bpy.data.cameras.new("Axiom"))
    return scene.camera


def add_sun(scene: Any, strength: float = 1) -> Any:
    sun = _new_object(scene, bpy.data.lights.new("Axiom", "SUN"))
    sun.data.energy, sun.rotation_euler = strength, (0.7, 0.2, 0.6)
    return sun


def use_studio_light(scene: Any) -> None:
    """Even light that follows the camera, so that every side shows its true colour."""
    for item in scene.objects:
        if item.type == "LIGHT":
            item.hide_render = True
    sun = add_sun(scene, 2.4)
    sun.parent, sun.rotation_euler = scene.camera, (-0.5, -0.45, 0)
    scene.world = bpy.data.worlds.new("Axiom")
    scene.world.use_nodes = True
    next(node for node in scene.world.node_tree.nodes if node.type == "BACKGROUND").inputs[
        0
    ].default_value = _STUDIO_GREY
    view = scene.view_settings
    view.view_transform, view.look, view.exposure, view.gamma = "Standard", "None", 0, 1


def subject_corners(scene: Any) -> Array:
    """The corners of a box around what renders, leaving out a floor that would dwarf the rest."""
    graph: Any = bpy.context.evaluated_depsgraph_get()
    layout = Layout()
    shown = layout.has_geometry & [not item.hide_render and item.visible_get() for item in layout.items()]
    low, high = (corner[shown] for corner in layout.boxes)
    size = high - low
    is_ground = (size[:, 2] < 0.02 * size[:, :2].min(axis=1)) & (size.max(axis=1) >= 0.99 * size.max(initial=0))
    if not is_ground.all():
        low, high = low[~is_ground], high[~is_ground]
    copies = [
        copy.matrix_world @ Vector(copy.object.bound_box[corner])
        for copy in graph.object_instances
        if copy.is_instance and not copy.parent.hide_render and copy.parent.type in ("MESH", "EMPTY")
        for corner in (0, 6)
    ]
    points = np.concatenate([low, high, np.array(copies).reshape(-1, 3)])
    return box_corners(points if len(points) else np.array([[-1.0] * 3, [1.0] * 3]))


def box_corners(points: Array) -> Array:
    return np.array(np.meshgrid(*zip(points.min(axis=0), points.max(axis=0), strict=True))).reshape(3, -1).T


def frame(camera: Any, corners: Array, direction: tuple[float, ...], aspect: float) -> None:
    """Along an axis the view is orthographic, so that gaps and alignment can be read from it."""
    centre, turn = corners.mean(axis=0), Vector(direction).to_track_quat("Z", "Y")
    if tuple(direction) == (0, 0, 1):
        turn.identity()
    across, up, towards = ((corners - centre) @ np.array(turn.to_matrix())).T
    radius = float(np.linalg.norm(corners[0] - centre)) or 1.0
    # The camera's angle and scale belong to the picture's longer side.
    spread = _MARGIN * np.maximum(np.abs(across) / min(aspect, 1), np.abs(up) * max(aspect, 1))
    data = camera.data
    data.type = "PERSP" if np.count_nonzero(direction) > 1 else "ORTHO"
    data.ortho_scale = max(2 * spread.max(), radius / 10)
    distance = 2 * radius if data.type == "ORTHO" else max(radius, (towards + spread / math.tan(data.angle / 2)).max())
    camera.location, camera.rotation_euler = Vector(centre) + turn @ Vector((0, 0, distance)), turn.to_euler()
    data.clip_start, data.clip_end = distance / 1000, distance * 100


def match_viewport(camera: Any, viewport: Json) -> None:
    data = camera.data
    camera.matrix_world = Matrix(viewport["matrix"])
    data.type = "PERSP" if viewport["is_perspective"] else "ORTHO"
    data.lens, data.sensor_width = viewport["lens"], _VIEWPORT_SENSOR_MM
    data.ortho_scale = viewport["distance"] * _VIEWPORT_SENSOR_MM / viewport["lens"]
    data.clip_start, data.clip_end = viewport["clip"]
    if not viewport["is_perspective"]:  # The viewport also shows what is behind its eye.
        camera.matrix_world @= Matrix.Translation((0, 0, min(data.clip_end / 2, 20 * viewport["distance"])))
