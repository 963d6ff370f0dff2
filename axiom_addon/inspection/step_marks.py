"""Which of Axiom's steps the open file holds.

Blender does not say where in its undo history it is. So each step leaves a mark in the scenes, which undo, redo and
saving then carry along with the step's changes.
"""

import functools
import time
from collections.abc import Iterable
from typing import Any

import bpy

PROPERTY = "axiom_steps"
FORMAT_VERSION = 1
# As many as Blender's undo history can hold.
_KEPT_MARKS = 256


def in_file() -> frozenset[str]:
    """The marks of the steps that the open file holds."""
    scenes: Any = bpy.data.scenes
    stored = (scene.get(PROPERTY) for scene in scenes if not scene.library)
    return _parsed(" ".join(str(entry.get("marks", "")) for entry in stored if hasattr(entry, "to_dict")))


@functools.lru_cache(maxsize=1)  # The panel asks for each step that it draws.
def _parsed(text: str) -> frozenset[str]:
    return frozenset(text.split())


def holds(mark: str) -> bool | None:
    """Whether the file holds the step. None for a step with no mark, or one so old that its mark was dropped."""
    marks = in_file()
    if mark in marks:
        return True
    return None if not mark or (len(marks) >= _KEPT_MARKS and mark < min(marks)) else False


def new() -> str:
    return f"{time.time_ns():016x}"  # So that they sort by age.


def set_to(marks: Iterable[str]) -> None:
    text = " ".join(sorted(marks)[-_KEPT_MARKS:])
    for scene in bpy.data.scenes:
        if scene.library:
            continue
        if text:
            scene[PROPERTY] = {"version": FORMAT_VERSION, "marks": text}
        else:
            scene.pop(PROPERTY, None)
