"""The health of one mesh."""

from typing import Any

import numpy as np

from ...core.report import Json
from .arrays import read_all
from .meshes import positions
from .solid import Solid
from .space import metres_per_unit, world_matrix
from .topology import Topology

_MERGE_DISTANCE = 1e-5  # As a share of the mesh's largest dimension.


def analyse_mesh(item: Any, mesh: Any) -> Json:
    topology, points = Topology(mesh), positions(mesh)
    sides = np.diff(read_all(mesh.polygons, "loop_start", "i4").ravel(), append=len(mesh.loops))
    size = float(np.ptp(points, axis=0).max()) if len(points) else 0.0
    grid = np.round(np.nan_to_num(points) / ((size or 1) * _MERGE_DISTANCE))
    is_sound = topology.is_closed and not topology.clashing_edges
    area, volume = Solid.of_mesh(mesh, world_matrix(item)).area_and_volume
    report = {
        "name": item.name,
        "vertices": len(points),
        "edges": len(topology.edges),
        "faces": len(sides),
        "triangles": int((sides == 3).sum()),
        "quads": int((sides == 4).sum()),
        "ngons": int((sides > 4).sum()),
        "islands": len(np.unique(topology.islands)),
        "watertight": topology.is_closed,
        "boundary_edges": int((topology.faces_at_edge == 1).sum()),
        "non_manifold_edges": int((topology.faces_at_edge > 2).sum()),
        "loose_edges": int((topology.faces_at_edge == 0).sum()),
        "loose_vertices": len(points) - len(np.unique(topology.edges)),
        "duplicate_vertices": len(points) - len(np.unique(grid, axis=0)),
        "zero_area_faces": int((read_all(mesh.polygons, "area", "f4") <= (size * _MERGE_DISTANCE) ** 2).sum()),
        "edges_between_flipped_faces": topology.clashing_edges,
        "inside_out": bool(is_sound and topology.inside_out_shells()),
        "uv_maps": len(mesh.uv_layers),
        "area_m2": float(f"{area * metres_per_unit() ** 2:.5g}"),
    }
    return report | {"volume_m3": float(f"{volume * metres_per_unit() ** 3:.5g}")} if is_sound else report
