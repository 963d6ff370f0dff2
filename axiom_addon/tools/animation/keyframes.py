"""Keyframing any property, and changing the interpolation of keyframes."""

import math
import re
from typing import Annotated, Any, NotRequired, TypedDict

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import free, note, tool
from ...execution.schema import Between, check
from ...findings.wording import listed
from ...inspection.animation import animated_paths, keyed_curves, moves_by_itself
from ..common.arguments import Value, Vector3
from ..common.editing import own_data
from ..common.properties import Property
from .curves import (
    Easing,
    Interpolation,
    apply_current_frame,
    clear_between,
    curve_to_key,
    describe_curves,
    insert_keyframes,
    own_curves,
    repeat,
)
from .physics import MOVING, follow_keyframes
from .shape_keys import Amount
from .targets import find_animated, find_holder, first_name, materials_of, own_material, with_viewport_color
from .transforms import ROTATIONS, Channels, Pose, location_channels, rotation_channels, rotation_name

MAX_KEYS = 5_000
_MAX_LISTED = 8
_TRANSFORM = re.compile(r"(location|rotation|rotation_euler)(?:\.([xyzXYZ])|\[([012])\])?")
_HIDING = ("hide_render", "hide_viewport")
Frame = Annotated[float, Between(-1_000_000, 1_000_000)]


class Keyframe(TypedDict):
    frame: Frame
    value: Value
    interpolation: NotRequired[Interpolation]


@tool("changes", cost=free)
def animate(
    property: Annotated[
        str,
        "location, rotation, scale, location.z, visible, color, alpha, energy, lens, value (of a shape key), "
        'world.strength, or a path such as modifiers["Bevel"].width',
    ],
    keys: Annotated[list[Keyframe], "values in metres and degrees"],
    object_name: Annotated[str | None, "leave out for the scene, the world, or a material wherever it is used"] = None,
    bone_name: str | None = None,
    shape_key_name: str | None = None,
    material_name: str | None = None,
    interpolation: Annotated[Interpolation, "BEZIER eases in and out; LINEAR is a steady speed"] = "BEZIER",
    easing: Annotated[Easing, "for the interpolations from SINE to ELASTIC"] = "AUTO",
    loop: Annotated[bool, "repeat for ever; the last key should equal the first, or be whole turns on"] = False,
    replace: Annotated[bool, "remove the property's earlier keyframes, instead of adding to them"] = False,
) -> Json:
    """Keyframe any property over time: move, turn, grow, fade, appear or change colour, for an object, a light, a
    camera, a bone, a shape key, a material, the scene or the world. An object's location and rotation are in the
    world, and 720 degrees is two full turns in any rotation mode. A bone's location is its offset from rest along the
    world's axes, and its rotation is about its own axes, with Y along the bone."""
    holder, path = find_holder(object_name, bone_name, shape_key_name, material_name), property.strip()
    ordered = _in_order(keys, interpolation)
    curves = []
    overwritten: set[float] = set()
    for owner, name, channels in _channels(holder, path, ordered, easing):
        made = [curve_to_key(owner, name, index, replace=replace) for index in channels]
        for curve, points in zip(made, channels.values(), strict=True):
            earlier = _keyed_values(curve)
            if len(points) > len(ordered):  # Older keys would disturb a rotation that was split into steps.
                clear_between(curve, points[0][0], points[-1][0])
            insert_keyframes(curve, points, easing)
            overwritten.update(frame for frame, _ in earlier - _keyed_values(curve))
            if loop:
                repeat(curve)
        apply_current_frame(owner, name, made)
        curves += made
    if isinstance(holder, bpy.types.Object) and curves[0].data_path.startswith(MOVING):
        follow_keyframes(holder)
    if overwritten:
        frames = listed(sorted(overwritten), "{:g}".format, _MAX_LISTED)
        note(f"This replaced earlier keys with other values, at frame {frames}.")
    scene: Any = bpy.context.scene
    if ordered[-1]["frame"] > scene.frame_end + 1:
        note(f"The scene ends at frame {scene.frame_end}, before the last key. set_frame_range makes it longer.")
    return {"name": holder.name, **describe_curves(curves)}


def _keyed_values(curve: Any) -> set[tuple[float, float]]:
    return {(key.co.x, round(key.co.y, 4)) for key in curve.keyframe_points}


