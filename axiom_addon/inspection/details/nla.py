"""Which NLA strips play, and what hides them, by the rules that Blender evaluates the stack with."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ....core.report import Json
from ..animation import action_strips, assigned_curves
from ..space import rounded

_MAX_HIDERS = 3


@dataclass(frozen=True)
class _Cover:
    """The frames on which a strip or the active action replaces all that is below it."""

    # The index of its track. The active action is above them all.
    level: int
    label: Json
    user: Any
    start: float
    end: float


class Stack:
    """The active action and the NLA tracks of one datablock."""

    def __init__(self, animation: Any) -> None:
        self.animation, self.tracks = animation, list(animation.nla_tracks)
        self._solo = next((track for track in self.tracks if track.is_solo), None)
        self._channels: dict[Any, frozenset[tuple[str, int]]] = {}

    def why_action_is_off(self) -> str | None:
        if self._solo and self.animation.use_nla and not self.animation.use_tweak_mode:
            return f"the track {self._solo.name!r} is solo"
        return None

    def why_track_is_off(self, track: Any) -> str | None:
        if not self.animation.use_nla:
            return "the NLA is switched off (use_nla)"
        if self._solo:  # A solo track plays even if it is muted.
            return None if track == self._solo else f"the track {self._solo.name!r} is solo"
        return "the track is muted" if track.mute else None

    def hiders(self, level: int, strip: Any) -> list[Json]:
        """What replaces the strip's channels on its own frames, from the top down, whether or not it is muted."""
        found: list[Json] = []
        for cover in self._covers:
            start, end = max(cover.start, strip.frame_start), min(cover.end, strip.frame_end)
            if cover.level <= level or start >= end:
                continue
            own = frozenset().union(*map(self._channels_of, action_strips([strip])))
            if not (shared := len(own & self._channels_of(cover.user))):
                continue
            if (start, end, shared) == (strip.frame_start, strip.frame_end, len(own)):
                return [cover.label | {"completely": True}]
            found.append(cover.label | {"frames": rounded((start, end)), "channels": f"{shared} of {len(own)}"})
            if len(found) > _MAX_HIDERS:
                return [*found[:-1], {"...": "and others"}]
        return found

    def _channels_of(self, user: Any) -> frozenset[tuple[str, int]]:
        if (key := (user.action, getattr(user, "action_slot_handle", None))) not in self._channels:
            self._channels[key] = frozenset(
                (curve.data_path, curve.array_index)
                for curve in assigned_curves(user)
                if not (curve.mute or curve.is_empty or (curve.group and curve.group.mute))
            )
        return self._channels[key]

    @cached_property
    def _covers(self) -> list[_Cover]:
        if self.animation.use_tweak_mode:  # Blender then rearranges the stack around the tweaked strip.
            return []
        levels = reversed([level for level, track in enumerate(self.tracks) if not self.why_track_is_off(track)])
        return [*self._cover_of_action(), *(cover for level in levels for cover in self._covers_of_track(level))]

    def _cover_of_action(self) -> Iterator[_Cover]:
        animation, action = self.animation, self.animation.action
        replaces = animation.action_blend_type == "REPLACE" and animation.action_influence >= 1
        if action and replaces and not self.why_action_is_off():
            start, end = action.frame_range
            held = animation.action_extrapolation
            frames = (-math.inf if held == "HOLD" else start, end if held == "NOTHING" else math.inf)
            yield _Cover(len(self.tracks), {"active_action": action.name, "extrapolation": held}, animation, *frames)

    def _covers_of_track(self, level: int) -> Iterator[_Cover]:
        track = self.tracks[level]
        strips = list(track.strips)
        for index, strip in enumerate(strips):
            if strip.mute or not strip.action or strip.blend_type != "REPLACE" or not _has_full_influence(strip):
                continue
            fade_in, fade_out = (0, 0) if strip.use_animated_influence else (strip.blend_in, strip.blend_out)
            start, end = strip.frame_start + fade_in, strip.frame_end - fade_out
            if strip.extrapolation == "HOLD" and not (index or fade_in):
                start = -math.inf
            if strip.extrapolation != "NOTHING" and not fade_out:
                end = strips[index + 1].frame_start if index + 1 < len(strips) else math.inf
            label = {"track": track.name, "strip": strip.name, "extrapolation": strip.extrapolation}
            yield _Cover(level, label, strip, start, end)


def influence_of(strip: Any) -> list[float]:
    """The values that the strip's influence takes, apart from blending in and out."""
    if not strip.use_animated_influence:
        return [1.0]
    curve = strip.fcurves.find("influence")
    return [key.co.y for key in curve.keyframe_points] if curve and curve.keyframe_points else [strip.influence]


def _has_full_influence(strip: Any) -> bool:
    return min(influence_of(strip)) >= 1
