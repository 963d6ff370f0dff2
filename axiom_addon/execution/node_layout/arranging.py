"""Places some nodes of a tree from left to right along their links, and moves no other."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import bpy

from ...inspection.arrays import read_all
from ...inspection.node_boxes import Box, box_of, position, shown, size
from .room import GAP, Room, around

_COLUMN_GAP, _FRAME_MARGIN, _SOCKET_ROW = 50, 40, 22
# A frame that would grow over another node is as bad as a place that is this much farther away.
_COST_OF_COVERING = 5_000


class _Link(NamedTuple):
    start: Any
    end: Any
    # The number of the input, from the top.
    row: int = 0


def move_node(node: Any, place: Any) -> None:
    origin = position(node.parent) if node.parent else (0, 0)
    node.location = place[0] - origin[0], place[1] - origin[1]


def put_in_frame(node: Any, frame: Any) -> None:
    place = position(node)
    node.parent = frame
    move_node(node, place)


def frames_around(node: Any) -> Iterator[Any]:
    while node := node.parent:
        yield node


def lay_out(tree: Any) -> None:
    """Arranges every node, the artist's too."""
    arrange(tree, list(tree.nodes))


def arrange(tree: Any, loose: list[Any]) -> None:
    nodes, moving = list(tree.nodes), set(loose)
    holders = {node.parent for node in nodes}
    fixed = [node for node in nodes if node not in moving and node not in holders]
    fixed_frames = {frame for node in fixed for frame in frames_around(node)}
    members = defaultdict(list)
    for node in nodes:
        if node not in fixed_frames and (node in moving or node in holders):
            members[None if node.parent in fixed_frames else node.parent].append(node)
    places = _Plan(members, None, _links(tree), fixed).places()
    # Setting one node's location updates the whole tree, so all are set at once.
    name = "location_absolute" if "location_absolute" in bpy.types.Node.bl_rna.properties else "location"
    locations = read_all(tree.nodes, name, "f4", 2)
    for index, node in enumerate(nodes):
        if node in places:
            frame = node.parent if name == "location" else None
            locations[index] = places[node]
            locations[index] -= (places.get(frame) or position(frame)) if frame else 0
    tree.nodes.foreach_set(name, locations.ravel())


def _links(tree: Any) -> list[_Link]:
    links = []
    rows: dict[Any, int] = {}
    for link in tree.links:
        if link.to_socket not in rows:
            rows |= {socket: row for row, socket in enumerate(shown(link.to_node.inputs))}
        links.append(_Link(link.from_node, link.to_node, rows.get(link.to_socket, 0)))
    # A zone's two ends need no link between them.
    return links + [_Link(node, end) for node in tree.nodes if (end := getattr(node, "paired_output", None))]