def _in_order(keys: list[Keyframe], interpolation: Interpolation) -> list[Keyframe]:
    if not 0 < len(keys) <= MAX_KEYS:
        raise AxiomError(f'animate takes 1 to {MAX_KEYS:,} keys, each like {{"frame": 1, "value": 0}}.')
    ordered = sorted(keys, key=lambda key: key["frame"])
    if len(close := np.flatnonzero(np.diff([key["frame"] for key in ordered]) < 0.02)):
        raise AxiomError(f"Two keys are on frame {ordered[close[0]]['frame']:g}. Give each frame once.")
    return [{**key, "interpolation": key.get("interpolation", interpolation)} for key in ordered]


def _channels(holder: Any, path: str, keys: list[Keyframe], easing: str) -> list[tuple[Any, str, Channels]]:
    """Returns the owner, name and keyframes of each property that `path` animates."""
    is_object = isinstance(holder, bpy.types.Object)
    if is_object and path == "visible":
        hidden = [(key["frame"], float(not _is_on(key["value"])), "CONSTANT") for key in keys]
        return [(holder, name, {0: hidden}) for name in _HIDING]
    is_movable = is_object or isinstance(holder, bpy.types.PoseBone)
    if is_movable and (match := _TRANSFORM.fullmatch(path)):
        kind, letter, digit = match.groups()
        axis = None
        if letter:
            axis = "xyz".index(letter.lower())
        elif digit:
            axis = int(digit)
        return [_transform_channels(holder, kind, [_pose(key, axis, kind) for key in keys], easing)]
    found = find_animated(holder, path)
    mode = getattr(found.owner, "rotation_mode", None)
    if mode and found.name in ("rotation_euler", *ROTATIONS.values()) and found.name != rotation_name(found.owner):
        raise AxiomError(f"The rotation mode is {mode}, which ignores {found.name}. Animate rotation instead.")
    return [(each.owner, each.name, _plain_channels(each, keys)) for each in with_viewport_color(holder, path, found)]


def _transform_channels(holder: Any, kind: str, poses: list[Pose], easing: str) -> tuple[Any, str, Channels]:
    if isinstance(holder, bpy.types.Object) and holder.parent and moves_by_itself(holder.parent):
        note(f"The keys hold for {holder.parent.name} as it stands now, and {holder.name} moves with it too.")
    name = "location" if kind == "location" else rotation_name(holder)
    channels = location_channels(holder, poses) if kind == "location" else rotation_channels(holder, poses, easing)
    keys_other_axes = len(poses[0][1]) == 1 and len(channels) > 1
    if keys_other_axes and holder.path_from_id(name) in animated_paths(holder.id_data):
        note(f"The axes of its {kind} share keyframes, so the others are kept only on these frames. Key all 3 at once.")
    return holder, name, channels


def _is_on(value: Any) -> bool:
    return bool(value if value in (0, 1) else check(value, bool, "A key of visible"))


def _pose(key: Keyframe, axis: int | None, name: str) -> Pose:
    where = f"The {name} at frame {key['frame']:g}"
    if axis is None and isinstance(key["value"], float):
        raise AxiomError(f"{where} must be a list of 3 numbers. For one axis, animate {name}.z or the like.")
    given = check(key["value"], Vector3 if axis is None else float, where)
    return key["frame"], dict(enumerate(given)) if axis is None else {axis: given}, key["interpolation"]


def _plain_channels(found: Property, keys: list[Keyframe]) -> Channels:
    rna = found.rna
    channels: Channels = {}
    if getattr(rna, "is_enum_flag", False) or (getattr(rna, "is_array", False) and rna.array_dimensions[1]):
        raise AxiomError(f"Blender cannot animate {found.name} of {found.owner.bl_rna.name}.")
    for key in keys:
        interpolation = "CONSTANT" if rna.type in ("BOOLEAN", "ENUM") else key["interpolation"]
        for index, value in enumerate(_numbers(found, key["value"]), found.index or 0):
            channels.setdefault(index, []).append((key["frame"], value, interpolation))
    return channels


def _numbers(found: Property, value: Any) -> list[float]:
    """Converts a value to the numbers that its F-curves store.

    The value is written to the property and then restored, so that both the guard and Blender validate it.
    """
    owner = found.owner
    if isinstance(owner, bpy.types.ShapeKey) and found.name == "value":  # The slider's range also clamps keyframes.
        amount: float = check(value, Amount, "value")
        owner.slider_min, owner.slider_max = min(owner.slider_min, amount), max(owner.slider_max, amount)
        return [amount]
    stored = found.stored(value)
    wanted = stored if isinstance(stored, list | tuple) else [stored]
    if found.name in _HIDING:  # Writing these, even briefly, would deselect the object.
        return [float(stored)]
    before = getattr(owner, found.name)
    before = before if isinstance(before, str | float | int) else before[:]
    found.write(value)
    taken = getattr(owner, found.name)
    taken = [taken] if isinstance(taken, str | float | int) else list(taken)
    setattr(owner, found.name, before)
    if found.rna.type == "ENUM":
        if taken[0] not in found.rna.enum_items:
            raise AxiomError(f"The choices of {found.name} depend on the scene, so it cannot be animated.")
        return [found.rna.enum_items[taken[0]].value]
    taken = taken if found.index is None else [taken[found.index]]
    if not all(math.isclose(a, b, rel_tol=1e-4, abs_tol=1e-5) for a, b in zip(taken, wanted, strict=True)):
        raise AxiomError(f"{found.name} cannot be {value!r:.100} here: Blender limits it.")
    return [float(number) for number in taken]


