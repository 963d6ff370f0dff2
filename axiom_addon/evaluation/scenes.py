"""The scenes that tasks start from. They use Blender's own operators, so that no tool has a head start."""

from typing import Any

import bpy

_meshes: Any = bpy.ops.mesh


def _add(primitive: str, name: str, **settings: Any) -> Any:
    getattr(_meshes, f"primitive_{primitive}_add")(**settings)
    item: Any = bpy.context.object
    item.name = name
    item.select_set(False)
    return item


def bare() -> None:
    """Leaves only the camera and the light."""
    bpy.data.objects.remove(bpy.data.objects["Cube"])


def props() -> None:
    """Four things on a floor, none of them selected."""
    bare()
    _add("plane", "Floor", size=12)
    _add("cube", "Crate", size=1, location=(-2, 0, 0.5))
    _add("cylinder", "Barrel", radius=0.6, depth=1.5, location=(1, 1, 0.75))
    _add("cone", "Spire", radius1=0.4, depth=2.5, location=(-1, 3, 1.25))
    _add("uv_sphere", "Melon", radius=0.3, location=(1, -2, 0.3))


def props_with_a_selection() -> None:
    props()
    layer: Any = bpy.context.view_layer
    layer.objects.active = bpy.data.objects["Barrel"]
    layer.objects.active.select_set(True)


def props_with_a_bevel() -> None:
    props()
    bpy.data.objects["Crate"].modifiers.new("Bevel", "BEVEL")


def props_with_a_dense_speck() -> None:
    """The terrain has the most faces and the screw is the smallest, but the bead has the most for its size."""
    props()
    _add("grid", "Terrain", x_subdivisions=150, y_subdivisions=150, size=30, location=(0, 0, -0.1))
    _add("ico_sphere", "Bead", subdivisions=5, radius=0.05, location=(2, -1, 0.05))
    _add("cube", "Screw", size=0.04, location=(2, -2, 0.02))


def tube() -> None:
    bare()
    _add("cylinder", "Arm", radius=0.15, depth=2, location=(0, 0, 1))
    bpy.ops.object.mode_set(mode="EDIT")
    _meshes.subdivide(number_cuts=7)
    bpy.ops.object.mode_set(mode="OBJECT")


def terrain_and_rock() -> None:
    bare()
    _add("grid", "Terrain", size=10)
    _add("ico_sphere", "Rock", subdivisions=1, radius=0.1, location=(8, 0, 0))


def monkey_without_uvs() -> None:
    bare()
    _add("monkey", "Suzanne", calc_uvs=False)


def monkey_with_holes() -> None:
    """Suzanne, whose eye sockets are open."""
    bare()
    _add("monkey", "Suzanne")
