"""Plays a rig's clips before an export and again from the file, to see whether they still move the same."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ...inspection.arrays import Array
from ...inspection.clip_bounds import boxes_at
from ...inspection.context import borrowed
from ...inspection.dependencies import with_inputs
from ...inspection.details.channels import resolves
from ...inspection.other_frames import is_simulated
from ...inspection.space import metres_per_unit
from .clips import Use, find_clips, frames_per_second, keyed_rate, stash_takes, uses_of
from .contents import match_names
from .formats import Format, operator
from .reading_back import empty_scene

_MAX_CLIPS = 50
_MAX_OBJECTS = 500
_SHARES = (0, 0.25, 0.5, 0.75, 1)


class Replay:
    """The bounds, in metres, of what each clip moves at a few moments. Only clips of a single rig are played."""

    def __init__(self, items: list[Any]) -> None:
        clips = find_clips(items) if len(items) <= _MAX_OBJECTS else {}
        self._rate = keyed_rate(clips)
        self._seconds: dict[str, Array] = {}
        self.boxes: dict[str, Array] = {}
        self._rigs: dict[str, str] = {}
        for name, (use, *others) in list(clips.items())[:_MAX_CLIPS]:
            meshes = _moved_by(use.owner, items)
            # In the file, any other animation of these meshes is a clip of its own.
            if meshes and not others and list(filter(_is_animated, with_inputs(meshes))) == [use.owner]:
                length = np.ptp(use.action.frame_range) / frames_per_second()
                # Exporters sample whole frames, and between those the file only comes close.
                self._seconds[name] = np.floor(np.multiply(_SHARES, length * self._rate) + 0.01) / self._rate
                self._rigs[name] = use.owner.name
                self.boxes[name] = self._play(name, use, meshes)

    def _play(self, name: str, use: Use, meshes: list[Any]) -> Array:
        frames = use.action.frame_range[0] + self._seconds[name] * frames_per_second()
        with ExitStack() as stack:
            for mesh in meshes:  # Shape keys have clips of their own.
                stack.enter_context(borrowed(mesh, show_only_shape_key=True, active_shape_key_index=0))
            return boxes_at(meshes, frames.tolist(), use.action) * metres_per_unit()

    def differences(self, entry: Format, path: Path) -> dict[str, float]:
        """How far each clip in the file is from the scene's. This replaces the job's scene."""
        if not self.boxes:
            return {}
        scene = empty_scene()
        scene.render.fps = round(self._rate)
        operator(entry.importer)(filepath=str(path))
        items, found = list(scene.objects), {}
        if entry.name == "FBX":
            stash_takes(items, frames_per_second())
        rigs = match_names(set(self._rigs.values()), (item.name for item in items if item.pose))
        for name, uses in find_clips(items).items():
            for use in uses if name in self.boxes else ():  # An FBX take has an action for every object.
                if use.owner.name == rigs.get(self._rigs[name]) and (meshes := _moved_by(use.owner, items)):
                    found[name] = float(np.abs(self._play(name, use, meshes) - self.boxes[name]).max())
        return found


def _is_animated(item: Any) -> bool:
    return any(resolves(item, path) for use in uses_of(item) for path in use.paths)


def _moved_by(rig: Any, items: list[Any]) -> list[Any]:
    if not getattr(rig, "pose", None):
        return []
    meshes = [item for item in items if item.type == "MESH" and rig in with_inputs([item])]
    return [] if any(map(is_simulated, meshes)) else meshes
