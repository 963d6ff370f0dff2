"""Finding the clips that objects have, and arranging them so that an exporter writes every one."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...inspection.animation import action_curves
from ...inspection.arrays import read_all
from .contents import shape_keys_of

_DEFAULT_TRACK_NAMES = ("NlaTrack", "[Action Stash]")
_BONE = re.compile(r'pose\.bones\["(.+?)"\]\.')
# A custom property counts, since it may drive a transform.
_MOTION = re.compile(
    r'(pose\.bones\[".*"\]\.?|delta_)?(location|rotation_\w+|scale|\[".*"\])|key_blocks\[".*"\]\.value'
)
_USUAL_RATES = (24, 25, 30, 48, 50, 60, 120)
_TRANSFORM = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
_STRIP_SETTINGS = (
    *("action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui"),
    *("blend_type", "extrapolation", "blend_in", "blend_out", "use_reverse", "mute"),
)


@dataclass(frozen=True)
class Use:
    """An action on an object, or on a mesh's shape keys."""

    owner: Any
    action: Any
    slot: Any
    # Whether it shows when the scene's timeline plays.
    plays: bool = False
    # The NLA track's name, if the artist named it and this is its only strip.
    track: str | None = None

    @property
    def paths(self) -> set[str]:
        return {curve.data_path for curve in action_curves(self.action, self.slot)}

    @property
    def bones(self) -> set[str]:
        return {found[1] for path in self.paths if (found := _BONE.match(path))}

    @property
    def moves(self) -> bool:
        return any(map(_MOTION.fullmatch, self.paths))

    @property
    def changes_settings(self) -> bool:
        return not all(map(_MOTION.fullmatch, self.paths))


Clips = dict[str, list[Use]]


def frames_per_second() -> float:
    scene: Any = bpy.context.scene
    return float(scene.render.fps / scene.render.fps_base)


def frame_range(uses: list[Use]) -> tuple[float, float]:
    return min(use.action.frame_range[0] for use in uses), max(use.action.frame_range[1] for use in uses)


def owners_in(items: Iterable[Any]) -> list[Any]:
    """The objects and their shape keys."""
    return list(dict.fromkeys(owner for item in items for owner in (item, shape_keys_of(item)) if owner))


def uses_of(owner: Any) -> list[Use]:
    if not (animation := owner.animation_data):
        return []
    uses = []
    for track in animation.nla_tracks:
        is_named = len(track.strips) == 1 and not track.name.startswith(_DEFAULT_TRACK_NAMES)
        strips = list(track.strips)
        for strip in strips:  # The list grows by the contents of meta strips.
            strips += strip.strips
            if strip.action:
                plays = animation.use_nla and not (track.mute or strip.mute)
                uses.append(Use(owner, strip.action, _slot_of(strip), plays, track.name if is_named else None))
    if animation.action:
        uses.append(Use(owner, animation.action, _slot_of(animation), plays=True))
    return uses


def find_clips(items: list[Any]) -> Clips:
    """The objects' actions, whether active, in the NLA or stashed, by the name of the clip that each belongs to."""
    uses: dict[tuple[Any, Any], Use] = {}
    for use in (use for owner in owners_in(items) for use in uses_of(owner) if use.moves):
        first = uses.get(key := (use.owner, use.action), use)
        uses[key] = replace(first, plays=first.plays or use.plays)
    owners_with_track = defaultdict(set)
    for use in uses.values():
        owners_with_track[use.track].add(use.owner)
    clips: Clips = {}
    for use in uses.values():
        name, track = use.action.name, use.track
        # Tracks of one name make one clip of several objects' actions. Importers add the object's name to a clip's.
        if track and (len(owners_with_track[track]) > 1 or name.startswith(f"{track}_") or name.endswith(f"|{track}")):
            name = track
        clips.setdefault(name, []).append(use)
    return clips


def stash_spare_actions(items: list[Any]) -> list[Any]:
    """Stashes each action that only a fake user keeps on the objects that it was made for. Returns the others."""
    uses, strays = _spare_uses(items)
    for use in uses:
        _add_track(use, use.action.name)
    return strays


