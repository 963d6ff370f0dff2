"""A cart as an importer leaves it, in the artist's yard: centimetres, Y up, nested empties and repeated materials."""

import math
from typing import Any

import bpy
from mathutils import Matrix

from . import parts
from .parts import box, lathe, material, place, solid

EMPTIES = ("RootNode", "cart_grp", "wheels_grp")
WHEELS = ("pCylinder1", "pCylinder2", "pCylinder3", "pCylinder4")
BED, HANDLE = "polySurface1", "polySurface2"
PARTS = (BED, HANDLE, *WHEELS)
_WHEEL = [
    (0.05, -0.05),
    (0.2, -0.03),
    (0.28, -0.04),
    (0.3, -0.02),
    (0.3, 0.02),
    (0.28, 0.04),
    (0.2, 0.03),
    (0.05, 0.05),
]


def cart() -> None:
    parts.new_scene(sky=0.5)
    _yard(parts.collection("Yard"))
    home = parts.collection("cart_final_v3.fbx")
    root, group, wheels = (place(name, None, home) for name in EMPTIES)
    root.location, root.rotation_euler.x, root.scale = (1, 0.5, 0), math.pi / 2, (0.01, 0.01, 0.01)
    group.parent, wheels.parent, wheels.location = root, group, (0, 30, 0)
    _imported(BED, [box((1.4, 0.8, 0.3), (1, 0.5, 0.5))], material("Wood", (0.4, 0.22, 0.1)), group)
    handle = [box((0.9, 0.05, 0.05), (-0.15, 0.7, 0.55)), box((0.05, 0.5, 0.05), (-0.625, 0.5, 0.55))]
    _imported(HANDLE, handle, material("Wood", (0.4, 0.22, 0.1)), group, is_mirrored=True)
    for name, (x, y) in zip(WHEELS, ((0.55, 0.05), (0.55, 0.95), (1.45, 0.95), (1.45, 0.05)), strict=True):
        # The last wheel's material has a copy's name, but is rusty.
        steel = material("Steel", *(((0.3, 0.08, 0.02), 0.9, 0.3) if name == WHEELS[-1] else ((0.5, 0.5, 0.5), 0.4, 1)))
        upright = Matrix.Translation((x, y, 0.3)) @ Matrix.Rotation(math.pi / 2, 4, "X")
        _imported(name, [lathe(_WHEEL, 64, upright)], steel, wheels)


def _imported(name: str, shapes: list[parts.Shape], surface: Any, parent: Any, *, is_mirrored: bool = False) -> None:
    """The shapes are given in the world."""
    item = solid(name, shapes, surface, parent.users_collection[0])
    item.parent, item.scale.x = parent, -1 if is_mirrored else 1
    parts.update()
    item.data.transform(item.matrix_world.inverted())
    if is_mirrored:
        item.data.flip_normals()


def _yard(home: Any) -> None:
    solid("Ground", [box((10, 10, 0.1), (0, 0, -0.05))], material("Gravel", (0.3, 0.29, 0.26), 1), home)
    solid("Barn Wall", [box((6, 0.2, 2.6), (0, 0, 1.3))], material("Brick", (0.35, 0.1, 0.06)), home, (0, 2.6, 0))
    hinge = place("Empty", None, home, (-1.6, 2.47, 0))
    solid("Barn Door", [box((1, 0.05, 2), (0.5, 0, 1))], material("Paint", (0.1, 0.25, 0.15)), home).parent = hinge
    parts.animate(hinge, "rotation_euler", {1: (0, 0, 0), 41: (0, 0, -1.3)}, "Door Swing")
    material("Paint Winter", (0.6, 0.65, 0.7)).use_fake_user = True
    bpy.data.texts.new("notes").write("The client wants the door green. Keep Paint Winter for shot 40.\n")
    parts.light("Sun", "SUN", 3, home, (-3, -5, 6))
    parts.camera("Camera", 35, home, (2.2, -3.6, 1.7), (0.3, 0.8, 0.5))
