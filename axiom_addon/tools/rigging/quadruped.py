"""Fitting a skeleton to an animal that stands on four legs."""

import numpy as np

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.arrays import Array
from .figure import BACK, FRONT, Figure, centres_along, clusters, middle, near, slice_at, toe_of, with_bend

# Fractions of the distance between the front and the hind legs.
_SHORTEST_TAIL = 0.15
_SHORTEST_HEAD = 0.1


def faces_backwards(figure: Figure) -> bool:
    """Whether the animal faces +Y, judged by the head being larger than the tail."""
    points = figure.points
    front, hind = (middle(leg)[1] for leg in _shins(points))
    return bool((points[:, 1] > hind).sum() > 1.05 * (points[:, 1] < front).sum())


def _shins(points: Array) -> list[Array]:
    """Returns slices of the front and hind legs: the two largest low clusters, since a tail or nose is thinner."""
    found = sorted(clusters(points[(points[:, 2] > 0.05) & (points[:, 2] < 0.12)], 1), key=len)[-2:]
    if len(found) < 2 or len(found[0]) < 0.2 * len(found[1]):
        raise AxiomError(
            "No front and hind legs were found. A QUADRUPED must stand on them, with Z up. Check forward, or place "
            "the bones with create_armature."
        )
    return sorted(found, key=lambda leg: leg[0, 1])


def fit_quadruped(figure: Figure) -> None:
    points = figure.points
    front, hind = (middle(leg) for leg in _shins(points))
    stride, halfway = hind[1] - front[1], (hind[1] + front[1]) / 2
    waist = near(points, points[:, 1], halfway)
    belly, back = max(waist[:, 2].min(), 0.12), max(waist[:, 2].max(), 0.2)
    spine = [np.array([0, y, belly + 0.6 * (back - belly)]) for y in np.linspace(hind[1], front[1], 4)]
    figure.add_root()
    figure.add_middle(("Hips", "Spine", "Chest"), spine, "Root")

    ahead = points[(points[:, 1] < front[1]) & ((points[:, 2] > belly) | (points[:, 1] < front[1] - 0.3 * stride))]
    if len(ahead) and front[1] - ahead[:, 1].min() > _SHORTEST_HEAD * stride:
        figure.add_middle(("Neck", "Head"), [spine[-1], *_head(ahead, spine[-1])], "Chest")
    else:
        note("No head was found ahead of the front legs, so the rig has none.")
    if tail := _tail(points, hind[1], waist[:, 0].max(), stride):
        figure.add_middle(("Tail1", "Tail2", "Tail3"), tail, "Hips")
    top = belly + 0.35 * (back - belly)
    for prefix, shin, parent, side in (("Front", front, "Chest", BACK), ("Hind", hind, "Hips", FRONT)):
        leg = points[(np.abs(points[:, 1] - shin[1]) < 0.3 * stride) & (points[:, 2] < belly)]
        names = [prefix + part for part in ("Thigh", "Shin", "Foot")]
        figure.add_pair(names, _leg(leg[leg[:, 0] > 0.2 * shin[0]], belly, top, side), parent, "Legs")


def _head(ahead: Array, chest: Array) -> list[Array]:
    """Returns the base of the skull and the nose.

    The nose is the foremost point. Ears and horns can be farther from the chest, but not farther ahead.
    """
    nose = middle(near(ahead, ahead[:, 1], ahead[:, 1].min(), 0.02))
    reach = np.linalg.norm(nose - chest)
    around = ahead[np.linalg.norm(ahead - chest, axis=1) <= reach]
    return [centres_along(around if len(around) else ahead, chest, [0.6])[0], nose]


def _tail(points: Array, hind: float, half_width: float, stride: float) -> list[Array]:
    behind = points[points[:, 1] > hind]
    rump = behind[behind[:, 0] > 0.5 * half_width, 1].max(initial=hind)
    rump += 0.25 * half_width  # A round rump goes on a little past its wide part.
    tail = behind[behind[:, 1] > rump]
    if not len(tail):
        return []
    base = middle(near(tail, tail[:, 1], rump))
    if np.linalg.norm((tail - base)[:, 1:], axis=1).max() < _SHORTEST_TAIL * stride:
        return []
    return [base, *centres_along(tail, base, (0.33, 0.66, 0.98))]


def _leg(leg: Array, belly: float, top: float, side: Array) -> list[Array]:
    def centre(height: float, measured_at: float) -> Array:
        return np.append(middle(slice_at(leg, measured_at))[:2], height)

    hip, ankle = centre(top, 0.85 * belly), centre(0.15 * belly, 0.25 * belly)
    halfway = min((top + ankle[2]) / 2, 0.7 * belly)
    knee = with_bend(hip, centre(halfway, halfway), ankle, side)
    return [hip, knee, ankle, toe_of(slice_at(leg, ankle[2] / 3), ankle)]
