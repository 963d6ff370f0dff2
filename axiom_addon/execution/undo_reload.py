"""Makes undo reload the whole file once the history holds a datablock that has been freed.

Blender's quick undo reads each changed datablock into a scratch copy, and redirects pointers from that copy to the
datablock. If the copy gets the address of a freed datablock, pointers to that one are redirected too. In the
application, where only blocks of a similar size share addresses, an object then comes back without its parent or a
scene without its world. The bpy module crashes, about once in 300 such undos.

A reload is slower, so with a window only Axiom's own removals bring it on.
"""

from contextlib import ExitStack
from typing import Any

import bpy

from ..inspection.context import borrowed
from ..inspection.datablocks import data_kinds, session_uids
from .state_outside_undo import StateOutsideUndo

_present: set[int] = set()
_history_holds_freed = False
_redo_holds_freed = False
_reloading = ExitStack()


def before_push(*, ends_a_step: bool) -> None:
    global _redo_holds_freed
    for handlers, handler in _handlers():
        if handler not in handlers:
            handlers.append(handler)
    _note_removals(by_axiom=ends_a_step)
    _redo_holds_freed = False


def _any_freed() -> bool:
    """Whether a datablock was freed since the last call. Opening another file, with its own history, does not count."""
    global _present, _history_holds_freed
    earlier, _present = _present, {uid for kind in data_kinds() for uid in session_uids(getattr(bpy.data, kind))}
    if earlier.isdisjoint(_present):
        _history_holds_freed = False
        return False
    return not earlier <= _present


def _note_removals(*, by_axiom: bool) -> None:
    global _history_holds_freed
    if _any_freed() and (by_axiom or bpy.app.background):
        _history_holds_freed = True


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _before_undo(*_: Any) -> None:
    _note_removals(by_axiom=False)
    if _history_holds_freed:
        preferences: Any = bpy.context.preferences
        _reloading.enter_context(borrowed(preferences.edit, use_global_undo=False))  # Then Blender reuses nothing.
        _reloading.callback(StateOutsideUndo().restore_settings)  # A reload puts the 3D cursor at the origin.


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _before_redo(*_: Any) -> None:
    global _history_holds_freed
    _history_holds_freed |= _redo_holds_freed  # For good, since a reload frees every datablock.
    _before_undo()


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _after_undo_or_redo(*_: Any) -> None:
    global _redo_holds_freed
    _reloading.close()
    _redo_holds_freed |= _any_freed() and bpy.app.background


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
