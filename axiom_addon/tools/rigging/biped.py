"""Fitting a skeleton to a figure that stands on two legs."""

from itertools import groupby

import numpy as np

from ...execution.registry import note
from ...inspection.arrays import Array
from .figure import BACK, FRONT, SLICE, Figure, centres_along, clusters, middle, slice_at, toe_of, with_bend

# Fractions of the figure's height. The usual proportions serve where the mesh does not show its own.
_USUAL_CROTCH = 0.46
_USUAL_NECK = 0.85
_SHORTEST_ARM = 0.1
# A fraction of the whole surface area.
_LEAST_ARM_AREA = 0.01


def faces_backwards(figure: Figure) -> bool:
    """Whether the figure faces +Y, judged by its feet: toes reach further from the shins than heels do."""
    return bool(middle(slice_at(figure.points, 0.015))[1] - middle(slice_at(figure.points, 0.14))[1] > 0.01)


def fit_biped(figure: Figure) -> None:
    points = figure.points
    crotch = _crotch(points)
    hips = crotch + 0.08 * (1 - crotch)
    neck = _neck(points, crotch)
    arm = _free_arm(points, crotch, neck) or _loose_arm(figure, crotch, neck)
    collar = min(neck - 0.02, arm[0][2] + 0.05) if arm else neck - 0.04
    collar = max(collar, hips + 0.05)
    heights = [*np.linspace(hips, collar, 4), max(neck + 0.02, collar + 0.02), 0.99]
    spine = [np.array([0, middle(_innermost(points, height))[1], height]) for height in heights]
    spine[-1][1] = middle(points[points[:, 2] > neck])[1]
    figure.add_root()
    figure.add_middle(("Hips", "Spine", "Chest", "Neck", "Head"), spine, "Root")
    figure.add_pair(("Thigh", "Shin", "Foot"), _leg(points, crotch, hips), "Hips", "Legs")
    if arm:
        inner = np.array([arm[0][0] / 4, spine[3][1], arm[0][2]])
        figure.add_pair(("Shoulder", "UpperArm", "Forearm", "Hand"), [inner, *arm], "Chest", "Arms")
    else:
        note("No arms stand clear of the body, so the rig has none. Add them with add_bone and mirror_bones.")


def _innermost(points: Array, height: float) -> Array:
    """Returns the points of the trunk or leg at this height, without those of an arm that hangs beside it."""
    return clusters(slice_at(points, height), 0)[0]


def _crotch(points: Array) -> float:
    """Returns the crotch's height: the top of the longest vertical gap in the figure's centre plane."""
    steps = np.arange(int(0.7 / SLICE))
    is_open = ~np.isin(steps, (points[points[:, 0] < 0.006, 2] / SLICE).astype(int))
    stretches = [list(run) for is_gap, run in groupby(steps, lambda step: is_open[step]) if is_gap]
    longest = max(stretches, key=len, default=[])
    if len(longest) * SLICE > 0.08:
        return float((longest[-1] + 1.5) * SLICE)
    note("There is no gap between the legs, so they were placed by human proportions.")
    return _USUAL_CROTCH


def _neck(points: Array, crotch: float) -> float:
    """Returns the neck's height: above the arms, where the figure is narrowest relative to the head above."""
    widest = points[points[:, 0] > 0.95 * points[:, 0].max(), 2].max()
    heights = np.arange(min(max(widest, crotch + 0.3 * (1 - crotch)), _USUAL_NECK), 0.95, SLICE)
    widths = np.array([slice_at(points, height)[:, 0].max() for height in heights])
    ratios = widths / np.maximum.accumulate(widths[::-1])[::-1]
    if ratios.min() < 0.9:
        return float(np.median(heights[ratios < ratios.min() + 0.05]))
    return float(min(heights[(widths < 1.2 * widths[-5:].max()).argmax()] + 0.02, 0.92))


def _leg(points: Array, crotch: float, hips: float) -> list[Array]:
    def centre(height: float, measured_at: float) -> Array:
        return np.append(middle(_innermost(points, measured_at))[:2], height)

    hip, ankle = centre(hips, 0.9 * crotch), centre(0.12 * crotch, 0.24 * crotch)
    halfway = (hip[2] + ankle[2]) / 2
    knee = with_bend(hip, centre(halfway, halfway), ankle, FRONT)
    return [hip, knee, ankle, toe_of(points[points[:, 2] < ankle[2]], ankle)]


def _free_arm(points: Array, crotch: float, neck: float) -> list[Array]:
    """Returns the joints of an arm that is held out or hangs clear of the trunk, or an empty list."""
    widths = [_innermost(points, crotch + (neck - crotch) * share)[:, 0].max() for share in (0.1, 0.3, 0.5)]
    trunk = float(np.median(widths))
    outer = points[(points[:, 0] > trunk + SLICE / 2) & (points[:, 2] < neck) & (points[:, 2] > 0.5 * crotch)]
    outer = outer[~_is_trunk_or_leg(outer, points, crotch + (neck - crotch) / 2)]
    return _arm_joints(outer, trunk) if len(outer) > _LEAST_ARM_AREA * len(points) else []


def _loose_arm(figure: Figure, crotch: float, neck: float) -> list[Array]:
    """Returns the joints of an arm that touches the trunk but is made of loose parts, or an empty list."""
    points = figure.points
    _, parts, counts = np.unique(figure.parts, return_inverse=True, return_counts=True)
    x, z = ((np.bincount(parts, points[:, axis]) / counts)[parts] for axis in (0, 2))
    is_trunk = np.isin(parts, parts[points[:, 0] < SLICE]) & (points[:, 2] > crotch) & (points[:, 2] < neck)
    trunk = points[is_trunk, 0].max(initial=0)
    outer = points[(x > trunk) & (z > 0.7 * crotch) & (z < neck)]
    return _arm_joints(outer, trunk) if len(outer) > _LEAST_ARM_AREA * len(points) else []


def _arm_joints(outer: Array, trunk: float) -> list[Array]:
    """Returns the shoulder, elbow, wrist and fingertips, given the arm's points and half the trunk's width."""
    inner = outer[outer[:, 0] < outer[:, 0].min() + 0.06]
    cap = inner[inner[:, 2] > inner[:, 2].max() - 0.06]
    radius = min(np.ptp(cap[:, 1]) / 2, 0.05)
    shoulder = np.append(middle(cap)[:2], inner[:, 2].max() - radius)
    (tip,) = centres_along(outer, shoulder, [0.98])
    if (length := np.linalg.norm(tip - shoulder)) < _SHORTEST_ARM:
        return []
    outwards = max((tip - shoulder)[0] / length, 0)
    shoulder[0] += (trunk - shoulder[0]) * outwards
    elbow, wrist = centres_along(outer, shoulder, [0.42, 0.8])
    return [shoulder, with_bend(shoulder, elbow, wrist, BACK), wrist, tip]


def _is_trunk_or_leg(outer: Array, points: Array, armpit: float) -> Array:
    """Returns which of the `outer` points belong to hips or thighs, which can be wider than the waist."""
    heights = np.arange(0, armpit, SLICE)
    widths = [_innermost(points, height)[:, 0].max() for height in heights]
    found: Array = (outer[:, 2] < armpit) & (outer[:, 0] <= np.interp(outer[:, 2], heights, widths) + SLICE / 2)
    return found
