"""Shapes to rig, and measurements of posed ones."""

import math

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector

from .steps import done

ARM_BONES = [
    {"name": "Upper", "head": [0, 0, 0], "tail": [0, 0, 1]},
    {"name": "Lower", "tail": [0, 0, 2], "parent": "Upper"},
]


def near(first, second, tolerance=1e-3):
    return np.abs(np.subtract(first, second)).max() <= tolerance


def posed_points(name):
    """The evaluated vertices, in the world."""
    item = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return np.array([item.matrix_world @ vertex.co for vertex in item.data.vertices])


def joint(bone, end="head", rig="Rig"):
    bpy.context.view_layer.update()
    item = bpy.data.objects[rig]
    return item.matrix_world @ getattr(item.pose.bones[bone], end)


def turn(bone, degrees, rig="Rig"):
    bpy.data.objects[rig].pose.bones[bone].rotation_euler = [math.radians(angle) for angle in degrees]


def make_arm(*, bound=True):
    """An upright cylinder 2 m long, and a rig of two bones in it."""
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    done("create_object", type="CYLINDER", name="Arm", radius=0.15, height=2, location=[0, 0, 1], segments=8)
    done("create_armature", name="Rig", bones=ARM_BONES)
    return bound and done("auto_rig_weight", armature_object_name="Rig", object_names=["Arm"])


def link_from_library(name, folder):
    """Replaces an object with the same one linked from another file."""
    path = str(folder / "library.blend")
    bpy.data.libraries.write(path, {bpy.data.objects[name]})
    bpy.data.objects.remove(bpy.data.objects[name])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = [name]
    bpy.context.scene.collection.objects.link(wanted.objects[0])


def figure(name, rods, voxel=None):
    """Builds a mesh of rods, each given as two ends and a radius. Off-centre rods are mirrored. `voxel` fuses them."""
    shape = bmesh.new()
    for start, end, radius in rods:
        for side in (1, -1) if start[0] or end[0] else (1,):
            first, second = (Vector((point[0] * side, *point[1:])) for point in (start, end))
            matrix = Matrix.LocRotScale((first + second) / 2, (second - first).to_track_quat("Z", "Y"), None)
            sizes = {"radius1": radius, "radius2": radius, "depth": (second - first).length}
            bmesh.ops.create_cone(shape, cap_ends=True, segments=8, matrix=matrix, **sizes)
    item = bpy.data.objects.new(name, bpy.data.meshes.new(name))
    shape.to_mesh(item.data)
    shape.free()
    bpy.context.scene.collection.objects.link(item)
    if voxel:
        item.modifiers.new("Fuse", "REMESH").voxel_size = voxel
        item.data = bpy.data.meshes.new_from_object(item.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        item.modifiers.clear()
    return item


def person(hand=(0.85, 0, 1.42)):
    return [
        ((0, 0, 0.85), (0, 0, 1.5), 0.17),
        ((0, 0, 1.45), (0, 0, 1.6), 0.05),
        ((0, 0, 1.57), (0, 0, 1.8), 0.11),
        ((0.1, 0, 0.95), (0.12, 0, 0.02), 0.065),
        ((0.12, 0.05, 0.04), (0.12, -0.2, 0.04), 0.04),
        ((0.13, 0, 1.42), hand, 0.05),
    ]


DOG = [
    ((0, -0.45, 0.55), (0, 0.45, 0.55), 0.16),
    ((0, -0.4, 0.6), (0, -0.6, 0.85), 0.08),
    ((0, -0.52, 0.88), (0, -0.85, 0.85), 0.1),
    ((0, 0.4, 0.62), (0, 0.8, 0.78), 0.035),
    ((0.1, -0.33, 0.5), (0.1, -0.33, 0), 0.05),
    ((0.1, 0.33, 0.5), (0.1, 0.33, 0), 0.05),
]
