"""The health of one mesh, and where its faults are."""

from functools import partial
from typing import Any, cast, get_args

import numpy as np

from ...core.errors import AxiomError
from ...core.report import Json
from .details.paging import FEW, Rows, few, page_of
from .mesh_traits import Element, MeshTraits, Trait, element_of
from .meshes import final_mesh
from .own_mesh import in_world_metres, own_mesh
from .rest_pose import posing_rigs
from .solid import Solid
from .space import metres_per_unit, rounded, world_matrix
from .values import present

_EXAMPLES = 5
_MAX_JOINED = 32


def report_on_mesh(item: Any, *, with_modifiers: bool) -> Json:
    """The figures are of the mesh that was asked for. `where` is always of the own mesh, whose indices tools take."""
    located: Json = {}
    if item.type == "MESH":
        own = "the mesh being edited" if item.data.is_editmode else "the mesh"
        own += " before modifiers" if item.modifiers else ""
        with own_mesh(item) as mesh:
            traits = MeshTraits(mesh)
            located = {"where_of": own, "where": _locate(item, traits, with_indices=True)}
            located |= {"holes": holes} if (holes := _holes(item, traits)) else {}
            if not (with_modifiers and (item.modifiers or item.data.shape_keys)):
                return {"figures_of": own} | analyse_mesh(item, mesh, traits) | located
    with final_mesh(item, with_modifiers=with_modifiers) as mesh:
        if not mesh:
            raise AxiomError(f"{item.name!r} has no surface of its own.")
        traits = MeshTraits(mesh)
        report, places = analyse_mesh(item, mesh, traits), _locate(item, traits, with_indices=False)
    # What the own mesh has just as many of is located already.
    known = {trait: found["count"] for trait, found in located.get("where", {}).items()}
    new = {trait: found for trait, found in places.items() if found["count"] != known.get(trait)}
    result = "the result after modifiers and shape keys" if with_modifiers else "the surface before modifiers"
    result += ", in its present pose" if with_modifiers and posing_rigs([item]) else ""
    return {"figures_of": result} | report | located | ({"where_in_result": new} if new else {})


def list_elements(item: Any, wanted: Trait | Element, indices: list[int] | None, offset: int) -> Json:
    """The elements that have a trait, or those of a kind with these indices."""
    element = element_of(wanted)
    with own_mesh(item) as mesh:
        traits = MeshTraits(mesh)
        found = traits.checked(element, indices) if wanted == element else traits.having(cast(Trait, wanted)).tolist()
        places = Rows(found, partial(_in_full, item, traits, wanted))
        return page_of({"name": item.name, "count": len(found), element: places}, offset)


def locate_faults(item: Any) -> Json:
    """The holes and the edges with more than two faces in the object's own mesh."""
    traits = MeshTraits(item.data)
    crowded = few(traits.having("non_manifold_edges").tolist(), partial(_in_full, item, traits, "edges"))
    return present({"holes": _holes(item, traits), "non_manifold_edges": crowded})


def _holes(item: Any, traits: MeshTraits) -> list[Json]:
    def describe(rim: Any) -> Json:
        points = in_world_metres(item, traits.points[rim])
        described = {"at": rounded(points.mean(axis=0)), "size": rounded(np.ptp(points, axis=0))}
        described["vertices"] = few(rim.tolist(), limit=_MAX_JOINED // 2)
        faces = {face for vertex in rim[:FEW] for face in traits.faces_at("vertices", vertex).tolist()}
        return described | ({"is_rim_of_lone_face": faces.pop()} if len(faces) == 1 else {})

    return few(traits.holes(), describe, _EXAMPLES)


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


def _locate(item: Any, traits: MeshTraits, *, with_indices: bool) -> Json:
    """A few places for each trait, spread over all that have it. Indices mean something only in the own mesh."""
    located = {}
    # In a triangulated mesh, nearly every face and vertex is one of these.
    everywhere = ("triangles", "poles") if 2 * len(traits.having("triangles")) > len(traits.topology.sides) else ()
    for trait in get_args(Trait):
        if trait not in everywhere and (count := len(found := traits.having(trait))):
            examples = found[np.linspace(0, count - 1, min(count, _EXAMPLES)).round().astype(int)].tolist()
            places = [_place(item, traits, trait, index, with_index=with_indices) for index in examples]
            located[trait] = {"count": count, "element": element_of(trait), "examples": places}
    return located


def _place(item: Any, traits: MeshTraits, trait: Trait | Element, index: int, *, with_index: bool) -> Json:
    place: Json = {"index": index} if with_index else {}
    place["at"] = rounded(
        in_world_metres(item, traits.points[traits.vertices_of(element_of(trait), index)].mean(axis=0))
    )
    if trait == "poles":
        place["edges"] = int(traits.edges_at_vertex[index])
    elif trait == "ngons":
        place["sides"] = int(traits.topology.sides[index])
    elif trait == "duplicate_vertices" and with_index:
        place["duplicate_of"] = int(traits.first_at_same_place[index])
    return place


def _in_full(item: Any, traits: MeshTraits, trait: Trait | Element, index: int) -> Json:
    """The element's place, and what it is joined to."""
    element, place = element_of(trait), _place(item, traits, trait, index, with_index=True)
    if element != "vertices":
        place["vertices"] = few(traits.vertices_of(element, index).tolist(), limit=_MAX_JOINED)
    if element != "faces":
        return place | {"faces": few(traits.faces_at(element, index).tolist(), limit=_MAX_JOINED)}
    to_world = world_matrix(item).to_3x3().inverted_safe().transposed()
    return place | {"normal": rounded((to_world @ traits.normal(index)).normalized())}
