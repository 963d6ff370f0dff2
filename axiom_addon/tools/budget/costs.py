"""What a tool would cost, by the estimates that the guard uses too. A tool that is not here has an unknown cost."""

import math
from collections.abc import Callable
from typing import Any

import bpy

from ....core.report import Json
from ....safety.workload import CALLS, Estimate, estimate_setting, subdivided
from ...execution.budget import estimate_of
from ...execution.registry import COSTS, Function
from ...inspection.solid import face_count
from ...inspection.usage import subdivision_level
from ..common.arguments import find_object, with_descendants
from ..modeling.modifiers import modifier_type
from ..modeling.primitives import primitive_faces
from ..render.jobs import frames_of
from ..render.settings import describe_settings

# These make no object, face or texture.
_FREE = """transform_object delete_objects set_color select_objects rename_objects move_to_collection align_objects
    place_object apply_transforms set_origin shade_smooth create_material set_material assign_material
    colorize_from_scratch animate set_keyframe_interpolation set_gravity set_frame_range reset_pose unwrap_object
    pack_uv_islands set_texel_density save_file export_file add_micro_surface_detail add_surface_imperfections
    configure_depth_of_field configure_render_passes create_checkpoint register_component set_generation_budget"""
COSTS.update(dict.fromkeys(_FREE.split(), lambda **_: []))


def _cost_of(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        COSTS.update(dict.fromkeys(names, function))
        return function

    return register


@_cost_of("create_object")
def _primitive(type: str, segments: int, **_: Any) -> list[Estimate]:
    return [estimate_of("objects", 1), Estimate(primitive_faces(type, segments))]


@_cost_of("create_camera", "create_light", "create_armature")
def _one_object(**_: Any) -> list[Estimate]:
    return [estimate_of("objects", 1)]


def cost_of_copies(item: Any, count: int) -> list[Estimate]:
    family = with_descendants([item])
    return [estimate_of("objects", count * len(family)), Estimate(count * sum(map(face_count, family)))]


@_cost_of("duplicate_object")
def _copies(object_name: str, count: int | None, grid: tuple[int, ...] | None, **_: Any) -> list[Estimate]:
    return cost_of_copies(find_object(object_name), (math.prod(grid) if grid else count or 2) - 1)


@_cost_of("scatter_instances")
def _scattering(count: int, **_: Any) -> list[Estimate]:
    return [estimate_of("instances", count)]


@_cost_of("subdivide_mesh")
def _cuts(object_name: str, cuts: int, **choice: Any) -> list[Estimate] | None:
    if choice["direction"] or choice["face_indices"] or choice["selected_only"]:
        return None
    faces = face_count(find_object(object_name))
    return [Estimate(CALLS["bpy.ops.mesh.subdivide"]({"number_cuts": cuts}, faces).amount - faces)]


def cost_of_levels(item: Any, levels: float) -> list[Estimate]:
    faces = face_count(item)
    return [
        estimate_of("subdivision_level", subdivision_level(item) + levels),
        Estimate(subdivided(faces, levels) - faces),
    ]


@_cost_of("add_modifier")
def _modifier(object_name: str, type: str, settings: Json | None, **_: Any) -> list[Estimate] | None:
    item, kind = find_object(object_name), modifier_type(type)
    numbers = {name: value for name, value in (settings or {}).items() if isinstance(value, int | float)}
    if kind == "SUBSURF":
        return cost_of_levels(item, max(numbers.get("levels", 2), numbers.get("render_levels", 0)))
    if kind == "ARRAY" and "count" in numbers:
        whole = estimate_setting(kind, "count", numbers["count"], faces := face_count(item))
        return [Estimate(whole.amount - faces) if whole.unit == "faces" else whole] if whole else None
    return None


def _rendering(frames: int = 1, **changes: Any) -> list[Estimate]:
    settings = describe_settings(bpy.context.scene) | changes
    amounts = {"pixels": math.prod(settings["size"]), "samples": settings.get("samples", 1), "frames": frames}
    return [estimate_of(f"render_{name}", amount) for name, amount in amounts.items()]


@_cost_of("start_render", "render_multilayer_exr")
def _render(
    frame: int | None, animation: bool = False, frame_start: int | None = None, frame_end: int | None = None, **_: Any
) -> list[Estimate]:
    return _rendering(len(frames_of(animation, frame, frame_start, frame_end)))


@_cost_of("set_render_settings")
def _render_settings(samples: int | None, width: int | None, height: int | None, **_: Any) -> list[Estimate]:
    return [estimate_of("render_samples", samples or 0), estimate_of("render_pixels", (width or 0) * (height or 0))]


@_cost_of("create_render_review_bundle")
def _review(resolution: int, samples: int, **_: Any) -> list[Estimate]:
    sides = describe_settings(bpy.context.scene)["size"]
    return _rendering(size=[resolution, resolution * min(sides) // max(sides)], samples=samples)


@_cost_of("bake_texture")
def _bake(resolution: int, samples: int, **_: Any) -> list[Estimate]:
    return [estimate_of("texture_size", resolution), estimate_of("render_samples", samples)]
