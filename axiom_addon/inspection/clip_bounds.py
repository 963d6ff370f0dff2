"""Where objects are drawn at other frames: as the scene plays, or under one action that may not be playing."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...core.errors import AxiomError
from .animation import action_curves, action_strips, animated_paths
from .arrays import Array
from .dependencies import point_at_each_other, with_inputs
from .details.channels import resolves
from .evaluated_geometry import GeometryReader
from .geometry import has_geometry
from .imprints import drawn
from .other_frames import graphs_at, is_simulated
from .visibility import temporarily_visible

MAX_FRAMES = 200
_SHARES_OF_AN_ACTION = (0, 0.25, 0.5, 0.75, 1)


def frames_of(action: Any) -> list[float]:
    """A few frames from the action's start to its end."""
    frames: list[float] = np.unique(np.interp(_SHARES_OF_AN_ACTION, (0, 1), action.frame_range).round(3)).tolist()
    return frames


def boxes_at(parts: list[Any], frames: Sequence[float], action: Any = None) -> Array:
    """The lowest and highest corner of all the parts at each frame. With an action, the frames are its own."""
    if len(frames) > MAX_FRAMES:
        raise AxiomError(f"Up to {MAX_FRAMES} frames can be measured at a time, not {len(frames):,}.")
    if simulated := next(filter(is_simulated, parts), None):
        raise AxiomError(f"{simulated.name!r} is simulated, so it must be played to get there. Use look with frames.")
    parts = list(filter(has_geometry, parts)) or parts
    with ExitStack() as stack:
        if action:
            parts = stack.enter_context(_copies_playing(parts, action))
        else:
            stack.enter_context(temporarily_visible(parts))
        graphs = stack.enter_context(graphs_at(frames, parts))
        solids = (drawn(parts, graph, GeometryReader(graph=graph)) for graph in graphs)
        return np.array([(solid.low, solid.high) for solid in solids])


@contextmanager
def _copies_playing(parts: list[Any], action: Any) -> Iterator[list[Any]]:
    """Copies of the objects, with their rigs and parents. On the originals, the action would change the pose."""
    inputs = with_inputs(parts)
    player, slot = _player(inputs, action)
    copies = {item: item.copy() for item in inputs}
    try:
        point_at_each_other(copies)
        for copy in copies.values():
            copy.hide_viewport = False
        keyed = {path.rpartition(".")[0] for path in animated_paths(player)}
        for bone in copies[player].pose.bones if player.pose else ():
            if bone.path_from_id() in keyed:  # Otherwise it would stay where another clip left it.
                bone.matrix_basis = Matrix()
        animation = copies[player].animation_data_create()
        animation.use_tweak_mode = animation.use_nla = False
        animation.action, animation.action_influence, animation.action_blend_type = action, 1, "REPLACE"
        if slot:
            animation.action_slot = slot
        yield [copies[part] for part in parts]
    finally:
        bpy.data.batch_remove(list(copies.values()))


def _player(items: list[Any], action: Any) -> tuple[Any, Any]:
    """The object that has the action, or else the first that it fits, and the slot to play."""
    for item in (item for item in items if item.animation_data):
        strips = (strip for track in item.animation_data.nla_tracks for strip in action_strips(track.strips))
        if user := next((user for user in (item.animation_data, *strips) if user.action == action), None):
            return item, getattr(user, "action_slot", None)

    def fit(pair: tuple[Any, Any]) -> int:
        return sum(resolves(pair[0], curve.data_path) for curve in action_curves(action, pair[1]))

    best = max(((item, slot) for item in items for slot in getattr(action, "slots", None) or [None]), key=fit)
    if not fit(best):
        raise AxiomError(f"The action {action.name!r} does not animate {items[0].name!r}, its rig or its parents.")
    return best
