"""Puts back poses that were set but not yet keyed. Undo plays the animation again, over them."""

from array import array
from collections.abc import Container

from ..inspection.blend.blocks import Block
from ..inspection.datablocks import found_by_uid
from ..inspection.differences import differences
from ..inspection.snapshot import Snapshot

# The names in the file and in Python, for both objects and bones.
_PROPERTIES = {
    "loc": "location",
    "rot": "rotation_euler",
    "eul": "rotation_euler",
    "quat": "rotation_quaternion",
    "size": "scale",
}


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
