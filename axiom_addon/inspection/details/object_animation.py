"""All that animates an object: actions, NLA tracks and drivers, its own and those of its data and materials."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ....core.report import Json
from ..animation import action_strips, assigned_curves
from ..space import rounded
from ..values import present
from .channels import by_path, describe_channel, resolves, what_is_animated
from .nla import Stack, influence_of
from .paging import Part, Rows, few

_MAX_KEYED_PATHS = 20
_MAX_TRACKS = 16


@dataclass(frozen=True)
class _Animated:
    owner: Any
    # None for the object itself.
    label: str | None
    stack: Stack

    @property
    def animation(self) -> Any:
        return self.stack.animation

    def row(self, fields: Json) -> Json:
        return present({"of": self.label} | fields)


def with_nodes(owner: Any) -> Iterator[tuple[Any, str]]:
    """The datablock and the node tree that is a part of it, each with its name in a report."""
    label = f"{owner.id_type.replace('_', ' ').capitalize()}: {owner.name}"
    yield owner, label
    if (tree := getattr(owner, "node_tree", None)) and tree.is_embedded_data:
        yield tree, f"{label} (nodes)"


def _animated_parts(item: Any) -> list[_Animated]:
    owners = (
        item.data,
        getattr(item.data, "shape_keys", None),
        *(slot.material for slot in item.material_slots),
        *(getattr(modifier, "node_group", None) for modifier in item.modifiers),
        *(system.settings for system in item.particle_systems),
    )
    parts = [(item, None), *(part for owner in dict.fromkeys(owners) if owner for part in with_nodes(owner))]
    return [
        _Animated(owner, label, Stack(animation))
        for owner, label in parts
        if (animation := getattr(owner, "animation_data", None))
        and (animation.action or animation.nla_tracks or animation.drivers)
    ]


def slot_name(user: Any) -> str | None:
    slot = getattr(user, "action_slot", None)
    return slot and slot.name_display


def _working_paths(owner: Any, user: Any) -> tuple[dict[str, list[Any]], list[str]]:
    """The curves that the active action or a strip gives to `owner`, and the paths that name nothing in it."""
    curves = by_path(assigned_curves(user))
    working = {path: found for path, found in curves.items() if resolves(owner, path)}
    return working, [path for path in curves if path not in working]


def _why_idle(user: Any, missing: list[str]) -> str:
    if getattr(user.action, "slots", None) and not user.action_slot:
        return "none of the action's slots is assigned"
    return "its curves are for bones or properties that this does not have" if missing else "it has no curves for this"


def _use_of_action(owner: Any, user: Any) -> Json:
    working, missing = _working_paths(owner, user)
    return {
        "action": user.action.name,
        "slot": slot_name(user),
        "animates": what_is_animated(working),
        "missing": what_is_animated(missing),
        "off": not working and _why_idle(user, missing),
    }


def brief_animation(item: Any) -> Json:
    """For the plain description. `animation` is the object's own, and `animation_of_data` that of all else."""
    parts = _animated_parts(item)
    own = next((part for part in parts if not part.label), None)
    others = few((part for part in parts if part.label), lambda part: part.row(_brief(part) | _driven(part)), 4)
    return {"animation": own and present(_brief(own)), **(_driven(own) if own else {}), "animation_of_data": others}


def _driven(part: _Animated) -> Json:
    return {"drivers": few(part.animation.drivers, lambda curve: curve.data_path, 4 if part.label else 20)}


def _brief(part: _Animated) -> Json:
    animation, brief = part.animation, {}
    if action := animation.action:
        working, missing = _working_paths(part.owner, animation)
        most = 4 if part.label else _MAX_KEYED_PATHS
        keys = {path: max(len(curve.keyframe_points) for curve in working[path]) for path in list(working)[:most]}
        brief = {
            "action": action.name,
            "slot": slot_name(animation),
            "frames": rounded(action.frame_range),
            "keys": keys,
            "more_keyed_properties": len(working) - len(keys) or None,
            "off": part.stack.why_action_is_off(),
        }
        if not working:
            brief = {"action_without_effect": action.name, "because": _why_idle(animation, missing)}
    levels = reversed(range(len(part.stack.tracks)))
    return brief | {"nla_tracks": few(levels, lambda at: _brief_track(part, at), 4 if part.label else _MAX_TRACKS)}


def _brief_track(part: _Animated, level: int) -> Json:
    track = part.stack.tracks[level]
    off = part.stack.why_track_is_off(track)

    def brief_strip(strip: Any) -> Json:
        return present(
            {
                "action": strip.action and strip.action.name,
                "type": not strip.action and strip.type,
                "holds": few(action_strips(strip.strips), lambda inner: inner.action.name, 3),
                "frames": rounded((strip.frame_start, strip.frame_end)),
                "mute": strip.mute,
                "hidden_by": not off and part.stack.hiders(level, strip)[:1],
            }
        )

    return present({"name": track.name, "off": off, "strips": few(track.strips, brief_strip, 3)})


