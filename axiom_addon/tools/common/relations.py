"""Where one thing goes in relation to another: on it, under its corners, on either side of it."""

import itertools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.layout import Array
from ...inspection.solid import WITH_SURFACE, Solid, gap
from ...inspection.space import world_matrix
from .editing import in_units, world_solid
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
# An axis, and the way along it.
Side = tuple[int, int]
_SIDES: dict[str, Side] = {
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


@dataclass(frozen=True)
class Arrangement:
    """Lengths are metres."""

    relation: str
    at: str
    gap: float = 0.0
    inset: float = 0.0
    offset: tuple[float, float, float] = (0, 0, 0)
    faces_target: bool = False
    # Whether, from where their boxes meet, it goes on until their surfaces do.
    touches: bool = True


class _Shape:
    """Objects as one body, seen in `frame`."""

    def __init__(self, items: list[Any], frame: Any) -> None:
        self.solids = [world_solid(item, frame) for item in [i for i in items if i.type in WITH_SURFACE] or items[:1]]
        self.low: Array = np.min([solid.low for solid in self.solids], axis=0)
        self.high: Array = np.max([solid.high for solid in self.solids], axis=0)
        self.centre, self.half = (self.low + self.high) / 2, (self.high - self.low) / 2

    def distance_along(self, starts: Array, direction: Array) -> float:
        """How far the first of these points gets before it meets the surface."""
        slack = 1e-4 * float(self.half.max())  # A ray that starts on a face can miss it.
        origins, way = (starts - direction * slack).tolist(), direction.tolist()
        hits = (solid.tree.ray_cast(origin, way)[3] for solid in self.solids if len(solid.faces) for origin in origins)
        return min((hit - slack for hit in hits if hit is not None), default=math.inf)

    def samples(self) -> Array:
        points = np.vstack([part for s in self.solids for part in (s.points, s.points[s.faces].mean(axis=1))])
        return points[:: len(points) // _MAX_RAYS + 1]


def motions(moved: list[Any], targets: list[Any], arrangement: Arrangement) -> list[Any]:
    """One world matrix for each place that the arrangement names, which takes `moved` there."""
    frame = _frame_of(targets[0])
    target, found = _Shape(targets, frame), []
    for side in [_SIDES.get(word) for word in arrangement.relation.split("_AND_")]:
        turn = _facing(moved[0], frame, side) if arrangement.faces_target else Matrix()
        body = _Shape(moved, frame @ turn)
        for signs in _spots(arrangement, side):
            shift = _shift(body, target, arrangement, side, signs)
            if side and arrangement.touches:
                shift += _way_to_touch(moved, frame @ turn, shift, target, side)
            if side:
                shift[side[0]] += side[1] * in_units(arrangement.gap)
            local = Matrix.Translation(Vector(shift.tolist()) + in_units(arrangement.offset))
            found.append(frame.inverted() @ local @ frame @ turn)
    return found


def _frame_of(target: Any) -> Any:
    """From the world into axes along the target's sides, so that a turned top still has its legs at its corners."""
    axes = world_matrix(target).to_3x3().normalized().col
    is_upright = any(abs(axis.z) > 0.9999 for axis in axes)
    level = min(axes, key=lambda axis: abs(axis.z))
    heading = math.remainder(math.atan2(level.y, level.x), math.pi / 2) if is_upright else 0
    return Matrix.Rotation(-heading, 4, "Z")


def _facing(item: Any, frame: Any, side: Side | None) -> Any:
    """The turn about Z that points the object's front, which is its -Y, at a target that it is on this side of."""
    if not side or side[0] == 2:
        raise AxiomError("face_target needs a relation to the side, such as LEFT or FRONT.")
    matrix = world_matrix(item)
    outward = frame.inverted() @ Vector(np.eye(3)[side[0]] * side[1])
    angle = math.atan2(outward.y, outward.x) - math.pi / 2 - matrix.to_euler().z
    return about(matrix.translation, Matrix.Rotation(angle, 3, "Z"))


def _spots(arrangement: Arrangement, side: Side | None) -> list[tuple[int, ...]]:
    """For each axis: flush with the target's low end (-1) or its high end (1), or centred."""
    words = arrangement.at.split("_")
    named = dict(_SIDES[word] for word in words if word in _SIDES)
    normal = side[0] if side else 2
    if side and normal in named:
        raise AxiomError(f"at={arrangement.at} is no place on the side {arrangement.relation}. Name one of its edges.")
    unnamed = (-1, 1) if "CORNERS" in words else (0,)
    choices = [(named[axis],) if axis in named else (0,) if axis == normal else unnamed for axis in range(3)]
    return list(itertools.product(*choices))


def _shift(body: _Shape, target: _Shape, arrangement: Arrangement, side: Side | None, signs: tuple[int, ...]) -> Array:
    margin = body.half + in_units(arrangement.inset) * np.array([1, 1, not side or side[0] != 2])
    reach = np.array(signs) * (target.half - margin)
    if side and side[0] == 2 and any(signs):
        reach *= _supported_part(target, reach, np.array(signs) * margin, side[1])
    centre = body.centre.copy() if arrangement.at == "KEEP" else target.centre + reach
    if side:
        axis, way = side
        centre[axis] = target.centre[axis] + way * (target.half[axis] + body.half[axis])
    shift: Array = centre - body.centre
    return shift


def _supported_part(target: _Shape, reach: Array, margin: Array, way: int) -> float:
    """How much of the way out to its box's corner the target reaches. A round top has nothing there."""

    def is_supported(part: float) -> bool:
        probe = target.centre + (reach * part + margin) * 0.9999
        probe[2] = target.centre[2] + way * target.half[2]
        return target.distance_along(probe[None], np.array([0, 0, -way])) < math.inf

    if is_supported(1) or not is_supported(0):
        return 1
    low, high = 0.0, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if is_supported(middle) else (low, middle)
    return low


def _way_to_touch(moved: list[Any], frame: Any, shift: Array, target: _Shape, side: Side) -> Array:
    """Down to a chair's seat, say, from the height of its back."""
    body = _Shape(moved, Matrix.Translation(shift.tolist()) @ frame)
    direction = np.eye(3)[side[0]] * -side[1]
    if not all(any(len(solid.faces) for solid in shape.solids) for shape in (body, target)) or _meet(body, target):
        return np.zeros(3)
    distance = min(target.distance_along(body.samples(), direction), body.distance_along(target.samples(), -direction))
    if distance == math.inf:
        note(f"{moved[0].name} does not touch its target, which has no surface in line with it there.")
        return np.zeros(3)
    way: Array = direction * max(distance, 0)
    return way


def _meet(first: _Shape, second: _Shape) -> bool:
    slack = 1e-5 * float(max(first.half.max(), second.half.max()))

    def boxes_meet(one: Solid, other: Solid) -> bool:
        return bool((one.low <= other.high + slack).all() and (other.low <= one.high + slack).all())

    near = (pair for pair in itertools.product(first.solids, second.solids) if boxes_meet(*pair))
    return any(gap(*pair, enough=slack) <= slack for pair in itertools.islice(near, _MAX_TOUCH_TESTS))