class _Plan:
    """The places of `members[frame]`. A frame of loose nodes is planned by itself, and then placed like one node."""

    def __init__(self, members: dict[Any, list[Any]], frame: Any, links: list[_Link], fixed: Iterable[Any] = ()):
        self._items, self._frame, self._room = members[frame], frame, Room()
        self._inner = {item: _Plan(members, item, links) for item in self._items if item in members}
        self._sizes = {item: size(item) for item in self._items}
        self._held: dict[Any, list[Any]] = defaultdict(list)
        # For each node, what stands for it in this plan.
        self._item_of = {node: node for node in (*self._items, *fixed)}
        for item, plan in self._inner.items():
            self._item_of |= dict.fromkeys(plan._item_of, item)
            self._sizes[item] = plan.bounds.right - plan.bounds.left, plan.bounds.top - plan.bounds.bottom
        self._onward: dict[Any, list[_Link]] = defaultdict(list)
        self._back: dict[Any, list[_Link]] = defaultdict(list)
        for start, end, row in links:
            if (start := self._item_of.get(start)) and (end := self._item_of.get(end)) and start != end:
                self._onward[start].append(link := _Link(start, end, row))
                self._back[end].append(link)
        for node in fixed:
            self._put(node, box_of(node))
        # What goes in a frame comes first, while the frame has room to grow.
        for group in sorted(self._groups(), key=lambda group: not any(map(self._frames, group))):
            if self._onward[first := group[0]] or self._back[first]:
                self._place_group(group)
            elif frames := self._frames(first):
                self._place(first, *self._room.boxes[frames[0]][:2])
        self._place_unlinked([item for item in self._items if item not in self._room.boxes])
        self.bounds: Box = around(self._room.boxes.values(), _FRAME_MARGIN)

    def places(self, x: float = 0, y: float = 0) -> dict[Any, tuple[float, float]]:
        boxes = self._room.boxes
        found = {item: (boxes[item].left + x, boxes[item].top + y) for item in self._items}
        for item, plan in self._inner.items():
            found |= plan.places(found[item][0] - plan.bounds.left, found[item][1] - plan.bounds.top)
        return found

    def _frames(self, item: Any) -> list[Any]:
        return [] if self._frame else list(frames_around(item))

    def _put(self, item: Any, box: Box) -> None:
        self._room.put(item, box)
        for frame in self._frames(item):
            self._held[frame].append(item)
            own = self._room.boxes.get(frame) or (None if frame.shrink else box_of(frame))
            box = around([box], _FRAME_MARGIN)
            self._room.put(frame, box := around([box, own or box]))
            item = frame

    def _groups(self) -> list[list[Any]]:
        """The items that are linked to each other, with each one after all that it feeds."""
        unseen, groups = dict.fromkeys(self._items), []
        for first in self._items:
            group = [first] if unseen.pop(first, True) is None else []
            for item in group:
                linked = (other for link in (*self._onward[item], *self._back[item]) for other in link[:2])
                group += [other for other in linked if unseen.pop(other, True) is None]
            groups += [self._in_order(group)] if group else []
        return groups

    def _in_order(self, group: list[Any]) -> list[Any]:
        waiting = dict.fromkeys(group, 0)
        for item in group:
            waiting[item] = sum(link.end in waiting for link in self._onward[item])
        ready = [item for item in group if not waiting[item]]
        ready.sort(key=lambda item: min((link.row for link in self._onward[item]), default=0))
        order: dict[Any, None] = {}
        while len(order) < len(group):
            for item in ready:
                order[item] = None
                for link in sorted(self._back[item], key=lambda link: link.row):
                    if link.start in waiting:
                        waiting[link.start] -= 1
                        ready += [link.start] if not (waiting[link.start] or link.start in order) else []
            ready = [item for item in group if item not in order][:1]  # Only a cycle leaves any.
        return list(order)

    def _place_group(self, group: list[Any]) -> None:
        boxes = self._room.boxes
        # For each item, how far left it can be and still follow the fixed nodes that lead to it.
        least: dict[Any, float] = {}
        for item in reversed(group):
            starts = (link.start for link in self._back[item])
            ends = (boxes[s].right if s in boxes else least.get(s, -math.inf) + self._sizes[s][0] for s in starts)
            least[item] = max(ends, default=-math.inf) + _COLUMN_GAP
        while waiting := [item for item in group if item not in boxes]:
            count = len(boxes)
            for item in waiting:
                if links := [link for link in self._onward[item] if link.end in boxes]:
                    self._place_before(item, min(links, key=lambda link: boxes[link.end].left), least[item])
            for item in reversed(waiting):
                if item not in boxes and (fed := [boxes[k.start] for k in self._back[item] if k.start in boxes]):
                    nearest = max(fed, key=lambda box: box.right)
                    self._place(item, nearest.right + _COLUMN_GAP, nearest.top)
            if len(boxes) == count:
                whole = around(boxes.values()) if boxes else Box(0, 0, 0, 2 * _COLUMN_GAP)
                self._place(waiting[0], whole.right - self._sizes[waiting[0]][0], whole.bottom - 2 * _COLUMN_GAP)

    def _place_before(self, item: Any, link: _Link, least: float) -> None:
        boxes = self._room.boxes
        fed = boxes[link.end]
        x = fed.left - _COLUMN_GAP - self._sizes[item][0]
        if link.end not in self._sizes and x < least + 2 * _COLUMN_GAP:  # It is inserted where there is little room.
            x = (x + least) / 2
        # Links do not cross if it goes under what feeds an earlier input.
        is_later = any(other.row <= link.row and other.start in boxes for other in self._back[link.end])
        top = max(fed.top - link.row * _SOCKET_ROW, min(fed.top, fed.bottom + GAP * 2))
        self._place(item, x, top if link.end not in self._sizes or is_later else fed.top, 4 if is_later else 1)

    def _place_unlinked(self, items: list[Any]) -> None:
        """In rows under the rest, since one long column would be hard to look through."""
        whole = around(self._room.boxes.values()) if self._room.boxes else Box(0, 0, 0, _COLUMN_GAP)
        x, columns = whole.left, max(4, math.isqrt(len(items)))
        for number, item in enumerate(items):
            x = x if number % columns else whole.left
            self._place(item, x, whole.bottom - _COLUMN_GAP, math.inf)
            x += self._sizes[item][0] + _COLUMN_GAP

    def _place(self, item: Any, x: float, y: float, cost_of_rising: float = 1) -> None:
        """Puts the item in the free place that is nearest to the wanted one."""
        room, frames, (width, height) = self._room, self._frames(item), self._sizes[item]
        starts = [(x, y)]
        if frames:
            inside = around([room.boxes[frames[0]]], -_FRAME_MARGIN)
            before, after = inside.left - width - _COLUMN_GAP, inside.right + _COLUMN_GAP
            x, y = min(max(x, before), after), min(max(y, inside.bottom - GAP), inside.top)
            within = max(min(x, inside.right - width), inside.left)
            starts = [(x, y), (within, y), (within, inside.top), (before, inside.top), (after, inside.top)]
        else:
            crossed = (room.boxes[frame] for frame in self._held if self._onward[item] and not self._back[item])
            starts += [(box.left - width - GAP, y) for box in crossed if box.left < x + width and x < box.right]
        own = [*frames, *(held for frame in frames for held in self._held[frame])]

        def cost(box: Box) -> float:
            rise = box.top - y
            distance = abs(box.left - x) + (rise * cost_of_rising if rise > 0 else -rise)
            if not frames:
                return distance
            grown = around([room.boxes[frames[-1]], around([box], _FRAME_MARGIN * len(frames))])
            return distance + _COST_OF_COVERING * room.count_under(grown, own)

        wanted = (Box(left, top, left + width, top - height) for left, top in starts)
        self._put(item, min((free for box in wanted for free in room.free_near(box, frames)), key=cost))
