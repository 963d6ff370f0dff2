"""Fitting, binding and setting up a whole rig in one call."""

from typing import Annotated, Any, Literal

import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import tool
from ...execution.schema import Between
from ...inspection.space import rounded, world_matrix
from ..common.arguments import Vector3, named_or_selected
from ..common.editing import in_units
from . import biped, quadruped
from .binding import AddLoops, Method, bind, meshes_among
from .chain import fit_chain
from .controls import match_rest_rotation
from .figure import Figure, Limb
from .ik import add_ik
from .skeleton import add_bones, describe_rig, new_rig, parent_in_place, self_and_ancestors
from .surface import FittingSurface

_USUAL_BONES = 4
_IK_FACTS = ("target", "target_location", "pole", "root_location", "reach")


@tool("changes")
def rig_from_scratch(
    object_names: Annotated[list[str] | None, "the mesh, or all the parts of one figure; default the selection"] = None,
    type: Literal["CHAIN", "BIPED", "QUADRUPED"] = "CHAIN",
    name: Annotated[str | None, "of the armature"] = None,
    ik: Annotated[bool, "add IK targets for the chain's tip, or for the hands and feet"] = False,
    bone_count: Annotated[int | None, Between(1, 100), "CHAIN only; 2 for an arm or a leg, default 4"] = None,
    root_near: Annotated[Vector3 | None, "CHAIN only; a point near its fixed end, in world metres"] = None,
    forward: Annotated[Vector3 | None, "the world direction that a figure faces; default found from its shape"] = None,
    method: Method = "AUTOMATIC",
    add_loops: AddLoops = True,
) -> Json:
    """Auto-rig a mesh so that it can be posed: fit a skeleton inside its real shape, skin it, and optionally add IK
    targets to move with transform_object. CHAIN runs along the long axis of an arm, tail, snake, tentacle or rope;
    BIPED is for a person, character or robot in a T-pose or A-pose; QUADRUPED is for a dog, horse or other
    four-legged animal. A figure must be symmetrical and stand upright along Z. For one of separate hard parts, use
    method RIGID, or its limbs will drag the body that they touch."""
    if type == "CHAIN" and forward:
        raise AxiomError("forward is for a BIPED or a QUADRUPED. A CHAIN takes root_near.")
    if type != "CHAIN" and (bone_count or root_near):
        raise AxiomError(f"bone_count and root_near are for a CHAIN, and a {type} has a fixed set of bones.")
    items = named_or_selected(object_names)
    meshes = meshes_among(items)
    _refuse_if_rigged(meshes)
    surface, measured = FittingSurface(meshes), {}
    if type == "CHAIN":
        plans = fit_chain(surface, meshes[0], bone_count or _USUAL_BONES, root_near)
        limbs, count = [Limb(plans[-1]["name"], None)], len(plans)
    else:
        figure = _fit_figure(surface, meshes[0], type, forward)
        plans, limbs, count = figure.plans, figure.limbs, 2
        measured["forward"] = rounded(-figure.axes[1])
    rig = new_rig((name or "").strip() or f"{items[0].name}Rig", in_units(plans[0]["head"]), beside=meshes[0])
    if type != "CHAIN":  # Mirroring relies on the rig's own X being the figure's left.
        rig.rotation_euler.z = np.arctan2(figure.axes[0, 1], figure.axes[0, 0])
    _take_over_parent(rig, meshes)
    add_bones(rig, plans)
    bound = bind(rig, meshes, method, None, add_loops)
    controls = {"ik": [_add_limb_ik(rig, limb, count) for limb in limbs]} if ik else {}
    return describe_rig(rig) | measured | bound | controls


def _refuse_if_rigged(meshes: list[Any]) -> None:
    for item in meshes:
        if rig := next((m.object for m in item.modifiers if m.type == "ARMATURE" and m.object), None):
            raise AxiomError(
                f"{item.name!r} is already bound to {rig.name!r}. To start again, delete that with delete_objects; "
                "to redo only its weights, use auto_rig_weight."
            )


def _fit_figure(surface: FittingSurface, item: Any, kind: str, forward: Vector3 | None) -> Figure:
    cloud, parts = surface.cloud()
    if forward:
        length = np.hypot(forward[0], forward[1])
        if not length > 0.1 * abs(forward[2]):
            raise AxiomError("forward must be a horizontal direction, such as [0, -1, 0].")
        figure = Figure.facing(cloud, parts, np.array([forward[0], forward[1], 0]) / length)
    else:
        direction = _likely_forward(surface, item, kind)
        figure = Figure.facing(cloud, parts, direction)
        faces_backwards = biped.faces_backwards if kind == "BIPED" else quadruped.faces_backwards
        if faces_backwards(figure):
            figure = Figure.facing(cloud, parts, -direction)
    figure.fold()
    if kind == "BIPED":
        biped.fit_biped(figure)
    else:
        quadruped.fit_quadruped(figure)
    return figure


def _likely_forward(surface: FittingSurface, item: Any, kind: str) -> Any:
    """Guesses which way the figure faces: a person is wider than deep, and an animal longer than wide.

    Of the two opposite directions, it picks the one nearer to the object's own -Y, which is the front in Blender.
    """
    is_biped = kind == "BIPED"
    axis = surface.long_axis(np.array([1.0, 0, 0] if is_biped else [0, 1.0, 0]), level=True)
    direction = np.cross(axis, (0, 0, 1)) if is_biped else axis
    own_back = np.array(world_matrix(item).to_3x3().normalized())[:, 1]
    backwards = next(value for value in (direction @ own_back, direction[1], direction[0]) if abs(value) > 0.5)
    return -direction if backwards > 0 else direction


def _take_over_parent(rig: Any, meshes: list[Any]) -> None:
    """Parents the rig to the meshes' parent, since the meshes are about to become the rig's children."""
    parts = set(meshes)
    top = [item for item in self_and_ancestors(meshes[0]) if item in parts][-1]
    if top.parent and top.parent_type in ("OBJECT", "BONE"):
        parent_in_place(rig, top.parent, top.parent_bone if top.parent_type == "BONE" else "")


def _add_limb_ik(rig: Any, limb: Limb, count: int) -> Json:
    made = add_ik(rig, limb.lower, count)
    if limb.foot:  # Without a rotation constraint, the foot would tip into the ground as the knee bends.
        foot = rig.pose.bones[limb.foot]
        control = foot.parent.constraints[0].target
        match_rest_rotation(control, foot)
        foot.constraints.new("COPY_ROTATION").target = control
    return {"bone": limb.lower} | {fact: made[fact] for fact in _IK_FACTS}
