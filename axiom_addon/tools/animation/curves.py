"""Writing F-curves, in plain actions and in the layered ones that came with Blender 4.4."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note
from ...inspection.animation import keyed_curves
from ..common.arguments import to_change
from ..common.editing import is_shared

IS_LAYERED = bpy.app.version >= (4, 4, 0)
Interpolation = Literal[
    "BEZIER",
    "LINEAR",
    "CONSTANT",
    "SINE",
    "QUAD",
    "CUBIC",
    "QUART",
    "QUINT",
    "EXPO",
    "CIRC",
    "BACK",
    "BOUNCE",
    "ELASTIC",
]
Easing = Literal["AUTO", "EASE_IN", "EASE_OUT", "EASE_IN_OUT"]
# A keyframe: its frame, its value, and the interpolation towards the next keyframe.
Point = tuple[float, float, str]


def animation_of(owner: Any) -> Any:
    animation = to_change(owner).animation_data or owner.animation_data_create()
    if animation.use_tweak_mode:
        raise AxiomError(f"An NLA strip of {owner.name!r} is being tweaked. Press Tab in the NLA editor to leave it.")
    return animation


def assign_action(owner: Any, action: Any, slot_name: str | None = None) -> None:
    """Assigns the action and one of its slots, since a layered action animates nothing without a slot."""
    animation = animation_of(owner)
    animation.action = action
    if IS_LAYERED:
        slots = {slot.identifier: slot for slot in animation.action_suitable_slots}
        slot = slots.get(slot_name) or animation.action_slot or next(iter(slots.values()), None)
        animation.action_slot = slot or action.slots.new(owner.id_type, owner.name)


def own_curves(owner: Any) -> Any:
    """Returns the datablock's F-curve collection, first making an action or slot that no other datablock uses."""
    animation = animation_of(owner)
    action, slot = animation.action, getattr(animation, "action_slot", None)
    if not action:
        assign_action(owner, bpy.data.actions.new(f"{owner.name}Action"))
    elif action.library or (len(slot.users()) > 1 if slot else is_shared(action)):
        note(f"The action {action.name} was shared, so {owner.name} got a copy of its own.")
        assign_action(owner, action.copy(), slot.identifier if slot else None)
    elif IS_LAYERED and not slot:
        animation.action_slot = to_change(action).slots.new(owner.id_type, owner.name)
    action = to_change(animation.action)
    action.update_tag()
    if not IS_LAYERED:
        return action.fcurves
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(animation.action_slot, ensure=True).fcurves


def values_at(holder: Any, name: str, frames: Sequence[float]) -> list[list[float]]:
    """Returns an array property's value on each frame. Components without keyframes keep their current value."""
    path = holder.path_from_id(name)
    curves = {curve.array_index: curve for curve in keyed_curves(holder.id_data) if curve.data_path == path}
    current = list(enumerate(getattr(holder, name)))
    return [[curves[i].evaluate(frame) if i in curves else value for i, value in current] for frame in frames]


def curve_to_key(holder: Any, name: str, index: int, *, replace: bool) -> Any:
    """Finds or makes the F-curve for one component of a property of `holder`, a datablock or a struct within one."""
    owner = holder.id_data
    try:
        path = holder.path_from_id(name)
    except ValueError:
        raise AxiomError(f"Blender cannot animate {name} of {holder.bl_rna.name}.") from None
    curves = own_curves(owner)
    if (driver := owner.animation_data.drivers.find(path, index=index)) and not driver.mute:
        raise AxiomError(f"{path} of {owner.name!r} has a driver, which would override keyframes. Remove it first.")
    curve = curves.find(path, index=index)
    if curve and curve.lock:
        raise AxiomError(f"The keyframes of {path} on {owner.name!r} are locked. Unlock them in the Graph Editor.")
    if curve and replace:
        curves.remove(curve)
        curve = None
    if not curve:
        curve = curves.new(path, index=index)
        curve.update_autoflags(owner)  # Keeps integers and booleans from being interpolated as floats.
    if curve.mute:
        note(f"The keyframes of {path} are muted, so they do not play.")
    return curve


def insert_keyframes(curve: Any, points: Iterable[Point], easing: str = "AUTO") -> None:
    """Inserts keyframes. Sets their interpolation and handles, which would otherwise follow the user's preferences."""
    for frame, value, interpolation in points:
        key = curve.keyframe_points.insert(frame, value, options={"FAST"})
        key.interpolation, key.easing = interpolation, easing
        key.handle_left_type = key.handle_right_type = "AUTO_CLAMPED"
    curve.update()


def clear_between(curve: Any, first: float, last: float) -> None:
    points = curve.keyframe_points
    for index in reversed([index for index, key in enumerate(points) if first < key.co.x < last]):
        points.remove(points[index], fast=True)


def repeat(curve: Any, *, accumulates: bool = False) -> None:
    cycles = next((modifier for modifier in curve.modifiers if modifier.type == "CYCLES"), None)
    if not cycles and curve.modifiers:
        raise AxiomError(f"The curve of {curve.data_path} has modifiers, so Blender cannot loop it. Replace its keys.")
    cycles = cycles or curve.modifiers.new("CYCLES")
    cycles.mode_before = cycles.mode_after = "REPEAT_OFFSET" if accumulates else "REPEAT"
    curve.update()


def apply_current_frame(holder: Any, name: str, curves: Sequence[Any]) -> None:
    """Sets the property to its curves' value at the current frame, without evaluating the scene."""
    scene: Any = bpy.context.scene
    rna = holder.bl_rna.properties[name]
    if rna.type != "FLOAT":
        return
    for curve in curves:
        value = curve.evaluate(scene.frame_current_final)
        if rna.is_array:
            getattr(holder, name)[curve.array_index] = value
        else:
            setattr(holder, name, value)


def describe_curves(curves: Sequence[Any]) -> Json:
    ranges = [curve.range() for curve in curves]
    first, last = min(span[0] for span in ranges), max(span[1] for span in ranges)
    return {
        "action": curves[0].id_data.name,
        "keyed": sorted({curve.data_path for curve in curves}),
        "keyframes": max(len(curve.keyframe_points) for curve in curves),
        "frames": [round(first, 3), round(last, 3)],
    }
