"""Blender's data as numpy arrays, and boxes made of them."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
# The lowest and the highest corner.
Box = tuple[Array, Array]

_IS_HIGH = np.array(list(itertools.product((False, True), repeat=3)))


def read_all(items: Any, name: str, numpy_type: str, length: int = 1) -> Array:
    """One property of every item in a Blender collection, a row each."""
    values = np.empty(len(items) * length, numpy_type)
    items.foreach_get(name, values)
    return values.reshape(-1, length)


def integers(mesh: Any, attribute: str, length: int = 1) -> Array:
    found = mesh.attributes.get(attribute)
    return read_all(found.data, "value", "i4", length) if found else np.empty((0, length), "i4")


def box_around(points: Array) -> Box:
    axes = np.ascontiguousarray(points.T)  # numpy reduces along rows many times faster.
    return axes.min(axis=1), axes.max(axis=1)


def corners_of(low: Array, high: Array) -> Array:
    """The eight corners of one box, or of each of many, as one list of points."""
    return np.where(_IS_HIGH, high[..., None, :], low[..., None, :]).reshape(-1, 3)


def box_gaps(low: Array, high: Array, lows: Array, highs: Array) -> Array:
    """The distance from one box to each of many, which is 0 where they meet."""
    apart = np.maximum(np.maximum(lows - high, low - highs), 0)
    gaps: Array = np.sqrt(np.einsum("...i,...i", apart, apart))
    return gaps
