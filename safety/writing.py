"""Tells a script that sets out to change the scene from one that only takes a roundabout way to read it.

`only_reads` in intent.py must be certain, since undo depends on it. This only decides on advice, so it may guess.
"""

import ast
import re
from collections import Counter
from collections.abc import Container, Iterator

from .names import Names

# Python's own containers have none of these.
_BLENDER_WRITERS = re.compile(
    r"new|link|unlink|from_pydata|foreach_set|(select|hide)_set|keyframe_\w+|(driver|shape_key)_(add|remove)"
    r"|(animation_data|shape_key|user|asset)_(clear|remap|mark)|shade_(smooth|flat)|flip_normals|clear_geometry"
    r"|batch_remove|orphans_purge|make_local|update_edit_mesh"
)
_CONTAINER_WRITERS = ("append", "add", "remove", "clear", "pop", "move", "insert", "transform")
_MAKES_A_VALUE = re.compile(r"to_\w+|inverted|normalized|transposed|cross|lerp|new_from_object")
_VALUE_MODULES = ("mathutils.", "numpy.", "types.", "bmesh.new")
_VALUE_ATTRIBUTES = re.compile(r"location|co|normal|scale|dimensions|translation|(matrix|rotation)\w*")
_PLAIN_LISTS = ("selected_", "visible_", "children_recursive")
_MODE_SWITCHES = ("bpy.ops.object.mode_set", "bpy.ops.object.editmode_toggle", "bpy.ops.object.posemode_toggle")
# A script sets these to find its way through the animation or through a mesh.
_CURSORS = ("frame_current", "tag", "index")


def means_to_write(tree: ast.Module, changing_tools: Container[str]) -> bool:
    """True if the script assigns to Blender's data, or calls an operator, a method or a tool that changes it.

    Code that was never reached counts too, since a condition that is never true is the usual reason for no change.
    """
    try:
        script = _Script(Names(tree), changing_tools)
        return any(map(script.writes, script.names.nodes))
    except RecursionError:  # Hundreds of variables, each set from the last.
        return False


