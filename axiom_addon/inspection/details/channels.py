"""What F-curves animate."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import bpy

from ....core.report import Json
from ..arrays import read_all
from ..space import metres_per_unit, rounded
from ..values import present
from .paging import few

_MAX_LISTED_KEYS, _MAX_SAMPLED_KEYS = 8, 200
_MEMBER = re.compile(r'(pose\.bones|key_blocks)\["((?:[^"\\]|\\.)*)"\]\.?(.*)', re.DOTALL)


def by_path(curves: Iterable[Any]) -> dict[str, list[Any]]:
    grouped = defaultdict(list)
    for curve in curves:
        grouped[curve.data_path].append(curve)
    return grouped


def resolves(owner: Any, path: str) -> bool:
    try:
        owner.path_resolve(path, False)
    except ValueError:
        return False
    return True


def what_is_animated(paths: Iterable[str]) -> Json:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for path in paths:
        if not (member := _MEMBER.fullmatch(path)):
            found["properties"][path] = None
        elif member[1] == "key_blocks":
            found["shape_keys"][bpy.utils.unescape_identifier(member[2])] = None
        else:
            found["bones"][bpy.utils.unescape_identifier(member[2])] = found["bone_properties"][member[3]] = None
    return {kind: few(names, limit=5) for kind, names in found.items()}


def describe_channel(curves: list[Any]) -> Json:
    """The curves of one property, which has one for each of its axes."""
    starts, ends = zip(*(curve.range() for curve in curves), strict=True)
    modifiers = sorted({modifier.type for curve in curves for modifier in curve.modifiers})
    keys = [read_all(curve.keyframe_points, "co", "f4", 2) for curve in curves]
    is_constant = not modifiers and all(len(set(found[:, 1].tolist())) == 1 for found in keys)
    path, frames = curves[0].data_path, (min(starts), max(ends))
    factor = 180 / math.pi if path.endswith("rotation_euler") else metres_per_unit() if path.endswith("location") else 1
    first, last = (rounded((curve.evaluate(frame) for curve in curves), factor) for frame in frames)
    return present(
        {
            "path": path,
            "axes": [curve.array_index for curve in curves],
            "keys": max(map(len, keys)),
            "frames": rounded(frames),
            **({"constant": first} if is_constant else {"first": first, "last": last}),
            "values_by_frame": not is_constant and _each_key(curves, keys, factor),
            "interpolation": not is_constant and _interpolations(curves),
            "modifiers": modifiers,
            "mute": all(curve.mute for curve in curves),
        }
    )


def _each_key(curves: list[Any], keys: list[Any], factor: float) -> Json:
    """Empty if the first and last values say all, or if there are too many."""
    if max(map(len, keys)) > _MAX_LISTED_KEYS:
        return {}
    frames = sorted({frame for found in keys for frame in found[:, 0].tolist()})
    values = {f"{frame:g}": rounded((curve.evaluate(frame) for curve in curves), factor) for frame in frames}
    return values if 2 < len(values) <= _MAX_LISTED_KEYS else {}


def _interpolations(curves: list[Any]) -> list[str]:
    """That of a curve's last key has no effect."""
    return sorted({key.interpolation for curve in curves for key in curve.keyframe_points[:_MAX_SAMPLED_KEYS][:-1]})
