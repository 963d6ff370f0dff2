"""The settings of a scene and of its view layers that differ from Blender's defaults."""

from typing import Any

import bpy

from ....core.report import Json
from ..scratch import scratch_data
from ..shading import describe_world
from ..values import changed_settings, present, values_of
from .paging import Part, Rows, few

# Given apart, whether or not they are at their defaults, since most questions about rendering need them.
_MAIN_WORDS = """render.engine render.resolution_x render.resolution_y render.resolution_percentage render.fps
    render.filepath render.image_settings.file_format view_settings.view_transform unit_settings.system camera world"""
# Other parts give these, or they follow from other settings, or they are the state of the interface.
_SKIPPED = (
    "sequence_editor",
    "frame_current",
    "layer_collection",
    "display.shading.selected_studio_light",
    "view_settings.white_balance_whitepoint",
)
# Where Blender's startup file, which artists know as the defaults, differs from a scene that is made anew.
_IN_STARTUP_FILE = {
    "sync_mode": "NONE",
    "render.use_stamp_memory": False,
    "render.simplify_subdivision_render": 6,
    "render.simplify_child_particles_render": 1,
    "render.use_compositor_frames_cache": False,
    "render.image_settings.exr_codec": "ZIP",
    "eevee.use_shadows": True,
    "eevee.use_fast_gi": True,
    "eevee.use_volume_custom_range": bpy.app.version < (5, 0),
    "view_settings.white_balance_temperature": 6500,
    "view_settings.white_balance_tint": 10,
}
if bpy.app.version[:2] == (4, 5):
    _IN_STARTUP_FILE |= {"grease_pencil_settings.antialias_threshold_render": 1, "grease_pencil_settings.aa_samples": 1}


def _unused(scene: Any) -> tuple[str, ...]:
    """The groups of settings that have no effect as the scene is set up. Files hold arbitrary values in them."""
    render = scene.render
    is_used = {
        "display.shading": render.engine == "BLENDER_WORKBENCH",
        "render.ffmpeg": render.is_movie_format,
        "render.image_settings.view_settings": render.image_settings.color_management == "OVERRIDE",
        "view_settings.curve_mapping": scene.view_settings.use_curve_mapping,
        "render.bake.image_settings": False,
        "freestyle_settings": render.use_freestyle,
    }
    return tuple(path for path, used in is_used.items() if not used)


def settings_part(scene: Any, name_part: str = "") -> Part:
    skip, main = _SKIPPED + _unused(scene), _MAIN_WORDS.split()
    with scratch_data() as scratch:
        new = scratch.scenes.new("Defaults")
        defaults, of_layer = values_of(new, skip) | _IN_STARTUP_FILE, values_of(new.view_layers[0], skip)
    values = values_of(scene, skip)
    changed = changed_settings({path: value for path, value in values.items() if path not in main}, defaults)
    for layer in scene.view_layers:
        changed += changed_settings(values_of(layer, skip), of_layer, f"{layer.path_from_id()}.")
    return {
        "scene": scene.name,
        "main": {path: values.get(path) for path in main},
        **present({"world": scene.world and describe_world(scene.world)}),
        "changed": Rows([row for row in changed if name_part.casefold() in row["setting"].casefold()]),
        "view_layers": Rows(list(scene.view_layers), _describe_layer),
        "markers": Rows(sorted(scene.timeline_markers, key=lambda marker: marker.frame), _describe_marker),
    }


def _describe_layer(layer: Any) -> Json:
    optional = {
        "active": layer == bpy.context.view_layer,
        "aovs": few(layer.aovs, lambda aov: aov.name),
        "light_groups": few(layer.lightgroups, lambda group: group.name),
    }
    return {"name": layer.name, "renders": layer.use} | present(optional)


def _describe_marker(marker: Any) -> Json:
    return present({"name": marker.name, "frame": marker.frame, "camera": marker.camera and marker.camera.name})
