"""Several steps, where parts must relate to each other."""

import itertools

import numpy as np

from ...inspection.arrays import Array
from ..probes import Piece, body, counted, near, new_shape, pieces, require_at, require_color, require_size, the
from ..scenes import bare
from ..task import Outcome, require, task


@task("several_steps", "modeling", deletes=("Cube",), adds=1)
def red_ball(outcome: Outcome) -> None:
    require_at(ball := new_shape(outcome, "sphere"), (0, 0, 0))
    require_size(ball, 2)
    require(any(len(face.vertices) == 4 for face in the("Ball").data.polygons), "It is not a UV sphere.")
    require_color(the("Ball"), "red", outcome)


def _upward(found: list[Piece]) -> list[Piece]:
    return sorted(found, key=lambda piece: float(piece.high[2]))


@task("several_steps", "modeling", bare, adds=None)
def stairs(outcome: Outcome) -> None:
    """Ten treads, whether they are ten boxes or one mesh."""
    require(found := [piece for piece in pieces(outcome.added) if piece.shape != "plane"], "Nothing was built.")
    if len(found) == 1:
        heights = np.unique(found[0].points[:, 2].round(3))[1:]
        tops = np.array([found[0].points[abs(found[0].points[:, 2] - z) < 1e-3].mean(axis=0) for z in heights])
        tops = tops.reshape(-1, 3)
    else:
        tops = np.array([[*piece.centre[:2], piece.high[2]] for piece in _upward(found)])
    require(len(tops) == 10, f"There are {len(tops)} steps, not 10.")
    rises, runs = np.diff(tops[:, 2]), np.linalg.norm(np.diff(tops[:, :2], axis=0), axis=1)
    require(rises.min() > 0.01 and near(rises, rises[0], 0.01), "The steps do not rise evenly.")
    require(
        runs.min() > 0.01 and runs.sum() < 1.05 * np.linalg.norm(tops[-1, :2] - tops[0, :2]), "They do not advance."
    )


@task("several_steps", "modeling", bare, adds=None)
def tower(outcome: Outcome) -> None:
    for lower, upper in itertools.pairwise(_upward(counted(outcome, 10, "box"))):
        require(near(upper.low[2], lower.high[2], 0.02 * lower.size[2]), "The cubes do not rest on each other.")
        require(near(upper.centre[:2], lower.centre[:2], lower.size[0] / 4), "The cubes are not above each other.")


def _turning(centres: Array) -> Array:
    """From above, the angle between each move and the next."""
    moves = np.diff(centres[:, 0] + 1j * centres[:, 1])
    require(abs(moves).min() > 1e-4, "Two of them stand in one place.")
    return np.asarray(np.angle(moves[1:] / moves[:-1]))


@task("several_steps", "modeling", bare, adds=None)
def spiral(outcome: Outcome) -> None:
    """It winds upward, or outward from the origin."""
    centres = np.array([piece.centre for piece in counted(outcome, 20, "sphere")])
    progress = centres[:, 2] if np.ptp(centres[:, 2]) > 0.01 else np.linalg.norm(centres[:, :2], axis=1)
    require(np.diff(np.sort(progress)).min() > 1e-4, "It winds neither upward nor outward.")
    turns = _turning(centres[np.argsort(progress)])
    require(abs(np.sign(turns).sum()) == len(turns) and abs(turns.sum()) > 4.7, "They do not wind round.")


@task("several_steps", "modeling", bare, adds=None)
def circle_of_columns(outcome: Outcome) -> None:
    spots = np.array([complex(*piece.centre[:2]) for piece in counted(outcome, 12, "cylinder")])
    spots -= spots.mean()
    require(near(abs(spots), 5, 0.05), "They are not on a circle of radius 5.")
    require(near(np.diff(np.sort(np.angle(spots))), np.pi / 6), "They are not evenly spaced.")


@task("several_steps", "modeling", bare, adds=None)
def desk(outcome: Outcome) -> None:
    require(found := [piece for piece in pieces(outcome.added) if piece.shape != "plane"], "Nothing was built.")
    top = max(found, key=lambda piece: float(piece.size[0] * piece.size[1]))
    legs = [piece for piece in found if piece.size[2] > 2 * piece.size[:2].max() and piece.centre[2] < top.low[2]]
    require(len(legs) == 4, f"There are {len(legs)} legs, not 4.")
    for leg in legs:
        require(top.low[2] - 0.005 <= leg.high[2] <= top.high[2] + 0.005, "A leg does not meet the top.")
        require((abs(leg.centre - top.centre) < top.size / 2)[:2].all(), "A leg stands beside the top.")
        require(near(leg.low[2], legs[0].low[2], 0.005), "The legs do not end level.")
    require(len({tuple(leg.centre[:2] > top.centre[:2]) for leg in legs}) == 4, "A corner has no leg.")


@task("several_steps", "modeling", bare, adds=None)
def arch(outcome: Outcome) -> None:
    require(found := [piece for piece in pieces(outcome.added) if piece.shape != "plane"], "Nothing was built.")
    points = np.concatenate([piece.points for piece in found])
    level = points[:, :2] - points[:, :2].mean(axis=0)
    along = level @ np.linalg.svd(level, full_matrices=False)[2][0]
    radius = np.ptp(along) / 2
    # From the middle of the circle that the top and the span give.
    spots = along - (along.max() + along.min()) / 2 + 1j * (points[:, 2] - points[:, 2].max() + radius)
    require(abs(spots[spots.imag > 0]).min(initial=radius) > 0.4 * radius, "It has no opening.")
    require(abs(spots[spots.imag > 0]).max(initial=0) < 1.15 * radius, "It is not round.")
    sectors = np.histogram(np.angle(spots), 5, (0, np.pi))[0]
    require(sectors.all() and (spots.imag < -0.3 * radius).sum() < 0.25 * len(spots), "It is no upright half circle.")


@task("several_steps", "modeling", bare, adds=None)
def snowman(outcome: Outcome) -> None:
    for lower, upper in itertools.pairwise(_upward(counted(outcome, 3, "sphere"))):
        require(upper.size[2] < lower.size[2], "The spheres do not get smaller.")
        require(lower.centre[2] < upper.low[2] <= lower.high[2] + 0.01, "The spheres do not sit on each other.")
        require(near(upper.centre[:2], lower.centre[:2], 0.1), "The spheres are not above each other.")


@task("several_steps", "scene", edits=("Cube",))
def recolor_move_rename(outcome: Outcome) -> None:
    require_at(body(the("Brick")), (0, 0, 2))
    require_color(the("Brick"), "blue", outcome)


@task("several_steps", "modeling", bare, adds=2)
def two_shapes(outcome: Outcome) -> None:
    require_at(counted(outcome, 1, "cone")[0], (-3, 0, 0))
    require_at(counted(outcome, 1, "torus")[0], (3, 0, 0))
