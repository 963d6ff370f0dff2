"""One step that changes what is there."""

import math
from typing import Any

import bpy

from ...inspection.meshes import face_count
from ..probes import body, modifier_of, near, require_at, require_color, require_size, shader_value, the
from ..scenes import props, props_with_a_bevel, props_with_a_selection
from ..task import Outcome, require, task

CRATE, BARREL, MELON = ("Crate",), ("Barrel",), ("Melon",)


@task("one_step", "scene", props, edits=CRATE)
def move_to(_: Outcome) -> None:
    require_at(crate := body(the("Crate")), (2, 4, 0.5))
    require_size(crate, 1)


@task("one_step", "scene", props, edits=MELON)
def move_up(_: Outcome) -> None:
    require_at(body(the("Melon")), (1, -2, 3.3))


@task("one_step", "scene", props, edits=BARREL)
def move_along_axis(_: Outcome) -> None:
    require_at(body(the("Barrel")), (1, 2.5, 0.75))


@task("one_step", "scene", props, edits=CRATE)
def rotate(_: Outcome) -> None:
    require(near(the("Crate").matrix_world.to_euler(), (0, 0, math.radians(45))), "It is not turned 45 degrees on Z.")
    require_at(body(the("Crate")), (-2, 0, 0.5))


@task("one_step", "scene", props, edits=MELON)
def double_size(_: Outcome) -> None:
    require_size(body(the("Melon")), 1.2)


@task("one_step", "scene", props, edits=MELON)
def put_on_top(_: Outcome) -> None:
    melon = body(the("Melon"))
    require(near(melon.low[2], 1) and near(melon.centre[:2], (-2, 0), 0.5), "Melon does not rest on Crate.")


@task("one_step", "scene", props, deletes=BARREL)
def delete_one(_: Outcome) -> None:
    """Every task checks what is gone and what is left."""


@task("one_step", "scene", props, edits=CRATE)
def rename(_: Outcome) -> None:
    require_at(body(the("Chest")), (-2, 0, 0.5))


@task("one_step", "scene", props, edits=("Spire",))
def hide_from_render(_: Outcome) -> None:
    require(the("Spire").hide_render, "Spire still renders.")


@task("one_step", "scene", props)
def parent(_: Outcome) -> None:
    require(the("Melon").parent == the("Crate"), "Crate is not Melon's parent.")


@task("one_step", "materials", edits=("Cube",))
def color_cube(outcome: Outcome) -> None:
    require_color(the("Cube"), "green", outcome)


@task("one_step", "materials", props_with_a_selection, edits=BARREL)
def color_selection(outcome: Outcome) -> None:
    require_color(the("Barrel"), "yellow", outcome)


@task("one_step", "materials", props, edits=BARREL)
def make_metallic(_: Outcome) -> None:
    require(shader_value(the("Barrel"), "Metallic") >= 0.8, "Barrel is not metallic.")


@task("one_step", "materials", edits=("Cube",))
def set_roughness(_: Outcome) -> None:
    require(near(shader_value(the("Cube"), "Roughness"), 0.15, 0.001), "The roughness is not 0.15.")


@task("one_step", "modeling", props, edits=CRATE)
def bevel(_: Outcome) -> None:
    require(face_count(crate := the("Crate")) >= 26, "Crate's edges are not bevelled.")
    require_size(body(crate), 1)
    require(len(set(body(crate).points[:, 2].round(3))) > 2 and not _has_corner(crate), "Crate has sharp corners.")


def _has_corner(item: Any) -> bool:
    piece = body(item)
    return bool((abs(piece.points - piece.high).max(axis=1) < 1e-4).any())


@task("one_step", "modeling", edits=("Cube",))
def subdivision_surface(_: Outcome) -> None:
    require(modifier_of(the("Cube"), "SUBSURF").levels == 3, "The subdivision does not have 3 levels.")


@task("one_step", "modeling", props)
def shade_smooth(_: Outcome) -> None:
    require(all(face.use_smooth for face in the("Melon").data.polygons), "Melon has flat faces.")


@task("one_step", "modeling", props_with_a_bevel, edits=CRATE)
def remove_modifier(_: Outcome) -> None:
    require(not the("Crate").modifiers and face_count(the("Crate")) == 6, "Crate still has its bevel.")


@task("one_step", "render")
def light_power(_: Outcome) -> None:
    require(near(the("Light").data.energy, 250), "The light does not have 250 W.")


@task("one_step", "render")
def focal_length(_: Outcome) -> None:
    require(near(the("Camera").data.lens, 85), "The lens is not 85 mm.")


@task("one_step", "render")
def resolution(_: Outcome) -> None:
    scene: Any = bpy.context.scene
    size = (scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage)
    require(size == (800, 600, 100), "The render is not 800 by 600.")


@task("one_step", "animation")
def end_frame(_: Outcome) -> None:
    scene: Any = bpy.context.scene
    require((scene.frame_start, scene.frame_end) == (1, 120), "The frames are not 1 to 120.")
    require(scene.render.fps == 24, "The frame rate has changed.")
