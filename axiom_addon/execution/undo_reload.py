"""With no window, makes undo reload the whole file once the history holds a datablock that has been freed.

Undo reads each changed datablock into a scratch copy, and redirects pointers from that copy to the datablock. If the
copy gets the address of a freed object, a collection's pointer to that object is redirected too, and Blender crashes.
That happens with the allocator of the bpy module, about once in 300 such undos. The application's allocators keep
blocks of different sizes apart, so an artist keeps the quicker undo.
"""

from contextlib import ExitStack
from typing import Any

import bpy

from ..inspection.context import borrowed
from ..inspection.snapshot import data_kinds, session_uids

_present: set[int] = set()
_history_holds_freed = False
_redo_holds_freed = False
_reloading = ExitStack()


def before_push() -> None:
    global _redo_holds_freed
    if bpy.app.background:
        for handlers, handler in _handlers():
            if handler not in handlers:
                handlers.append(handler)
        _note_removals()
        _redo_holds_freed = False


def _any_freed() -> bool:
    """Whether a datablock was freed since the last call. Opening another file, with its own history, does not count."""
    global _present, _history_holds_freed
    earlier, _present = _present, {uid for kind in data_kinds() for uid in session_uids(getattr(bpy.data, kind))}
    if earlier.isdisjoint(_present):
        _history_holds_freed = False
        return False
    return not earlier <= _present


def _note_removals() -> None:
    global _history_holds_freed
    if _any_freed():
        _history_holds_freed = True


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _before_undo(*_: Any) -> None:
    _note_removals()
    if _history_holds_freed:
        preferences: Any = bpy.context.preferences
        _reloading.enter_context(borrowed(preferences.edit, use_global_undo=False))  # Then Blender reuses nothing.


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _before_redo(*_: Any) -> None:
    global _history_holds_freed
    _history_holds_freed |= _redo_holds_freed  # For good, since a reload frees every datablock.
    _before_undo()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _after_undo_or_redo(*_: Any) -> None:
    global _redo_holds_freed
    _reloading.close()
    _redo_holds_freed |= _any_freed()


def _handlers() -> list[tuple[Any, Any]]:
    lists = bpy.app.handlers
    return [
        (lists.undo_pre, _before_undo),
        (lists.redo_pre, _before_redo),
        (lists.undo_post, _after_undo_or_redo),
        (lists.redo_post, _after_undo_or_redo),
    ]


def unregister() -> None:
    for handlers, handler in _handlers():
        if handler in handlers:
            handlers.remove(handler)
