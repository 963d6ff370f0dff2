"""Values that a copy of the file loses: those of Python drivers, which do not run there, and unkeyed changes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
import numpy as np

from ....core.report import Json
from ...inspection.animation import animatable_parts, keyed_curves
from ...inspection.datablocks import data_kinds


def _python_drivers() -> Iterator[tuple[str, Any, Any]]:
    """Each F-curve, after a key that is the same in the copy, and the datablock that it belongs to."""
    for kind in data_kinds():
        for item in getattr(bpy.data, kind):
            tree: Any = getattr(item, "node_tree", None)
            for owner in (item, tree):
                for curve in owner.animation_data.drivers if getattr(owner, "animation_data", None) else ():
                    if curve.driver.type == "SCRIPTED" and not (curve.driver.is_simple_expression or curve.mute):
                        yield repr((kind, item.name_full, curve.data_path, curve.array_index)), owner, curve


def driven_values() -> dict[str, Any]:
    values = {}
    for key, owner, curve in _python_drivers():
        with suppress(ValueError, IndexError):  # It drives something that no longer exists.
            value = owner.path_resolve(curve.data_path)
            values[key] = value if isinstance(value, int | float | str) else value[curve.array_index]
    return values


def hold_driven_values(values: dict[str, Any]) -> None:
    """In the copy: mutes each Python driver, and sets what it drives to the value that it has in the open file."""
    for key, owner, curve in _python_drivers() if values else ():
        if key in values:
            curve.mute = True
            _set_channel(owner, curve.data_path, curve.array_index, values[key])


def _set_channel(owner: Any, path: str, index: int, value: Any) -> None:
    """Sets what an F-curve with this path and index animates."""
    if not isinstance(present := owner.path_resolve(path), int | float | str):
        present[index] = value
    elif path.endswith('"]'):  # A custom property, or an input of geometry nodes.
        holder, _, name = path[:-2].rpartition('["')
        (owner.path_resolve(holder) if holder else owner)[bpy.utils.unescape_identifier(name)] = value
        owner.update_tag()
    else:
        holder, _, name = path.rpartition(".")
        setattr(owner.path_resolve(holder) if holder else owner, name, value)


def unkeyed_changes(scene: Any) -> Iterator[Json]:
    """Animated values that were changed without a keyframe. Opening the copy goes back to the keyframes."""
    for item in scene.objects:
        for owner in filter(None, (item, item.data)):
            for path in dict.fromkeys(_unkeyed_paths(owner, scene.frame_current_final)):
                value = owner.path_resolve(path)
                value = value if isinstance(value, float) else value[:]
                yield {"name": item.name, "is_of_data": owner != item, "path": path, "value": value}


def unkeyed_values(items: list[Any]) -> list[tuple[str, int, str, Any]]:
    """The unkeyed changes of these objects, their data and their shape keys, for `hold_unkeyed_values`."""
    scene: Any = bpy.context.scene
    return [
        (item.name, number, path, np.array(owner.path_resolve(path)).tolist())
        for item in items
        for number, owner in enumerate(animatable_parts(item))
        for path in dict.fromkeys(_unkeyed_paths(owner, scene.frame_current_final) if owner else ())
    ]


def hold_unkeyed_values(values: list[tuple[str, int, str, Any]], objects: dict[str, Any]) -> None:
    """In the copy: mutes the keyframes of each, and sets the value that it has in the open file."""
    for name, number, path, value in values:
        owner = animatable_parts(objects[name])[number]
        for curve in (curve for curve in keyed_curves(owner) if curve.data_path == path):
            curve.mute = True
            _set_channel(owner, path, curve.array_index, value[curve.array_index] if isinstance(value, list) else value)


def _unkeyed_paths(owner: Any, frame: float) -> Iterator[str]:
    animation = owner.animation_data
    if not animation or animation.action_influence < 1 or any(not track.mute for track in animation.nla_tracks):
        return
    driven = {curve.data_path for curve in animation.drivers}
    for curve in (curve for curve in keyed_curves(owner) if not curve.data_path.endswith("]")):
        if curve.keyframe_points and not (
            curve.mute or (curve.group and curve.group.mute) or curve.data_path in driven
        ):
            with suppress(ValueError, IndexError, TypeError):  # It animates something that no longer exists.
                value = owner.path_resolve(curve.data_path)
                value = value if isinstance(value, int | float) else value[curve.array_index]
                if isinstance(value, float) and abs(value - curve.evaluate(frame)) > 1e-3 * max(1, abs(value)):
                    yield curve.data_path
