"""An object's faces: in its edited mesh, in the viewport and in renders.

The render's count is worked out from the viewport's, since evaluating the object for a render can take minutes.
"""

from typing import Any

import bmesh
import bpy

from ...core.report import Json
from .geometry import Geometry

_SUBDIVIDING = ("SUBSURF", "MULTIRES")
# Modifiers whose number of faces is in proportion to what they are given.
_PROPORTIONAL = (*_SUBDIVIDING, "ARRAY", "MIRROR", "TRIANGULATE")
_OTHER_WORDS = """BEVEL BOOLEAN BUILD DECIMATE EXPLODE FLUID MASK NODES OCEAN PARTICLE_INSTANCE REMESH SCREW SKIN
    SOLIDIFY VOLUME_TO_MESH WELD WIREFRAME"""
_CHANGING_FACES = frozenset([*_PROPORTIONAL, *_OTHER_WORDS.split()])
# The settings that a modifier has twice: for the viewport, and for renders.
_TWIN_SETTINGS = {"SCREW": ("steps", "render_steps"), "OCEAN": ("viewport_resolution", "resolution")}
_MAX_DIFFERENCES = 3


def face_counts(item: Any, drawn: Geometry) -> Json:
    """The field "face_counts" of a result. It is left out where one number says all."""
    counts: Json = {"viewport": drawn.faces, "render": drawn.faces_in_render}
    if item.type == "MESH":
        mesh = item.data
        counts = {"edited": len(bmesh.from_edit_mesh(mesh).faces if mesh.is_editmode else mesh.polygons)} | counts
    if drawn.render_differences:
        counts["render_is_rough_because"] = "; ".join(sorted(drawn.render_differences)[:_MAX_DIFFERENCES])
    is_one_number = len(set(counts.values())) == 1 and (item.type == "MESH" or not drawn.faces)
    return {} if is_one_number else {"face_counts": counts}


def faces_in_render(item: Any, mesh: Any) -> tuple[int, set[str]]:
    """The count for an object whose evaluated mesh is `mesh`, and each thing that makes it only an estimate."""
    count = float(len(mesh.polygons)) if mesh else 0.0
    differences = set() if item.type == "MESH" else _data_differences(item)
    is_subdivided = is_scaled = False
    for modifier in item.modifiers:
        if modifier.type in _SUBDIVIDING:
            shown, rendered = _levels(modifier)
            if rendered and not (shown or is_subdivided) and count:  # The first level makes a face of each corner.
                count *= len(mesh.loops) / len(mesh.polygons) / 4
            elif shown and not (rendered or is_subdivided):
                differences.add(f"{modifier.name} subdivides only in the viewport")
            count *= 4.0 ** (rendered - shown)
            is_subdivided, is_scaled = is_subdivided or bool(shown or rendered), is_scaled or shown != rendered
        elif difference := _difference(modifier):
            differences.add(f"{modifier.name} {difference}")
            count *= _copies(modifier) ** (modifier.show_render - modifier.show_viewport)
        elif is_scaled and modifier.show_render and modifier.type in _CHANGING_FACES.difference(_PROPORTIONAL):
            differences.add(f"{modifier.name} works on a mesh that is subdivided otherwise")
    return round(count), differences


def _copies(modifier: Any) -> int:
    """How many times over the modifier makes its mesh, where its settings tell."""
    if modifier.type == "MIRROR":
        return int(2 ** sum(modifier.use_axis))
    return int(modifier.count) if modifier.type == "ARRAY" and modifier.fit_type == "FIXED_COUNT" else 1


def _levels(modifier: Any) -> tuple[int, int]:
    scene: Any = bpy.context.scene
    shown = modifier.levels if modifier.show_viewport else 0
    rendered = modifier.render_levels if modifier.show_render else 0
    if (render := scene.render).use_simplify:
        return min(shown, render.simplify_subdivision), min(rendered, render.simplify_subdivision_render)
    return shown, rendered


def _difference(modifier: Any) -> str | None:
    if modifier.type not in _CHANGING_FACES and modifier.type != "PARTICLE_SYSTEM":
        return None
    if modifier.show_viewport != modifier.show_render:
        return "is on only in renders" if modifier.show_render else "is off in renders"
    if not modifier.show_render:
        return None
    if len({getattr(modifier, name) for name in _TWIN_SETTINGS.get(modifier.type, ())}) > 1:
        return "has another resolution in renders"
    if modifier.type == "NODES" and _asks_for_viewport(modifier.node_group):
        return "has an Is Viewport node"
    if modifier.type == "PARTICLE_SYSTEM":
        settings = modifier.particle_system.settings
        has_other_children = settings.child_type != "NONE" and settings.child_percent != settings.rendered_child_count
        if has_other_children or settings.display_percentage < 100 or settings.display_method != "RENDER":
            return "shows other particles in renders"
    return None


def _asks_for_viewport(tree: Any) -> bool:
    trees = [tree] if tree else []
    for nodes in (entry.nodes for entry in trees):  # The list grows as groups are found.
        if any(node.type == "IS_VIEWPORT" for node in nodes):
            return True
        trees += {node.node_tree for node in nodes if node.type == "GROUP"}.difference([None, *trees])
    return False


def _data_differences(item: Any) -> set[str]:
    data = item.data
    if item.type == "META":
        differs = data.render_resolution != data.resolution
    else:  # A render resolution of 0 stands for the viewport's.
        differs = data.render_resolution_u not in (0, data.resolution_u)
    return {f"{item.name} has another resolution in renders"} if differs else set()
