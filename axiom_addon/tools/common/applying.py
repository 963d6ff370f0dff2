"""Turning modifiers, curves and text into real geometry."""

import itertools
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bmesh
import bpy
import numpy as np

from ....core.errors import AxiomError
from ....safety.workload import Estimate
from ...execution.registry import note
from ...inspection.arrays import Array, read_all
from ...inspection.context import borrowed
from ...inspection.evaluated_geometry import geometry_of
from ...inspection.geometry import Geometry
from ...inspection.meshes import evaluated, positions
from ...inspection.visibility import temporarily_visible
from .arguments import refuse_if_heavy
from .editing import edited_mesh, operating_on, own_data

CONVERTIBLE = ("CURVE", "FONT", "SURFACE")
# These modifiers act over time, so applying them would freeze a rig or a simulation.
TIME_DEPENDENT = (
    "ARMATURE",
    "CLOTH",
    "COLLISION",
    "DYNAMIC_PAINT",
    "FLUID",
    "PARTICLE_SYSTEM",
    "SOFT_BODY",
    "SURFACE",
)


def safe_to_apply(modifiers: Any) -> list[Any]:
    """Returns the modifiers that may be applied unless named: those that are enabled and not a rig or simulation."""
    chosen = [modifier for modifier in modifiers if modifier.show_viewport and modifier.type not in TIME_DEPENDENT]
    if kept := [modifier.name for modifier in modifiers if modifier not in chosen]:
        note(f"Not applied, being switched off, a rig or a simulation: {', '.join(kept)}.")
    return chosen


def apply(item: Any, modifiers: list[Any]) -> list[str]:
    """Applies the modifiers and returns their names.

    The result is written into the same mesh datablock, so that its shape keys and their animation survive.
    """
    mesh, names = own_data(item), [modifier.name for modifier in modifiers]
    for modifier in modifiers:
        if getattr(modifier, "render_levels", 0) > getattr(modifier, "levels", 0):
            note(f"{modifier.name} was applied at its viewport level, {modifier.levels}, not its render level.")
    bm = bmesh.new()
    try:
        with _only_enabled(item, modifiers), instances_realised(item):
            keys = list(mesh.shape_keys.key_blocks) if mesh.shape_keys else []
            materials, edges = _read_result(item, bm, names)
            shapes = [_key_positions(item, index, edges, len(bm.verts)) for index in range(len(keys))]
        for modifier in modifiers:
            item.modifiers.remove(modifier)
        bm.to_mesh(mesh)
    finally:
        bm.free()
    for key, points in zip(keys, shapes, strict=True):
        key.data.foreach_set("co", points.astype("f4").ravel())
    _adopt_materials(item, materials)
    mesh.update()
    return names


@contextmanager
def _only_enabled(item: Any, modifiers: list[Any]) -> Iterator[None]:
    """Shows the object with only these modifiers enabled, on its basis shape, during the block."""
    scene: Any = bpy.context.scene
    with ExitStack() as stack:
        stack.enter_context(temporarily_visible([item]))
        stack.enter_context(borrowed(scene.render, use_simplify=False))
        for modifier in item.modifiers:
            stack.enter_context(borrowed(modifier, show_viewport=modifier in modifiers))
        if item.data.shape_keys:
            stack.enter_context(borrowed(item, show_only_shape_key=True, active_shape_key_index=0))
            stack.callback(setattr, item, "active_shape_key_index", 0)
        yield


@contextmanager
def instances_realised(item: Any) -> Iterator[None]:
    """Makes the instances of the object's nodes part of its mesh during the block. Otherwise they would be lost."""
    has_nodes = any(modifier.type == "NODES" and modifier.show_viewport for modifier in item.modifiers)
    drawn = geometry_of(item, "counts") if has_nodes else Geometry()
    if drawn.renders_without_faces:
        raise AxiomError(f"The nodes on {item.name!r} make curves, points or a volume, which a mesh cannot hold.")
    if not drawn.instances:
        yield
        return
    refuse_if_heavy(Estimate(drawn.faces), f"Making the {drawn.instances:,} instances of {item.name} real")
    tree: Any = bpy.data.node_groups.new("Realise", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    nodes = [tree.nodes.new(kind) for kind in ("NodeGroupInput", "GeometryNodeRealizeInstances", "NodeGroupOutput")]
    for source, target in itertools.pairwise(nodes):
        tree.links.new(source.outputs[0], target.inputs[0])
    (modifier := item.modifiers.new("Realise", "NODES")).node_group = tree
    note(f"The {drawn.instances:,} instances of {item.name} became real geometry.")
    try:
        yield
    finally:
        if item.modifiers:  # Converting to a mesh removes them all.
            item.modifiers.remove(modifier)
        bpy.data.node_groups.remove(tree)


@contextmanager
def _evaluated_mesh(item: Any) -> Iterator[Any]:
    source = evaluated(item)
    try:
        yield source.to_mesh(preserve_all_data_layers=True, depsgraph=bpy.context.evaluated_depsgraph_get())
    finally:
        source.to_mesh_clear()


def _read_result(item: Any, bm: Any, names: list[str]) -> tuple[list[Any], Array]:
    with _evaluated_mesh(item) as result:
        if item.data.vertices and not result.vertices:
            raise AxiomError(f"Applying {', '.join(names)} would leave nothing of {item.name!r}. Check the settings.")
        bm.from_mesh(result)
        materials = [material.original if material else None for material in result.materials]
        return materials, read_all(result.edges, "vertices", "i4", 2)


def _key_positions(item: Any, index: int, edges: Array, count: int) -> Array:
    key = item.data.shape_keys.key_blocks[index]
    item.active_shape_key_index = index
    with borrowed(key, mute=False, vertex_group=""), _evaluated_mesh(item) as result:
        points = positions(result)
        if len(points) != count or not np.array_equal(edges, read_all(result.edges, "vertices", "i4", 2)):
            raise AxiomError(
                f"The shape key {key.name!r} of {item.name!r} gives other faces than its basis under these modifiers, "
                "so applying them would destroy it. Leave them unapplied."
            )
        return points


def _adopt_materials(item: Any, materials: list[Any]) -> None:
    """Gives the mesh the materials of the evaluated result, since booleans and geometry nodes can add their own."""
    mesh = item.data
    used = int(read_all(mesh.polygons, "material_index", "i4").max(initial=0))
    for index, material in enumerate(materials[: used + 1]):
        if index < len(mesh.materials):
            if material and item.material_slots[index].link == "DATA":
                mesh.materials[index] = material
        elif any(materials[index : used + 1]):
            mesh.materials.append(material)


def weld_seams(bm: Any) -> None:
    """Merges coincident boundary vertices. Blender builds the caps and sides of curves and text as separate pieces."""
    points = np.array([vertex.co[:] for vertex in bm.verts] or [(0, 0, 0)])
    seams = [vertex for vertex in bm.verts if vertex.is_boundary]
    for edge in bm.edges:
        if edge.is_boundary:
            edge.smooth = False
    bmesh.ops.remove_doubles(bm, verts=seams, dist=1e-6 * float(np.ptp(points, axis=0).max()))


def convert_to_mesh(item: Any) -> None:
    """Converts a curve or text object to a mesh in place, with all its modifiers applied."""
    kind = item.type
    own_data(item)
    with operating_on([item]), instances_realised(item):
        bpy.ops.object.convert(target="MESH")
    if item.type != "MESH":
        raise AxiomError(f"Blender could not turn {item.name!r} into a mesh.")
    with edited_mesh(item) as bm:
        weld_seams(bm)
    note(f"{item.name} was turned from a {kind} into a mesh.")
