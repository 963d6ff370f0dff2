"""Saves and restores what undo ignores: 3D cursors, tool settings, windows' scenes, and a script's writes to more."""

import functools
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import bpy
from mathutils import Matrix

from ..inspection.context import window_manager

_CURSOR = ("location", "rotation_mode", "rotation_euler", "rotation_quaternion", "rotation_axis_angle")


@functools.cache
def _tool_settings() -> list[str]:
    properties = bpy.types.ToolSettings.bl_rna.properties
    return [
        prop.identifier
        for prop in properties
        if not prop.is_readonly and prop.type in ("BOOLEAN", "INT", "FLOAT", "ENUM")
    ]


def _settings(scene: Any) -> list[tuple[str, Any, str]]:
    """For each setting: its label in a report, its owner, and its property's name."""
    cursor, tools = scene.cursor, scene.tool_settings
    return [("the 3D cursor", cursor, name) for name in _CURSOR] + [
        (f"ToolSettings.{name}", tools, name) for name in _tool_settings()
    ]


def _copy(owner: Any, name: str) -> Any:
    value = getattr(owner, name)
    if isinstance(value, int | float | str | set | None):
        return value
    return value.copy() if isinstance(value, Matrix) else value[:]


def _scenes_shown() -> list[tuple[str, str]]:
    return [(window.scene.name, window.view_layer.name) for window in window_manager().windows]


class StateOutsideUndo:
    def __init__(self) -> None:
        self._values = {
            (scene.session_uid, name): _copy(owner, name)
            for scene in bpy.data.scenes
            for _, owner, name in _settings(scene)
        }
        self._windows = _scenes_shown()

    def _differences(self) -> Iterator[tuple[str, Any, str, Any]]:
        """Lazy, since restoring one value can change the next: the cursor's rotation follows its mode."""
        for scene in bpy.data.scenes:
            for label, owner, name in _settings(scene):
                if (key := (scene.session_uid, name)) in self._values and self._values[key] != _copy(owner, name):
                    yield label, owner, name, self._values[key]

    def changed(self) -> set[str]:
        return {label for label, *_ in self._differences()}

    def is_changed(self) -> bool:
        return bool(self.changed()) or self._windows != _scenes_shown()

    def restore_settings(self) -> None:
        for _, owner, name, value in self._differences():
            with suppress(TypeError, ValueError):  # Blender takes back no empty set. What remains is reported.
                setattr(owner, name, value)

    def restore(self) -> None:
        self.restore_settings()
        for window, (scene_name, layer_name) in zip(window_manager().windows, self._windows, strict=False):
            if window.scene.name != scene_name and scene_name in bpy.data.scenes:
                window.scene = bpy.data.scenes[scene_name]
            if window.view_layer.name != layer_name and layer_name in window.scene.view_layers:
                window.view_layer = window.scene.view_layers[layer_name]


class WritesOutsideUndo:
    """The values that a script overwrites in brushes, palettes and the interface, which undo leaves as they are."""

    def __init__(self) -> None:
        # By the datablock, the struct or its path, and the property's name.
        self._values: dict[tuple[Any, Any, str], Any] = {}
        # Whether something was overwritten that cannot be put back.
        self.has_lost_a_value = False
        self.labels: set[str] = set()

    def note(self, datablock: Any, struct: Any, name: str) -> None:
        self.labels.add(f"{struct.bl_rna.identifier}.{name}")
        try:
            # A screen's parts have no path. But unlike a brush's, a script cannot remove them.
            place = struct if isinstance(datablock, bpy.types.Screen) or struct == datablock else struct.path_from_id()
            self._values.setdefault((datablock, place, name), _copy(struct, name))
        except AttributeError:  # There is no such property, so the script's write fails as well.
            pass
        except (ValueError, TypeError):
            self.has_lost_a_value = True

    def restore(self) -> None:
        values, self._values = self._values, {}
        for (datablock, place, name), value in reversed(values.items()):
            try:
                setattr(datablock.path_resolve(place) if isinstance(place, str) else place, name, value)
            except (AttributeError, ValueError, TypeError, ReferenceError):
                self.has_lost_a_value = True