@tool("changes", cost=free)
def set_keyframe_interpolation(
    interpolation: Interpolation,
    object_name: Annotated[str | None, "leave out for the scene and the world, or a material"] = None,
    easing: Annotated[Easing, "for the interpolations from SINE to ELASTIC"] = "AUTO",
    property: Annotated[str | None, "as in animate; default: all that are keyed"] = None,
    bone_name: str | None = None,
    shape_key_name: str | None = None,
    material_name: str | None = None,
    frame_start: Annotated[Frame | None, "only keys from this frame"] = None,
    frame_end: Annotated[Frame | None, "only keys up to this frame"] = None,
) -> Json:
    """Change the easing of existing keyframes: LINEAR for a constant speed, BEZIER to ease in and out smoothly,
    CONSTANT for stepped or stop motion, BACK to overshoot, BOUNCE or ELASTIC. A key's interpolation shapes the move
    from it to the next key."""
    holder = find_holder(object_name, bone_name, shape_key_name, material_name)
    curves = _curves_of(holder) if property is None else _curves_of_property(holder, property.strip())
    first, last = -math.inf if frame_start is None else frame_start, math.inf if frame_end is None else frame_end
    changed = {}
    for curve in curves:
        if keys := [key for key in curve.keyframe_points if first <= key.co.x <= last]:
            for key in keys:
                key.interpolation, key.easing = interpolation, easing
            curve.update()
            changed[curve] = len(keys)
            if len(keys) > 2 and max(np.diff([key.co.x for key in keys])) <= 1:
                note(f"{curve.data_path} has a key on every frame, so its interpolation hardly shows.")
    if not changed:
        keyed = ", ".join(sorted({curve.data_path for curve in _curves_of(holder)})[:_MAX_LISTED])
        remedy = f"These are keyed: {keyed}." if keyed else "animate adds some."
        raise AxiomError(f"{holder.name!r} has no such keyframes. {remedy}")
    paths = sorted({curve.data_path for curve in changed})
    return {"name": holder.name, "keyframes": sum(changed.values()), "keyed": paths[:_MAX_LISTED]}


def _editable_curves(owner: Any) -> list[Any]:
    return list(own_curves(owner)) if owner and keyed_curves(owner) else []


def _with_parts(owner: Any) -> list[Any]:
    """Returns the datablock with its node tree and shape keys, which have animation data of their own."""
    return [part for part in (owner, getattr(owner, "node_tree", None), getattr(owner, "shape_keys", None)) if part]


def _has_keyframes(owner: Any) -> bool:
    return any(map(keyed_curves, _with_parts(owner)))


def _curves_of(holder: Any) -> list[Any]:
    if not isinstance(holder, bpy.types.ID):
        return [
            curve for curve in _editable_curves(holder.id_data) if curve.data_path.startswith(holder.path_from_id())
        ]
    owners: list[Any] = [holder]
    if isinstance(holder, bpy.types.Object):
        if _has_keyframes(holder.data):
            owners.append(own_data(holder))
        owners += [own_material(holder, material) for material in materials_of(holder) if _has_keyframes(material)]
    elif isinstance(holder, bpy.types.Scene):
        owners.append(holder.world)
    return [curve for owner in owners for part in _with_parts(owner) for curve in _editable_curves(part)]


def _curves_of_property(holder: Any, path: str) -> list[Any]:
    if path == "visible" and isinstance(holder, bpy.types.Object):
        return [curve for curve in _editable_curves(holder) if curve.data_path in _HIDING]
    if first_name(path) == "rotation" and hasattr(holder, "rotation_mode"):
        name = rotation_name(holder)
        path = path.replace("rotation", name, 1) if name == "rotation_euler" else name
    return [
        curve
        for found in with_viewport_color(holder, path, find_animated(holder, path))
        for curve in _editable_curves(found.owner.id_data)
        if curve.data_path == found.owner.path_from_id(found.name) and found.index in (None, curve.array_index)
    ]
