"""Placing one object relative to another: on top of it, under its corners, on both sides of it and so on."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.arrays import Array, box_around
from ...inspection.geometry import has_geometry
from ...inspection.solid import Solid, gap
from ...inspection.space import world_matrix
from .editing import in_units
from .moving import about

Relation = Annotated[
    Literal[
        "ON", "UNDER", "LEFT", "RIGHT", "FRONT", "BEHIND", "BESIDE", "LEFT_AND_RIGHT", "FRONT_AND_BEHIND", "INSIDE"
    ],
    "LEFT is -X and FRONT is -Y",
]
Spot = Annotated[
    Literal[
        "CENTER",
        "KEEP",
        "TOP",
        "BOTTOM",
        "LEFT",
        "RIGHT",
        "FRONT",
        "BACK",
        "FRONT_LEFT",
        "FRONT_RIGHT",
        "BACK_LEFT",
        "BACK_RIGHT",
        "CORNERS",
        "FRONT_CORNERS",
        "BACK_CORNERS",
        "TOP_CORNERS",
        "BOTTOM_CORNERS",
    ],
    "where on that side, flush with its edges. CORNERS makes one for each; KEEP only closes the gap",
]
# An axis index, and a sign (1 or -1) along that axis.
SignedAxis = tuple[int, int]
_SIDES: dict[str, SignedAxis] = {
    **dict.fromkeys(("ON", "TOP"), (2, 1)),
    **dict.fromkeys(("UNDER", "BOTTOM"), (2, -1)),
    **dict.fromkeys(("RIGHT", "BESIDE"), (0, 1)),
    **dict.fromkeys(("BEHIND", "BACK"), (1, 1)),
    "LEFT": (0, -1),
    "FRONT": (1, -1),
}
_MAX_RAYS = 2_000
_MAX_TOUCH_TESTS = 400
_BISECTIONS = 14
# The directions in which an inset is measured from a body's outer corner, so that it holds on a curved edge too.
_QUARTER_CIRCLE = np.array([[math.cos(angle), math.sin(angle), 0] for angle in np.linspace(0, math.pi / 2, 5)])


@dataclass(frozen=True)
class Arrangement:
    """Where an object should go relative to its target. Lengths are in metres."""

    relation: str
    at: str
    gap: float = 0.0
    inset: float = 0.0
    offset: tuple[float, float, float] = (0, 0, 0)
    faces_target: bool = False
    # Whether to keep moving the object, once the bounding boxes meet, until the surfaces touch.
    touches: bool = True


class _Body:
    """Several objects treated as one body, in the coordinates of `frame`."""

    def __init__(self, items: list[Any], frame: Any) -> None:
        drawn = list(filter(has_geometry, items))
        self.solids = [Solid.of(item, frame @ world_matrix(item)) for item in drawn or items[:1]]
        self.low: Array = np.min([solid.low for solid in self.solids], axis=0)
        self.high: Array = np.max([solid.high for solid in self.solids], axis=0)
        self.centre, self.half = (self.low + self.high) / 2, (self.high - self.low) / 2

    def distance_along(self, starts: Array, direction: Array) -> float:
        """Returns the shortest distance from any of `starts` to the surface along `direction`, or infinity."""
        tolerance = 1e-4 * float(self.half.max())  # A ray that starts on a face can miss it.
        origins, ray = (starts - direction * tolerance).tolist(), direction.tolist()
        parts = self._in_line(*box_around(starts), direction) if len(starts) else []
        hits = (part.tree.ray_cast(origin, ray)[3] for part in parts if part.has_faces for origin in origins)
        return min((hit - tolerance for hit in hits if hit is not None), default=math.inf)

    def _in_line(self, low: Array, high: Array, direction: Array) -> list[Solid]:
        """Returns the parts that the box would meet on a line along the axis of `direction`."""
        low, high = np.where(direction, self.low, low), np.where(direction, self.high, high)
        tolerance = 1e-4 * float(self.half.max())
        return [part for solid in self.solids for apart, part in solid.nearest_parts(low, high) if apart <= tolerance]

    def samples_facing(self, other: "_Body", direction: Array) -> Array:
        """Returns points of the surface that are in line with the other body along `direction`."""
        parts = self._in_line(other.low, other.high, direction)
        clouds = [cloud for part in parts for cloud in (part.points, part.points[part.faces].mean(axis=1))]
        points: Array = np.vstack([np.empty((0, 3)), *clouds])
        is_in_line = (np.abs(points - other.centre) <= other.half * 1.0001)[:, direction == 0].all(axis=1)
        points = points[is_in_line]
        # The foremost points are the likeliest to touch, and the rest are spread evenly.
        foremost = points[np.argsort(points @ -direction)[: _MAX_RAYS // 2 if len(points) > _MAX_RAYS else 0]]
        return np.vstack([foremost, points[:: len(points) // _MAX_RAYS + 1]])


def motions(moved: list[Any], targets: list[Any], arrangement: Arrangement) -> list[Any]:
    """Returns a world-space matrix for each place that the arrangement names. Each takes `moved` to that place."""
    frame = _frame_of(targets[0])
    target, found = _Body(targets, frame), []
    for side in [_SIDES.get(word) for word in arrangement.relation.split("_AND_")]:
        rotation = _facing(moved[0], frame, side) if arrangement.faces_target else Matrix()
        body = _Body(moved, frame @ rotation)
        for signs in _spots(arrangement, side):
            shift = _shift(body, target, arrangement, side, signs)
            if side and arrangement.touches:
                shift += _shift_to_touch(moved, frame @ rotation, shift, target, side)
            if side:
                shift[side[0]] += side[1] * in_units(arrangement.gap)
            local = Matrix.Translation(Vector(shift.tolist()) + in_units(arrangement.offset))
            found.append(frame.inverted() @ local @ frame @ rotation)
    return found


def _frame_of(target: Any) -> Any:
    """Returns the rotation from world axes to axes along the target's sides.

    With it, a table top that is rotated about Z still gets its legs at its own corners.
    """
    axes = world_matrix(target).to_3x3().normalized().col
    is_upright = any(abs(axis.z) > 0.9999 for axis in axes)
    level = min(axes, key=lambda axis: abs(axis.z))
    heading = math.remainder(math.atan2(level.y, level.x), math.pi / 2) if is_upright else 0
    return Matrix.Rotation(-heading, 4, "Z")


def _facing(item: Any, frame: Any, side: SignedAxis | None) -> Any:
    """Returns the rotation about Z that points the object's front (-Y) at the target, from this side of the target."""
    if not side or side[0] == 2:
        raise AxiomError("face_target needs a relation to the side, such as LEFT or FRONT.")
    matrix = world_matrix(item)
    outward = frame.inverted() @ Vector(np.eye(3)[side[0]] * side[1])
    angle = math.atan2(outward.y, outward.x) - math.pi / 2 - matrix.to_euler().z
    return about(matrix.translation, Matrix.Rotation(angle, 3, "Z"))


