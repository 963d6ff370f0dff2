"""What to tell the author of a script that has failed, read from the live objects at the failing line."""

import ast
import math
import re
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import bpy
import mathutils

from ...core.api_changes import advice_for
from . import remedies
from . import rna as types
from .failure import UNKNOWN, ScriptFailure
from .operator_context import needs_of

_STRUCT, _COLLECTION = bpy.types.bpy_struct, bpy.types.bpy_prop_collection
_MAX_DOC_CHARACTERS = 400
_MODULES = ("math", "random", "bmesh", "mathutils", "bpy_extras", "colorsys", "itertools", "json", "re", "time")
# How to create what an attribute holds, for attributes that start as None and have no NAME_create or NAME_add.
_HOW_TO_CREATE = {
    "object": "bpy.context.view_layer.objects.active = obj",
    "active_object": "bpy.context.view_layer.objects.active = obj",
    "edit_object": "bpy.ops.object.mode_set(mode='EDIT')",
    "node_tree": "use_nodes = True",
    "action": "keyframe_insert(...), or animation_data.action = bpy.data.actions.new(name)",
    "shape_keys": "obj.shape_key_add(name='Basis')",
    "active_material": "obj.data.materials.append(bpy.data.materials.new(name))",
    "world": "scene.world = bpy.data.worlds.new(name)",
    "camera": "scene.camera = a camera object",
    "rigid_body": "bpy.ops.rigidbody.object_add()",
    "rigidbody_world": "bpy.ops.rigidbody.world_add()",
    "node_group": "bpy.data.node_groups.new(name, 'GeometryNodeTree')",
    "compositing_node_group": "bpy.data.node_groups.new(name, 'CompositorNodeTree')",
    "pose": "bpy.context.view_layer.update(), on an armature object",
}
# For errors whose words say enough to know the remedy.
_BY_MESSAGE = {
    r"(multiplication|for \*).*(Matrix|Quaternion)": advice_for("*"),
    "1-2 args execution": advice_for("{}"),
    "has been removed": "That was deleted or freed. Read what you need (such as its name) before, or look it up again.",
    "must be in editmode": "Call bpy.ops.object.mode_set(mode='EDIT') first, or use bmesh.new() and from_mesh(mesh).",
    "not in edit mode": "Make the armature active and call bpy.ops.object.mode_set(mode='EDIT') first.",
    "not in View Layer|ViewLayer.*does not contain": "Link it first: bpy.context.collection.objects.link(obj).",
    "already in collection": "Test obj.name in collection.objects first. An operator has already linked what it adds.",
    '"hide_(render|viewport)" not animatable': "A collection's visibility cannot be keyed. Key it on each object.",
    "_Restrict(Context|Data)": "There is no scene yet while an add-on is enabled. Do that in an operator or a handler.",
    "Writing to ID classes": "draw and poll may not change data. Do that in an operator or an update callback.",
    "multi-user": "Give it its own data first: obj.data = obj.data.copy().",
    'delete: keyword "context"': advice_for("bmesh.ops.delete(context)"),
}


def _by_message(message: str) -> list[str]:
    return [advice for pattern, advice in _BY_MESSAGE.items() if re.search(pattern, message[:300])]


def hints_for_message(message: str) -> list[str]:
    """For an error of which only the words are left, as after Run Script."""
    found = re.search(r"'(\w+)' object has no attribute '(\w+)'", message)
    rna = getattr(getattr(bpy.types, found[1], None), "bl_rna", None) if found else None
    return _by_message(message) or list(filter(None, [found and rna and remedies.for_member(rna, found[2])]))


def hints_for(failure: ScriptFailure) -> list[str]:
    hints = _by_message(failure.message)
    for find_hints in _HINT_FINDERS:
        if hints:
            break
        hints = [hint.strip() for hint in find_hints(failure) if hint.strip()]
    return hints


def _rna_of(owner: Any) -> Any:
    if isinstance(owner, _COLLECTION):
        return getattr(owner, "rna_type", None)
    return owner.bl_rna if isinstance(owner, _STRUCT) else None


def _of_operator(failure: ScriptFailure) -> Iterator[str]:
    if found := re.search(r"Operator (bpy\.ops\.\w+\.\w+)\.poll\(\)", failure.message):
        yield needs_of(found[1])
    elif found := re.search(r'"(bpy\.ops\.\w+\.\w+)" error, could not be found', failure.message):
        yield remedies.for_operator(found[1])


