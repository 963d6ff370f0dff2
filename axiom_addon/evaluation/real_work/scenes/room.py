"""A closed room, lit through its window: instanced chairs, shared meshes and materials, and a fan that turns."""

import math
from typing import Any

import bpy

from . import parts
from .parts import box, lathe, legs, material, node, place, solid

CHAIRS = {
    "Chair 1": (0.7, 1.55, 0),
    "Chair 2": (1.5, 1.55, 0),
    "Chair 3": (0.7, 0.25, 180),
    "Chair 4": (1.5, 0.25, 180),
}
# From left to right, which is not the order of their names.
BOOKS = ("Book.003", "Book", "Book.004", "Book.001", "Book.002")


def room() -> None:
    parts.new_scene(sky=4)
    oak, brass = material("Oak", (0.42, 0.25, 0.1), 0.45), material("Brass", (0.8, 0.55, 0.15), 0.3, 1)
    _shell(parts.collection("Architecture"), brass)
    _dining(parts.collection("Dining"), oak, brass)
    _lounge(parts.collection("Lounge"), oak, brass)
    rig = parts.collection("Lights and camera")
    parts.light("Sun", "SUN", 9, rig, (7, -1.5, 4))
    parts.light("Pendant", "POINT", 25, rig, (1.1, 0.9, 2.1))
    parts.camera("Camera", 20, rig, (0.2, -2.3, 1.5), (-0.3, 1, 0.9))


def _shell(home: Any, brass: Any) -> None:
    plaster = material("Plaster", (0.8, 0.78, 0.72), 0.9)
    solid("Floor", [box((6, 5, 0.1), (0, 0, -0.05))], material("Oak Floor", (0.3, 0.19, 0.1)), home)
    solid("Ceiling", [box((6.2, 5.2, 0.1))], plaster, home, (0, 0, 2.75))
    walls = [box((6.2, 0.1, 2.7), (0, y, 1.35)) for y in (-2.55, 2.55)] + [box((0.1, 5, 2.7), (-3.05, 0, 1.35))]
    around_window = [box((0.1, 1, 2.7), (3.05, y, 1.35)) for y in (-2, 2)]
    around_window += [box((0.1, 3, 0.7), (3.05, 0, 0.35)), box((0.1, 3, 0.3), (3.05, 0, 2.55))]
    solid("Walls", walls + around_window, plaster, home)
    blades = [box((1.1, 0.12, 0.01)), box((0.12, 1.1, 0.01)), box((0.04, 0.04, 0.2), (0, 0, 0.1))]
    fan = solid("Fan", blades, brass, home, (-1.2, 0.5, 2.5))
    parts.animate(fan, "rotation_euler", {1: (0, 0, 0), 49: (0, 0, math.tau)}, "Fan Spin")


def _dining(home: Any, oak: Any, brass: Any) -> None:
    table = solid("Table", [box((1.6, 0.9, 0.04), (0, 0, 0.73)), *legs(1.45, 0.75, 0.71)], oak, home, (1.1, 0.9, 0))
    table.modifiers.new("Bevel", "BEVEL").width = 0.005
    china = material("China", (0.85, 0.85, 0.9), 0.2)
    vase = lathe([(0.05, 0), (0.08, 0.1), (0.03, 0.22), (0.04, 0.26)], 16)
    parts.adopt(table, solid("Vase", [vase], china, home, (0.8, 0.9, 0.75)))
    solid("Bowl", [lathe([(0.05, 0), (0.14, 0.07)], 16)], brass, parts.scene().collection, (1.5, 0.95, 0.75))
    source = parts.collection("Chair")
    solid("Chair Seat", [box((0.42, 0.42, 0.04), (0, 0, 0.44))], oak, source)
    steel = material("Black Steel", (0.02, 0.02, 0.02), 0.4, 1)
    solid("Chair Legs", legs(0.38, 0.38, 0.42, 0.03), steel, source)
    solid("Chair Back", [box((0.42, 0.03, 0.4))], steel, source, (0, 0.195, 0.66))
    layer: Any = bpy.context.view_layer
    layer.layer_collection.children["Chair"].exclude = True
    for name, (x, y, heading) in CHAIRS.items():
        chair = place(name, None, home, (x, y, 0), heading)
        chair.instance_type, chair.instance_collection, chair.empty_display_size = "COLLECTION", source, 0.2


def _lounge(home: Any, oak: Any, brass: Any) -> None:
    fabric = material("Fabric", (0.25, 0.28, 0.3), 0.9)
    for name, width, at, heading in (("Sofa", 1.9, (-1.7, 2, 0), 0), ("Armchair", 0.8, (-2.4, 0.6, 0), 80)):
        seat = [box((width, 0.8, 0.42), (0, 0, 0.21)), box((width, 0.2, 0.4), (0, 0.3, 0.62))]
        solid(name, seat, fabric, home, at, heading).modifiers.new("Bevel", "BEVEL").width = 0.03
    cushion = parts.mesh("Cushion", [box((0.4, 0.14, 0.34))], fabric)
    for name, x in (("Cushion", -1.15), ("Cushion.001", -2.25)):
        place(name, cushion, home, (x, 2.13, 0.59))
    wool = material("Wool", (0.5, 0.1, 0.08), 1)
    colors = {"Color1": (0.5, 0.1, 0.08, 1), "Color2": (0.7, 0.6, 0.45, 1), "Scale": 9}
    checks = node(wool.node_tree, "ShaderNodeTexChecker", dict(colors.items()))
    wool.node_tree.links.new(checks.outputs["Color"], parts.principled(wool).inputs["Base Color"])
    solid("Rug", [box((1.6, 1.3, 0.01), (0, 0, 0.005))], wool, home, (-1.1, 0.7, 0))
    pole = lathe([(0.14, 0), (0.015, 0.03), (0.015, 1.35), (0.18, 1.35), (0.12, 1.6)], 16)
    solid("Floor Lamp", [pole], brass, home, (-0.45, 2.2, 0))
    shelf = solid("Shelf", [box((1.2, 0.22, 0.03))], brass, home, (-1.7, 2.39, 1.5))
    shelf.material_slots[0].link = "OBJECT"
    shelf.material_slots[0].material = oak
    book = parts.mesh("Book", [box((0.05, 0.16, 0.24), (0, 0, 0.12))], material("Linen", (0.1, 0.2, 0.4)))
    for position, name in enumerate(BOOKS):
        item = place(name, book, home, (-2.1 + 0.12 * position, 2.39, 1.515))
        if position % 2:  # Their own locations are then measured from the shelf.
            item.parent, item.location = shelf, item.location - shelf.location
