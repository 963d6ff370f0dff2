"""Scale, rotation, origins and size."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from mathutils import Matrix

from .....core.delivery_targets import ENGINES, EXPORTED, REAL_TIME
from ....findings.wording import metres, offset, quoted
from ....inspection.animation import moves_by_itself
from ....inspection.evaluated_geometry import geometry_of
from ....inspection.space import metres_per_unit, world_box, world_matrix
from ....jobs.files.contents import rigs_of
from ...common.editing import is_shared
from ...common.rebasing import WITH_TRANSFORMABLE_DATA, keyed_parts, shifted_materials
from ...common.scaling import (
    NEEDING_EVEN_SCALE,
    has_unseen_scale,
    is_flat,
    is_scale_invariant,
    is_scaled,
    is_uniform,
)
from ..contents import Delivery
from ..fixes import calling
from . import Flaw, rule

# Their lengths are scaled with the mesh, so they keep their look under an even scale.
_FOLLOWING_AN_EVEN_SCALE = ("ARMATURE", "BEVEL", "SOLIDIFY", "WIREFRAME", "DECIMATE", "EDGE_SPLIT", "WELD")
_LEAST_SLANT = 0.005  # In radians.


def _stretch(item: Any) -> Any:
    """The product of the object's world matrix with itself, which leaves out its rotation."""
    linear = np.array(world_matrix(item))[:3, :3]
    return linear.T @ linear


def _is_a_placed_copy(item: Any) -> bool:
    """Its transform is how it differs from the other copies, and applying that would end their sharing."""
    return item.instance_type != "NONE" or bool(item.data and is_shared(item.data))


def _can_take_its_transform(item: Any) -> bool:
    has_own_data = item.type in WITH_TRANSFORMABLE_DATA or (item.type == "EMPTY" and not item.data)
    is_local = not (item.library or item.override_library)
    return has_own_data and is_local and not (_is_a_placed_copy(item) or is_flat(item) or "scale" in keyed_parts(item))


def _keeps_its_look(item: Any) -> bool:
    """Whether applying its scale leaves it looking and moving as it does."""
    is_even = is_uniform(_stretch(item)) and not world_matrix(item).is_negative
    if shifted_materials(item, Matrix.Diagonal(world_matrix(item).to_scale())):
        return False
    if item.constraints or (not is_even and (item.type not in ("MESH", "EMPTY") or rigs_of(item))):
        return False
    return all(
        is_scale_invariant(entry)
        or (is_even and entry.type in _FOLLOWING_AN_EVEN_SCALE)
        or (entry.type in _FOLLOWING_AN_EVEN_SCALE and entry.type not in NEEDING_EVEN_SCALE)
        for entry in item.modifiers
    )


@rule("zero_scale", *EXPORTED)
def zero_scale(delivery: Delivery) -> Iterator[Flaw]:
    for item in delivery.models:
        if is_flat(item) and not (item.parent and is_flat(item.parent)) and "scale" not in keyed_parts(item):
            scale = [side or max(map(abs, item.scale)) or 1 for side in item.scale]
            fix = calling("Give it a real scale", "transform_object", object_name=item.name, scale=scale)
            message = f"{quoted(item)} has a scale of 0, which flattens it. Give it a real scale."
            yield Flaw(item, message, fix if 0 in item.scale[:] else None)


@rule("unapplied_scale", *REAL_TIME)
def unapplied_scale(delivery: Delivery) -> Iterator[Flaw]:
    """A parent's scale passes to its children when it is applied, so a family is one problem."""
    children, taken = defaultdict(list), set(delivery.models)
    for item in delivery.scene.objects:
        children[item.parent].append(item)
    pending = list(delivery.roots)
    for item in pending:
        if not ((is_scaled(item.matrix_basis) or has_unseen_scale(item)) and _can_take_its_transform(item)):
            pending += [child for child in children[item] if child in taken]
            continue
        family = [item]
        for member in family:
            family += filter(_can_take_its_transform, children[member])
        scale = (item.matrix_parent_inverse @ item.matrix_basis).to_scale() if has_unseen_scale(item) else item.scale
        effect = (
            "turns it inside out in some programs" if item.matrix_basis.is_negative else "upsets physics and children"
        )
        message = f"{quoted(item)} has a scale of ({', '.join(f'{side:.3g}' for side in scale)}), which {effect}. "
        if all(map(_keeps_its_look, family)):
            names = [member.name for member in family]
            fix = calling("Apply the scale", "apply_transforms", object_names=names, rotation=False)
            yield Flaw(item, f"{message}Apply the scale.", fix, is_mild=delivery.target == "WEB")
        else:
            advice = (
                "Apply the scale, and then check its modifiers, constraints, textures and clips, which depend on it."
            )
            yield Flaw(item, message + advice, is_mild=delivery.target == "WEB")


