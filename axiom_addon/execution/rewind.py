"""Returning to an earlier moment through Blender's undo history, to tweak a step or to stop one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ...core.report import Changes
from ...transcript.step_source import EDITED_CODE_MARK
from ..inspection import step_marks
from ..inspection.changes import SELECTION_LABEL, listed
from ..inspection.context import in_viewport
from ..inspection.datablocks import found_by_uid
from ..inspection.differences import edits
from ..inspection.snapshot import Snapshot
from . import undo
from .change_history import snapshot_now
from .modes import Mode, enter_object_mode
from .pixel_backup import PixelBackup, painted_since
from .poses import played_among

_PLAYBACK = {"frame_current", "frame_subframe"}


def _edited_texts() -> list[Any]:
    texts: Any = bpy.data.texts
    return [text for text in texts if EDITED_CODE_MARK in text]


def edits_since(earlier: Snapshot) -> Changes:
    changes = _edits_in_file(earlier)
    for name in painted_since(earlier.paint) if earlier.paint is not None else ():
        changes.modified.setdefault(f"Image: {name}", []).append("pixels")
    return changes


def _edits_in_file(earlier: Snapshot) -> Changes:
    """The changes since the snapshot, without those from selecting things or playing the animation."""
    with in_viewport():
        paths = edits(earlier, later := snapshot_now())
    # Undo plays the animation again, so a pose that was not keyed differs even at the same frame.
    changes = listed(paths - played_among(paths), earlier, later)
    scrubbed = [label for label, aspects in changes.modified.items() if _PLAYBACK.issuperset(aspects)]
    ignored = {SELECTION_LABEL, *scrubbed, *(f"Text: {text.name}" for text in _edited_texts())}
    return Changes(
        [label for label in changes.added if label not in ignored],
        changes.removed,
        {label: aspects for label, aspects in changes.modified.items() if label not in ignored},
    )


def is_still_open(earlier: Snapshot) -> bool:
    return any(found_by_uid(kind, earlier.names[kind].keys()) for kind in ("scenes", "objects", "worlds"))


def rewind_to(target: Snapshot) -> bool:
    """Undoes until the scene is as in `target`. If the history does not reach that far, nothing changes.

    Redo then brings back what was undone.
    """
    if not is_still_open(target):
        return False
    with _moving_through_history():
        undo.push(undo.CHECKPOINT)  # The way back, which includes any edits that were not in the history yet.
        steps, is_there = 0, False
        while not is_there and _step(undo.step_back):
            steps += 1
            is_there = step_marks.in_file() == target.step_marks and not _edits_in_file(target)
        if not is_there:
            for _ in range(steps):
                undo.step_forward()
            undo.drop_checkpoint()
    return is_there


def _step(move: Callable[[], bool]) -> bool:
    has_moved = move()
    with in_viewport():
        enter_object_mode()
    return has_moved


@contextmanager
def _moving_through_history() -> Iterator[None]:
    """Keeps the artist's mode, their paint, and the code that they are editing."""
    with in_viewport():
        mode = Mode.current()
        texts = {text.name: (text.as_string(), text[EDITED_CODE_MARK]) for text in _edited_texts()}
        editors = [(space, space.text.name) for space in _text_editors() if space.text and space.text.name in texts]
        enter_object_mode()
    pixels = PixelBackup()
    with undo.switched_on():
        yield
    pixels.restore()
    for name, (content, mark) in texts.items():
        keep_edited_text(name, content, mark)
    for space, name in editors:
        space.text = bpy.data.texts[name]
    with in_viewport():
        enter_object_mode()
        mode.enter()


def _text_editors() -> list[Any]:
    areas = [area for window in bpy.data.window_managers[0].windows for area in window.screen.areas]
    return [area.spaces.active for area in areas if area.type == "TEXT_EDITOR"]


def keep_edited_text(name: str, content: str, mark: str, *, is_new: bool = False) -> Any:
    text: Any = bpy.data.texts.get(name)
    if is_new or not (text and EDITED_CODE_MARK in text):
        text = bpy.data.texts.new(name)
    text[EDITED_CODE_MARK] = mark
    if text.as_string() != content:
        text.from_string(content)
        text.cursor_set(0)
    return text