def _of_enum(failure: ScriptFailure) -> Iterator[str]:
    if refused := types.refused_enum(failure.message):
        props = [prop for prop in _properties_at(failure) if prop.type == "ENUM"]
        if props and isinstance(node := failure.node, ast.Attribute):
            yield remedies.for_refused_choice(failure.owner_of(node), node.attr, *refused)
        elif target := _target_of_setattr(failure):
            yield remedies.for_refused_choice(*target, *refused)
        else:
            yield remedies.for_enum(*refused, props)


def _target_of_setattr(failure: ScriptFailure) -> tuple[Any, str] | None:
    match failure.node:
        case ast.Call(func=ast.Name(id="setattr"), args=[holder, key, _]):
            owner, name = failure.value_of(holder), failure.value_of(key)
            if isinstance(owner, _STRUCT) and isinstance(name, str) and name in _rna_of(owner).properties:
                return owner, name
    return None


def _properties_at(failure: ScriptFailure) -> list[Any]:
    """Returns the property that was being set, or the parameters of what was being called."""
    match failure.node:
        case ast.Attribute(attr=name) as node if (rna := _rna_of(failure.owner_of(node))) and name in rna.properties:
            return [rna.properties[name]]
        case ast.Call(func=ast.Attribute(attr=name) as callee):
            if (rna := _rna_of(failure.owner_of(callee))) and name in rna.functions:
                return types.inputs_of(rna.functions[name])
    if isinstance(failure.node, ast.Call) and hasattr(operator := failure.value_of(failure.node.func), "get_rna_type"):
        return types.keywords_of(operator.get_rna_type())
    return []


def _of_node_type(failure: ScriptFailure) -> Iterator[str]:
    if found := re.search(r"Node type (.*) undefined|Cannot add node of type (\w+)", failure.message):
        remedy = remedies.for_node_type(found[1] or found[2])
        yield f"That node belongs to another kind of tree. {remedy}" if found[2] else remedy


def _of_attribute(failure: ScriptFailure) -> Iterator[str]:
    if not isinstance(node := failure.node, ast.Attribute) or (owner := failure.owner_of(node)) is UNKNOWN:
        return
    rna, name = _rna_of(owner), node.attr
    if owner is None:
        yield _why_none(failure, node.value)
    elif "read-only" in failure.message and rna and (name in rna.properties or rna.identifier == "Context"):
        yield remedies.for_read_only(rna, name)
    elif rna and (prop := rna.properties.get(name)):
        yield f"{rna.identifier}.{name} takes {types.describe_type(prop)}. {remedies.for_value(prop)}"
    elif not isinstance(failure.error, AttributeError) or hasattr(type(owner), name):
        yield _documentation(getattr(type(owner), name, None))
    elif rna:
        yield remedies.for_live_member(owner, rna, name)
    elif isinstance(owner, set) and owner <= {"FINISHED", "CANCELLED"}:
        yield "An operator returns only {'FINISHED'}. What it added is bpy.context.active_object."
    else:
        yield remedies.for_python_member(
            owner, owner.__name__ if isinstance(owner, ModuleType) else type(owner).__name__, name
        )


def _why_none(failure: ScriptFailure, expression: ast.expr) -> str:
    match source := failure.source_of(expression):
        case ast.Call(func=ast.Attribute(attr="get") as getter, args=[key, *_]):
            return _of_key(failure.owner_of(getter), failure.value_of(key), failure, getter.value)
        case ast.Attribute(attr=name):
            owner = failure.owner_of(source)
            own = [f"{name}_{verb}()" for verb in ("create", "add", "ensure") if hasattr(owner, f"{name}_{verb}")]
            if name == "active" and isinstance(owner, _COLLECTION) and hasattr(owner, "new"):
                own = ["new(...)"]
            is_not_a_rig = name == "pose" and getattr(owner, "type", "ARMATURE") != "ARMATURE"
            if not is_not_a_rig and (maker := next(iter(own), None) or _HOW_TO_CREATE.get(name)):
                return f"{ast.unparse(source)} is None until you use {maker}."
            if isinstance(owner, bpy.types.Object):
                return f"{owner.name!r} is of type {owner.type}, and its {name} is None."
    return f"{ast.unparse(source)[:200]} is None."


def _of_item(failure: ScriptFailure) -> Iterator[str]:
    if isinstance(node := failure.node, ast.Subscript):
        items = failure.value_of(node.value)
        if items is None:
            yield _why_none(failure, node.value)
        elif "ensure_lookup_table" in failure.message:
            kind = type(items).__name__.removeprefix("BM").removesuffix("Seq").lower()
            yield f"Call bm.{kind}s.ensure_lookup_table() after adding or removing elements, and before indexing."
        elif isinstance(failure.error, LookupError) or isinstance(items, bpy.types.NodesModifier):
            yield _of_key(items, failure.value_of(node.slice), failure, node.value)


