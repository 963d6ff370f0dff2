"""Resizing a model to exact millimetres."""

from typing import Annotated, Any

import numpy as np
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...inspection.animation import animated_paths
from ...inspection.meshes import WITH_SURFACE
from ...inspection.solid import Solid
from ...inspection.space import parent_space, world_matrix
from ..common.arguments import find_object_to_change
from ..common.editing import in_units, own_data
from ..common.scaling import bake_scale, is_sheared, require_valid_geometry
from .checking import millimetres


@tool("changes")
def set_dimensions_mm(
    object_name: str,
    width_mm: Annotated[float | None, "along the world's X"] = None,
    depth_mm: Annotated[float | None, "along Y"] = None,
    height_mm: Annotated[float | None, "along Z"] = None,
    keep_proportions: Annotated[
        bool | None, "default true when one size is given; otherwise the sizes not given stay as they are"
    ] = None,
) -> Json:
    """Resize an object to an exact real size in millimetres, as for 3D printing, whatever the scene's units. The
    middle of its base stays where it is. Walls scale with it, so set the size before add_wall_thickness."""
    item = find_object_to_change(object_name, *WITH_SURFACE)
    wanted = {axis: size for axis, size in enumerate((width_mm, depth_mm, height_mm)) if size is not None}
    if not wanted or min(wanted.values()) <= 0:
        raise AxiomError("set_dimensions_mm needs width_mm, depth_mm or height_mm, each greater than 0.")
    if keep_proportions and len(wanted) > 1:
        raise AxiomError("To keep the proportions, give only one of width_mm, depth_mm and height_mm.")
    require_valid_geometry(item)
    solid, factors = Solid.of(item), np.ones(3)
    extents = solid.high - solid.low
    for axis, size in wanted.items():
        if not extents[axis] > 1e-6 * extents.max():
            raise AxiomError(f"{item.name!r} has no extent along {'XYZ'[axis]} to scale. Give another of its sizes.")
        factors[axis] = in_units(size / 1000) / extents[axis]
    if len(wanted) == 1 and keep_proportions is not False:
        factors[:] = factors[next(iter(wanted))]
    base = Matrix.Translation((*(solid.low[:2] + solid.high[:2]) / 2, solid.low[2]))
    _stretch(item, base @ Matrix.Diagonal((*factors, 1)) @ base.inverted())
    after = Solid.of(item)
    sizes = after.high - after.low
    if not np.allclose(sizes[list(wanted)], (extents * factors)[list(wanted)], rtol=1e-3, atol=0):
        raise AxiomError(
            f"{item.name!r} would measure {millimetres(sizes)} mm, since a modifier, constraint or driver does not "
            "follow its scale. Scale its rig if it has one, or use apply_modifier, or remove the constraint or driver."
        )
    if any("scale" in path for path in animated_paths(item)):
        note("Its scale is animated, so this is lost when the frame changes unless it is keyed.")
    return {"name": item.name, "dimensions_mm": millimetres(sizes), "scale": [round(part, 6) for part in item.scale]}


def _stretch(item: Any, change: Any) -> None:
    """Applies `change`, a world-space scaling matrix, to the object's transform, or else to its mesh."""
    world, space = world_matrix(item), parent_space(item)
    basis = np.linalg.solve(np.array(space), np.array(change @ world))
    lengths = np.linalg.norm(basis[:3, :3], axis=0)
    axes, old_axes = basis[:3, :3] / lengths, np.array(item.matrix_basis.to_3x3().normalized())
    if not is_sheared(old_axes.T @ axes):
        item.scale = np.array(item.scale) * lengths / np.linalg.norm(item.matrix_basis.to_3x3(), axis=0)
        item.location = basis[:3, 3] - np.array(item.delta_location)
        bake_scale(item)
    elif item.type == "MESH":  # A rotated object's scale cannot express a stretch along the world's axes.
        local = np.linalg.solve(np.array(world), np.array(change @ world))
        own_data(item).transform(Matrix(local.tolist()), shape_keys=True)
        item.data.update()
    else:
        raise AxiomError(f"{item.name!r} is turned, so only a mesh could be stretched so. apply_modifier makes it one.")
