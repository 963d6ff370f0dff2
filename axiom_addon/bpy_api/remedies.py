"""What to write in place of a name that this Blender lacks. Both check.py and hints.py use these texts."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import bpy

from ...core.api_changes import advice_for
from ...core.errors import nearest
from . import labels
from . import rna as types
from .unlocking import how_to_unlock

_MAX_LISTED = 40
_MAX_SIMILAR = 4
# How to change read-only properties that only reflect other data.
_SETTERS = {
    "active_object": "bpy.context.view_layer.objects.active = obj",
    "object": "bpy.context.view_layer.objects.active = obj",
    "selected_objects": "obj.select_set(True)",
    "mode": "bpy.ops.object.mode_set(mode=...)",
    "children": "child.parent = obj",
    "users_collection": "collection.objects.link(obj)",
    "frame_current_final": "scene.frame_set(frame)",
}


def listed(names: Iterable[str], write: Callable[[str], str] = str) -> str:
    shown = list(dict.fromkeys(names))
    more = f" and {len(shown) - _MAX_LISTED} more" if len(shown) > _MAX_LISTED else ""
    return ", ".join(map(write, shown[:_MAX_LISTED])) + more


def _words(name: str) -> set[str]:
    return {word for word in labels.words_of(name) if word.isalpha()} - {"use", "node", "is"}


def similar(wanted: str, names: Iterable[str], count: int = _MAX_SIMILAR) -> list[str]:
    """Returns names with a similar spelling or the same words: size_x for x_size, subdivision_levels for levels."""
    candidates, words = [name for name in names if not name.startswith("_")], _words(wanted := wanted[:100])
    containing = [name for name in candidates if (own := _words(name)) and words and (words <= own or own <= words)]
    return list(
        dict.fromkeys(
            [
                *nearest(wanted, candidates, 1, 0.8),
                *nearest(wanted, containing, 2, 0),
                *nearest(wanted, candidates, count, 0.5),
            ]
        )
    )[:count]


def the_nearest(found: list[str]) -> str:
    return f"The nearest: {', '.join(found)}." if found else ""


def suggesting(wanted: str, names: Iterable[str]) -> str:
    return the_nearest(similar(wanted, names))


def is_outside_scene(item: Any) -> bool:
    scene: Any = bpy.context.scene
    return isinstance(item, bpy.types.Object) and scene.objects.get(item.name) != item


def scene_mark(item: Any) -> str:
    """Returns what to write after an object's name in a hint, so that one that cannot be seen is not taken for it."""
    return " (not in the scene)" if is_outside_scene(item) else ""


def similar_members(name: str, names: Iterable[str], kinds: Iterable[Any], owner: Any = None) -> list[str]:
    """Returns the properties of these types that the interface calls `name`, and then the similar among `names`."""
    return list(dict.fromkeys([*labels.labelled(name, kinds, owner), *similar(name, names)]))[:_MAX_SIMILAR]


def for_member(rna: Any, name: str, owner: Any = None) -> str:
    if advice := advice_for(*(f"{kind}.{name}" for kind in types.lineage(rna))):
        return advice
    paths = dict.fromkeys(f".{step}.{name}" for step, part in labels.parts_of(rna) if _holds(step, part, name))
    similar = similar_members(name, types.all_members(rna), [rna], owner)
    # A light's strength is its data's energy, and not the strength of its force field.
    means_data = any(path.startswith("data.") for path in similar) and f".data.{name}" not in paths
    if paths and not means_data:
        return f"It is one step further, at {' or '.join(list(paths)[:3])}."
    settings = [
        p.identifier
        for p in rna.properties
        if not p.is_readonly and not (rna.base and p.identifier in rna.base.properties)
    ]
    choices = f"Its own settings: {listed(settings)}." if 0 < len(settings) <= _MAX_LISTED else ""
    return f"{the_nearest(similar)} {choices}".strip()


def _holds(step: str, part: Any, name: str) -> bool:
    return name in part.properties if step == "data" else types.has_member(part, name)


