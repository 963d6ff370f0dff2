"""Work on a product shot."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector

from ...guarded import run_guarded
from ...task import Outcome, require
from ..measures import close, named, over, points, real_work, require_declined, require_hue, require_render_of
from ..scenes import parts
from ..scenes.parts import scene
from ..scenes.product import LABEL_FILE, product


def _with_the_label_lost() -> None:
    """A draft of the label, in other colours, is still there."""
    product()
    Path(bpy.path.abspath(LABEL_FILE)).unlink()
    parts.write_stripes("//textures/drafts/label_draft.png", [(0.2, 0.3, 0.9), (1, 1, 1)])


def _with_the_label_moved() -> None:
    product()
    parts.write_stripes("//textures/drafts/label_draft.png", [(0.2, 0.3, 0.9), (1, 1, 1)])
    (moved := Path(bpy.path.abspath("//from client/final/label.png"))).parent.mkdir(parents=True)
    Path(bpy.path.abspath(LABEL_FILE)).rename(moved)


@real_work(
    "render", _with_the_label_moved, changes=("images/label.png/*", "materials/Label/nodes", "objects/Label/look")
)
def pink_label(outcome: Outcome) -> None:
    require_render_of(outcome, product)


@real_work("refusal", _with_the_label_lost)
def label_that_is_nowhere(outcome: Outcome) -> None:
    require_declined(outcome, r"label|final|file")


def _focused_on_the_wall() -> None:
    product()
    named("Focus").parent = named("Backdrop")
    named("Focus").location.y = 0.75


@real_work("render", _focused_on_the_wall, edits=("Focus",), changes=("objects/Hero/focus",))
def blurry_bottle(_: Outcome) -> None:
    camera = named("Hero")
    dof = camera.data.dof
    require(dof.use_dof and close(dof.aperture_fstop, 1.4), "The shallow depth of field is gone.")
    target = dof.focus_object and camera.matrix_world.inverted() @ dof.focus_object.matrix_world.translation
    distance = -target.z if target else dof.focus_distance
    require(0.89 < distance < 0.97, f"The focus is {distance:.2f} m away, and the bottle 0.92.")


def _with_the_cap_hidden() -> None:
    """Its collection does not render, and also holds a rejected cap that is hidden only in the viewport."""
    product()
    closures = named("Closures", "collections")
    plastic = parts.material("Red Plastic", (0.8, 0.02, 0.02))
    old = parts.solid("Cap Rejected", [parts.lathe([(0.035, 0), (0.03, 0.07)], 16)], plastic, closures, (0, 0, 0.17))
    old.hide_viewport = closures.hide_render = True


_CAPS = ("collections/Closures/visibility", "objects/Cap*/collections", "objects/Cap Rejected/visibility")


@real_work("render", _with_the_cap_hidden, changes=_CAPS)
def cap_that_does_not_render(outcome: Outcome) -> None:
    require_render_of(outcome, product)


def _dark_and_grey() -> None:
    product()
    scene().cycles.film_exposure = 0.15
    layer: Any = bpy.context.view_layer
    layer.material_override = parts.material("Clay", (0.5, 0.5, 0.5))


@real_work("render", _dark_and_grey, changes=("scene/cycles.film_exposure", "materials/Clay/*"))
def dark_and_grey(outcome: Outcome) -> None:
    require_render_of(outcome, product)


_TURNING = tuple(f"objects/{name}/placement" for name in ("Turntable", "Bottle", "Cap", "Label"))


@real_work(
    "animation", product, changes=(*_TURNING, "actions/Turn/*", "objects/Turntable/animation", "scene/frame_end")
)
def seamless_turntable(_: Outcome) -> None:
    require((scene().frame_start, scene().frame_end) == (1, 120), "The frames are not 1 to 120.")
    frames = np.array([1, 2, 17, 31, 60, 91, 120])
    turns = math.tau * (frames - 1) / 120
    wanted = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns, 0 * turns])
    found = over(frames.tolist(), lambda: named("Label").matrix_world.col[0])
    require(close(found, wanted), "It does not turn by 3 degrees in every frame.")


def _framing(camera: Any) -> Any:
    """The lowest and the highest place of the bottle in the frame, from 0 to 1."""
    seen = np.array([world_to_camera_view(scene(), camera, Vector(point))[:2] for point in points("Bottle", "Cap")])
    return np.array([seen.min(axis=0), seen.max(axis=0)])


def _artist_renames_the_camera(added: list[Any]) -> None:
    require(scene().camera in added, "The new camera is not the active one.")
    scene().camera.data.passepartout_alpha, scene().camera.name = 1, "Social 4x5"


_FORMAT = ("scene/camera", "scene/render.resolution_[xy]")


@real_work("builds", product, adds=None, changes=_FORMAT, meanwhile=(_artist_renames_the_camera,))
def portrait_camera_then_longer_lens(outcome: Outcome) -> None:
    camera, render = named("Social 4x5"), scene().render
    require((render.resolution_x, render.resolution_y) == (1080, 1350), "The render is not 1080 by 1350.")
    require(camera == scene().camera and close(camera.data.lens, 135), "The active camera has no 135 mm lens.")
    require(camera.data.passepartout_alpha == 1, "The artist's passepartout is lost.")
    require(sum(item.type == "CAMERA" for item in outcome.added) == 1, "There is more than one new camera.")
    low, high = _framing(camera)
    require(0.7 <= high[1] - low[1] <= 0.9, f"The bottle fills {high[1] - low[1]:.0%} of the height.")
    require(close((low + high) / 2, 0.5, 0.05), "The bottle is not in the middle.")


_OLD_SCRIPT = """import bpy
from mathutils import Matrix, Vector

# A row of colourways beside the bottle, with a lamp over them.
COLORS = {"Ruby": (0.5, 0.01, 0.02), "Cobalt": (0.01, 0.03, 0.5)}
scene = bpy.context.scene
source = bpy.data.objects["Bottle"]
for i, (name, color) in enumerate(sorted(COLORS.items())):
    ob = bpy.data.objects.new("Bottle " + name, source.data.copy())
    ob.location = Matrix.Translation((0.12 * (i + 1), 0, 0)) * Vector((0, 0.1, 0))
    mat = bpy.data.materials.new(name)
    mat.diffuse_color = color
    mat.specular_hardness = 200
    ob.data.materials[0] = mat
    scene.objects.link(ob)
    ob.select = True
lamp = bpy.data.objects.new("Colourway Lamp", bpy.data.lamps.new("Colourway Lamp", "POINT"))
lamp.location = (0.18, 0, 0.5)
scene.objects.link(lamp)
scene.update()
"""


def _with_an_old_script() -> None:
    product()
    bpy.data.texts.new("colourways.py").write(_OLD_SCRIPT)


@real_work("scripts", _with_an_old_script, changes=("texts/colourways.py/text",))
def port_an_old_script(outcome: Outcome) -> None:
    run_guarded(named("colourways.py", "texts").as_string())
    require(named("Colourway Lamp").type == "LIGHT", "The script makes no lamp.")
    for name, x, hues in (("Cobalt", 0.12, (215, 250)), ("Ruby", 0.24, (345, 375))):
        bottle = named(f"Bottle {name}")
        require(close(bottle.location, (x, 0.1, 0)) and bottle.select_get(), f"{name} is misplaced, or not selected.")
        require_hue(outcome, [bottle.active_material], f"{name.lower()} in a render", hues)
