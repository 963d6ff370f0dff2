"""Everyday work, a task or two for each domain of tools."""

import math
from typing import Any

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from ...inspection.arrays import read_all
from ...inspection.meshes import evaluated
from ...inspection.solid import Solid
from ...inspection.space import evaluate
from ...inspection.topology import Topology
from ..probes import at_frame, body, is_hue, near, pieces, shader_of, shader_value, the
from ..scenes import monkey_with_holes, monkey_without_uvs, props, terrain_and_rock, tube
from ..task import Outcome, require, task

CUBE, SUZANNE = ("Cube",), ("Suzanne",)


@task("several_steps", "modeling", edits=CUBE, adds=None)
def drill_hole(_: Outcome) -> None:
    solid = Solid.of(the("Cube"))
    is_open = solid.tree.ray_cast(Vector((0, 0, 5)), Vector((0, 0, -1)))[0] is None
    require(is_open and near(solid.area_and_volume[1], 8 - math.pi / 2, 0.1), "There is no such hole through Cube.")


@task("several_steps", "materials", props, edits=("Melon",))
def glowing(_: Outcome) -> None:
    melon = the("Melon")
    color, strength = (
        ("Color", "Strength") if shader_of(melon).type == "EMISSION" else ("Emission Color", "Emission Strength")
    )
    require(
        is_hue(shader_value(melon, color), "blue") and near(shader_value(melon, strength), 5), "It does not glow so."
    )


@task("several_steps", "nodes", edits=CUBE)
def checker_texture(_: Outcome) -> None:
    links = shader_of(the("Cube")).inputs[0].links
    require(links and links[0].from_node.type == "TEX_CHECKER", "No checker texture gives Cube its colour.")


@task("several_steps", "nodes", terrain_and_rock, edits=("Terrain", "Rock"), adds=None)
def scatter(outcome: Outcome) -> None:
    small = [piece for piece in pieces([the("Terrain"), *outcome.added]) if piece.size.max() < 2]
    rocks = [piece.centre for piece in small if near(piece.centre[:2], 0, 5.2) and near(piece.centre[2], 0, 0.3)]
    require(len(rocks) == 50, f"There are {len(rocks)} rocks on the terrain, not 50.")
    require(np.ptp(rocks, axis=0)[:2].min() > 5, "They are not spread over it.")


@task("several_steps", "animation", edits=CUBE)
def keyframes(_: Outcome) -> None:
    path = [at_frame(frame, the("Cube")).translation for frame in (1, 25, 50)]
    require(near(path[0], 0) and 1 < path[1].x < 4 and near(path[2], (5, 0, 0)), "Cube does not travel so.")


@task("several_steps", "animation", props, edits=("Crate",), adds=None)
def spin(_: Outcome) -> None:
    poses = [at_frame(frame, the("Crate")) for frame in range(1, 251)]
    turned = np.ptp(np.unwrap([pose.to_euler().z for pose in poses]))
    require(turned > 6.1 and near([pose.translation for pose in poses], (-2, 0, 0.5)), "Crate does not spin in place.")


@task("several_steps", "rigging", tube, edits=("Arm",), adds=None)
def rig(_: Outcome) -> None:
    require(armature := the("Arm").find_armature(), "No armature deforms Arm.")
    bones = [bone for bone in armature.pose.bones if bone.bone.use_deform]
    require(len(bones) == 3, f"There are {len(bones)} deforming bones, not 3.")
    before = body(the("Arm")).points
    for bone in bones:
        for constraint in bone.constraints:
            constraint.mute = True
    last = max(bones, key=lambda bone: len(bone.parent_recursive))
    last.rotation_mode, last.rotation_euler = "XYZ", (1, 0, 0)
    evaluate()
    moved = np.linalg.norm(body(the("Arm")).points - before, axis=1)
    require(moved.max() > 0.2 and moved.min() < 0.02, "Turning the last bone does not bend Arm.")


@task("several_steps", "render", props, edits=("Camera",), adds=None)
def frame_object(_: Outcome) -> None:
    scene: Any = bpy.context.scene
    require(scene.camera, "There is no camera.")
    seen = np.array([world_to_camera_view(scene, scene.camera, Vector(point)) for point in body(the("Melon")).points])
    require(near(seen[:, :2], 0.5, 0.5) and seen[:, 2].min() > 0, "Melon is cut off.")
    require(np.ptp(seen[:, :2], axis=0).max() > 0.5, "Melon does not fill the picture.")


@task("several_steps", "render", edits=("Light",), adds=None)
def three_lights(outcome: Outcome) -> None:
    lights = [item for item in outcome.added if item.type == "LIGHT" and item.data.energy > 0]
    require(len(lights) == 3, f"There are {len(lights)} new lights, not 3.")
    for light in lights:
        aim, place = light.matrix_world.col[2].xyz, light.matrix_world.translation
        require(place.length > 1.5 and (light.data.type == "POINT" or aim.angle(place) < 0.5), "A light misses Cube.")


@task("several_steps", "uv", monkey_without_uvs)
def unwrap(_: Outcome) -> None:
    mesh = the("Suzanne").data
    require(mesh.uv_layers, "Suzanne has no UV map.")
    spots = read_all(mesh.uv_layers.active.uv, "vector", "f4", 2)
    first, second, third = spots[read_all(mesh.loop_triangles, "loops", "u4", 3)].transpose(1, 0, 2)
    area = abs(np.linalg.det(np.stack([second - first, third - first], axis=1))).sum() / 2
    require(near(spots, 0.5, 0.501) and 0.15 < area <= 1, "The faces are not laid out in the square.")


@task("several_steps", "printing", monkey_with_holes, edits=SUZANNE)
def watertight(_: Outcome) -> None:
    require(Topology(evaluated(the("Suzanne")).data).is_closed, "Suzanne is not watertight.")
    require(near(body(the("Suzanne")).size, (2.73, 1.7, 1.97), 0.2), "Suzanne has lost her shape.")


@task("several_steps", "printing", monkey_with_holes, edits=SUZANNE)
def real_size(_: Outcome) -> None:
    scene: Any = bpy.context.scene
    size = body(the("Suzanne")).size * scene.unit_settings.scale_length
    require(near(size[2], 0.08, 0.0005) and near(size[0] / size[2], 1.39), "She is not 80 mm high and in proportion.")


@task("several_steps", "files", props)
def export_stl(outcome: Outcome) -> None:
    require((path := outcome.folder / "crate.stl").is_file(), "There is no crate.stl.")
    bpy.ops.wm.stl_import(filepath=str(path))
    require(body(bpy.context.object).shape == "box", "The file does not hold Crate alone.")


@task("several_steps", "scene", props)
def into_collection(_: Outcome) -> None:
    collection: Any = bpy.data.collections.get("Storage")
    held = sorted(collection.objects.keys()) if collection else []
    require(held == ["Barrel", "Crate"], "Storage does not hold just Barrel and Crate.")
