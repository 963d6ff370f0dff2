"""Where a node is in the editor, and how much room it takes."""

import functools
from typing import Any, NamedTuple

import bpy

_HEADER, _ROW, _BUTTON_ROW, _FOLDED, _DOT = 36, 22, 25, 36, 16
# What is drawn besides a row for each setting, by the end of the type's name.
_WIDGET_HEIGHTS = {
    ("ValToRGB", "NodeRGB", "InputColor", "NodeNormal"): 140,
    ("CurveRGB", "RGBCurve", "CurveVec", "VectorCurve", "FloatCurve", "HueCorrect", "NodeTime"): 260,
}
# Its panels are closed at first, which Python cannot see.
_PRINCIPLED_HEIGHT = 370


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def position(node: Any) -> Any:
    """The node's place in the tree. `node.location` is relative to the node's frame."""
    return node.location + position(node.parent) if node.parent else node.location.copy()


def size(node: Any) -> tuple[float, float]:
    if node.type == "REROUTE":
        return _DOT, _DOT
    if node.type == "FRAME":
        return node.width, node.height
    width, height = node.dimensions  # In pixels, and zero until the node has been drawn.
    return node.width, height * node.width / width if width else estimated_height(node)


def box_of(node: Any) -> Box:
    (x, y), (width, height) = position(node), size(node)
    return Box(x, y, x + width, y - height)


def shown(sockets: Any) -> list[Any]:
    return [socket for socket in sockets if socket.enabled and not socket.hide]


def estimated_height(node: Any) -> float:
    inputs, outputs = shown(node.inputs), shown(node.outputs)
    if node.hide:
        return max(_FOLDED, 10 * len(inputs), 10 * len(outputs))
    if node.type == "BSDF_PRINCIPLED":
        return _PRINCIPLED_HEIGHT
    unfolded = sum(s.type in ("VECTOR", "ROTATION") and not (s.is_linked or s.hide_value) for s in inputs)
    return _HEADER + _ROW * (len(inputs) + len(outputs) + 3 * unfolded) + _settings_height(node.__class__)


@functools.cache
def _settings_height(kind: Any) -> int:
    common = bpy.types.Node.bl_rna.properties
    settings = [
        prop
        for prop in kind.bl_rna.properties
        if prop.identifier not in common and not (prop.is_readonly or prop.identifier.startswith("active_"))
    ]
    widgets = (height for endings, height in _WIDGET_HEIGHTS.items() if kind.__name__.endswith(endings))
    return _BUTTON_ROW * len(settings) + next(widgets, 0)