def _spots(arrangement: Arrangement, side: SignedAxis | None) -> list[tuple[int, ...]]:
    """Returns a sign per axis for each spot: flush with the target's low end (-1), high end (1), or centred (0)."""
    words = arrangement.at.split("_")
    named = dict(_SIDES[word] for word in words if word in _SIDES)
    normal = side[0] if side else 2
    if side and normal in named:
        raise AxiomError(f"at={arrangement.at} is no place on the side {arrangement.relation}. Name one of its edges.")
    unnamed = (-1, 1) if "CORNERS" in words else (0,)
    fixed = {normal: 0} | named
    choices = [(fixed[axis],) if axis in fixed else unnamed for axis in range(3)]
    return list(itertools.product(*choices))


def _shift(
    body: _Body, target: _Body, arrangement: Arrangement, side: SignedAxis | None, signs: tuple[int, ...]
) -> Array:
    """Returns the translation that puts the body's bounding box at one spot of the target's."""
    is_stacked = side is not None and side[0] == 2
    inset = in_units(arrangement.inset)
    reach = np.array(signs) * (target.half - body.half - inset * np.array([1, 1, 0 if is_stacked else 1]))
    if side and is_stacked and any(signs):
        rim = np.array(signs) * (body.half + inset * _QUARTER_CIRCLE)
        reach *= _supported_fraction(target, reach, rim, side[1])
    centre = body.centre.copy() if arrangement.at == "KEEP" else target.centre + reach
    if side:
        axis, sign = side
        centre[axis] = target.centre[axis] + sign * (target.half[axis] + body.half[axis])
    shift: Array = centre - body.centre
    return shift


def _supported_fraction(target: _Body, reach: Array, rim: Array, sign: int) -> float:
    """Returns how far along `reach`, the vector towards a corner of the target's box, a body can go.

    `rim` holds offsets from the body's centre that must all stay over the target's surface. A round table top, for
    example, has no surface at the corners of its bounding box.
    """

    def is_supported(fraction: float) -> bool:
        probes = target.centre + (reach * fraction + rim) * 0.9999
        probes[:, 2] = target.centre[2] + sign * target.half[2]
        return all(target.distance_along(probe[None], np.array([0, 0, -sign])) < math.inf for probe in probes)

    if is_supported(1) or not is_supported(0):
        return 1
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_supported(middle) else (low, middle)
    return low


def _shift_to_touch(moved: list[Any], frame: Any, shift: Array, target: _Body, side: SignedAxis) -> Array:
    """Returns the further shift that makes the surfaces touch, such as from a chair back's height down to the seat."""
    body = _Body(moved, Matrix.Translation(shift.tolist()) @ frame)
    direction = np.eye(3)[side[0]] * -side[1]
    if not all(any(solid.has_faces for solid in shape.solids) for shape in (body, target)) or _are_touching(
        body, target
    ):
        return np.zeros(3)
    distance = min(
        target.distance_along(body.samples_facing(target, direction), direction),
        body.distance_along(target.samples_facing(body, -direction), -direction),
    )
    if distance == math.inf:
        note(f"{moved[0].name} does not touch its target, which has no surface in line with it there.")
        return np.zeros(3)
    extra_shift: Array = direction * max(distance, 0)
    return extra_shift


def _are_touching(first: _Body, second: _Body) -> bool:
    tolerance = 1e-5 * float(max(first.half.max(), second.half.max()))

    def boxes_meet(one: Solid, other: Solid) -> bool:
        return bool((one.low <= other.high + tolerance).all() and (other.low <= one.high + tolerance).all())

    near = (pair for pair in itertools.product(first.solids, second.solids) if boxes_meet(*pair))
    return any(gap(*pair, enough=tolerance) <= tolerance for pair in itertools.islice(near, _MAX_TOUCH_TESTS))
