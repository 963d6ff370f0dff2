"""Choosing the cheapest method of relief that looks right from the camera."""

import math
from typing import Annotated, Any, Literal

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import subdivided
from ...execution.registry import tool
from ...inspection.arrays import read_all
from ...inspection.meshes import face_count
from ...inspection.screen import View
from ...inspection.space import evaluate, metres_per_unit, world_matrix
from ..common.arguments import find_object, to_change
from ..common.editing import world_points
from ..materials.pbr.detail import add_micro_surface_detail, configure_displacement
from ..materials.relief import MAX_LEVELS, Millimetres, Seed, displace_geometry, subdivide_evenly
from ..nodes.trees import new_geometry_group

FeatureSize = Annotated[Millimetres, "how wide one lump is"]
Depth = Annotated[Millimetres, "from the lowest point to the highest"]
# A lump this many pixels wide is a part of the shape: objects rest on it, and measurements should find it.
_FORM_PIXELS = 48
_EDGES_PER_FEATURE = 3
_MOST_FACES = 1_000_000


def _pixels_per_metre(item: Any) -> float:
    """The picture's scale at the object's nearest point to the camera."""
    if not (view := View.of_camera()):
        raise AxiomError("Size on screen needs a perspective or orthographic camera. setup_cinematic_camera adds one.")
    scene: Any = bpy.context.scene
    # In clip space, w is the depth under perspective, and 1 without.
    depths = world_points(item) @ view.matrix[3, :3] + view.matrix[3, 3]
    if depths.max() <= 0:
        raise AxiomError(f"{item.name!r} is behind the camera, so it has no size on screen.")
    width = scene.render.resolution_x * scene.render.resolution_percentage / 100
    nearest = max(depths.min(), depths.max() / 20)  # A floor may reach under the camera.
    return float(width / 2 * np.linalg.norm(view.matrix[0, :3]) / nearest / metres_per_unit())


def _levels_for(item: Any, feature_m: float) -> int:
    """The levels of subdivision that give the mesh enough edges for lumps of this width."""
    mesh = item.data
    if not mesh.polygons:
        raise AxiomError(f"{item.name!r} has no faces.")
    points = read_all(mesh.vertices, "co", "f4", 3) @ np.array(world_matrix(item).to_3x3()).T
    ends = points[read_all(mesh.edges, "vertices", "i4", 2)]
    long_edge = np.percentile(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1), 90) * metres_per_unit()
    return math.ceil(math.log2(max(1, long_edge * _EDGES_PER_FEATURE / feature_m)))


def _is_affordable(item: Any, levels: int) -> bool:
    faces = subdivided(len(item.data.polygons), min(levels, MAX_LEVELS + 1))
    return levels <= MAX_LEVELS and faces <= _MOST_FACES


@tool("reads")
def recommend_multiscale_detail(object_name: str, feature_size_mm: FeatureSize, depth_mm: Depth) -> Json:
    """Decide whether a surface's relief should be real GEOMETRY, DISPLACEMENT at render time, or only a BUMP, from how
    many pixels it covers in the camera's picture (level of detail). It changes nothing."""
    evaluate()
    item = find_object(object_name, "MESH")
    scale, levels = _pixels_per_metre(item) / 1000, _levels_for(item, feature_size_mm / 1000)
    width, depth = feature_size_mm * scale, depth_mm * scale
    if depth < 1 or width < 2:
        method, reason = "BUMP", "It would move the outline by less than a pixel, or is too fine to show there."
    elif not _is_affordable(item, levels):
        method, reason = "BUMP", f"It would show in the outline, but needs {levels} levels of subdivision: too many."
    elif width >= _FORM_PIXELS:
        method, reason = "GEOMETRY", "It is large enough on screen to be a part of the shape."
    else:
        method, reason = "DISPLACEMENT", "It shows in the outline, but is too small to be a part of the shape."
    measured = {"feature_pixels": round(width, 2), "depth_pixels": round(depth, 2)}
    return {"method": method, "reason": reason, **measured, "subdivision_levels": 0 if method == "BUMP" else levels}


@tool("changes")
def apply_multiscale_detail(
    object_name: str,
    feature_size_mm: FeatureSize,
    depth_mm: Depth,
    method: Annotated[
        Literal["GEOMETRY", "DISPLACEMENT", "BUMP"] | None, "default: what recommend_multiscale_detail says"
    ] = None,
    replace_existing: Annotated[bool, "let DISPLACEMENT replace the one that the material has"] = False,
    seed: Seed = 0,
) -> Json:
    """Roughen a surface with lumps of a real size, as geometry, displacement or bump, whichever its size on screen
    calls for. Call it once for each scale of detail, from large to fine."""
    item = to_change(find_object(object_name, "MESH"))
    advice = {"method": method} if method else recommend_multiscale_detail(object_name, feature_size_mm, depth_mm)
    if advice["method"] == "BUMP":
        return advice | add_micro_surface_detail(object_name, feature_size_mm, depth_mm, seed=seed)
    size, depth = feature_size_mm / 1000, depth_mm / 1000
    if not _is_affordable(item, levels := _levels_for(item, size)):
        raise AxiomError(f"Lumps that fine need {levels} levels of subdivision here, which is too many. Use BUMP.")
    for modifier in item.modifiers:  # Detail from an earlier call keeps the subdivision that it needs.
        if modifier.type == "SUBSURF" and modifier.subdivision_type == "SIMPLE":
            levels = max(levels, modifier.levels)
    if advice["method"] == "DISPLACEMENT":
        return advice | configure_displacement(
            object_name,
            depth,
            noise_size_m=size,
            subdivision_levels=levels,
            replace_existing=replace_existing,
            seed=seed,
        )
    subdivide_evenly(item, levels)
    modifier = item.modifiers.new("Relief", "NODES")
    modifier.node_group = new_geometry_group("Relief")
    displace_geometry(modifier.node_group, item, size, depth, seed)
    evaluate()
    return advice | {"modifier": modifier.name, "faces": face_count(item)}
