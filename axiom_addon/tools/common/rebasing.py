"""Changing the space that an object's transform or data is given in, with nothing seen to move."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.animation import animated_paths
from ...inspection.space import parent_space
from ...jobs.files.textures import is_procedural, materials_of, nodes_of
from .arguments import to_change
from .clips import scale_bone_locations, transform_locations
from .editing import own_data
from .moving import ancestors, children_of, require_real_scale, rotate
from .scaling import is_local_length, is_uniform

WITH_TRANSFORMABLE_DATA = ("MESH", "CURVE", "SURFACE", "LATTICE", "META", "ARMATURE")


def keyed_parts(item: Any) -> set[str]:
    """Which of "location", "rotation" and "scale" keyframes or drivers control."""
    own = [path for path in animated_paths(item) if "[" not in path]
    return {part for part in ("location", "rotation", "scale") if any(part in path for path in own)}


@contextmanager
def staying_in_place(items: Iterable[Any]) -> Iterator[None]:
    """Keeps the objects where they are while the block moves, replaces or removes their parents.

    The correction goes in the parent inverse matrix where there is a parent, so that keyframes stay valid.
    """
    spaces = {to_change(item): parent_space(item) for item in items}
    yield
    # Parents first, since each correction is measured from its parent.
    for item in sorted(spaces, key=lambda item: sum(1 for _ in ancestors(item))):
        item.matrix_parent_inverse = Matrix()
        if item.parent:
            require_real_scale(item.parent)
            item.matrix_parent_inverse = parent_space(item).inverted_safe() @ spaces[item]
        elif spaces[item] != Matrix():
            absorb(item, spaces[item])


def absorb(item: Any, space: Any) -> None:
    """Makes the object's own transform, at every frame, what `space` times it was."""
    keyed, linear, wanted = keyed_parts(item), space.to_3x3(), space @ item.matrix_basis
    _, rotation, scale = space.decompose()
    if keyed & {"rotation", "scale"} and not _is_similarity(linear):
        raise AxiomError(
            f"{item.name!r} is animated under an uneven scale, which stretches it in a way that it cannot keep by "
            "itself. Keep the parent, or give the parent an even scale first."
        )
    location, delta = item.location.copy(), item.delta_location.copy()
    if keyed & {"rotation", "scale"}:
        rotate(item, rotation, as_delta="rotation" in keyed)
        name = "delta_scale" if "scale" in keyed else "scale"
        setattr(item, name, getattr(item, name) * scale.x)
    else:
        item.matrix_basis = wanted
    if "location" in keyed:
        item.location, item.delta_location = linear @ location, space @ delta
        transform_locations(item, np.array(linear))
    else:
        item.location = wanted.translation - delta
    # Location, rotation and scale cannot express a shear, so that goes into the data.
    shear = item.matrix_basis.inverted_safe() @ wanted
    if not np.allclose(shear.to_3x3(), np.eye(3), atol=1e-5) and wanted.determinant():
        for child in (child for child in children_of([item]) if child.parent_type == "OBJECT"):
            to_change(child).matrix_parent_inverse = shear @ child.matrix_parent_inverse
        if item.type in WITH_TRANSFORMABLE_DATA:
            transform_data(item, shear)
            note(f"The slant that an uneven scale gave {item.name} is now part of its own shape.")


def _is_similarity(linear: Any) -> bool:
    """Whether the matrix only turns, mirrors and scales evenly."""
    return bool(linear.determinant()) and is_uniform(np.array(linear.transposed() @ linear))


def shifted_materials(item: Any, change: Any) -> list[Any]:
    """The materials whose textures would lie differently once `change` is moved from the object into its data."""
    own = materials_of([item])
    linear = np.array(change.to_3x3())
    # Generated coordinates go from 0 to 1 along the object's own axes, at any size and place.
    is_turned = not np.allclose(linear, np.abs(np.diag(linear.diagonal())), atol=1e-5 * np.abs(linear).max())

    def shifts(node: Any, is_own: bool) -> bool:
        if node.type != "TEX_COORD":
            vector = node.inputs.get("Vector") if is_procedural(node) else None
            return bool(is_own and is_turned and vector and not vector.is_linked)
        follows = node.outputs["Object"].is_linked and (node.object == item if node.object else is_own)
        return bool(follows or (is_own and is_turned and node.outputs["Generated"].is_linked))

    # A material that names the object is one of its users.
    materials = bpy.data.materials if item.users > 1 else own
    return [material for material in materials if any(shifts(node, material in own) for node in nodes_of(material))]


def transform_data(item: Any, change: Any) -> None:
    """Transforms the object's data, and with it what else is measured in its own space."""
    factor = abs(change.determinant()) ** (1 / 3)
    if item.type == "ARMATURE":
        _scale_pose(item, change, factor)
    data = own_data(item)
    data.transform(change, **({"shape_keys": True} if hasattr(data, "shape_keys") else {}))
    if item.type == "MESH" and change.is_negative:
        data.flip_normals()
    data.update_tag()
    for modifier in item.modifiers:
        for setting in modifier.bl_rna.properties:
            if is_local_length(modifier, setting) and not setting.is_readonly:
                value = getattr(modifier, setting.identifier)
                scaled = change.to_3x3() @ value if setting.array_length == 3 else np.multiply(value, factor)
                if not np.allclose(scaled, value, rtol=1e-5, atol=0):
                    setattr(modifier, setting.identifier, scaled)


def _scale_pose(rig: Any, change: Any, factor: float) -> None:
    is_even = _is_similarity(change.to_3x3()) and not change.is_negative
    if not is_even and any(path.startswith("pose.bones[") for path in animated_paths(rig)):
        raise AxiomError(
            f"{rig.name!r} has an uneven or negative scale, under which its bones' animation cannot be kept. "
            "Leave its scale as it is."
        )
    scale_bone_locations(rig, factor)
    for constraint in (entry for bone in rig.pose.bones for entry in bone.constraints if entry.type == "STRETCH_TO"):
        constraint.rest_length *= factor
