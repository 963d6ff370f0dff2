"""Makes Blender's undo reload every datablock that points to a new one.

Undo skips a datablock whose bytes are the same in both steps. When a step removes a material and makes another, the
new one often gets the old one's address, so the mesh that uses it looks unchanged. After the undo that mesh points to
freed memory, and Blender crashes. A property that is there only during the push makes the bytes differ.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..inspection.datablocks import data_kinds, session_uids
from ..inspection.differences import RELINK_PROPERTY

# Blender counts session uids upwards, so a higher one was made since the last push.
_newest_uid = 0


@contextmanager
def users_of_new_data_marked() -> Iterator[None]:
    global _newest_uid
    known: list[Any] = []
    new: list[Any] = []
    for items in (getattr(bpy.data, kind) for kind in data_kinds()):
        for uid, item in zip(session_uids(items), items, strict=True):
            (new if uid > _newest_uid else known).append(item)
    users: set[Any] = set()
    if new and known:
        users = set().union(*bpy.data.user_map(subset=new).values()).intersection(known)
    _newest_uid = max((item.session_uid for item in new), default=_newest_uid)
    for handlers in _handler_lists():
        if users and _unmark_all not in handlers:
            handlers.insert(0, _unmark_all)
    for user in users:
        user[RELINK_PROPERTY] = _newest_uid  # It differs from the mark in any earlier step.
    try:
        yield
    finally:
        for user in users:
            del user[RELINK_PROPERTY]


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _unmark_all(*_: Any) -> None:
    """The marks come back with the step that holds them."""
    for kind in data_kinds():
        for item in getattr(bpy.data, kind):
            item.pop(RELINK_PROPERTY, None)


def _handler_lists() -> tuple[Any, Any]:
    return bpy.app.handlers.undo_post, bpy.app.handlers.redo_post


def unregister() -> None:
    for handlers in _handler_lists():
        if _unmark_all in handlers:
            handlers.remove(_unmark_all)
