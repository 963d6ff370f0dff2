"""Saves and restores what undo ignores but artists count as the scene: 3D cursors, tool settings, windows' scenes."""

from typing import Any

import bpy

from ..inspection.context import window_manager

_TOOL_SETTINGS = (
    "mesh_select_mode",
    "transform_pivot_point",
    "use_keyframe_insert_auto",
    "use_mesh_automerge",
    "use_proportional_edit",
    "use_proportional_edit_objects",
    "use_snap",
    "snap_elements",
    "use_uv_select_sync",
)


def _settings(scene: Any) -> list[tuple[str, Any, str]]:
    """For each setting: its label in a report, its owner, and its property's name."""
    cursor = [("the 3D cursor", scene.cursor, name) for name in ("location", "rotation_euler")]
    return cursor + [(f"ToolSettings.{name}", scene.tool_settings, name) for name in _TOOL_SETTINGS]


def _copy(owner: Any, name: str) -> Any:
    value = getattr(owner, name)
    return value if isinstance(value, bool | str | set) else value[:]


class StateOutsideUndo:
    def __init__(self) -> None:
        self._values = {
            (scene.session_uid, name): _copy(owner, name)
            for scene in bpy.data.scenes
            for _, owner, name in _settings(scene)
        }
        self._windows = [(window.scene.name, window.view_layer.name) for window in window_manager().windows]

    def _differences(self) -> list[tuple[str, Any, str, Any]]:
        return [
            (label, owner, name, self._values[key])
            for scene in bpy.data.scenes
            for label, owner, name in _settings(scene)
            if (key := (scene.session_uid, name)) in self._values and self._values[key] != _copy(owner, name)
        ]

    def changed(self) -> set[str]:
        return {label for label, *_ in self._differences()}

    def restore(self) -> None:
        for _, owner, name, value in self._differences():
            setattr(owner, name, value)
        for window, (scene_name, layer_name) in zip(window_manager().windows, self._windows, strict=False):
            if window.scene.name != scene_name and scene_name in bpy.data.scenes:
                window.scene = bpy.data.scenes[scene_name]
            if window.view_layer.name != layer_name and layer_name in window.scene.view_layers:
                window.view_layer = window.scene.view_layers[layer_name]
