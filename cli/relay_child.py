"""The end of relay.py that runs inside the Blender application."""

import json
import os

from ..axiom_addon.worker_link.connection import worker
from ..core.report import Json
from .dispatch import run_reporting_errors, run_with_bpy
from .output import Output
from .parser import make_parser


def launched(spec: Json) -> None:
    """Runs the command, and sends its output and then its exit status to the parent. core/launch.py calls this."""

    def send(value: str | int) -> None:
        with os.fdopen(1, "wb", closefd=False) as stdout:
            stdout.write(f"\n{spec['mark']}{json.dumps(value)}\n".encode())

    worker.python, worker.site_folders = spec["python"], spec["worker_folders"]
    send(run_reporting_errors(run_with_bpy, make_parser().parse_args(spec["arguments"]), Output(send)))
    worker.close_and_wait()