def _spare_uses(items: list[Any]) -> tuple[list[Use], list[Any]]:
    owners, animated = owners_in(items), [item for item in bpy.data.objects if item.animation_data]
    spare = [action for action in bpy.data.actions if action.use_fake_user and action.users == 1]
    uses = [
        Use(owner, action, slot)
        for action in spare
        if not action.asset_data  # A pose of the library is no clip.
        for slot in getattr(action, "slots", None) or [None]
        for owner in _fitting(action, slot, owners, animated)
    ]
    placed = {use.action for use in uses}
    return uses, [action for action in spare if action not in placed]


def _fitting(action: Any, slot: Any, owners: list[Any], animated: list[Any]) -> list[Any]:
    paths, bones = (use := Use(None, action, slot)).paths, use.bones
    # Blender's FBX importer puts the object's name before the take's.
    made_for = slot.name_display if slot else action.name.partition("|")[0]
    if bones:
        rigs = [owner for owner in owners if getattr(owner, "type", "") == "ARMATURE"]
        fitting = [rig for rig in rigs if 2 * len(bones.intersection(rig.data.bones.keys())) > len(bones)]
    elif any(path.startswith("key_blocks") for path in paths):
        keys = [owner for owner in owners if owner.id_type == "KEY"]
        fitting = [key for key in keys if paths <= {block.path_from_id("value") for block in key.key_blocks}]
    elif paths and (slot.target_id_type if slot else action.id_root) == "OBJECT":
        # Any object could play it, so it takes a sign: the slot's name, or that no other object has animation.
        named = bpy.data.objects.get(made_for)
        fitting = [item for item in ([named] if named else animated[: len(animated) == 1]) if item in owners]
    else:
        return []
    return [owner for owner in fitting if owner.name == made_for] or fitting


def copy_animation(source: Any, target: Any) -> None:
    if not (animation := source.animation_data):
        return
    copy = target.animation_data_create()
    for driver in animation.drivers:
        copy.drivers.from_existing(src_driver=driver)
    for track in animation.nla_tracks:
        new = copy.nla_tracks.new()
        new.name, new.mute = track.name, track.mute
        for strip in (strip for strip in track.strips if strip.action):
            # Made past the others and then moved, since it has its action's full length at first.
            made = new.strips.new(strip.name, int(track.strips[-1].frame_end) + 1, strip.action)
            _assign(made, strip.action, _slot_of(strip))
            for name in _STRIP_SETTINGS:
                setattr(made, name, getattr(strip, name))
    _assign(copy, animation.action, _slot_of(animation))


def _actions_in(clips: Clips) -> set[Any]:
    return {use.action for uses in clips.values() for use in uses}


def keyed_rate(clips: Clips) -> float:
    """The frame rate at which all keys would lie on whole frames. The scene's own if no usual rate does that."""
    points = [curve.keyframe_points for action in _actions_in(clips) for curve in action_curves(action)]
    frames = np.concatenate([np.zeros(1), *(read_all(keys, "co", "f4", 2)[:, 0] for keys in points)])
    own = frames_per_second()
    retimed = ((rate, frames * rate / own) for rate in (own, *_USUAL_RATES) if rate >= own)
    return next((rate for rate, times in retimed if np.allclose(times, times.round(), rtol=0, atol=0.02)), own)


def land_keys_on_frames(clips: Clips) -> None:
    """Changes to the frame rate that the clips were made at, if their keys lie between the scene's frames.

    Exporters sample whole frames, so a clip that was imported at another rate would lose its peaks and its end.
    """
    scene: Any = bpy.context.scene
    if (rate := keyed_rate(clips)) != frames_per_second():
        _retime(_actions_in(clips), rate / frames_per_second(), decimals=0)
        scene.render.fps, scene.render.fps_base = round(rate), 1


def stash_takes(items: list[Any], fps: float) -> None:
    """Stashes the actions of an imported FBX file on tracks with their takes' names, timed for `fps`.

    The importer assigns only the first take, and times all for the file's own frame rate.
    """
    _retime(bpy.data.actions, fps / frames_per_second(), decimals=4)
    active = [use for owner in owners_in(items) for use in uses_of(owner)]
    for use in [*active, *_spare_uses(items)[0]]:
        _add_track(use, use.action.name.partition("|")[2] or use.action.name)


