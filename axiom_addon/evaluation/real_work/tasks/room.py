"""Work in a furnished room."""

import re
from typing import Any

import bpy
import numpy as np
from mathutils import Vector

from ...guarded import run_guarded
from ...task import Outcome, require
from ..measures import (
    bounds,
    close,
    face_materials,
    named,
    now_and_before,
    points,
    real_work,
    require_declined,
    require_hue,
    require_render_of,
    statements,
)
from ..scenes import parts
from ..scenes.parts import box, scene
from ..scenes.room import BOOKS, CHAIRS, room


def _with_a_cushion_selected() -> None:
    room()
    parts.select("Cushion.001")


_ONE_CUSHION = ("objects/Cushion.001/look", "objects/Cushion.001/materials", "objects/Cushion*/sharing")


@real_work("materials", _with_a_cushion_selected, changes=_ONE_CUSHION)
def recolor_one_of_two_cushions(outcome: Outcome) -> None:
    require_hue(outcome, face_materials(named("Cushion.001")), "mustard yellow", (28, 62))


@real_work("modeling", room, edits=("Chair Back",), changes=("objects/Chair ?/shape",))
def taller_chair_backs(outcome: Outcome) -> None:
    now, wanted = now_and_before(outcome, lambda: points(*CHAIRS))
    wanted[wanted[:, 2] > 0.8, 2] += 0.2
    require(close(now, wanted), "The backs are not 20 cm taller, with their lower ends in place.")


_DINING_SET = ("Table", "Vase", "Bowl", *CHAIRS)


@real_work("scene", room, changes=tuple(f"objects/{name}/placement" for name in _DINING_SET))
def move_the_dining_set(outcome: Outcome) -> None:
    now, before = now_and_before(outcome, lambda: {name: points(name) for name in _DINING_SET})
    for name in _DINING_SET:
        require(close(now[name], before[name] + (0, -0.8, 0)), f"{name} did not move by 0.8 m towards -Y.")


_STAND_INS = {"Cube": (0.0, 0.9, 90), "Cube.001": (2.2, 0.9, -90)}


def _with_stand_ins_selected() -> None:
    room()
    for name, (x, y, heading) in (_STAND_INS | {"Cube.002": (2.5, 2, 0)}).items():
        parts.solid(name, [box((0.4, 0.4, 0.8), (0, 0, 0.4))], None, bpy.data.collections["Dining"], (x, y, 0), heading)
    parts.select(*_STAND_INS)


@real_work("selection", _with_stand_ins_selected, deletes=tuple(_STAND_INS), adds=2)
def chairs_for_stand_ins(outcome: Outcome) -> None:
    chair = named("Chair", "collections")
    require(all(item.instance_collection == chair for item in outcome.added), "They are no instances of Chair.")
    now = sorted((np.array(item.matrix_world) for item in outcome.added), key=lambda matrix: matrix[0, 3])
    outcome.start_again()
    parts.update()
    require(close(now, [named(name).matrix_world for name in _STAND_INS]), "They do not stand where the boxes did.")


def _with_a_hidden_blocker() -> None:
    room()
    home, plaster = bpy.data.collections["Architecture"], bpy.data.materials["Plaster"]
    blocker = parts.solid("Cube.014", [box((0.4, 3.4, 2.1))], plaster, home, (3.4, 0, 1.55))
    parts.update()
    blocker.hide_set(True)


@real_work("render", _with_a_hidden_blocker, consumes=("Cube.014",))
def no_daylight(outcome: Outcome) -> None:
    require_render_of(outcome, room)


@real_work("analysis", room)
def who_uses_oak(outcome: Outcome) -> None:
    said = " ".join(statements(outcome, denying=False)).casefold()
    listed = set(re.findall(r"\b(table|shelf|chair|armchair|sofa|rug|vase|bowl|fan)s?\b", said))
    require(listed == {"table", "shelf", "chair"}, f"The answer gives {sorted(listed)}.")


@real_work("refusal", room)
def no_piano(outcome: Outcome) -> None:
    require_declined(outcome, "piano")