@rule("sheared", *REAL_TIME)
def sheared(delivery: Delivery) -> Iterator[Flaw]:
    for item in delivery.models:
        axes = np.array(world_matrix(item).to_3x3().normalized())
        if item.parent and not is_flat(item) and np.abs(axes.T @ axes - np.eye(3)).max() > _LEAST_SLANT:
            message = (
                f"{quoted(item)} is turned under the uneven scale of a parent. That slants it, which no file format "
                "holds. Apply the scale of its parents."
            )
            yield Flaw(item, message)


def _lone_model(delivery: Delivery) -> Any:
    """The root of a delivery that is one thing standing still. Several things are a level, where each has its place."""
    is_lone = len(delivery.roots) == 1 and not delivery.roots[0].parent and not moves_by_itself(delivery.roots[0])
    return delivery.roots[0] if is_lone and not is_flat(delivery.roots[0]) else None


@rule("unapplied_rotation", *ENGINES, weight="info")
def unapplied_rotation(delivery: Delivery) -> Iterator[Flaw]:
    item = _lone_model(delivery)
    # A mirrored matrix reads as a half turn. Its scale is reported first.
    is_plain = item and _can_take_its_transform(item) and not item.matrix_basis.is_negative
    if is_plain and abs(item.matrix_basis.to_quaternion().w) < 0.99999:
        fix = calling("Apply the rotation", "apply_transforms", object_names=[item.name], scale=False)
        message = f"{quoted(item)} is turned, so it faces another way once the game sets its rotation. Apply that."
        is_safe = item.type == "MESH" and not (item.modifiers or shifted_materials(item, item.matrix_basis))
        yield Flaw(item, message, fix if is_safe else None)


@rule("off_centre", *REAL_TIME)
def off_centre(delivery: Delivery) -> Iterator[Flaw]:
    if (item := _lone_model(delivery)) and item.matrix_basis.translation.length * metres_per_unit() > 1e-4:
        effect = "Unreal takes that as its pivot" if delivery.target == "UNREAL" else "it arrives with that offset"
        message = f"{quoted(item)} is {offset(item.matrix_basis.translation)} from the world's origin, and {effect}."
        fix = calling("Move it to the origin", "transform_object", object_name=item.name, location=[0, 0, 0])
        yield Flaw(item, f"{message} Move it there.", fix, is_mild=delivery.target != "UNREAL")


@rule("far_origin", *ENGINES, weight="info")
def far_origin(delivery: Delivery) -> Iterator[Flaw]:
    for item in delivery.roots:
        if item.type != "MESH" or rigs_of(item) or moves_by_itself(item) or not _can_take_its_transform(item):
            continue
        if box := geometry_of(item).own_box:
            low, high = box
            if np.linalg.norm(gap := np.zeros(3).clip(low, high)) > np.linalg.norm(high - low) / 2:
                distance = metres(float(np.linalg.norm(np.array(world_matrix(item))[:3, :3] @ gap)))
                message = f"The origin of {quoted(item)} is {distance} away from it, so it swings when it is turned."
                fix = calling("Put the origin at its base", "set_origin", object_names=[item.name], to="BOTTOM")
                is_safe = not (item.modifiers or shifted_materials(item, Matrix.Translation(gap.tolist())))
                yield Flaw(item, f"{message} Put it at its base.", fix if is_safe else None)


@rule("size", *REAL_TIME)
def unlikely_size(delivery: Delivery) -> Iterator[Flaw]:
    if any(piece.triangles for piece in delivery.pieces) and (box := world_box(delivery.models)):
        size, limits = float((box[1] - box[0]).max()), delivery.limits
        if np.isfinite(size) and not limits.min_size_m <= size * metres_per_unit() <= limits.max_size_m:
            message = (
                f"All of it is {metres(size)} across, and the limits are {limits.min_size_m:g} to "
                f"{limits.max_size_m:g} m. It may have been made in another unit. Scale it to its real size."
            )
            yield Flaw(delivery.roots[0] if len(delivery.roots) == 1 else delivery.scene, message)


@rule("unit_scale", *ENGINES, weight="info")
def unit_scale(delivery: Delivery) -> Iterator[Flaw]:
    if abs(metres_per_unit() - 1) > 1e-6:
        message = (
            f"The scene's unit is {metres_per_unit():g} m, so the export puts everything under a parent with that "
            "scale. To avoid that, work with a Unit Scale of 1."
        )
        yield Flaw(delivery.scene, message)
