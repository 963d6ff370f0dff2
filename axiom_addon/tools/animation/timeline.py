"""The scene's frame range and frame rate, and the actions that objects play."""

import math
from typing import Annotated, Any, Literal

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import free, note, tool
from ...execution.schema import Between
from ...inspection.animation import action_curves, keyed_curves
from ..common.arguments import find_in, find_object_to_change, to_change
from .curves import IS_LAYERED, animation_of, assign_action
from .physics import simulate_whole_range

LAST_FRAME = 1_048_574
SceneFrame = Annotated[int, Between(0, LAST_FRAME)]


def frames_per_second() -> float:
    scene: Any = bpy.context.scene
    return float(scene.render.fps / scene.render.fps_base)


@tool("changes", cost=free)
def set_frame_range(
    frame_start: SceneFrame | None = None,
    frame_end: SceneFrame | None = None,
    fps: Annotated[float | None, "such as 24, 29.97 or 60", Between(1, 1000)] = None,
    seconds: Annotated[float | None, "the length, instead of frame_end", Between(0.001, 1e6)] = None,
    current_frame: Annotated[SceneFrame | None, "move the playhead here"] = None,
) -> Json:
    """Set how long the animation lasts, in frames or seconds, and its frame rate, or go to a frame of the timeline.
    Do this before animating: keyframes stay on their frames, so a new frame rate plays them faster or slower."""
    scene = to_change(bpy.context.scene)
    if all(given is None for given in (frame_start, frame_end, fps, seconds, current_frame)):
        raise AxiomError("set_frame_range needs frame_start, frame_end, fps, seconds or current_frame.")
    if frame_end is not None and seconds is not None:
        raise AxiomError("set_frame_range takes only one of frame_end and seconds.")
    if fps is not None:
        if bpy.data.actions and not math.isclose(fps, frames_per_second(), rel_tol=1e-4):
            note("Existing keyframes stay on their frames, so they now play at another speed.")
        whole = round(fps)
        scene.render.fps = whole
        scene.render.fps_base = 1.001 if math.isclose(whole / fps, 1.001, rel_tol=2e-4) else whole / fps
    first = scene.frame_start if frame_start is None else frame_start
    last = scene.frame_end if frame_end is None else frame_end
    if seconds is not None:
        last = first + max(1, round(seconds * frames_per_second())) - 1
    if not first <= last <= LAST_FRAME:
        raise AxiomError(f"The range would be {first} to {last}. It must end after it starts, and by {LAST_FRAME:,}.")
    if (first, last) != (scene.frame_start, scene.frame_end):
        scene.frame_start, scene.frame_end = first, last
        simulate_whole_range(scene)
    if current_frame is not None:
        scene.frame_set(current_frame)
    if scene.use_preview_range:
        note(f"Playback keeps to the preview range, {scene.frame_preview_start} to {scene.frame_preview_end}.")
    return {
        "frame_start": scene.frame_start,
        "frame_end": scene.frame_end,
        "fps": round(frames_per_second(), 3),
        "seconds": round((scene.frame_end - scene.frame_start + 1) / frames_per_second(), 3),
        "current_frame": scene.frame_current,
    }


@tool("changes")
def create_action(
    object_name: str,
    name: str,
    from_action_name: Annotated[str | None, "start as a copy of this action, instead of empty"] = None,
    use_existing: Annotated[bool, "switch back to the action of this name, if there is one"] = False,
    previous: Annotated[
        Literal["KEEP", "PUSH_DOWN"], "KEEP stores the present action in the file; PUSH_DOWN plays it as an NLA strip"
    ] = "KEEP",
) -> Json:
    """Start a new named animation clip (an action), such as Walk or Idle, on an object or a rig. Later keyframes go
    into it. The clip that the object had stops playing, but is kept in the file."""
    item = find_object_to_change(object_name)
    if not (name := name.strip()):
        raise AxiomError("create_action needs a name that is not blank.")
    if use_existing and from_action_name is not None:
        raise AxiomError("create_action takes only one of use_existing and from_action_name.")
    action: Any = bpy.data.actions.get(name) if use_existing else None
    if not action:
        source = None if from_action_name is None else find_in(bpy.data.actions, from_action_name, "action")
        action = source.copy() if source else bpy.data.actions.new(name)
        action.name, action.use_fake_user = name, True
    kinds = {slot.target_id_type for slot in action.slots} if IS_LAYERED else {action.id_root}
    if action_curves(action) and kinds.isdisjoint(("OBJECT", "UNSPECIFIED")):
        raise AxiomError(f"That action animates a {min(kinds).lower()}, so an object cannot play it.")
    earlier = animation_of(item).action
    if earlier and earlier != action:
        _keep_previous_action(item, earlier, is_played=previous == "PUSH_DOWN")
    assign_action(item, action)
    result: Json = {"name": item.name, "action": action.name, "curves": len(keyed_curves(item))}
    if earlier and earlier != action:
        result["previous_action"] = earlier.name
    return result


def _keep_previous_action(item: Any, action: Any, *, is_played: bool) -> None:
    animation = item.animation_data
    if not action.library:
        to_change(action).use_fake_user = True  # Saving the file drops an action with no user.
    if is_played and keyed_curves(item):
        track = animation.nla_tracks.new()
        track.name = action.name
        strip = track.strips.new(action.name, int(action.frame_range[0]), action)
        if IS_LAYERED:
            strip.action_slot = animation.action_slot
    elif is_played:
        note(f"{action.name} has no keyframes, so it was not pushed down.")
