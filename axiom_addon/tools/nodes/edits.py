"""Changing a node tree by a list of edits."""

from typing import Annotated, Any, Literal, NotRequired, TypedDict

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.node_layout.arranging import lay_out, move_node, put_in_frame
from ...execution.registry import note, tool
from ...inspection.shading import color_sockets, is_working
from ..common.arguments import Settings, Value
from ..common.node_lookup import find_node, matching_types, try_new_node, unknown_type
from . import forbidden, interface, limits
from .links import broken_link_message, describe_link, link_nodes, unlink_nodes
from .modifiers import measure_result
from .trees import TreeName, TreeObject, TreeTarget, TreeType, target_to_change
from .values import RampStop, set_ramp, set_values

MAX_EDITS = 500
_MAX_REPORTED_EDITS = 60
Operation = Literal[
    "ADD", "SET", "REMOVE", "LINK", "UNLINK", "FRAME", "LAYOUT", "ADD_INPUT", "ADD_OUTPUT", "REMOVE_SOCKET"
]


class Edit(TypedDict):
    op: Operation
    type: NotRequired[Annotated[str, "ADD: such as Noise Texture. ADD_INPUT: FLOAT, INT, DISTANCE, COLOR, OBJECT..."]]
    name: NotRequired[Annotated[str, "of the new node, frame or group socket"]]
    node: NotRequired[Annotated[str, "SET, REMOVE: a name, label or type"]]
    inputs: NotRequired[Annotated[dict[str, Any], "ADD, SET: values by socket, in metres and degrees"]]
    properties: NotRequired[Settings]
    ramp: NotRequired[Annotated[list[RampStop], "all the stops of a Color Ramp"]]
    location: NotRequired[Annotated[tuple[float, float], "in the editor; automatic if left out"]]
    from_node: NotRequired[str]
    from_socket: NotRequired[Annotated[str | int, "name, identifier or index; default the best fit"]]
    to_node: NotRequired[str]
    to_socket: NotRequired[str | int]
    nodes: NotRequired[Annotated[list[str], "FRAME: what it holds"]]
    default: NotRequired[Annotated[Value, "ADD_INPUT"]]
    min: NotRequired[float]
    max: NotRequired[float]


_VALUES = ("inputs", "properties", "ramp", "location")
# For each operation: its required fields, and its optional ones.
_FIELDS: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "ADD": (("type",), ("name", *_VALUES)),
    "SET": (("node",), _VALUES),
    "REMOVE": (("node",), ()),
    "LINK": (("from_node", "to_node"), ("from_socket", "to_socket")),
    "UNLINK": ((), ("from_node", "from_socket", "to_node", "to_socket")),
    "FRAME": (("name", "nodes"), ()),
    "LAYOUT": ((), ()),
    "ADD_INPUT": (("name",), ("type", "default", "min", "max", "node")),
    "ADD_OUTPUT": (("name",), ("type",)),
    "REMOVE_SOCKET": (("name",), ()),
}


@tool("changes")
def edit_node_tree(
    tree_type: TreeType, edits: list[Edit], object_name: TreeObject = None, tree_name: TreeName = None
) -> Json:
    """Add, remove, connect, disconnect, set, frame and tidy the nodes of a material's shader graph, the world, geometry
    nodes or the compositor (post-processing), with colour ramps and exposed group inputs. For example:
    [{"op": "ADD", "type": "Noise Texture", "name": "Grain", "inputs": {"Scale": 20}}, {"op": "LINK", "from_node":
    "Grain", "to_node": "Principled BSDF", "to_socket": "Roughness"}]. The tree's end is the node "Output"; link what
    you add through to it in the same call. Lengths in geometry nodes are before the object's scale."""
    if not 0 < len(edits) <= MAX_EDITS:
        raise AxiomError(f"edit_node_tree takes 1 to {MAX_EDITS} edits, not {len(edits):,}.")
    editor = _Editor(target := target_to_change(tree_type, tree_name, object_name))
    tree, results = target.tree, []
    with limits.refusing_heavy_nodes(tree, target.modifier):
        for number, edit in enumerate(edits, 1):
            current_call().deadline.check()
            try:
                results.append(editor.apply(edit))
            except AxiomError as error:
                raise AxiomError(f"Edit {number} ({edit['op']}): {error}") from None
    editor.finish()
    report = {"name": target.owner.name, "node_count": len(tree.nodes), "link_count": len(tree.links)}
    report["edits"] = results[:_MAX_REPORTED_EDITS]
    return report | ({"result": measure_result(target.item, target.modifier)} if target.modifier else {})


