"""Fitting a chain of bones along a shape."""

from typing import Any

import numpy as np

from ...inspection.layout import Array
from ...inspection.space import metres_per_unit, world_matrix
from ..common.arguments import Vector3
from .skeleton import BonePlan
from .surface import Surface

# A plane at the very end would only touch the surface.
_END_INSET = 0.02


def fit_chain(surface: Surface, item: Any, count: int, root_near: Vector3 | None) -> list[BonePlan]:
    """Each joint is in the middle of the cross-section there, so the chain follows a curved shape."""
    matrix = np.array(world_matrix(item))
    axis = surface.long_axis(matrix[:3, 2] / np.linalg.norm(matrix[:3, 2]))
    heights = surface.corners @ axis
    low, high = heights.min(), heights.max()
    joints = []
    for share in np.linspace(0, 1, count + 1):
        section = surface.section(axis, low + (high - low) * np.clip(share, _END_INSET, 1 - _END_INSET))
        middle = section[0] if section else surface.centre
        joints.append(middle + axis * (low + (high - low) * share - middle @ axis))
    if root_near:
        is_reversed = _nearer_to_last(joints, np.array(root_near)) > 0
    else:
        girths = [(surface.section(axis, low + (high - low) * share) or (None, 0))[1] for share in (0.15, 0.85)]
        is_reversed = _starts_at_last(joints, matrix[:3, 3] * metres_per_unit(), girths)
    points = [tuple(joint.tolist()) for joint in (joints[::-1] if is_reversed else joints)]
    return [
        {"name": f"Bone{n}", "head": points[n - 1], "tail": points[n], "parent": f"Bone{n - 1}" if n > 1 else ""}
        for n in range(1, count + 1)
    ]


def _nearer_to_last(joints: list[Array], point: Array) -> float:
    """From -1 at the first joint to 1 at the last."""
    first, last = (np.linalg.norm(joint - point) for joint in (joints[0], joints[-1]))
    return float((first - last) / np.linalg.norm(joints[-1] - joints[0]))


def _starts_at_last(joints: list[Array], origin: Array, girths: list[float]) -> bool:
    """The root is the end with the object's origin, or else the thicker, the lower or the more central one."""
    direction = (joints[-1] - joints[0]) / np.linalg.norm(joints[-1] - joints[0])
    is_own_origin = min(np.linalg.norm(joint - origin) for joint in joints) < np.linalg.norm(joints[-1] - joints[0]) / 4
    clues = (
        (_nearer_to_last(joints, origin) * is_own_origin, 0.5),
        ((girths[1] - girths[0]) / (max(girths) or 1), 0.2),
        (-direction[2], 0.5),
        (_nearer_to_last(joints, np.zeros(3)), 0.05),
        (-direction[np.abs(direction).argmax()], 0),
    )
    return bool(next(value for value, least in clues if abs(value) > least) > 0)