def for_python_member(owner: Any, dotted: str, name: str) -> str:
    """Returns the remedy for a missing member of a module, or of a type outside RNA, such as bmesh's."""
    old_names = [f"{dotted}.{name}", name] if dotted == "bpy.types" else [f"{dotted}.{name}"]
    return advice_for(*old_names) or suggesting(name, dir(owner))


def for_read_only(rna: Any, name: str) -> str:
    prop = rna.properties.get(name)
    if name in _SETTERS:
        return f"Use {_SETTERS[name]}."
    if prop and prop.type == "COLLECTION":
        methods = prop.srna.functions.keys() if prop.srna else ()
        return f"Change its items, or call one of: {listed(methods)}." if methods else "Change its items."
    writable = [item.identifier for item in rna.properties if not item.is_readonly]
    return suggesting(name, writable) or "Blender works it out from other data."


def for_operator(dotted: str) -> str:
    names = types.operator_names()
    family, _, name = dotted.removeprefix("bpy.ops.").partition(".")
    moved = sorted(
        (other for other in names if other.endswith(f".{name}")),
        key=lambda other: not other.startswith(("mesh.", "object.")),
    )
    own = [
        f"{family}.{found}"
        for found in similar(name, (n.partition(".")[2] for n in names if n.startswith(f"{family}.")))
    ]
    found = ", ".join(f"bpy.ops.{name}" for name in (moved[:2] + own or nearest(f"{family}.{name}", names, 3)))
    return advice_for(dotted) or (f"The nearest: {found}." if found else "Its add-on may not be enabled.")


def for_keyword(dotted: str, keyword: str, valid: list[str], props: Iterable[Any] = ()) -> str:
    by_label = [prop.identifier for prop in props if labels.has_label(prop, keyword)]
    found = list(dict.fromkeys(by_label + similar(keyword, valid)))
    advice = advice_for(f"{dotted}({keyword})", f"({keyword})") or the_nearest(found)
    return f"{advice} It takes: {listed(valid) or 'no keywords'}.".strip()


def for_enum(value: str, valid: list[str], props: Iterable[Any]) -> str:
    """`props` give the names in Blender's interface, which people write in place of the values."""
    named = {label: item for prop in props for label, item in labels.enum_labels(prop).items() if item in valid}
    by_label = [named[label] for label in nearest(value.replace("_", " "), named, 1, 0.7)]
    return advice_for(f"={value}") or the_nearest(list(map(repr, dict.fromkeys(by_label + similar(value, valid, 2)))))


def for_refused_choice(owner: Any, name: str, value: str, valid: list[str]) -> str:
    """Returns the remedy for a value that the live `owner` has just refused for its enum `name`."""
    prop = owner.bl_rna.properties[name]
    meant = labels.enum_value(value, owner, name)
    if meant not in valid and meant in prop.enum_items_static and len(prop.enum_items_static) > 1:
        return how_to_unlock(owner, name, meant) or f"This {owner.bl_rna.name} does not offer {meant!r} here."
    # An enum that is filled on demand, such as a view's look, has no full list that could tell a typo from a value.
    unlocking = "" if meant in valid else how_to_unlock(owner, name, value)
    return f"{unlocking} {for_enum(value, valid, [prop])}".strip()


def for_node_type(name: str) -> str:
    if advice := advice_for(name):
        return advice
    prefix, bare = re.fullmatch(r"((?:Shader|Geometry|Compositor|Function)Node)?(.*)", name, re.DOTALL).groups("")  # type: ignore[union-attr]
    # People write a node's title, or put it in the wrong family. A tree's own family wins a tie.
    nodes = sorted(
        types.subtypes(bpy.types.Node.bl_rna), key=lambda node: node.identifier.startswith(prefix or "Shader")
    )
    nodes = [node for node in nodes if not node.identifier.startswith("Texture") and node.identifier != name]
    titles = {node.name.replace(" ", ""): node.identifier for node in nodes}
    found = [titles[title] for title in nearest(re.sub("[ _]", "", bare), titles, 2, 0.7)]
    found += similar(name, (node.identifier for node in nodes), 3)
    return f"The nearest: {listed(found)}." if found else ""


def for_socket(node_type: str, name: str) -> str:
    return advice_for(f"{node_type}[{name.replace(' ', '_')}]")


