"""One step that adds an object."""

from typing import Any

import bpy

from ..probes import body, near, new_shape, require_at, require_color, require_size, the
from ..scenes import bare, props
from ..task import Outcome, require, task


@task("one_step", "modeling", adds=1)
def add_torus(outcome: Outcome) -> None:
    new_shape(outcome, "torus")


@task("one_step", "modeling", adds=1)
def add_second_cube(outcome: Outcome) -> None:
    require_at(new_shape(outcome, "box"), (4, 0, 0))


@task("one_step", "modeling", props, adds=1)
def add_cone_at(outcome: Outcome) -> None:
    require_at(new_shape(outcome, "cone"), (3, -2, 1))


@task("one_step", "modeling", bare, adds=1)
def add_blue_sphere(outcome: Outcome) -> None:
    new_shape(outcome, "sphere")
    require_color(outcome.added[0], "blue", outcome)


@task("one_step", "modeling", bare, adds=1)
def add_sphere_of_radius(outcome: Outcome) -> None:
    require_size(new_shape(outcome, "sphere"), 5)


@task("one_step", "modeling", bare, adds=1)
def add_named_cylinder(outcome: Outcome) -> None:
    new_shape(outcome, "cylinder")
    the("Mast")


@task("one_step", "modeling", bare, adds=1)
def add_wide_plane(outcome: Outcome) -> None:
    require_size(new_shape(outcome, "plane"), (8, 8, 0))


@task("one_step", "modeling", bare, adds=1)
def add_text(outcome: Outcome) -> None:
    require(getattr(outcome.added[0].data, "body", "") == "OPEN", "There is no text that says OPEN.")


@task("one_step", "render", props, adds=1)
def add_sun(outcome: Outcome) -> None:
    light: Any = outcome.added[0].data
    require(isinstance(light, bpy.types.SunLight) and light.energy > 0, "The new object is no sun.")


@task("one_step", "scene", props, adds=1)
def duplicate(outcome: Outcome) -> None:
    require(near(new_shape(outcome, "cylinder").size, body(the("Barrel")).size), "It is no copy of Barrel.")
