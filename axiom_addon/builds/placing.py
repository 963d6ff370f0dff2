"""Where a rebuilt part goes: to where the step now puts it, moved as the artist had moved the old one."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...storage.builds import Part
from ..inspection.animation import animated_paths
from ..inspection.arrays import corners_of
from ..inspection.layout import Layout
from ..inspection.space import metres_per_unit, world_box, world_matrix
from .parts import box_of, matrix_of

CONTACT_METRES = 0.005
_ROTATIONS = ("rotation_euler", "rotation_quaternion", "rotation_axis_angle")
_CHANNELS = ("location", *_ROTATIONS, "scale")
TRANSFORMS = (*_CHANNELS, "delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")


def is_close(first: Any, second: Any) -> bool:
    return bool(np.allclose(np.array(first), np.array(second), rtol=1e-5, atol=1e-6))


def motion_between(built: Part, now: Any) -> Any:
    """What the artist has done to the part's matrix."""
    then = matrix_of(built)
    if is_close(then.to_3x3(), now.to_3x3()):  # This also serves a flat part, whose matrix has no inverse.
        return Matrix() if is_close(then, now) else Matrix.Translation(now.translation - then.translation)
    return now @ then.inverted_safe()


def most_common(motions: Iterable[Any]) -> Any:
    alike = {}
    counts: Counter[bytes] = Counter()
    for motion in motions:
        alike[sign := (np.round(np.array(motion), 3) + 0).tobytes()] = motion
        counts[sign] += 1
    return alike[counts.most_common(1)[0][0]] if counts else Matrix()


def motion_of_edited(item: Any, built: Part, now: Any, of_whole: Any) -> Any:
    """Goes by where the mesh is, since Apply Scale and Set Origin change the matrix and move nothing."""

    def box_in(matrix: Any, box: list[float]) -> Any:
        points = corners_of(*np.reshape(box, (2, 3))) @ np.array(matrix)[:3, :3].T + np.array(matrix)[:3, 3]
        return np.array([points.min(axis=0), points.max(axis=0)])

    then, seen = matrix_of(built), box_in(now, box_of(item))
    unscaled = Matrix.LocRotScale(now.translation, now.to_quaternion(), then.to_scale())
    shift = Matrix.Translation((seen - box_in(then, built.box)).mean(axis=0).tolist())
    candidates = [motion_between(built, now), of_whole, motion_between(built, unscaled)]
    errors = [float(np.abs(box_in(motion @ then, built.box) - seen).max()) for motion in (*candidates, shift)]
    # Only an exact fit speaks for a plain shift. Otherwise a vertex that was pulled out would move the whole part.
    return shift if errors[-1] < 1e-5 < min(errors[:-1]) else candidates[errors.index(min(errors[:-1]))]


def set_basis(item: Any, matrix: Any, *, keys_are_artists: bool) -> None:
    """A channel that the artist has keyed changes through its delta, so that the whole animation moves along."""
    if is_close(item.matrix_basis, matrix):
        return
    keyed, earlier = animated_paths(item), {name: np.array(getattr(item, name)) for name in _CHANNELS}
    rotation = item.matrix_basis.to_quaternion()
    item.matrix_basis = matrix
    for name, old in earlier.items():
        new = np.array(getattr(item, name))
        if name in keyed or is_close(old, new):
            setattr(item, name, old)
        if name not in keyed or is_close(old, new) or not keys_are_artists:
            continue
        if name == "location":
            item.delta_location = np.array(item.delta_location) + new - old
        elif name == "scale":
            item.delta_scale = np.array(item.delta_scale) * np.divide(new, old, out=np.ones(3), where=old != 0)
        elif name != "rotation_axis_angle":  # That has no delta.
            getattr(item, f"delta_{name}").rotate(matrix.to_quaternion() @ rotation.inverted())


@contextmanager
def carrying_children(parts: set[Any]) -> Iterator[None]:
    """The artist's objects ride along on the parts that they are parented to, but do not stretch with them."""
    objects: Any = bpy.data.objects
    children = [item for item in objects if item.parent in parts and item not in parts and item.parent_type == "OBJECT"]
    earlier = {child: world_matrix(child.parent) for child in children}
    yield
    for child, old in earlier.items():
        if not child.parent or is_close(old.to_scale(), (new := world_matrix(child.parent)).to_scale()):
            continue
        space = old @ child.matrix_parent_inverse
        turn = (new.to_quaternion() @ old.to_quaternion().inverted()).to_matrix().to_4x4()
        place = (space @ child.matrix_basis).translation
        target = new @ old.inverted_safe() @ place
        moved = Matrix.Translation(target) @ turn @ Matrix.Translation(-place) @ space
        child.matrix_parent_inverse = new.inverted_safe() @ moved


def standing_on(parts: set[Any]) -> dict[Any, Any]:
    """Each other object that stands on one of the parts, with that part."""
    layout = Layout()
    (lows, highs), items = layout.boxes, layout.items()
    found: dict[Any, Any] = {}
    centres = (lows + highs)[:, :2] / 2
    for row in (row for row, item in enumerate(items) if item in parts and layout.has_geometry[row]):
        is_over = ((centres >= lows[row, :2]) & (centres <= highs[row, :2])).all(axis=1)
        is_on = (
            is_over & layout.has_geometry & (np.abs(lows[:, 2] - highs[row, 2]) < CONTACT_METRES / metres_per_unit())
        )
        found |= {items[other]: items[row] for other in np.flatnonzero(is_on) if items[other] not in parts}
    return found


def gap_under(item: Any, support: Any) -> float:
    """In metres. Below 0, the object is sunk into its support."""
    own, other = world_box([item]), world_box([support])
    return float(own[0][2] - other[1][2]) * metres_per_unit() if own and other else 0