class _Editor:
    def __init__(self, target: TreeTarget) -> None:
        self.target, self.tree = target, target.tree
        forbidden.refuse_computed_paths(self.tree)
        # New nodes by the name that was asked for, since Blender changes a name that is taken.
        self.named: dict[str, Any] = {}
        self.added: list[Any] = []
        self.wants_layout = False
        self.already_broken = {describe_link(link) for link in self.tree.links if not is_working(link)}
        self.color = self._surface_color()

    def _surface_color(self) -> tuple[float, ...] | None:
        owner = self.target.owner
        sockets = color_sockets(owner) if isinstance(owner, bpy.types.Material) else []
        return tuple(sockets[0].default_value) if sockets and not sockets[0].is_linked else None

    def _node(self, wanted: str | None) -> Any:
        return None if wanted is None else self.named.get(wanted) or find_node(self.tree, wanted, self.added)

    def apply(self, edit: Edit) -> Json:
        needed, optional = _FIELDS[edit["op"]]
        if missing := [field for field in needed if field not in edit]:
            raise AxiomError(f"It needs {' and '.join(missing)}.")
        if extra := [field for field in edit if field not in ("op", *needed, *optional)]:
            raise AxiomError(f"It takes no {' or '.join(extra)}, only {', '.join((*needed, *optional)) or 'op'}.")
        handlers = {
            "ADD": self._add,
            "SET": self._set,
            "REMOVE": self._remove,
            "LINK": self._link,
            "UNLINK": self._unlink,
            "FRAME": self._frame,
            "LAYOUT": self._layout,
            "ADD_INPUT": self._add_input,
            "ADD_OUTPUT": self._add_output,
            "REMOVE_SOCKET": self._remove_socket,
        }
        return handlers[edit["op"]](edit)

    def _add(self, edit: Edit) -> Json:
        for type_name in matching_types(self.tree, edit["type"]):
            forbidden.refuse_forbidden_type(type_name)
            if node := try_new_node(self.tree, type_name):
                break
        else:
            raise unknown_type(self.tree, edit["type"])
        if name := edit.get("name"):
            node.name = node.label = name
            self.named[name] = node
        self.added.append(node)
        self._pair_zones()
        return {"added": node.name, "type": node.bl_idname} | self._set_values(node, edit)

    def _unpaired_zones(self) -> list[Any]:
        return [node for node in self.added if hasattr(node, "pair_with_output") and not node.paired_output]

    def _pair_zones(self) -> None:
        for start in self._unpaired_zones():
            taken = [getattr(node, "paired_output", None) for node in self.added]
            end_type = start.bl_idname.removesuffix("Input") + "Output"
            if end := next((node for node in self.added if node.bl_idname == end_type and node not in taken), None):
                start.pair_with_output(end)

    def _set(self, edit: Edit) -> Json:
        if not any(edit.get(field) for field in _VALUES):
            raise AxiomError(f"It needs one of {', '.join(_VALUES)}.")
        node = self._node(edit["node"])
        return {"set": node.name} | self._set_values(node, edit)

    def _set_values(self, node: Any, edit: Edit) -> Json:
        inputs, is_group_input = edit.get("inputs", {}), node.type == "GROUP_INPUT"
        values = set_values(node, edit.get("properties", {}), {} if is_group_input else inputs)
        if is_group_input:
            values |= {key: self._set_group_input(key, value) for key, value in inputs.items()}
        if "ramp" in edit:
            values["ramp"] = set_ramp(node, edit["ramp"])
        if "location" in edit:
            move_node(node, edit["location"])
            current_call().new_nodes.placed.add(node.as_pointer())
        return {"values": values} if values else {}

    def _set_group_input(self, key: str, value: Any) -> Any:
        entry = interface.find_group_socket(interface.valued_inputs(self.tree), key, "group input")
        if not (modifier := self.target.modifier):
            note("A group input's default changed. What uses the group already keeps its own value.")
            return interface.set_default(entry, value)
        interface.set_modifier_input(modifier, entry, value)
        return interface.read_modifier_input(modifier, entry)

    def _remove(self, edit: Edit) -> Json:
        name = (node := self._node(edit["node"])).name
        self.named = {key: other for key, other in self.named.items() if other != node}
        self.added = [other for other in self.added if other != node]
        self.tree.nodes.remove(node)
        return {"removed": name}

    def _ends(self, edit: Edit) -> tuple[Any, Any, Any, Any]:
        source, sink = self._node(edit.get("from_node")), self._node(edit.get("to_node"))
        return source, edit.get("from_socket"), sink, edit.get("to_socket")

    def _link(self, edit: Edit) -> Json:
        return {"linked": describe_link(link_nodes(*self._ends(edit)))}

    def _unlink(self, edit: Edit) -> Json:
        return {"unlinked": unlink_nodes(self.tree, *self._ends(edit))[:_MAX_REPORTED_EDITS]}

    def _frame(self, edit: Edit) -> Json:
        name, nodes = edit["name"], list(dict.fromkeys(map(self._node, edit["nodes"])))
        frame = next((n for n in self.tree.nodes if n.type == "FRAME" and name in (n.name, n.label)), None)
        if not frame:
            frame = self.tree.nodes.new("NodeFrame")
            frame.name = frame.label = name
        outer = frame
        while outer:
            if outer in nodes:
                raise AxiomError(f"The frame {frame.name!r} cannot hold itself, or a frame that it is in.")
            outer = outer.parent
        for node in nodes:
            put_in_frame(node, frame)
        return {"frame": frame.name, "holds": sum(node.parent == frame for node in self.tree.nodes)}

    def _layout(self, edit: Edit) -> Json:
        self.wants_layout = True
        return {"laid_out": True}

    def _add_input(self, edit: Edit) -> Json:
        given: dict[str, Any] = dict(edit)
        settings = {f"{field}_value": given[field] for field in ("min", "max", "default") if field in given}
        if "node" not in edit:
            entry = interface.add_group_socket(self.tree, "INPUT", edit["name"], edit.get("type", "FLOAT"), settings)
            return {"input": interface.describe_group_socket(entry, self.target.modifier)}
        if settings:
            raise AxiomError("A node's own input takes no default, min or max. Give its value with SET.")
        forbidden.refuse_forbidden_node(node := self._node(edit["node"]))
        interface.add_node_item(node, edit["name"], edit.get("type", "FLOAT"))
        return {"input": edit["name"], "node": node.name}

    def _add_output(self, edit: Edit) -> Json:
        entry = interface.add_group_socket(self.tree, "OUTPUT", edit["name"], edit.get("type", "FLOAT"), {})
        return {"output": interface.describe_group_socket(entry)}

    def _remove_socket(self, edit: Edit) -> Json:
        entries = [entry for side in ("INPUT", "OUTPUT") for entry in interface.group_sockets(self.tree, side)]
        name = (entry := interface.find_group_socket(entries, edit["name"], "group socket")).name
        self.tree.interface.remove(entry)
        return {"removed": name}

    def finish(self) -> None:
        """Checks the tree as all the edits left it, before Blender evaluates it."""
        forbidden.refuse_computed_paths(self.tree)
        if unpaired := self._unpaired_zones():
            node = unpaired[0]
            raise AxiomError(f"{node.name!r} starts a zone, so ADD its {node.bl_rna.name.replace('Input', 'Output')}.")
        for link in self.tree.links:
            if link.to_socket.enabled and not is_working(link) and describe_link(link) not in self.already_broken:
                raise AxiomError(broken_link_message(link))
        if self.wants_layout:
            lay_out(self.tree)
            current_call().new_nodes.placed.update(node.as_pointer() for node in self.tree.nodes)
        if (color := self._surface_color()) and color != self.color:
            self.target.owner.diffuse_color = color
        if self.tree.type == "COMPOSITING" and not bpy.context.scene.render.use_compositing:  # type: ignore[union-attr]
            note("Renders skip the compositor until the scene's render.use_compositing is set.")
