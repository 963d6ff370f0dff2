"""Runs other people's draw functions under the ban on changes that Blender imposes while it draws."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import bpy


def run_read_only(work: Callable[[], None]) -> None:
    """Blender refuses operators and assignments to data during an operator's poll, so the work is done in one.

    The operator is borrowed, because unregistering one of our own would clear Adjust Last Operation and Repeat Last.
    """
    blender: Any = bpy
    borrowed = blender.types.OBJECT_OT_select_hierarchy
    own_poll = vars(borrowed)["poll"]
    failures: list[BaseException] = []

    def poll(cls: Any, context: Any) -> bool:
        borrowed.poll = own_poll
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                work()
        except BaseException as failure:  # noqa: BLE001 - Blender would only print it.
            failures.append(failure)
        return False

    borrowed.poll = classmethod(poll)
    try:
        blender.ops.object.select_hierarchy.poll()
    finally:
        borrowed.poll = own_poll
    if failures:
        raise failures[0]
