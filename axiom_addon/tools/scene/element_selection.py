"""Selecting vertices, edges or faces in meshes that are out of Edit Mode."""

from typing import Any, Literal, cast

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note
from ...inspection.arrays import Array
from ...inspection.details.paging import few_fields
from ...inspection.mesh_traits import Element, MeshTraits, Trait, element_of
from ...inspection.own_mesh import boolean_attribute
from ...inspection.topology import Topology
from ..common.arguments import to_change

Elements = Literal[Element, Trait]
Action = Literal["SET", "ADD", "REMOVE"]
# The endings of Blender's attributes, as in .select_vert and .hide_poly.
_SUFFIXES = {"vertices": "vert", "edges": "edge", "faces": "poly"}


def select_elements(items: list[Any], wanted: Elements, indices: list[int] | None, action: Action) -> Json:
    element = cast(Element, wanted) if wanted in _SUFFIXES else element_of(cast(Trait, wanted))
    if indices is not None and (wanted != element or len(items) > 1):
        raise AxiomError("indices need a single mesh, and elements set to vertices, edges or faces.")
    counts, has_found = [], False
    for item in {item.data: item for item in items}.values():
        mesh, traits = to_change(item.data), MeshTraits(item.data)
        count = len(mesh.polygons if element == "faces" else getattr(mesh, element))
        found = np.zeros(count, bool)
        if wanted == element:
            found[traits.checked(element, indices)] = True
        else:
            found[_with_trait(traits, cast(Trait, wanted))] = True
        if (hidden := found & boolean_attribute(mesh, f".hide_{_SUFFIXES[element]}", count)).any():
            note(f"{hidden.sum():,} of them are hidden in {item.name}, and stay unselected. Alt+H reveals them.")
        has_found |= bool(found.any())
        found &= ~hidden
        if action != "SET":
            before = boolean_attribute(mesh, f".select_{_SUFFIXES[element]}", count)
            found = before | found if action == "ADD" else before & ~found
        _select(mesh, traits.topology, element, found)
        counts.append((item.name, int(found.sum())))
    if not has_found:
        names = ", ".join(item.name for item in items[:5])
        raise AxiomError(f"There are no {wanted} in {names} before modifiers, so the selection stays as it is.")
    context: Any = bpy.context
    context.tool_settings.mesh_select_mode = [name == element for name in _SUFFIXES]
    return {f"selected_{element}": few_fields(counts)}


def _with_trait(traits: MeshTraits, trait: Trait) -> Array:
    found = traits.having(trait)
    # Merging needs the vertex that each one duplicates as well.
    return np.append(found, traits.first_at_same_place[found]) if trait == "duplicate_vertices" else found


def _select(mesh: Any, topology: Topology, element: Element, chosen: Array) -> None:
    """Sets the flags of all three kinds of element, as Blender does in the select mode of `element`."""
    vertices, edges, faces = np.zeros(len(mesh.vertices), bool), np.zeros(len(mesh.edges), bool), chosen
    if element == "vertices":
        vertices, edges = (
            chosen,
            chosen[topology.edges].all(axis=1) & ~boolean_attribute(mesh, ".hide_edge", len(edges)),
        )
    elif element == "edges":
        edges = chosen
    else:
        edges[topology.corner_edges[np.repeat(chosen, topology.sides)]] = True
    vertices[topology.edges[edges]] = True
    if element != "faces":
        faces = np.logical_and.reduceat(edges[topology.corner_edges], topology.face_starts)
        faces &= ~boolean_attribute(mesh, ".hide_poly", len(faces))
    for elements, selected in ((mesh.vertices, vertices), (mesh.edges, edges), (mesh.polygons, faces)):
        elements.foreach_set("select", selected)
    mesh.update()