def _of_key(items: Any, key: Any, failure: ScriptFailure, expression: ast.expr) -> str:
    what = ast.unparse(expression)[:200]
    if isinstance(items, _STRUCT) and isinstance(key, str):
        return remedies.for_custom_property(items, key)
    if not isinstance(items, _COLLECTION):
        return "Nothing is selected." if what.endswith("selected_objects") and items == [] else ""
    if isinstance(items.data, bpy.types.Node):
        return remedies.for_live_socket(items.data, items, key)
    if not len(items):
        source = ast.unparse(failure.source_of(expression))
        if source.endswith("edit_bones"):
            return "edit_bones is filled only after bpy.ops.object.mode_set(mode='EDIT'), with the armature active."
        if isinstance(items.id_data, bpy.types.Mesh) and items.id_data.is_editmode:
            return f"{what} reads as empty in Edit Mode. Call bpy.ops.object.mode_set(mode='OBJECT') first."
        adder = next((f"{name}(...)" for name in ("new", "append", "add") if hasattr(items, name)), None)
        adder = adder or ("obj.data.materials.append(material)" if source.endswith("material_slots") else None)
        return f"{what} is empty. Add to it with {adder}." if adder else f"{what} is empty."
    names = items.keys()
    if not isinstance(key, str):
        adder = next((f" Add to it with {name}(...)." for name in ("new", "add") if hasattr(items, name)), "")
        listing = f": {remedies.listed(names)}" if names else ""
        return f"{what} has {len(items)} items{listing}.{adder}"
    if isinstance(items[0], bpy.types.Object) and remedies.is_outside_scene(bpy.data.objects.get(key)):
        return f"{key!r} is in bpy.data.objects, but not in the scene. Take it from there, or link it to a collection."
    similar = remedies.the_nearest(
        [name + remedies.scene_mark(items.get(name)) for name in remedies.similar(key, names)]
    )
    listing = remedies.listed(names, lambda name: repr(name) + remedies.scene_mark(items.get(name)))
    return f"{similar} {what} has: {listing}."


def _of_call(failure: ScriptFailure) -> Iterator[str]:
    if not isinstance(call := failure.node, ast.Call) or (callee := failure.value_of(call.func)) is UNKNOWN:
        return
    name = ast.unparse(failure.source_of(call.func))
    props = _properties_at(failure)
    if not callable(callee):
        yield f"{name} is not a function. Read it, or set it with =."
    elif found := re.search(r'keyword "(\w+)" (?:unrecognized|is invalid)', failure.message):
        yield remedies.for_keyword(
            name, found[1], [prop.identifier for prop in props] or remedies.bmesh_keywords(callee), props
        )
    elif found := re.search(r'property "(.*)" not found', failure.message):
        if isinstance(call.func, ast.Attribute) and isinstance(owner := failure.owner_of(call.func), _STRUCT):
            yield remedies.for_live_member(owner, owner.bl_rna, found[1])
    elif props and isinstance(failure.error, TypeError | ValueError):
        named = [prop for prop in props if re.search(rf'[."]{prop.identifier}\b', failure.message)]
        shown = named if hasattr(callee, "get_rna_type") and named else props[:12]
        yield (
            f"{name} takes: "
            + "; ".join(f"{prop.identifier}: {types.describe_type(prop)[:150]}" for prop in shown)
            + "."
        )
    elif isinstance(failure.error, TypeError | ValueError):
        yield _documentation(callee)


def _documentation(member: Any) -> str:
    """Returns the docstring of one of Blender's own members, and nothing for Python's, which a model knows."""
    text = getattr(member, "__doc__", None) or ""
    is_blenders = re.search(r"\.\. (method|function|class)::|:type:|BMeshOpFunc|bmesh\.ops", text)
    return " ".join(re.sub(r"\.\. \w+::|:class:|`", "", text).split())[:_MAX_DOC_CHARACTERS] if is_blenders else ""


def _of_name(failure: ScriptFailure) -> Iterator[str]:
    name = getattr(failure.error, "name", None)
    if isinstance(failure.error, NameError) and name:
        imports = [f"from {module.__name__} import {name}" for module in (mathutils, math) if hasattr(module, name)]
        if name in _MODULES:
            yield f"Add: import {name}"
        elif name == "np":
            yield "Add: import numpy as np"
        elif imports:
            yield f"Add: {imports[0]}"
        else:
            yield "Each script starts with no variables. Look things up again by name."
    elif isinstance(failure.error, ImportError) and name:
        yield advice_for(name)


_HINT_FINDERS: tuple[Callable[[ScriptFailure], Iterator[str]], ...] = (
    _of_operator,
    _of_node_type,
    _of_enum,
    _of_name,
    _of_attribute,
    _of_item,
    _of_call,
)
