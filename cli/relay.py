"""Runs a command inside the Blender application, for Pythons that have no bpy module.

Blender prints to standard output before any script starts, so relay_child.py sends the command's own output in lines
that carry a random mark. The worker process still runs on this Python, which has the worker's packages.
"""

import json
import secrets
import subprocess
import sys
from collections.abc import Sequence

from ..core import launch
from ..core.errors import AxiomError
from .application import blender_environment, find_blender, inspect_blender
from .output import Output


def run_in_application(given: str | None, arguments: Sequence[str], output: Output) -> int:
    try:
        blender = find_blender(given)
    except AxiomError as error:
        advice = "" if given else " Or install Axiom under Python 3.11 or 3.13, for which Blender comes as a module."
        raise AxiomError(f"{error}{advice}") from None
    mark = secrets.token_hex(8)
    site_folders = [entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages"))]
    spec = {"arguments": list(arguments), "mark": mark, "python": sys.executable, "worker_folders": site_folders}
    script, *rest = launch.arguments("cli.relay_child", spec)
    status = None
    command = [blender, "--background", "--factory-startup", "--python", script, "--", *rest]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=blender_environment()) as process:
        assert process.stdout
        for line in process.stdout:
            if payload := line.partition(mark.encode())[2]:
                if isinstance(value := json.loads(payload), str):
                    output.write(value)
                else:
                    status = value
    if status is None:
        inspect_blender(blender)  # Raises a clearer error if the program is too old, or is not Blender.
        raise AxiomError(f"Blender ended unexpectedly, with status {process.returncode}.")
    return int(status)
