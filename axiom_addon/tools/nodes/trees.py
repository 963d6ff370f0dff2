"""Finding the node tree that a call means, and making it ready to be changed."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note
from ...inspection.shading import uses_nodes
from ..common.arguments import find_in, find_object, to_change, unknown_name_error
from ..common.editing import is_shared
from ..materials.slots import own_material

TreeType = Annotated[Literal["SHADER", "WORLD", "GEOMETRY", "COMPOSITOR"], "SHADER is a material's"]
TreeName = Annotated[str | None, "of the material, world or node group"]
TreeObject = Annotated[str | None, "whose material or geometry nodes; default the active object"]

TREE_CLASSES = {
    "SHADER": "ShaderNodeTree",
    "WORLD": "ShaderNodeTree",
    "GEOMETRY": "GeometryNodeTree",
    "COMPOSITOR": "CompositorNodeTree",
}


@dataclass(frozen=True)
class TreeTarget:
    # A material, a world, a node group, or before Blender 5 the scene.
    owner: Any
    item: Any = None
    modifier: Any = None

    @property
    def tree(self) -> Any:
        return self.owner if isinstance(self.owner, bpy.types.NodeTree) else self.owner.node_tree

    @property
    def is_in_use(self) -> bool:
        return isinstance(self.owner, bpy.types.NodeTree) or uses_nodes(self.owner)


def find_group(name: str, tree_type: str) -> Any:
    group = bpy.data.node_groups.get(name)
    if group is None or group.bl_idname != TREE_CLASSES[tree_type]:
        names = (group.name for group in bpy.data.node_groups if group.bl_idname == TREE_CLASSES[tree_type])
        raise unknown_name_error(f"{tree_type.lower()} node group", name, names)
    return group


def find_target(tree_type: str, tree_name: str | None, object_name: str | None) -> TreeTarget | None:
    """The tree that a tool's arguments name. None if the scene has no world or no compositor yet."""
    scene: Any = bpy.context.scene
    if tree_type in ("SHADER", "GEOMETRY") and (object_name or not tree_name):
        if not (item := find_object(object_name) if object_name else bpy.context.view_layer.objects.active):  # type: ignore[union-attr]
            raise AxiomError("No object is active, so give object_name or tree_name.")
        return _material_of(item, tree_name) if tree_type == "SHADER" else _modifier_of(item, tree_name)
    if object_name:
        raise AxiomError(f"A {tree_type} tree belongs to the scene, so it takes no object_name.")
    if not tree_name or (tree_type == "COMPOSITOR" and tree_name == scene.name):
        owner = scene.world if tree_type == "WORLD" else getattr(scene, "compositing_node_group", scene)
        return TreeTarget(owner) if owner else None
    if tree_type == "WORLD":
        return TreeTarget(find_in(bpy.data.worlds, tree_name, "world"))
    if tree_type == "SHADER" and (tree_name in bpy.data.materials or tree_name not in bpy.data.node_groups):
        return TreeTarget(find_in(bpy.data.materials, tree_name, "material"))
    return TreeTarget(find_group(tree_name, tree_type))


def arguments_for(owner: Any, tree: Any) -> Json | None:
    """The reverse of `find_target`. None for a tree that the tools cannot name, such as a light's."""
    kinds = {name: kind for kind, name in reversed(TREE_CLASSES.items())}
    if kind := "WORLD" if isinstance(owner, bpy.types.World) else kinds.get(tree.bl_idname):
        with suppress(AxiomError):
            if (found := find_target(kind, owner.name, None)) and found.tree == tree:
                return {"tree_type": kind, "tree_name": owner.name}
    return None


def _material_of(item: Any, name: str | None) -> TreeTarget:
    materials = {slot.material.name: slot.material for slot in item.material_slots if slot.material}
    if not materials:
        raise AxiomError(f"{item.name!r} has no material. Give it one with set_color or create_material.")
    if name:
        return TreeTarget(find_in(materials, name, f"material on {item.name!r}"), item)
    return TreeTarget(item.active_material or next(iter(materials.values())), item)


def _modifier_of(item: Any, name: str | None) -> TreeTarget:
    modifiers = [modifier for modifier in item.modifiers if modifier.type == "NODES" and modifier.node_group]
    if not modifiers:
        raise AxiomError(f"{item.name!r} has no geometry nodes. Start with add_geometry_nodes_modifier.")
    if name:
        by_name = {key: modifier for modifier in modifiers for key in (modifier.node_group.name, modifier.name)}
        modifier = find_in(by_name, name, f"geometry nodes group or modifier on {item.name!r}")
    else:
        modifier = next((modifier for modifier in modifiers if modifier.is_active), modifiers[-1])
    return TreeTarget(modifier.node_group, item, modifier)


def target_to_change(tree_type: str, tree_name: str | None, object_name: str | None) -> TreeTarget:
    """The tree to edit. A shared tree is copied if it is reached through an object, but not if it is named alone."""
    target = find_target(tree_type, tree_name, object_name) or _create_tree(tree_type)
    if target.item:
        target = _own_group(target) if target.modifier else _own_material(target)
    elif target.owner.users - target.owner.use_fake_user > 1:
        note(f"{target.owner.name} has several users, and it changed for all of them.")
    to_change(target.owner)
    if not target.is_in_use:
        is_new = target.tree is None
        target.owner.use_nodes = True
        if is_new and tree_type == "COMPOSITOR":
            _drop_viewer(target.tree)
        note(f"Nodes were switched on for {target.owner.name}.")
    return target


def _drop_viewer(tree: Any) -> None:
    """Removes the Viewer and reroute that Blender 4.5 puts in a new compositor, so that every version starts alike."""
    for node in [node for node in tree.nodes if node.type in ("VIEWER", "REROUTE")]:
        tree.nodes.remove(node)
    nodes = {node.type: node for node in tree.nodes}
    tree.links.new(nodes["R_LAYERS"].outputs[0], nodes["COMPOSITE"].inputs[0])


def _create_tree(tree_type: str) -> TreeTarget:
    scene = to_change(bpy.context.scene)
    if tree_type == "WORLD":
        scene.world = bpy.data.worlds.new("World")
        return TreeTarget(scene.world)
    tree: Any = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    scene.compositing_node_group = tree
    _add_pass_through(tree, "CompositorNodeRLayers")
    return TreeTarget(tree)


def new_geometry_group(name: str) -> Any:
    """A new geometry node group that passes its input through."""
    tree: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
    tree.is_modifier = True
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    _add_pass_through(tree, "NodeGroupInput")
    return tree


def _add_pass_through(tree: Any, first_type: str) -> None:
    start, end = tree.nodes.new(first_type), tree.nodes.new("NodeGroupOutput")
    start.location.x, end.location.x = -400, 400
    tree.links.new(start.outputs[0], end.inputs[0])


def _own_group(target: TreeTarget) -> TreeTarget:
    if is_shared(target.owner):
        note(f"{target.owner.name} is shared, so {to_change(target.item).name} got a copy of it.")
        target.modifier.node_group = target.owner.copy()
        target.modifier.node_group.use_fake_user = False
    return TreeTarget(target.modifier.node_group, target.item, target.modifier)


def _own_material(target: TreeTarget) -> TreeTarget:
    item, material = target.item, target.owner
    slots = [slot for slot in item.material_slots if slot.material == material]
    return TreeTarget(own_material(material, slots, to_change(item).name), item)
