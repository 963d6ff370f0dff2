"""Finding node types, nodes and sockets by what a person would call them, in any interface language."""

import functools
import io
import re
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import Any

import bpy

from ....core.errors import AxiomError, nearest
from .arguments import unknown_name_error

SocketKey = str | int
_FAMILY = re.compile(r"^(Shader|Geometry|Compositor|Function)?Node")
_OWN_FAMILIES = {"SHADER": ("Shader",), "GEOMETRY": ("Geometry", "Function"), "COMPOSITING": ("Compositor",)}
_OUTPUTS = ("OUTPUT_MATERIAL", "OUTPUT_WORLD", "COMPOSITE", "GROUP_OUTPUT")
# The compositor ends in a Composite node before Blender 5, and in a Group Output since.
_OUTPUT_WORDS = ("output", "composite", "groupoutput", "nodegroupoutput", "compositornodecomposite")
_MAX_LISTED_SOCKETS = 40


def normalised_name(name: str) -> str:
    """Normalises a name for comparison, ignoring case, punctuation and variants such as "colour" and "Fac"."""
    word = re.sub(r"[\W_]", "", name[:200]).casefold().replace("colour", "color")
    return "factor" if word == "fac" else word


@functools.cache
def node_classes() -> dict[str, Any]:
    """Returns the RNA of Blender's built-in node types, by type name."""
    found = {name: getattr(bpy.types, name) for name in dir(bpy.types) if _FAMILY.match(name)}
    return {
        name: kind.bl_rna
        for name, kind in found.items()
        if isinstance(kind, type) and issubclass(kind, bpy.types.Node) and kind.is_registered_node_type()
    }


@functools.cache
def _type_words(type_name: str) -> frozenset[str]:
    rna = node_classes().get(type_name)
    title = rna.name if rna else type_name
    shorter = (re.sub(r" (Texture|BSDF)$", "", title), _FAMILY.sub("", type_name))
    return frozenset(map(normalised_name, (type_name, title, *shorter)))


def try_new_node(tree: Any, type_name: str) -> Any:
    """Adds a node, or returns None if the tree rejects its type. Only trying reveals which types a tree accepts.

    Blender prints each rejection, so standard output is discarded.
    """
    with suppress(RuntimeError), redirect_stdout(io.StringIO()):
        return tree.nodes.new(type_name)
    return None


def matching_types(tree: Any, wanted: str) -> list[str]:
    """Returns the node types that `wanted` may mean, the likeliest first.

    A name with one prefix also finds nodes with another, since CompositorNodeMath, for one, became ShaderNodeMath.
    """
    words, own = {normalised_name(wanted), normalised_name(_FAMILY.sub("", wanted))}, _OWN_FAMILIES[tree.type]
    found = [name for name in node_classes() if words & _type_words(name)]
    return sorted(
        found,
        key=lambda name: (
            name != wanted,
            not name.startswith(own),
            normalised_name(node_classes()[name].name) not in words,
        ),
    )


def unknown_type(tree: Any, wanted: str) -> AxiomError:
    if tree.type == "COMPOSITING" and normalised_name(wanted) in _OUTPUT_WORDS:
        return AxiomError("The compositor has its output node already. Link to the node 'Output'.")
    titles = [rna.name for name, rna in node_classes().items() if name.startswith(_OWN_FAMILIES[tree.type])]
    similar = ", ".join(nearest(_FAMILY.sub("", wanted[:100]), titles)) or "none"
    return AxiomError(
        f"A {tree.type.lower()} tree in Blender {bpy.app.version_string} has no node type {wanted[:100]!r}. "
        f"The nearest: {similar}. list_node_types searches them all."
    )


