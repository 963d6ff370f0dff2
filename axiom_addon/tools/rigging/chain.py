"""Fitting a chain of bones along a shape."""

from typing import Any

import numpy as np

from ...inspection.arrays import Array
from ...inspection.space import metres_per_unit, world_matrix
from ..common.arguments import Vector3
from .skeleton import BonePlan
from .surface import FittingSurface

# The end sections are inset by this fraction of the length, since a plane at the very end only touches the surface.
_END_INSET = 0.02


def fit_chain(surface: FittingSurface, item: Any, count: int, root_near: Vector3 | None) -> list[BonePlan]:
    """Plans `count` bones along the long axis. Joints are centred in cross-sections, so the chain follows curves."""
    matrix = np.array(world_matrix(item))
    axis = surface.long_axis(matrix[:3, 2] / np.linalg.norm(matrix[:3, 2]))
    heights = surface.corners @ axis
    low, high = heights.min(), heights.max()
    joints = []
    for fraction in np.linspace(0, 1, count + 1):
        section = surface.section(axis, low + (high - low) * np.clip(fraction, _END_INSET, 1 - _END_INSET))
        middle = section[0] if section else surface.centre
        joints.append(middle + axis * (low + (high - low) * fraction - middle @ axis))
    if root_near:
        is_reversed = _nearer_to_last(joints, np.array(root_near)) > 0
    else:
        girths = [(surface.section(axis, low + (high - low) * fraction) or (None, 0))[1] for fraction in (0.15, 0.85)]
        is_reversed = _starts_at_last(joints, matrix[:3, 3] * metres_per_unit(), girths)
    points = [tuple(joint.tolist()) for joint in (joints[::-1] if is_reversed else joints)]
    return [
        {"name": f"Bone{n}", "head": points[n - 1], "tail": points[n], "parent": f"Bone{n - 1}" if n > 1 else ""}
        for n in range(1, count + 1)
    ]


def _nearer_to_last(joints: list[Array], point: Array) -> float:
    """Returns which end `point` is nearer to, from -1 at the first joint to 1 at the last."""
    first, last = (np.linalg.norm(joint - point) for joint in (joints[0], joints[-1]))
    return float((first - last) / np.linalg.norm(joints[-1] - joints[0]))


def _starts_at_last(joints: list[Array], origin: Array, girths: list[float]) -> bool:
    """Whether the last joint is the root: the end at the object's origin, else the thicker, lower or more central."""
    direction = (joints[-1] - joints[0]) / np.linalg.norm(joints[-1] - joints[0])
    is_own_origin = min(np.linalg.norm(joint - origin) for joint in joints) < np.linalg.norm(joints[-1] - joints[0]) / 4
    # The first value that passes its threshold decides. A positive one means the last joint.
    clues = (
        (_nearer_to_last(joints, origin) if is_own_origin else 0, 0.5),
        ((girths[1] - girths[0]) / (max(girths) or 1), 0.2),
        (-direction[2], 0.5),
        (_nearer_to_last(joints, np.zeros(3)), 0.05),
        (-direction[np.abs(direction).argmax()], 0),
    )
    return bool(next(value for value, threshold in clues if abs(value) > threshold) > 0)
