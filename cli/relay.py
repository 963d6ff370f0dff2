"""Runs a command inside the Blender application, for Pythons that have no bpy module.

Blender prints to standard output before any script starts, so the command's own output travels in marked lines.
The worker runs in this Python, which has its packages.
"""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import Sequence

from ..core import launch
from ..core.errors import AxiomError
from ..core.report import Json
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
    script, *rest = launch.arguments("cli.relay", spec)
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
        inspect_blender(blender)  # Says so if it is too old, or no Blender at all.
        raise AxiomError(f"Blender ended unexpectedly, with status {process.returncode}.")
    return int(status)


def launched(spec: Json) -> None:
    """Inside Blender."""
    from ..axiom_addon.worker_link.connection import worker
    from .main import run_command

    def send(value: str | int) -> None:
        with os.fdopen(1, "wb", closefd=False) as stdout:
            stdout.write(f"\n{spec['mark']}{json.dumps(value)}\n".encode())

    worker.python, worker.site_folders = spec["python"], spec["worker_folders"]
    send(run_command(spec["arguments"], Output(send), inside_blender=True))
    worker.close_and_wait()
