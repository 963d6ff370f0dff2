"""The command line that starts a second Blender."""

import sys
from pathlib import Path

import bpy

from ...core import launch
from ...core.report import Json


def own_application() -> str:
    """This Blender's program. Empty if it is the bpy module."""
    return bpy.app.binary_path if Path(bpy.app.binary_path) != Path(sys.executable) else ""


def blender_command(module: str, spec: Json) -> list[str]:
    """Starts this same Blender with no window, and runs `module` in it."""
    return launch.in_blender(own_application(), module, spec)
