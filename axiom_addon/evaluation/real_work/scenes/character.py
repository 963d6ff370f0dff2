"""Mira, who waves: a rig, a skinned body with keyed shape keys, props on her bones, and a moving camera."""

from typing import Any

import bpy
from mathutils import Matrix, Vector

from . import parts
from .parts import animate, box, lathe, material, place, solid

# Each bone's head, tail, parent, and the radius of the body around it. She faces -Y, so her left is +X.
_TRUNK = {
    "hips": ((0, 0, 0.85), (0, 0, 1.05), None, 0.17),
    "spine": ((0, 0, 1.05), (0, 0, 1.45), "hips", 0.19),
    "head": ((0, 0, 1.45), (0, 0, 1.75), "spine", 0.14),
}
_LIMBS = {
    "upper_arm": ((0.19, 0, 1.4), (0.3, 0, 1.12), "spine", 0.055),
    "forearm": ((0.3, 0, 1.12), (0.36, 0, 0.85), "upper_arm", 0.045),
    "thigh": ((0.1, 0, 0.9), (0.1, 0, 0.46), "hips", 0.085),
    "shin": ((0.1, 0, 0.46), (0.1, 0, 0), "thigh", 0.065),
}
BONES: dict[str, Any] = _TRUNK | {
    f"{name}.{side}": (*((x * sign, y, z) for x, y, z in ends), f"{up}.{side}" if up in _LIMBS else up, radius)
    for side, sign in (("L", 1), ("R", -1))
    for name, (*ends, up, radius) in _LIMBS.items()
}
_PROFILE = ((0.6, -0.04), (0.95, 0.2), (1, 0.5), (0.95, 0.8), (0.6, 1.04))
_SIDES = 8
_FACES_A_BONE = (len(_PROFILE) - 1) * _SIDES + 2


def vertices_around(bone: str) -> range:
    count = len(_PROFILE) * _SIDES
    return range(first := list(BONES).index(bone) * count, first + count)


def faces_around(bone: str) -> range:
    return range(first := list(BONES).index(bone) * _FACES_A_BONE, first + _FACES_A_BONE)


def character() -> None:
    parts.new_scene(sky=0.3)
    cast, stage = parts.collection("Mira"), parts.collection("Stage")
    rig = _rig(cast)
    _shape_keys(_body(rig, cast))
    brass = material("Brass", (0.8, 0.55, 0.15), 0.3, 1)
    brim = lathe([(0.22, 0), (0.22, 0.015), (0.11, 0.015), (0.09, 0.14)], 16)
    parts.adopt(rig, solid("Hat", [brim], material("Felt", (0.12, 0.05, 0.02)), cast, (0, 0, 1.7)), "head")
    lantern = solid("Lantern", [box((0.1, 0.1, 0.16))], brass, cast, (0.37, 0, 0.74))
    parts.adopt(rig, lantern, "forearm.L")
    parts.adopt(lantern, glow := parts.light("Lantern Glow", "POINT", 8, cast, (0.37, -0.12, 0.74)))
    animate(glow.data, "energy", {1: 8, 17: 14, 33: 5, 49: 8}, "Flicker")
    _actions(rig)
    solid("Floor", [box((12, 12, 0.1), (0, 0, -0.05))], material("Boards", (0.35, 0.25, 0.17)), stage)
    parts.light("Sun", "SUN", 3, stage, (-3, -5, 6))
    camera = parts.camera("Camera", 40, stage, (0.8, -4.6, 1.3), (0, 0, 1))
    animate(camera, "location", {1: (0.8, -4.6, 1.3), 49: (0.7, -4, 1.26)}, "Dolly")
    parts.scene().timeline_markers.new("Hello", frame=25)


def _rig(home: Any) -> Any:
    rig = place("Rig", bpy.data.armatures.new("Rig"), home)
    parts.select("Rig")
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (head, tail, parent, _) in BONES.items():
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, tail, parent and rig.data.edit_bones[parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.select_set(False)
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ"
    return rig


def _body(rig: Any, home: Any) -> Any:
    limbs = []
    for head, tail, _, radius in BONES.values():
        along = Vector(tail) - Vector(head)
        matrix = Matrix.Translation(head) @ along.to_track_quat("Z", "Y").to_matrix().to_4x4()
        limbs.append(lathe([(radius * width, along.length * height) for width, height in _PROFILE], _SIDES, matrix))
    body = place("Body", parts.mesh("Body", limbs, material("Cloth", (0.05, 0.2, 0.25)), is_smooth=True), home)
    body.data.materials.append(material("Skin", (0.7, 0.42, 0.3)))
    for name, (*_, parent, _) in BONES.items():
        body.vertex_groups.new(name=name).add(vertices_around(name), 1, "REPLACE")
        if parent:  # The ring at the joint follows both bones.
            for bone in (name, parent):
                body.vertex_groups[bone].add(vertices_around(name)[:_SIDES], 0.5, "REPLACE")
        for index in faces_around(name):
            body.data.polygons[index].material_index = name.startswith(("head", "forearm"))
    for loop, corner in zip(body.data.loops, body.data.uv_layers.new().data, strict=True):
        point = body.data.vertices[loop.vertex_index].co
        corner.uv = (0.5 + point.x + point.y / 4, point.z / 1.8)
    body.parent, body.modifiers.new("Armature", "ARMATURE").object = rig, rig
    return body


def _shape_keys(body: Any) -> None:
    body.shape_key_add(name="Basis")
    for name, bone, shift in (
        ("Smile", "head", (0, -0.02, 0.03)),
        ("Frown", "head", (0, 0, -0.03)),
        ("Breath", "spine", (0, -0.03, 0)),
    ):
        key = body.shape_key_add(name=name, from_mix=False)
        key.value = 0
        for index in vertices_around(bone):
            if key.data[index].co.y < -0.1:
                key.data[index].co += Vector(shift)
    keys = body.data.shape_keys.key_blocks
    animate(keys["Smile"], "value", {5: 0, 21: 1, 37: 0.2}, "Face")
    animate(keys["Breath"], "value", {1: 0, 25: 1, 49: 0}, "Face")


def _actions(rig: Any) -> None:
    """Wave plays, and Idle is only kept in the file."""
    bones = rig.pose.bones

    def key(bone: str, angles: dict[int, float], action: str) -> None:
        animate(bones[bone], "rotation_euler", {frame: (0, 0, angle) for frame, angle in angles.items()}, action)

    key("upper_arm.L", {1: 0, 31: 0.1, 61: 0}, "Idle")
    key("upper_arm.R", {1: 0, 31: -0.1, 61: 0}, "Idle")
    rig.animation_data.action.use_fake_user, rig.animation_data.action = True, None
    key("upper_arm.R", {1: 0, 17: 1.5, 37: 1.9, 49: 0}, "Wave")
    key("forearm.R", {1: 0, 13: 0.2, 21: -0.5, 29: 1, 41: -0.3, 49: 0}, "Wave")
    key("spine", {1: 0, 25: 0.12, 49: 0}, "Wave")
    key("head", {1: 0, 21: -0.2, 49: 0}, "Wave")
