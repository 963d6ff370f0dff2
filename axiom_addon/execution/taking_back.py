"""Taking steps back, or bringing them back, as one new step that leaves all later work in place."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy

from ...core.report import Json
from ...safety.approval import Approval
from ..builds.instances import belonging_to
from ..inspection.context import layer_objects
from ..inspection.pixels import PAINT_ERRORS, Pixels
from ..inspection.snapshot import take_snapshot
from ..inspection.space import evaluate
from ..merging import identities
from ..merging.replay import Outcome, Replay
from ..merging.saved_steps import Moment, load_step
from .call import current_call
from .modes import select_only
from .poses import restore_poses
from .registry import Tool

LOSS_QUESTION = "This also undoes later work on the same things. Go on?"
_MAX_NAMED = 12


def replay_steps(marks: Sequence[str], to: Moment) -> Json:
    """Call it within a step. The marks are in the order in which their steps first ran."""
    call, outcome = current_call(), Outcome()
    assert call.baseline
    steps = [load_step(mark) for mark in (reversed(marks) if to == "before" else marks)]
    now = call.baseline.snapshot
    start: Moment = "after" if to == "before" else "before"
    artists_frame = _scene().frame_current
    has_scrubbed = artists_frame != steps[0].frames[start]
    had_active = bool(layer_objects().active)
    images = {identities.key_for(image) for image in bpy.data.images}
    for step in steps:
        # What is animated can be compared with the saved step only at that step's frame.
        if _scene().frame_current != step.frames[start]:
            _scene().frame_set(step.frames[start])
            now = take_snapshot()
        now = Replay(step, to, outcome, belonging_to).run(now)
    for path in (path for step in steps for path in step.paint[to]):
        if problem := _bring_paint(path, images):
            call.warn("not_taken_back", "Scene", problem)
    if has_scrubbed:
        posed = call.baseline.snapshot
        _scene().frame_set(artists_frame)
        evaluate()
        restore_poses(posed, take_snapshot(), but=outcome.touched)
    if had_active and not (layer_objects().active or layer_objects().selected):
        _select(steps[-1].selections[to])
    call.require(Approval(LOSS_QUESTION, "; ".join(_lines(outcome.lost))) if outcome.lost else None)
    if outcome.left:
        call.warn("not_taken_back", "Scene", f"This is still as it was: {'; '.join(_lines(outcome.left))}.")
    call.replayed = (list(marks), []) if to == "before" else ([], list(marks))
    return {"kept_for_later_work": outcome.kept[:_MAX_NAMED]} if outcome.kept else {}


def replaying(marks: Sequence[str], to: Moment) -> Tool:
    """For the pipeline, when the user has asked."""

    def revert() -> Json:
        return replay_steps(marks, to)

    return Tool(revert, "destroys")


def _bring_paint(path: Path, present: set[str]) -> str:
    """Gives an image that has come back its unsaved pixels. Returns what went wrong, if anything."""
    try:
        key, pixels = Pixels.load(path)
        key = identities.current(key)
        image: Any = next((image for image in bpy.data.images if identities.key_for(image) == key), None)
        if key in present or not image:
            return ""
        if not image.size[0]:
            copy = pixels.write_picture(path.with_suffix(""))
            return f"The file of the image {image.name} is gone. Its unsaved paint is in {copy}."
        pixels.put_into(image)
    except PAINT_ERRORS as error:
        return f"An image's unsaved paint could not be brought back from {path}: {error}"
    return f"Of the unsaved paint on {image.name}, only the first tile's is back." if len(image.tiles) > 1 else ""


def _select(keys: list[str]) -> None:
    """For when the selection has gone with the step's objects."""
    present = {identities.key_of(item.session_uid): item for item in layer_objects() if item}
    if items := [item for key in keys if (item := present.get(identities.current(key)))]:
        select_only(items)
        layer_objects().active = items[0]


def _lines(found: dict[str, set[str]]) -> list[str]:
    named = [
        f"{label} ({', '.join(sorted(aspects)).replace('_', ' ')})" if aspects else label
        for label, aspects in sorted(found.items())
    ]
    return named[:_MAX_NAMED] + ([f"and {len(named) - _MAX_NAMED} more"] if len(named) > _MAX_NAMED else [])


def _scene() -> Any:
    return bpy.context.scene