def find_node(tree: Any, wanted: str, recent: Sequence[Any] = ()) -> Any:
    """Finds a node by name, label or type. If several match, prefers the one in `recent`, then the active output."""
    if node := tree.nodes.get(wanted):
        return node
    word = normalised_name(wanted)
    found = (
        [node for node in tree.nodes if word and word in (normalised_name(node.name), normalised_name(node.label))]
        or [node for node in tree.nodes if word in _type_words(node.bl_idname) or word == normalised_name(node.type)]
        or [node for node in tree.nodes if word in _OUTPUT_WORDS and node.type in _OUTPUTS]
        or [node for node in tree.nodes if normalised_name(_FAMILY.sub("", wanted)) in _type_words(node.bl_idname)]
    )
    if not found:
        raise unknown_name_error("node", wanted, tree.nodes.keys())
    active = [node for node in found if getattr(node, "is_active_output", False)]
    for choice in (found, [node for node in found if node in recent], active):
        if len(choice) == 1:
            return choice[0]
    names = ", ".join(repr(node.name) for node in found[:10])
    raise AxiomError(f"{wanted[:100]!r} fits {len(found)} nodes: {names}. Give one's name.")


def usable_sockets(sockets: Any) -> list[Any]:
    """Returns the sockets, except those of the node's other modes and the blank one that ends a group's list."""
    return [socket for socket in sockets if socket.enabled and socket.bl_idname != "NodeSocketVirtual"]


def sockets_by_key(sockets: Any) -> dict[str, Any]:
    """Returns the usable sockets, keyed by name where the name is unique and otherwise by identifier."""
    names = [socket.name for socket in usable_sockets(sockets)]
    return {s.name if s.name and names.count(s.name) == 1 else s.identifier: s for s in usable_sockets(sockets)}


def socket_type(socket: Any) -> str:
    return {"VALUE": "float", "RGBA": "color"}.get(socket.type) or str(socket.type.lower())


def matching_sockets(sockets: Any, key: SocketKey) -> list[Any]:
    """Returns the sockets that `key` names: several where a name repeats, as on the Math node.

    A number is an index into all sockets, disabled ones included, as in Blender's Python API.
    """
    enabled, word = usable_sockets(sockets), normalised_name(str(key))
    if named := [socket for socket in enabled if socket.name == key]:
        return named
    if re.fullmatch(r"[0-9]{1,4}", str(key)):
        socket = sockets[int(key)] if int(key) < len(sockets) else None
        if socket and socket.is_output and not socket.enabled:  # Each of the Mix node's modes has its own Result.
            return [other for other in enabled if other.name == socket.name]
        return [socket] if socket in enabled else []
    by_name = [socket for socket in enabled if normalised_name(socket.name) == word]
    return by_name or [socket for socket in enabled if normalised_name(socket.identifier) == word]


def find_sockets(node: Any, side: str, key: SocketKey) -> list[Any]:
    """Returns the node's sockets that match `key`, or raises. `side` is "inputs" or "outputs"."""
    if found := matching_sockets(getattr(node, side), key):
        return found
    raise unknown_socket(node, side, key)


def unknown_socket(node: Any, side: str, key: SocketKey) -> AxiomError:
    sockets = list(getattr(node, side))
    valid = [f"{sockets.index(s)} {name!r} ({socket_type(s)})" for name, s in sockets_by_key(sockets).items()]
    is_off = any(
        not s.enabled and normalised_name(str(key)) in (normalised_name(s.name), normalised_name(s.identifier))
        for s in sockets
    )
    advice = " in its present mode: set a property such as data_type or operation first" if is_off else ""
    return AxiomError(
        f"The node {node.name!r} has no {side[:-1]} {key!r:.100}{advice}. "
        f"Its {side}: {', '.join(valid[:_MAX_LISTED_SOCKETS]) or 'none'}."
    )


def is_deprecated(prop: Any) -> bool:
    """Whether an RNA property is deprecated. Blender 4.5 says so only in the description."""
    return bool(getattr(prop, "is_deprecated", False) or "(Deprecated" in prop.description)


def own_properties(node: Any) -> dict[str, Any]:
    """Returns the writable RNA properties of this node's type, without those that all nodes have."""
    common = bpy.types.Node.bl_rna.properties
    return {
        prop.identifier: prop
        for prop in node.bl_rna.properties
        if prop.identifier not in common
        and not (prop.is_readonly or is_deprecated(prop))
        and not prop.identifier.startswith("active_")
    }
