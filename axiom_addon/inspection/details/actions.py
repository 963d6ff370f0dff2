"""The file's actions, assigned or not, and where each is used."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import bpy

from ....core.report import Json
from ..animation import action_curves, action_strips
from ..datablocks import data_kinds
from ..space import rounded
from ..values import present
from .channels import by_path, describe_channel, what_is_animated
from .object_animation import slot_name, with_nodes
from .paging import Part, Rows, few, named
from .stacks import all_constraints


def actions_part(name_part: str) -> Part:
    actions, chosen = named(bpy.data.actions, name_part)
    uses = defaultdict(list)
    for action, use in _uses():
        uses[action].append(present(use))
    part: Part = {"actions": Rows(actions, lambda action: _describe(action, uses[action]))}
    if not chosen:
        return part | {"hint": "name_contains with an action's name gives all its uses and channels."}
    slots = getattr(chosen, "slots", None) or [None]
    channels = [(slot, curves) for slot in slots for curves in by_path(action_curves(chosen, slot)).values()]
    return part | {
        "in_full": chosen.name,
        "uses": Rows(uses[chosen]),
        "channels": Rows(channels, lambda found: _describe_channel_in(*found)),
    }


def _describe_channel_in(slot: Any, curves: list[Any]) -> Json:
    return present({"slot": slot and slot.name_display}) | describe_channel(curves)


def _uses() -> Iterator[tuple[Any, Json]]:
    for item in (item for kind in data_kinds() for item in getattr(bpy.data, kind)):
        for owner, label in with_nodes(item):
            if not (animation := getattr(owner, "animation_data", None)):
                continue
            if animation.action:
                yield animation.action, {"by": label, "as": "active action", "slot": slot_name(animation)}
            for track in animation.nla_tracks:
                for strip in action_strips(track.strips):
                    yield strip.action, {"by": label, "as": "strip", "track": track.name, "slot": slot_name(strip)}
        for bone, constraint in all_constraints(item) if isinstance(item, bpy.types.Object) else ():
            if constraint.type == "ACTION" and constraint.action:
                yield constraint.action, {"by": f"Object: {item.name}", "as": "constraint", "bone": bone}


def _describe(action: Any, uses: list[Json]) -> Json:
    slots = getattr(action, "slots", ())
    described = {
        "name": action.name,
        "frames": rounded(action.frame_range),
        "manual_range": action.use_frame_range,
        "cyclic": action.use_frame_range and action.use_cyclic,
        "slots": few(slots, lambda slot: {"name": slot.name_display, "for": slot.target_id_type}),
        "animates": what_is_animated(by_path(action_curves(action))),
        "markers": few(action.pose_markers, lambda marker: {"name": marker.name, "frame": marker.frame}),
        "fake_user": action.use_fake_user,
        "lost_on_saving": not action.users,
        "library": action.library and action.library.name,
    }
    return present(described) | {"used": few(uses, limit=3)}
