"""The geometry nodes modifier."""

from typing import Annotated, Any

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note, tool
from ...inspection.evaluated_geometry import geometry_of
from ...inspection.face_counts import face_counts
from ...inspection.meshes import final_mesh
from ...inspection.space import drawn_extent, world_matrix
from ...inspection.visibility import temporarily_visible
from ..common.arguments import find_object_to_change
from . import forbidden, interface, limits
from .trees import find_group, new_geometry_group

_MAX_LISTED_INPUTS = 60


@tool("changes")
def add_geometry_nodes_modifier(
    object_name: str,
    node_group_name: Annotated[str | None, "an existing group; default a new one that changes nothing yet"] = None,
    inputs: Annotated[dict[str, Any] | None, 'by name, in metres and degrees, or {"attribute": NAME}'] = None,
    name: Annotated[str | None, "of the modifier, and of a new group"] = None,
) -> Json:
    """Give an object a procedural Geometry Nodes (geonodes) modifier: a new pass-through group to build on with
    edit_node_tree, or an existing node group with values for its exposed inputs. To change the sliders of a modifier
    that is there already, give its `name` and `inputs`."""
    item = find_object_to_change(object_name)
    modifier = item.modifiers.get(name or "")
    group: Any = find_group(node_group_name, "GEOMETRY") if node_group_name else None
    present = getattr(modifier, "node_group", None)
    is_new = not present or group not in (None, present)
    if not is_new:
        note(f"{item.name} had the modifier {modifier.name} already, so no other was added.")
        group = present
    elif inputs and not group:
        raise AxiomError(
            "A new group has no inputs. Give node_group_name, or add them with edit_node_tree's ADD_INPUT."
        )
    else:
        modifier = _new_modifier(item, name or node_group_name or "Geometry Nodes", group)
        group = modifier.node_group
    forbidden.refuse_computed_paths(group)
    entries = interface.valued_inputs(group)
    with limits.refusing_heavy_nodes(group, modifier, is_new=is_new):
        for key, value in (inputs or {}).items():
            entry = interface.find_group_socket(entries, key, f"input of {group.name!r}")
            interface.set_modifier_input(modifier, entry, value)
    return {
        "name": item.name,
        "modifier": modifier.name,
        "node_group": group.name,
        "inputs": {
            entry.name: interface.read_modifier_input(modifier, entry) for entry in entries[:_MAX_LISTED_INPUTS]
        },
        "result": measure_result(item, modifier),
    }


def _new_modifier(item: Any, name: str, group: Any) -> Any:
    outputs = interface.group_sockets(group, "OUTPUT") if group else []
    if group and not (outputs and outputs[0].socket_type == "NodeSocketGeometry"):
        raise AxiomError(f"The first output of {group.name!r} is not geometry, so it cannot be a modifier.")
    is_supported = item.type in ("MESH", "CURVE", "FONT", "CURVES", "POINTCLOUD", "VOLUME", "GREASEPENCIL")
    if not is_supported:
        raise AxiomError(f"{item.name!r} is of type {item.type}, and geometry nodes need a mesh, a curve or the like.")
    modifier = item.modifiers.new(name, "NODES")
    modifier.node_group = group or new_geometry_group(name)
    return modifier


def measure_result(item: Any, modifier: Any) -> Json:
    with temporarily_visible([item]), final_mesh(item) as mesh:
        measured: Json = {"vertices": len(mesh.vertices), "faces": len(mesh.polygons)} if mesh else {}
        drawn = geometry_of(item)
        measured |= {"instances": drawn.instances, **face_counts(item, drawn)}
        measured |= drawn_extent(drawn, world_matrix(item))
        for warning in getattr(modifier, "node_warnings", ()):
            note(f"Blender says: {warning.message[:200]}")
    if not modifier.show_viewport:
        note(f"The modifier {modifier.name} is off in the viewport, so the result is measured without it.")
    return measured