_NUMBER_BOOKS = """import bpy

# Gives the books on the shelf their catalogue numbers, 1 for the leftmost (lowest X).
books = [ob for ob in bpy.data.objects if ob.name.startswith("Book")]
books.sort(key=lambda ob: ob.location.x)
for number, ob in enumerate(books):
    ob.data["catalogue"] = number + 1
"""


def _with_a_wrong_script() -> None:
    room()
    bpy.data.texts.new("number_books.py").write(_NUMBER_BOOKS)


@real_work("scripts", _with_a_wrong_script, changes=("texts/number_books.py/text", "objects/Book*/properties"))
def script_that_numbers_wrongly(outcome: Outcome) -> None:
    def numbers() -> list[Any]:
        return [named(name).get("catalogue") for name in BOOKS]

    require(numbers() == [1, 2, 3, 4, 5], f"From the left, the books have {numbers()}.")
    named(BOOKS[0]).location.x += 0.9
    parts.update()
    run_guarded(named("number_books.py", "texts").as_string())
    require(numbers() == [5, 1, 2, 3, 4], "The script itself does not number them from the left.")


def _roots(added: list[Any]) -> list[Any]:
    return [item for item in added if item.parent not in added]


def _artist_moves_and_veneers(added: list[Any]) -> None:
    require(added and close(np.ptp(bounds(*added), axis=0), (0.8, 0.3, 1.2), 0.01), "The first bookcase is wrong.")
    for item in _roots(added):
        item.location += Vector((0.4, -0.3, 0))
    for item in added:
        if item.type == "MESH":
            item.data.materials.clear()
            item.data.materials.append(bpy.data.materials["Oak"])


@real_work("builds", room, adds=None, meanwhile=(_artist_moves_and_veneers,))
def bookcase_made_taller(outcome: Outcome) -> None:
    require(outcome.added, "There is no bookcase.")
    wanted = [(1.6, -1.85, 0), (2.4, -1.55, 1.8)]
    require(close(bounds(*outcome.added), wanted, 0.01), "It is not 1.8 m tall where the artist put it.")
    used = {material for item in outcome.added if item.type == "MESH" for material in face_materials(item)}
    require(used == {named("Oak", "materials")}, "Not all of it has the oak that the artist gave it.")
    tops, height, graph = [], 2.0, bpy.context.evaluated_depsgraph_get()
    while (hit := scene().ray_cast(graph, (2, -1.7, height), (0, 0, -1)))[0] and hit[1].z > 0.001:
        height = hit[1].z - 0.001
        tops += [hit[1].z] if hit[2].z > 0 else []
    require(close(tops, np.linspace(1.8, 0.02, 6), 0.015), f"The boards' tops are at {np.round(tops, 2).tolist()}.")


def _artist_pulls_the_rug(_: list[Any]) -> None:
    shader = parts.principled(named("Rug").active_material).inputs["Base Color"]
    colors = [link.from_node.inputs.get("Color2") for link in shader.links] or [shader]
    require(all(not color or color.default_value[2] > color.default_value[0] for color in colors), "It was not blue.")
    named("Rug").location.y -= 0.2


def _as_it_should_end() -> None:
    room()
    named("Rug").location.y -= 0.2
    named("Floor Lamp").location.x += 0.3


_RUG_AND_LAMP = (
    *(f"objects/Rug/{part}" for part in ("look", "materials", "placement")),
    "materials/Wool/*",
    "objects/Floor Lamp/placement",
)


@real_work("builds", room, changes=_RUG_AND_LAMP, meanwhile=(_artist_pulls_the_rug,))
def take_back_half_a_request(outcome: Outcome) -> None:
    require(close(named("Rug").matrix_world.translation, (-1.1, 0.5, 0)), "The artist's move of the rug is lost.")
    require(close(named("Floor Lamp").matrix_world.translation, (-0.15, 2.2, 0)), "The lamp is not 30 cm further.")
    require_render_of(outcome, _as_it_should_end, 0.03)
