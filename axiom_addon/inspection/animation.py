"""An action's curves, on either side of the layered actions that came with Blender 4.4."""

from typing import Any


def action_curves(action: Any, slot: Any = None) -> list[Any]:
    """The F-curves of one slot of the action, or of all its slots."""
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return [curve for bag in bags if slot in (None, bag.slot) for curve in bag.fcurves]


def keyed_curves(owner: Any) -> list[Any]:
    animation = owner.animation_data
    if not (animation and animation.action):
        return []
    return action_curves(animation.action, getattr(animation, "action_slot", None))


def animated_paths(owner: Any) -> set[str]:
    """The data paths that keyframes or drivers control."""
    drivers = owner.animation_data.drivers if owner.animation_data else ()
    return {curve.data_path for curve in (*keyed_curves(owner), *drivers)}


def moves_by_itself(item: Any) -> bool:
    """Whether animation, physics or constraints move the object, so that its present place says little."""
    is_simulated = item.rigid_body and item.rigid_body.type == "ACTIVE"
    is_soft = any(modifier.type in ("CLOTH", "SOFT_BODY") for modifier in item.modifiers)
    animation = item.animation_data
    is_animated = animation and (animation.action or animation.drivers or animation.nla_tracks)
    return bool(is_simulated or is_soft or is_animated or item.constraints)


def only_turns(item: Any) -> bool:
    """Whether keyframes or drivers on its rotation are all that moves the object."""
    paths = animated_paths(item)
    is_moved_otherwise = item.constraints or item.rigid_body or (paths and item.animation_data.nla_tracks)
    return bool(paths and not is_moved_otherwise and all("rotation" in path for path in paths))
