"""The health of one mesh, and where its faults are."""

from functools import partial
from typing import Any, get_args

import numpy as np

from ...core.report import Json
from .details.paging import Part, Rows
from .mesh_traits import MeshTraits, Trait, element_of
from .own_mesh import in_world_metres
from .solid import Solid
from .space import metres_per_unit, rounded, world_matrix

_EXAMPLES = 5


def analyse_mesh(item: Any, mesh: Any, traits: MeshTraits | None = None) -> Json:
    traits = traits or MeshTraits(mesh)
    topology = traits.topology
    counts = {trait: len(traits.having(trait)) for trait in get_args(Trait)}
    area, volume = Solid.of_mesh(mesh, world_matrix(item)).area_and_volume
    report = {
        "name": item.name,
        "vertices": len(traits.points),
        "edges": len(topology.edges),
        "faces": len(topology.sides),
        "quads": int((topology.sides == 4).sum()),
        "triangles_when_triangulated": int((topology.sides - 2).sum()),
        "islands": len(np.unique(topology.islands)),
        "watertight": topology.is_closed,
        "inside_out": bool(counts["inside_out_faces"]),
        **counts,
        "uv_maps": len(mesh.uv_layers),
        "area_m2": float(f"{area * metres_per_unit() ** 2:.5g}"),
    }
    return report | {"volume_m3": float(f"{volume * metres_per_unit() ** 3:.5g}")} if traits.is_sound else report


def locate_traits(item: Any, traits: MeshTraits, *, with_indices: bool) -> Json:
    """A few places for each trait, spread over all that have it. Indices mean something only in the own mesh."""
    located = {}
    for trait in get_args(Trait):
        if count := len(found := traits.having(trait)):
            examples = found[np.linspace(0, count - 1, min(count, _EXAMPLES)).round().astype(int)].tolist()
            places = [_place(item, traits, trait, index, with_index=with_indices) for index in examples]
            located[trait] = {"count": count, "element": element_of(trait), "examples": places}
    return located


def list_trait(item: Any, traits: MeshTraits, trait: Trait) -> Part:
    places = Rows(traits.having(trait).tolist(), partial(_place, item, traits, trait, with_index=True))
    return {"name": item.name, "count": len(places.items), element_of(trait): places}


def _place(item: Any, traits: MeshTraits, trait: Trait, index: int, *, with_index: bool) -> Json:
    place: Json = {"index": index} if with_index else {}
    place["at"] = rounded(in_world_metres(item, traits.centre(element_of(trait), index)))
    if trait == "poles":
        place["edges"] = int(traits.edges_at_vertex[index])
    elif trait == "ngons":
        place["sides"] = int(traits.topology.sides[index])
    elif trait == "duplicate_vertices" and with_index:
        place["duplicate_of"] = int(traits.first_at_same_place[index])
    return place
