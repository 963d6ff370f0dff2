"""Finds the nodes that a step made, places those that it did not place, and leaves them unselected."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import bpy

from ...findings.tracing.trace import READING_ERRORS, Trace
from ...inspection.node_boxes import Box, box_of, position
from .arranging import arrange, frames_around, put_in_frame
from .room import Room

_KINDS_WITH_TREES = ("materials", "worlds", "lights", "scenes", "textures", "linestyles")
# Heights are estimates, so nodes that overlap by less than this may not overlap at all.
_SLACK = 15
_SURE_SHARE_OF_HEIGHT = 0.6


class _Nodes(NamedTuple):
    """The nodes of one tree, in its order. Every step reads this of every tree, so it holds the least that will do."""

    addresses: list[int]
    # x and y of each in turn.
    locations: list[float]

    @classmethod
    def of(cls, tree: Any) -> "_Nodes":
        nodes = tree.nodes.values()
        tree.nodes.foreach_get("location", locations := [0.0] * (2 * len(nodes)))
        return cls([node.as_pointer() for node in nodes], locations)

    def rows(self) -> Iterator[tuple[int, tuple[float, float]]]:
        return zip(self.addresses, zip(self.locations[::2], self.locations[1::2], strict=True), strict=True)

    def ends_like(self, tree: Any) -> bool:
        """New nodes come last, so a tree that ends as it did has none."""
        if (count := len(tree.nodes)) != len(self.addresses) or not count:
            return not count
        last = tree.nodes[count - 1]
        return last.as_pointer() == self.addresses[-1] and list(last.location) == self.locations[-2:]


def _trees() -> Iterator[tuple[Any, Any]]:
    """Each tree, with the datablock that holds it."""
    for kind in _KINDS_WITH_TREES:
        for owner in getattr(bpy.data, kind):
            if tree := getattr(owner, "node_tree", None):
                yield owner, tree
    yield from ((tree, tree) for tree in bpy.data.node_groups)


class NewNodes:
    """The nodes that are made during one step."""

    def __init__(self) -> None:
        # The addresses of the nodes that a tool was told where to put.
        self.placed: set[int] = set()
        self._before: dict[int, _Nodes] = {}
        self._trace: Trace | None = None

    @contextmanager
    def around_step(self, trace: Trace) -> Iterator[None]:
        """`trace` tells which nodes a script has placed."""
        self._before, self._trace = {owner.session_uid: _Nodes.of(tree) for owner, tree in _trees()}, trace
        try:
            yield
            self.tidy()
        finally:
            self._trace = None

    def tidy(self) -> None:
        """Also called before a step saves or renders the scene, which has to be as the step will leave it."""
        if self._trace is None:
            return
        before, empty = self._before, _Nodes([], [])
        changed = [
            (owner, tree)
            for owner, tree in _trees()
            if not owner.library and not before.get(owner.session_uid, empty).ends_like(tree)
        ]
        if changed:
            with suppress(*READING_ERRORS):  # An untidy tree is no reason to lose the step.
                _tidy(changed, before, self._trace, self.placed)
            before.update((owner.session_uid, _Nodes.of(tree)) for owner, tree in changed)


def _tidy(changed: list[tuple[Any, Any]], before: dict[int, _Nodes], trace: Trace, placed: set[int]) -> None:
    placed = placed | {write.address for write in trace.writes if write.name.startswith("location")}
    chosen = {write.address for write in trace.writes if write.name == "select"}
    chosen |= {write.given for write in trace.writes if write.name == "active"}
    is_any_new = any(owner.session_uid not in before for owner, _ in changed)
    originals = (tree for owner, tree in _trees() if is_any_new and owner.session_uid in before)
    known = {(node.name, node.location[:]) for tree in originals for node in tree.nodes}
    for owner, tree in changed:
        if earlier := before.get(owner.session_uid):
            new = _added(tree, earlier, placed)
        elif owner.library_weak_reference:  # It was appended, as its author laid it out.
            new = [node for node in tree.nodes if not any(node.location) and not node.parent][1:]
        else:
            new = _not_copied(tree, known)
        for node in new:
            if node.as_pointer() not in chosen:
                node.select = False
        if loose := _unplaced(tree, new, placed):
            _join_frames(tree, loose)
            arrange(tree, loose)


def _added(tree: Any, earlier: _Nodes, placed: set[int]) -> list[Any]:
    """A new node can get the address of a removed one, but it comes after all that were kept."""
    old = {address: (index, place) for index, (address, place) in enumerate(earlier.rows())}
    nodes, last = list(tree.nodes), -1
    new: list[Any] = []
    for count, (address, place) in enumerate(_Nodes.of(tree).rows()):
        index, old_place = old.get(address, (-1, None))
        if index <= last:
            return new + nodes[count:]
        last = index
        if place == (0, 0) != old_place and not nodes[count].parent and address not in placed:
            new.append(nodes[count])
    return new


def _not_copied(tree: Any, known: set[tuple[str, tuple[float, float]]]) -> list[Any]:
    """A copy of the artist's tree keeps their layout. Its nodes come first, with names and places that are known."""
    nodes = list(tree.nodes)
    is_known = [(node.name, node.location[:]) in known for node in nodes]
    last = max((n for n, node in enumerate(nodes) if is_known[n] and any(node.location)), default=-1)
    return [node for n, node in enumerate(nodes) if n > last or not (is_known[n] or any(node.location))]


def _unplaced(tree: Any, new: list[Any], placed: set[int]) -> list[Any]:
    """Those that are still where Blender put them, or that lie on another node."""
    holders, room, loose = {node.parent for node in tree.nodes}, Room(), []
    fresh = set(new)
    for node in tree.nodes if new else ():
        if node not in fresh and node.type != "FRAME":
            room.put(node, _core_of(node))
    for node in new:
        if node in holders:
            continue
        is_at_default = node.as_pointer() not in placed and not (any(node.location) and any(position(node)))
        if is_at_default or (node.type != "FRAME" and room.count_under(_core_of(node))):
            loose.append(node)
        elif node.type != "FRAME":
            room.put(node, _core_of(node))
    return loose


def _core_of(node: Any) -> Box:
    left, top, right, bottom = box_of(node)
    slack = min(_SLACK, (right - left) / 4)
    return Box(left + slack, top, right - slack, top - (top - bottom) * _SURE_SHARE_OF_HEIGHT)


def _join_frames(tree: Any, loose: list[Any]) -> None:
    """Nodes that were inserted between two of one frame belong in it, as they would if dropped on the link."""
    moving = set(loose)
    links = [(link.from_node, link.to_node) for link in tree.links]
    before, after = _frames_reached(links, moving), _frames_reached([link[::-1] for link in links], moving)
    for node in loose:
        shared = before.get(node, set()) & after.get(node, set())
        if shared and not node.parent:
            put_in_frame(node, max(shared, key=lambda frame: len(list(frames_around(frame)))))


def _frames_reached(links: list[tuple[Any, Any]], moving: set[Any]) -> dict[Any, set[Any]]:
    """For each moving node, the frames of the fixed nodes that lead to it."""
    onward: dict[Any, list[Any]] = {}
    for start, end in links:
        if end in moving:
            onward.setdefault(start, []).append(end)
    reached = {node: set(frames_around(node)) for node in onward if node not in moving and node.parent}
    waiting = list(reached)
    for node in waiting:
        for end in onward.get(node, ()):
            if not reached[node] <= reached.setdefault(end, set()):
                reached[end] |= reached[node]
                waiting.append(end)
    return reached
