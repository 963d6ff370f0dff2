"""An action's curves, on either side of the layered actions that came with Blender 4.4."""

from collections.abc import Iterable, Iterator
from typing import Any


def action_curves(action: Any, slot: Any = None) -> list[Any]:
    """The F-curves of one slot of the action, or of all its slots."""
    if not getattr(action, "layers", None):
        return list(getattr(action, "fcurves", ()))
    bags = [bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags]
    return [curve for bag in bags if slot in (None, bag.slot) for curve in bag.fcurves]


def assigned_curves(user: Any) -> list[Any]:
    """The F-curves that animation data or an NLA strip takes from its action: none unless it has one of its slots."""
    slot = getattr(user, "action_slot", None)
    if not user.action or (slot is None and getattr(user.action, "layers", None)):
        return []
    return action_curves(user.action, slot)


def keyed_curves(owner: Any) -> list[Any]:
    """The F-curves of the active action."""
    return assigned_curves(owner.animation_data) if owner.animation_data else []


def action_strips(strips: Iterable[Any]) -> Iterator[Any]:
    """The NLA strips that hold an action, with those inside meta strips."""
    for strip in strips:
        yield from [strip] if strip.action else action_strips(strip.strips)


def playing_curves(owner: Any) -> list[Any]:
    """The drivers and the F-curves that now set the datablock's values. Muted ones and muted strips are left out."""
    if not (animation := getattr(owner, "animation_data", None)):
        return []
    tracks = [track for track in animation.nla_tracks if animation.use_nla and not track.mute]
    strips = (strip for track in tracks for strip in action_strips(track.strips) if not strip.mute)
    keyed = (curve for user in (animation, *strips) for curve in assigned_curves(user) if curve.keyframe_points)
    return [curve for curve in (*animation.drivers, *keyed) if not (curve.mute or (curve.group and curve.group.mute))]


def animated_paths(owner: Any) -> set[str]:
    """The data paths that the active action, NLA strips or drivers control.

    Muted strips count, since a character's clips are kept that way and must still fit when they are played.
    """
    if not (animation := owner.animation_data):
        return set()
    users = [animation, *(strip for track in animation.nla_tracks for strip in action_strips(track.strips))]
    distinct = {(user.action, getattr(user, "action_slot_handle", None)): user for user in users}
    keyed = (curve for user in distinct.values() for curve in assigned_curves(user))
    return {curve.data_path for curve in (*keyed, *animation.drivers)}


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
    is_moved_otherwise = item.constraints or item.rigid_body
    return bool(paths and not is_moved_otherwise and all("rotation" in path for path in paths))


def animatable_parts(item: Any) -> tuple[Any, Any, Any]:
    """The object, its data and its shape keys. Those that it lacks are None."""
    return item, item.data, getattr(item.data, "shape_keys", None)


def has_animation(item: Any) -> bool:
    return any(getattr(owner, "animation_data", None) for owner in animatable_parts(item))