def animation_part(item: Any) -> Part:
    parts = _animated_parts(item)
    tracks = [(part, level) for part in parts for level in reversed(range(len(part.stack.tracks)))]
    strips = [(part, at, *found) for part, at in tracks for found in _all_strips(part.stack.tracks[at].strips)]
    return {
        "active_actions": Rows([part for part in parts if part.animation.action], _describe_active_action),
        "tracks": Rows(tracks, lambda found: _describe_track(*found)),
        "strips": Rows(strips, lambda found: _describe_strip(*found)),
        "drivers": Rows([(part, curve) for part in parts for curve in part.animation.drivers], _describe_driver),
        "active_channels": Rows(
            [(part, curves) for part in parts for curves in _working_paths(part.owner, part.animation)[0].values()],
            lambda found: found[0].row(describe_channel(found[1])),
        ),
    }


def _all_strips(strips: Iterable[Any], meta: Any = None) -> Iterator[tuple[Any, Any]]:
    for strip in strips:
        yield strip, meta
        yield from _all_strips(strip.strips, strip)


def _describe_active_action(part: _Animated) -> Json:
    animation = part.animation
    use = _use_of_action(part.owner, animation)
    return part.row(
        use
        | {
            "frames": rounded(animation.action.frame_range),
            "blend_type": animation.action_blend_type,
            "extrapolation": animation.action_extrapolation,
            "influence": round(animation.action_influence, 5),
            "off": use["off"] or part.stack.why_action_is_off(),
            "tweak_mode": animation.use_tweak_mode,
        }
    )


def _describe_track(part: _Animated, level: int) -> Json:
    track = part.stack.tracks[level]
    fields = {"name": track.name, "index": level, "strips": len(track.strips), "lock": track.lock}
    return part.row(fields | {"off": part.stack.why_track_is_off(track)}) | {"mute": track.mute, "solo": track.is_solo}


def _describe_strip(part: _Animated, level: int, strip: Any, meta: Any) -> Json:
    track, influence = part.stack.tracks[level], influence_of(strip)
    use = _use_of_action(part.owner, strip) if strip.action else {"type": strip.type}
    is_muted = strip.mute or (meta and meta.mute)
    return part.row(
        {
            "name": strip.name,
            "track": track.name,
            "in_meta_strip": meta and meta.name,
            "frames": rounded((strip.frame_start, strip.frame_end)),
            **use,
            "action_frames": strip.action and rounded((strip.action_frame_start, strip.action_frame_end)),
            "blend_type": strip.blend_type,
            "extrapolation": strip.extrapolation,
            "blend_in": round(strip.blend_in, 5) or None,
            "blend_out": round(strip.blend_out, 5) or None,
            "repeat": strip.repeat != 1 and round(strip.repeat, 5),
            "scale": strip.scale != 1 and round(strip.scale, 5),
            "influence_range": set(influence) != {1} and rounded((min(influence), max(influence))),
            "reversed": strip.use_reverse,
            "animated_time": strip.use_animated_time,
            "modifiers": few(strip.modifiers, lambda modifier: modifier.type),
            "mute": strip.mute,
            "off": "the strip is muted" if is_muted else part.stack.why_track_is_off(track) or use.get("off"),
            "hidden_by": part.stack.hiders(level, strip),
        }
    )


def _describe_driver(found: tuple[_Animated, Any]) -> Json:
    part, curve = found
    driver = curve.driver
    return part.row(
        {
            "path": curve.data_path,
            "index": curve.array_index,
            "type": driver.type,
            "expression": driver.type == "SCRIPTED" and driver.expression,
            "variables": [_describe_variable(variable) for variable in driver.variables],
            "mute": curve.mute,
            "invalid": not (driver.is_valid and resolves(part.owner, curve.data_path)),
        }
    )


def _describe_variable(variable: Any) -> Json:
    def describe(target: Any) -> Json:
        source = target.context_property if variable.type == "CONTEXT_PROP" else target.id and target.id.name
        if variable.type.endswith("_PROP"):
            return {"id": source, "path": target.data_path}
        read = {"channel": target.transform_type} if variable.type == "TRANSFORMS" else {}
        return {"id": source} | present({"bone": target.bone_target, **read, "space": target.transform_space})

    return {"name": variable.name, "type": variable.type, "targets": list(map(describe, variable.targets))}
