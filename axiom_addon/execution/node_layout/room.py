"""The boxes that are taken in a node editor, and the search for a free one."""

from collections.abc import Hashable, Iterable

import numpy as np

from ...inspection.arrays import Array
from ...inspection.node_boxes import Box

GAP = 20


def around(boxes: Iterable[Box], margin: float = 0) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts) - margin, max(tops) + margin, max(rights) + margin, min(bottoms) - margin)


class Room:
    def __init__(self) -> None:
        self.boxes: dict[Hashable, Box] = {}
        self._rows: dict[Hashable, int] = {}
        self._array = np.empty((64, 4))

    def put(self, key: Hashable, box: Box) -> None:
        row = self._rows.setdefault(key, len(self._rows))
        if row == len(self._array):
            self._array = np.concatenate((self._array, self._array))
        self.boxes[key] = self._array[row] = box

    def _columns(self, but: Iterable[Hashable]) -> Array:
        rows = self._array[: len(self._rows)]
        left_out = [self._rows[key] for key in but if key in self._rows]
        return (np.delete(rows, left_out, axis=0) if left_out else rows).T

    def count_under(self, box: Box, but: Iterable[Hashable] = ()) -> int:
        """How many boxes this one overlaps."""
        left, top, right, bottom = self._columns(but)
        return int(((left < box.right) & (box.left < right) & (bottom < box.top) & (box.bottom < top)).sum())

    def free_near(self, box: Box, but: Iterable[Hashable] = ()) -> list[Box]:
        """The box itself if it is free, and otherwise the nearest free ones straight below and above it."""
        left, top, right, bottom = self._columns(but)
        beside = (left < box.right + GAP / 2) & (box.left - GAP / 2 < right)
        height = box.top - box.bottom
        # Each box in the same column rules out a range of tops. Ranges that overlap make up a run.
        order = np.argsort(bottom[beside])
        lows, highs = bottom[beside][order] - GAP, np.maximum.accumulate(top[beside][order] + GAP + height)
        last = int(np.searchsorted(lows, box.top)) - 1
        if last < 0 or highs[last] <= box.top:
            return [box]
        starts = np.flatnonzero(np.r_[True, highs[:-1] <= lows[1:], True])
        run = int(np.searchsorted(starts, last, side="right"))
        tops = float(lows[starts[run - 1]]), float(highs[starts[run] - 1])
        return [box._replace(top=free, bottom=free - height) for free in tops]
