"""Runs a command in a Blender of its own, so that the command still reports and saves if that Blender dies.

That Blender is the bpy module, or else the application. Either prints to standard output as it likes, so
relay_child.py sends the command's own output in lines that carry a random mark.
"""

import importlib.util
import json
import secrets
import signal
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core import launch
from ..core.deaths import TRACE
from ..core.errors import AxiomError
from ..core.report import Json
from ..core.usage import Usage
from ..storage import crashes
from .application import blender_environment, find_blender_for_commands, inspect_blender
from .output import FAILED, Output, report_text


def application_for(options: Namespace) -> str:
    """The Blender program that a command uses. Empty for the bpy module."""
    return "" if not options.blender and importlib.util.find_spec("bpy") else _find_application(options)


def _find_application(options: Namespace) -> str:
    try:
        return find_blender_for_commands(options.blender)
    except AxiomError as error:
        advice = " Or install Axiom under Python 3.11 or 3.13, for which Blender comes as a module."
        raise AxiomError(f"{error}{'' if options.blender else advice}") from None


class _Relay:
    def __init__(self, options: Namespace, arguments: Sequence[str], output: Output, folder: Path) -> None:
        self._options, self._output, self._folder = options, output, folder
        site_folders = launch.package_folders()
        self._spec = {
            "arguments": list(arguments),
            "mark": secrets.token_hex(8),
            "folder": str(folder),
            # The worker runs on this Python, which has its packages.
            "python": sys.executable,
            "worker_folders": site_folders,
        }
        self._application = application_for(options)
        self._exit_status = 0

    def run(self) -> int:
        ending = self._launch()
        if "no_bpy" in ending:
            self._output.note(f"The bpy module does not load ({ending['no_bpy']}). Install that library, or Blender.")
            self._application = _find_application(self._options)
            ending = self._launch()
        if "status" in ending:
            return int(ending["status"])
        if not (self._folder / TRACE).exists() and self._application:
            inspect_blender(self._application)  # Raises a clearer error if the program is too old, or is not Blender.
        if self._options.command != "mcp":  # The MCP server starts another Blender itself.
            self._finish_after_death()
        return FAILED

    def _launch(self, **more: bool) -> Json:
        """Returns the child's last message, which is empty if it died."""
        script, *rest = launch.arguments("cli.relay_child", self._spec | more)
        command, environment = [sys.executable, "-P", script, *rest], None
        if self._application:
            command = [self._application, "--background", "--factory-startup", "--python", script, "--", *rest]
            environment = blender_environment()
        ending: Json = {}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            assert process.stdout
            earlier = signal.signal(signal.SIGINT, lambda *_: _interrupt(process))
            for line in process.stdout:
                if payload := line.partition(str(self._spec["mark"]).encode())[2]:
                    if isinstance(value := json.loads(payload), str):
                        self._output.write(value)
                    else:
                        ending = value
        signal.signal(signal.SIGINT, earlier)
        self._exit_status = process.returncode
        return ending

    def _finish_after_death(self) -> None:
        options, output = self._options, self._output
        message = f"Blender ended unexpectedly, with status {self._exit_status}."
        report = crashes.report_of_fatal_step(self._folder, self._exit_status)
        if options.command == "chat":
            if report:
                output.result({"type": "step", "args": {}, **report}, f"[{report['tool']}] {report['hints'][0]}")
            done = {"status": "error", "message": message, "is_outage": False, "usage": vars(Usage()), "warnings": []}
            output.result({"type": "done", **done}, "")
            output.note(f"axiom: {message}")
        elif report:
            del report["tool"]
            output.result(report, report_text(report))
        else:
            output.failure(message)
        is_wanted = getattr(options, "save", None) or getattr(options, "render", None)
        has_scene = report or crashes.last_scene_in(self._folder)
        if is_wanted and has_scene and "status" not in self._launch(only_saves=True):
            output.note("axiom: Blender could not save the scene as it was after the last good step.")


def _interrupt(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ValueError):  # Windows cannot pass it on, but there the child gets Ctrl+C itself.
        process.send_signal(signal.SIGINT)


def run_in_blender(options: Namespace, arguments: Sequence[str], output: Output) -> int:
    if host_in := getattr(options, "host_in", None):
        (folder := working_folder_of_host(host_in)).mkdir(exist_ok=True)
        return _Relay(options, arguments, output, folder).run()
    with tempfile.TemporaryDirectory(prefix="axiom-command-", ignore_cleanup_errors=True) as name:
        return _Relay(options, arguments, output, Path(name)).run()


def working_folder_of_host(host_in: Path) -> Path:
    """It outlasts each Blender of `axiom mcp --headless`, so that the next can go on from the last good step."""
    return host_in / "work"
