"""Laying out nodes in the editor. Heights are estimated, since Blender knows them only after drawing the nodes."""

from collections import defaultdict
from typing import Any

from mathutils import Vector

from .node_lookup import own_properties, usable_sockets

_ROW, _GAP, _FRAME_ROOM = 24, 50, 90
_WIDGET_HEIGHTS = {"VALTORGB": 140, "CURVE_RGB": 250, "CURVE_VEC": 250, "CURVE_FLOAT": 250, "RGB": 140}
_MAX_ROWS_IN_PANELS = 14


def _height(node: Any) -> float:
    if node.hide or node.type == "REROUTE":
        return _ROW
    inputs = [socket for socket in usable_sockets(node.inputs) if not socket.hide]
    unfolded = [s for s in inputs if s.type in ("VECTOR", "ROTATION") and not (s.is_linked or s.hide_value)]
    rows = len(usable_sockets(node.outputs)) + len(own_properties(node)) + len(inputs) + 3 * len(unfolded)
    if node.type == "BSDF_PRINCIPLED":
        rows = _MAX_ROWS_IN_PANELS
    return (rows + 2) * _ROW + _WIDGET_HEIGHTS.get(node.type, 0)


def _position(node: Any) -> Any:
    """Returns the node's position in the tree. `node.location` is relative to the node's frame."""
    return node.location + _position(node.parent) if node.parent else node.location.copy()


def move_node(node: Any, position: Any) -> None:
    node.location = Vector(position) - _position(node.parent) if node.parent else position


def put_in_frame(node: Any, frame: Any) -> None:
    position = _position(node)
    node.parent = frame
    move_node(node, position)


def _consumers(tree: Any) -> dict[Any, list[Any]]:
    found = defaultdict(list)
    for link in tree.links:
        found[link.from_node].append(link.to_node)
    return found


def _depths(tree: Any) -> dict[Any, int]:
    """Returns, for each node, the length of the longest path to a node that feeds no other."""
    depths = {node: 0 for node in tree.nodes if node.type != "FRAME"}
    links = [(link.from_node, link.to_node) for link in tree.links if link.is_valid]
    for _ in depths:  # Bounded, in case the tree has a cycle.
        if not (short := [(start, end) for start, end in links if depths[start] <= depths[end]]):
            break
        for start, end in short:
            depths[start] = max(depths[start], depths[end] + 1)
    return depths


def lay_out(tree: Any) -> None:
    """Arranges all nodes in columns from left to right, with a horizontal band for each frame to avoid overlaps."""
    depths = _depths(tree)
    bands, widths = defaultdict(list), defaultdict[int, float](float)
    for node, depth in depths.items():
        bands[node.parent].append(node)
        widths[depth] = max(widths[depth], node.width + _GAP)
    top = 0.0
    for _, nodes in sorted(bands.items(), key=lambda band: band[0] is not None):
        bottoms = dict.fromkeys(widths, top)
        for node in nodes:
            depth = depths[node]
            move_node(node, (-sum(width for column, width in widths.items() if column <= depth), bottoms[depth]))
            bottoms[depth] -= _height(node) + _GAP
        top = min(bottoms.values()) - _FRAME_ROOM


def place_new(tree: Any, nodes: list[Any]) -> None:
    """Puts each new node to the left of the nodes it feeds, then lower until it overlaps none. No other node moves."""
    if not nodes:
        return
    depths, consumers, new = _depths(tree), _consumers(tree), set(nodes)
    boxes = {node: (*_position(node), node.width, _height(node)) for node in depths if node not in new}
    for node in sorted(nodes, key=depths.__getitem__):
        fed = [boxes[other] for other in consumers[node] if other in boxes]
        x, y = min(fed)[:2] if fed else (0, 0)
        x, height = x - node.width - _GAP, _height(node)
        for left, top, width, box_height in sorted(boxes.values(), key=lambda box: -box[1]):
            if left < x + node.width and x < left + width and top - box_height < y and y - height < top:
                y = top - box_height - _GAP
        move_node(node, (x, y))
        boxes[node] = (x, y, node.width, height)
