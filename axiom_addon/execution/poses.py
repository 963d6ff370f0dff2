"""Tells what the animation sets, and puts back poses that were not yet keyed. Undo plays the animation over them."""

from array import array
from collections.abc import Container
from typing import Any

import bpy

from ..inspection.animation import playing_curves
from ..inspection.blend.blocks import Block
from ..inspection.datablocks import found_by_uid
from ..inspection.differences import Path, differences
from ..inspection.snapshot import Snapshot

# The names in the file and in Python, for both objects and bones.
_PROPERTIES = {
    "loc": "location",
    "rot": "rotation_euler",
    "eul": "rotation_euler",
    "quat": "rotation_quaternion",
    "size": "scale",
}
_CHANNELS = _PROPERTIES | {
    "rotAngle": "rotation_axis_angle",
    "enforce": "influence",
    "ease1": "bbone_easein",
    "ease2": "bbone_easeout",
    "roll1": "bbone_rollin",
    "roll2": "bbone_rollout",
    "curveInX": "bbone_curveinx",
    "curveInY": "bbone_curveinz",
    "curveOutX": "bbone_curveoutx",
    "curveOutY": "bbone_curveoutz",
    "scale_in": "bbone_scalein",
    "scale_out": "bbone_scaleout",
}


def played_among(paths: set[Path]) -> set[Path]:
    """The differences in those channels of objects and bones that a curve or a driver sets."""
    channels = {path: channel for path in paths if (channel := _channel_at(path[2:]))}
    played = {
        (item.session_uid, curve.data_path, curve.array_index)
        for item in found_by_uid("objects", {path[0] for path in channels})
        for curve in playing_curves(item)
    }
    return {path for path, channel in channels.items() if (path[0], *channel) in played}


def _channel_at(keys: Path) -> tuple[str, int] | None:
    """The data path and the index that a curve would have for this value of the file."""
    quoted: Any = bpy.utils.escape_identifier
    match keys:
        case ("pose", "chanbase", str(name), "prop", "data", "group", str(key), "data", "val" | "val2"):
            return f'pose.bones["{quoted(name)}"]["{quoted(key)}"]', 0
        case ("pose", "chanbase", str(name), *rest) if inner := _channel_at(tuple(rest)):
            return f'pose.bones["{quoted(name)}"].{inner[0]}', inner[1]
        case ("constraints", str(name), *rest) if inner := _channel_at(tuple(rest)):
            return f'constraints["{quoted(name)}"].{inner[0]}', inner[1]
        case ("rotAxis", int(index)):
            return "rotation_axis_angle", index + 1
        case (field, int(index)) if field in _CHANNELS:
            return _CHANNELS[field], index
        case (field,) if field in _CHANNELS:
            return _CHANNELS[field], 0
    return None


def restore_poses(wanted: Snapshot, now: Snapshot, but: Container[int] = ()) -> bool:
    """Returns whether any object or bone had to be moved. Objects whose session_uid is in `but` are left alone."""
    moved = [
        path for path in differences(wanted, now) if len(path) > 3 and path[-2] in _PROPERTIES and path[0] not in but
    ]
    objects = {item.session_uid: item for item in found_by_uid("objects", {path[0] for path in moved})}
    has_moved = False
    for uid, _, *inner, field, _ in moved:
        if not ((item := objects.get(uid)) and item.animation_data):
            continue
        if inner:
            item = item.pose.bones.get(inner[2]) if len(inner) == 3 and inner[:2] == ["pose", "chanbase"] else None
        block: Block = wanted.datablocks[uid].values[tuple(inner)]
        if item and block.layout and isinstance(block.content, bytes):
            setattr(item, _PROPERTIES[field], array("f", block.layout.read(block.content, field)))
            has_moved = True
    return has_moved
