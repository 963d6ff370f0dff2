"""Runs other people's draw functions under the ban on changes that Blender imposes while it draws."""

import io
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import bpy


def run_read_only(work: Callable[[], None]) -> None:
    """Blender refuses operators and assignments to data during an operator's poll, so the work is done in one."""
    failures: list[BaseException] = []

    def poll(cls: Any, context: Any) -> bool:
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                work()
        except BaseException as failure:  # noqa: BLE001 - Blender would only print it.
            failures.append(failure)
        return False

    settings = {"bl_idname": "axiom.read_interface", "bl_label": "Read Interface", "bl_options": {"INTERNAL"}}
    operator = type("AXIOM_OT_read_interface", (bpy.types.Operator,), settings | {"poll": classmethod(poll)})
    operators: Any = bpy.ops
    bpy.utils.register_class(operator)
    try:
        operators.axiom.read_interface.poll()
    finally:
        bpy.utils.unregister_class(operator)
    if failures:
        raise failures[0]
