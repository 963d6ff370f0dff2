"""The command line that starts a second Blender."""

import sys
from pathlib import Path

import bpy

from ...core import launch
from ...core.report import Json


def blender_command(module: str, spec: Json) -> list[str]:
    """Starts this same Blender with no window, be it the application or the bpy module, and runs `module` in it."""
    script, *rest = launch.arguments(module, spec)
    if bpy.app.binary_path and Path(bpy.app.binary_path) != Path(sys.executable):
        options = ("--background", "--factory-startup", "--disable-crash-handler")
        return [bpy.app.binary_path, *options, "--python", script, "--", *rest]
    return [sys.executable, "-P", script, *rest]
