"""A bottle in a studio: a label from a file, a turntable, three lights and a camera with depth of field."""

import math
from typing import Any

from . import parts
from .parts import box, lathe, material, place, solid

LABEL_FILE = "//textures/label.png"
_SIDES = 32


def product() -> None:
    parts.new_scene(sky=0.05)
    goods, studio = parts.collection("Product"), parts.collection("Studio")
    turntable = place("Turntable", None, goods)
    turntable.empty_display_size = 0.1
    outline = [(0.038, 0), (0.04, 0.005), (0.04, 0.13), (0.034, 0.15), (0.015, 0.17), (0.015, 0.19)]
    bottle = parts.mesh("Bottle", [lathe(outline, _SIDES)], material("Glaze", (0.02, 0.2, 0.12), 0.15), is_smooth=True)
    place("Bottle", bottle, goods).parent = turntable
    gold = material("Gold", (0.9, 0.6, 0.2), 0.35, 1)
    cap = solid("Cap", [lathe([(0.022, 0), (0.022, 0.04)], _SIDES)], gold, parts.collection("Closures"), (0, 0, 0.175))
    cap.parent = _label(goods).parent = turntable
    cap.modifiers.new("Bevel", "BEVEL").width = 0.002
    parts.animate(turntable, "rotation_euler", {1: (0, 0, 0), 49: (0, 0, math.pi / 2)}, "Turn")
    sweep = [box((3, 3, 0.02), (0, 0, -0.01)), box((3, 0.02, 1.5), (0, 0.8, 0.75))]
    solid("Backdrop", sweep, material("Paper", (0.7, 0.68, 0.65), 0.9), studio)
    for name, energy, at in (
        ("Key", 14, (-0.6, -0.7, 0.7)),
        ("Fill", 4, (0.8, -0.6, 0.3)),
        ("Rim", 6, (0.3, 0.6, 0.7)),
    ):
        parts.light(name, "AREA", energy, studio, at, (0, 0, 0.1)).data.size = 0.5
    dof = parts.camera("Hero", 70, studio, (0, -0.95, 0.2), (0, 0, 0.105)).data.dof
    dof.use_dof, dof.aperture_fstop = True, 1.4
    dof.focus_object = place("Focus", None, studio, (0, -0.04, 0.08))
    dof.focus_object.empty_display_size = 0.02


def _label(home: Any) -> Any:
    paper = material("Label", (1, 1, 1), 0.7)
    parts.show_image(paper, LABEL_FILE, [(0.95, 0.9, 0.75), (0.85, 0.3, 0.05)])
    band = lathe([(0.0405, 0.03), (0.0405, 0.11)], _SIDES, is_closed=False)
    mesh = parts.mesh("Label", [band], paper, is_smooth=True)
    for index, corner in enumerate(mesh.uv_layers.new().data):
        side, turn = divmod(index, 4)
        corner.uv = ((side + (turn in (1, 2))) / _SIDES, turn // 2)
    return place("Label", mesh, home)