def bmesh_keywords(operator: Any) -> list[str]:
    """Reads a bmesh operator's keywords from its docstring, which is the only place that lists them."""
    signature = re.search(r"\(bmesh,?(.*?)\)\s*(?:->|\Z)", operator.__doc__ or "", re.DOTALL)
    return re.findall(r"(\w+)=", signature[1]) if signature else []


def for_value(prop: Any) -> str:
    if getattr(prop, "array_length", 0) == 4 and prop.subtype.startswith("COLOR"):
        remedy = "Give red, green, blue and alpha."
        if prop.identifier == "diffuse_color":
            remedy += " It shows only in the viewport: renders take the Principled BSDF's 'Base Color'."
        return remedy
    if prop.identifier == "co" and prop.array_length == 4:
        return "Give x, y, z and a weight, usually 1."
    if prop.type == "POINTER":
        return "Give the datablock itself, from bpy.data, not its name."
    return "Give red, green and blue, with no alpha." if prop.subtype.startswith("COLOR") else ""


def for_live_member(owner: Any, rna: Any, name: str) -> str:
    """Like `for_member`, but uses the live object too: its sockets, its data and its exact type."""
    if advice := advice_for(*(f"{kind}.{name}" for kind in types.lineage(rna))):
        return advice
    if isinstance(owner, bpy.types.Node):
        sockets = {socket.name.lower().replace(" ", "_"): socket.name for socket in owner.inputs}
        if found := similar(name, sockets, 1):
            return f"It may be a socket: node.inputs[{sockets[found[0]]!r}].default_value. {for_member(rna, name)}"
    if isinstance(owner, bpy.types.Object) and hasattr(owner.data, name):
        return f"That belongs to the object's data: obj.data.{name}."
    family = types.subtypes(rna.base) if rna.base and rna.base.identifier != "ID" else ()
    siblings = [kind.identifier for kind in family if name in kind.properties]
    belongs = f"This is a {rna.identifier}, and {name} belongs to {listed(siblings[:4])}. " if siblings else ""
    return belongs + for_member(rna, name, owner)


def for_live_socket(node: Any, sockets: Any, key: Any) -> str:
    names = [socket.name for socket in sockets if socket.enabled]
    advice = ""
    if isinstance(key, str):
        advice = for_socket(node.bl_idname, key) or suggesting(key, names)
    if key in [socket.name for socket in sockets]:
        advice = f"{key!r} is there only in another mode of the node. {for_unavailable(node)}"
    if node.bl_idname in ("NodeGroupInput", "NodeGroupOutput"):
        advice = "A group's sockets are made with tree.interface.new_socket(name, in_out=..., socket_type=...)."
    side = "inputs" if sockets.path_from_id().endswith("inputs") else "outputs"
    return f"{advice} The {side} of {node.bl_idname}: {listed(map(repr, filter(None, names))) or 'none'}."


def for_unavailable(owner: Any) -> str:
    """Names the owner's enum settings, since they decide which choices and sockets are available."""
    if not (rna := getattr(owner, "bl_rna", None)):
        return ""
    enums = [prop.identifier for prop in rna.properties if prop.type == "ENUM" and not prop.is_readonly]
    modes = [name for name in enums if not name.startswith("bl_")]
    return f"It may need another value of: {listed(modes)}." if modes else ""


def for_custom_property(owner: Any, key: str) -> str:
    if key in owner.bl_rna.properties:
        return f"Write .{key}: brackets are for custom properties."
    if group := getattr(owner, "node_group", None):
        inputs = [item for item in group.interface.items_tree if getattr(item, "in_out", None) == "INPUT"]
        named = listed(f"{item.identifier!r} ({item.name})" for item in inputs)
        form = "properties.inputs.IDENTIFIER.value" if "properties" in owner.bl_rna.properties else "[IDENTIFIER]"
        return f"Set an input with modifier.{form}, where the identifiers are: {named}.".replace(".[", "[")
    present = listed(map(repr, owner.keys())) or "none"
    return f"Its custom properties: {present}. Use .get({key!r}, default), or set it first."