def _retime(actions: Iterable[Any], factor: float, *, decimals: int) -> None:
    for action in actions:
        action.update_tag()  # Or Blender 4.2 would go on playing its evaluated copy.
        for keys in (curve.keyframe_points for curve in action_curves(action)):
            for name in ("co", "handle_left", "handle_right"):
                values = read_all(keys, name, "f4", 2) * np.array([factor, 1], "f4")
                if name == "co":
                    values[:, 0] = values[:, 0].round(decimals)
                keys.foreach_set(name, values.ravel())
        if action.use_frame_range:
            action.frame_range = [round(frame * factor, decimals) for frame in action.frame_range]


def put_on_tracks(clips: Clips, items: list[Any]) -> None:
    """Leaves each action on a track that has its clip's name, which is how the glTF exporter finds clips."""
    _remove_actions(items)
    for name, uses in clips.items():
        for use in uses:
            _add_track(use, name)


@contextmanager
def played_as_takes(clips: Clips, items: list[Any]) -> Iterator[None]:
    """Makes the FBX exporter write a take for each clip.

    It samples the scene once for each NLA strip of an object, with the others muted. So it gets an empty strip for each
    clip, and a handler plays the clip's actions meanwhile, on however many objects and shape keys they are.
    """
    _remove_actions(items)
    animation, cues = items[0].animation_data_create(), {}
    animation.use_nla = False
    for name, uses in clips.items():
        start, end = frame_range(uses)
        cues[name] = animation.nla_tracks.new().strips.new(name, int(start), bpy.data.actions.new(name))
        cues[name].name, cues[name].frame_end = name, end
    owners = {use.owner for uses in clips.values() for use in uses}
    as_found = [value for owner in owners for value in _keyable_values(owner)]
    # A bone that one clip moves must not keep its present pose in a clip that leaves it alone.
    keyed = {(use.owner, name) for uses in clips.values() for use in uses for name in use.bones}
    bones = [bone for rig, name in keyed if rig.pose and (bone := rig.pose.bones.get(name))]
    playing: str | None = None

    def follow_cues(*_: Any) -> None:
        nonlocal playing
        if playing and not cues[playing].mute:
            return
        cues.pop(playing or "", None)  # The exporter unmutes every strip when it is done.
        for owner in owners:
            owner.animation_data.action = None
        for holder, name, value in as_found:
            setattr(holder, name, value)
        playing = next((name for name, cue in cues.items() if not cue.mute), None)
        if playing is None:
            return
        for bone in bones:
            bone.matrix_basis = Matrix()
        for use in clips[playing]:
            _assign(use.owner.animation_data, use.action, use.slot)

    bpy.app.handlers.frame_change_pre.append(follow_cues)
    try:
        yield
    finally:
        bpy.app.handlers.frame_change_pre.remove(follow_cues)


def _keyable_values(owner: Any) -> list[tuple[Any, str, Any]]:
    if owner.id_type == "KEY":
        return [(block, "value", block.value) for block in owner.key_blocks]
    holders = (owner, *(owner.pose.bones if owner.pose else ()))
    return [(holder, name, tuple(getattr(holder, name))) for holder in holders for name in _TRANSFORM]


def _remove_actions(items: list[Any]) -> None:
    for animation in (owner.animation_data for owner in owners_in(items) if owner.animation_data):
        animation.use_tweak_mode = False
        animation.action, animation.action_influence, animation.action_blend_type = None, 1, "REPLACE"
        for track in list(animation.nla_tracks):
            animation.nla_tracks.remove(track)


def _add_track(use: Use, name: str) -> None:
    track = use.owner.animation_data_create().nla_tracks.new()
    track.name, track.mute = name, True
    _assign(track.strips.new(name, int(use.action.frame_range[0]), use.action), use.action, use.slot)


def _slot_of(player: Any) -> Any:
    """The slot of an owner's animation data or of a strip. Actions have slots from Blender 4.4."""
    return getattr(player, "action_slot", None)


def _assign(player: Any, action: Any, slot: Any) -> None:
    player.action = action
    if slot:
        player.action_slot = slot