class _Script:
    def __init__(self, names: Names, changing_tools: Container[str]) -> None:
        self.names, self._changing_tools = names, changing_tools
        loops = (node for node in names.nodes if isinstance(node, ast.For | ast.comprehension))
        self._looped_over = {target: loop.iter for loop in loops for target in ast.walk(loop.target)}
        self._iterated = set(self._looped_over.values())
        calls = [node for node in names.nodes if isinstance(node, ast.Call)]
        self._returns_to_its_mode = sum(names.dotted(call.func) in _MODE_SWITCHES for call in calls) > 1
        arguments = (item for call in calls if _method(call) == "remove" for item in call.args)
        removed = {item.id for item in arguments if isinstance(item, ast.Name)}
        # The calls that make something which the script removes again.
        self._temporary = {
            made for name in removed for made in names.bindings.get(name, ()) if _method(made) in ("new", "copy")
        }
        self._restored = self._restored_attributes()
        self._own_names: dict[str, bool] = {}
        self._blender_names: dict[str, bool] = {}
        self._blenders_vectors = {
            name
            for name in names.bindings
            if any(_is_vector(value) and not self._is_own(value) for value in self._values_of(name))
        }

    def _restored_attributes(self) -> set[str]:
        """The attributes that the script saves in a variable, sets, and then sets back."""
        stores = Counter(
            node.attr for node in self.names.nodes if isinstance(node, ast.Attribute) and type(node.ctx) is ast.Store
        )
        restored = set()
        for node in self.names.nodes:
            match node:
                case ast.Assign(targets=[ast.Attribute(attr=name) as target], value=ast.Name(id=variable)):
                    match self.names.bindings.get(variable):
                        case [ast.Call(func=ast.Attribute(attr="copy", value=saved))] | [ast.Attribute() as saved]:
                            if stores[name] > 1 and ast.unparse(saved) == ast.unparse(target):
                                restored.add(name)
        return restored | ({"action_slot"} if "action" in restored else set())  # A slot goes with its action.

    def writes(self, node: ast.AST) -> bool:
        match node:
            case ast.Attribute(ctx=ast.Store() | ast.Del(), value=owner, attr=name):
                return not (name in _CURSORS or name in self._restored or self._is_own(owner))
            case ast.Subscript(ctx=ast.Store() | ast.Del(), value=owner):
                return self._is_blenders(owner)
            case ast.AugAssign(target=ast.Name(id=name)):  # `position += offset` moves whatever owns `position`.
                return name in self._blenders_vectors
            case ast.Call(func=ast.Name(id="setattr" | "delattr"), args=[owner, *_]):
                return not self._is_own(owner)
            case ast.Call():
                return node not in self._temporary and self._call_writes(node)
        return False

    def _call_writes(self, call: ast.Call) -> bool:
        dotted, method = self.names.dotted(call.func) or "", _method(call)
        if dotted.startswith("bpy.ops."):
            return dotted.count(".") == 3 and not (dotted in _MODE_SWITCHES and self._returns_to_its_mode)
        if dotted.startswith("tools."):
            return dotted.removeprefix("tools.") in self._changing_tools
        if not isinstance(call.func, ast.Attribute) or dotted.startswith(_VALUE_MODULES):
            return False
        if method == "to_mesh":  # A BMesh's writes into its argument, and an object's makes a copy.
            return bool(call.args) and not self._is_own(call.args[0])
        is_about_own = method in ("link", "unlink", "remove") and any(map(self._is_own, call.args[:1]))
        if is_about_own or self._is_own(call.func.value):
            return False
        return bool(_BLENDER_WRITERS.fullmatch(method)) or (
            method in _CONTAINER_WRITERS and self._is_blenders(call.func.value)
        )

    def _values_of(self, name: str) -> Iterator[ast.AST]:
        """Yields what a variable is set to. A loop's variable stands for what the loop goes through."""
        for binding in self.names.bindings.get(name, ()):
            if isinstance(binding, ast.AST) and not isinstance(binding, ast.AugAssign):
                yield self._looped_over.get(binding, binding)

    def _is_own(self, node: ast.AST) -> bool:
        """Whether the value is plainly the script's own, or a part of one: a vector, an array, a BMesh, a copy."""
        match node:
            case ast.Name(id=name):
                if name not in self._own_names:
                    self._own_names[name] = False  # Ends the recursion if the name is bound to itself.
                    values = list(self._values_of(name))
                    self._own_names[name] = name == "self" or (bool(values) and all(map(self._is_own, values)))
                return self._own_names[name]
            case ast.Attribute(value=whole) | ast.Subscript(value=whole) | ast.ListComp(elt=whole):
                return self._is_own(whole)
            case ast.Call(func=ast.Attribute(attr="copy", value=original)) if _is_vector(original):
                return True
            case ast.Call(func=function):
                is_value = (self.names.dotted(function) or "").startswith(_VALUE_MODULES)
                is_made = node in self._temporary or bool(_MAKES_A_VALUE.fullmatch(_method(node)))
                return is_value or is_made or self._is_own(function)
            case ast.BinOp(left=left, op=ast.Add(), right=right):  # It may join two lists of objects.
                return any(_is_vector(part) or self._is_own(part) for part in (left, right))
        return isinstance(node, ast.BinOp | ast.ClassDef)

    def _is_blenders(self, node: ast.AST) -> bool:
        """Whether the value is plainly Blender's data, and not a list or a dictionary that may hold some."""
        match node:
            case ast.Name(id=name):
                if name not in self._blender_names:
                    self._blender_names[name] = False
                    self._blender_names[name] = any(map(self._is_blenders, self._values_of(name)))
                return self._blender_names[name]
            case ast.Attribute(value=owner, attr=name):
                is_plain_list = name.startswith(_PLAIN_LISTS) and node not in self._iterated
                return not (is_plain_list or self._is_own(owner))
            case ast.Subscript(value=items, slice=key) if not isinstance(key, ast.Slice):
                return self._is_blenders(items)
            case ast.Call(func=ast.Attribute(attr="get", value=items)):
                return self._is_blenders(items)
        return False


def _method(node: ast.AST | str) -> str:
    return node.func.attr if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) else ""


def _is_vector(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute) and bool(_VALUE_ATTRIBUTES.fullmatch(node.attr))
