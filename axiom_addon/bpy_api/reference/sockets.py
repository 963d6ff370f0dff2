"""Describes a node type's sockets. RNA does not list them, so a node is created in scratch data and read."""

from contextlib import suppress
from typing import Any

import bpy

from ...inspection.scratch import scratch_data

_TREES = {"Shader": "ShaderNodeTree", "Compositor": "CompositorNodeTree", "Texture": "TextureNodeTree"}


def describe_sockets(node_type: str) -> list[str]:
    if bpy.app.version < (5, 0) and node_type in ("CompositorNodeRLayers", "CompositorNodeCryptomatteV2"):
        return []  # These can be made only in a real scene's tree.
    tree_type = next((tree for family, tree in _TREES.items() if node_type.startswith(family)), "GeometryNodeTree")
    with scratch_data() as scratch, suppress(RuntimeError):
        node = scratch.node_groups.new("Scratch", tree_type).nodes.new(node_type)
        return [
            *_describe_side("Inputs", node.inputs, with_defaults=True),
            *_describe_side("Outputs", node.outputs, with_defaults=False),
        ]
    return []


def _describe_side(title: str, sockets: Any, *, with_defaults: bool) -> list[str]:
    named = [socket for socket in sockets if socket.name]
    usual = [
        f"{socket.name!r} {socket.type.lower()}{_default(socket) if with_defaults else ''}"
        for socket in named
        if socket.enabled
    ]
    # The Mix node has an A for each data type, and a name finds only the one that is in use.
    others = dict.fromkeys(f"{socket.name!r} {socket.type.lower()}" for socket in named if not socket.enabled)
    in_other_modes = f"; in other modes {', '.join(others)}" if others else ""
    return [f"{title}: {', '.join(usual)}{in_other_modes}"] if named else []


def _default(socket: Any) -> str:
    value = getattr(socket, "default_value", None)
    return f" {value:g}" if isinstance(value, int | float) and value and not socket.hide_value else ""
