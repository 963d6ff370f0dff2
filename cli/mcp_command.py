"""`axiom mcp`. This process never loads bpy, so it answers and reports progress while Blender works."""

import asyncio
import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ..core import launch
from ..core.errors import AxiomError
from ..core.report import Json
from ..core.serving import endpoints_folder, failure
from ..mcp_endpoint.calls import Caller, OnState, Orders, OutsideCall
from ..mcp_endpoint.link import CLOSED, OpenBlender
from ..safety.policy import Policy
from ..storage import crashes
from .output import DONE
from .relay import working_folder_of_host

_HEADLESS_ONLY = ("blend", "save", "overwrite_newer", "render", "timeout", "blender", "bridge_port", "allow_path")
_POLL_SECONDS = 0.02
_EXIT_SECONDS = 10


class HeadlessBlender:
    """The headless Blender of `axiom mcp --headless`. If it dies, another goes on from the last good step.

    It is a child process that runs the same command with --host-in, which leads to `scene_commands.mcp_host_command`.
    """

    def __init__(self, arguments: Sequence[str], folder: Path) -> None:
        self._arguments, self._folder = [*arguments, "--host-in", str(folder)], folder
        self._blender = OpenBlender(folder, is_one_scene=True)
        self._starting = asyncio.Lock()
        self._start()

    def _start(self) -> None:
        for stale in self._folder.glob("*.json"):
            stale.unlink(missing_ok=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", *launch.arguments("cli.main", {"arguments": self._arguments})],
            stdin=subprocess.PIPE,  # The child saves and exits when this pipe closes.
            stdout=sys.stderr,
            start_new_session=True,  # A client that quits kills its process group, which could interrupt the save.
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    async def call(self, call: OutsideCall, on_state: OnState, orders: Orders) -> Json:
        async with self._starting:
            if self._process.poll() is not None:
                self._start()
            while not any(self._folder.glob("*.json")):
                if self._process.poll() is not None:
                    cause = self._folder / "failure"
                    return failure(cause.read_text("utf-8") if cause.exists() else "Axiom's own Blender did not start.")
                await asyncio.sleep(_POLL_SECONDS)
        process = self._process
        report = await self._blender.call(call, on_state, orders)
        if report["status"] == "error" and report["hints"][0:1] and report["hints"][0].startswith(CLOSED):
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(process.wait, _EXIT_SECONDS)
            fatal = crashes.report_of_fatal_step(working_folder_of_host(self._folder), process.returncode)
            if process is self._process and process.poll() is not None:
                self._start()
            if fatal:
                return {name: value for name, value in fatal.items() if name != "tool"}
        return report

    def finish(self) -> int:
        if self._process.poll() is not None and crashes.last_scene_in(working_folder_of_host(self._folder)):
            self._start()  # To save the scene.
        self._process.communicate()
        return int(bool(self._process.returncode))


def mcp_command(options: Namespace, arguments: Sequence[str]) -> int:
    if options.headless:
        with tempfile.TemporaryDirectory(prefix="axiom-mcp-") as folder:
            own = HeadlessBlender(arguments, Path(folder))
            _serve(own.call, options.all_tools)
            return own.finish()
    given = [name for name in _HEADLESS_ONLY if getattr(options, name) not in (None, False, [])]
    if options.policy == Policy.PRIVILEGED:
        given.append("policy privileged")
    if given:
        raise AxiomError(f"--{given[0].replace('_', '-')} needs --headless. An open Blender has its own settings.")
    _serve(
        OpenBlender(endpoints_folder(), options.port, is_read_only=options.policy == Policy.READ_ONLY).call,
        options.all_tools,
    )
    return DONE


def _serve(caller: Caller, lists_all_tools: bool, ready_file: Path | None = None) -> None:
    # Imported this late because the MCP SDK takes a second to load, which a headless Blender can spend starting.
    from ..mcp_endpoint.long_calls import LongCalls
    from ..mcp_endpoint.server import make_server
    from ..mcp_endpoint.stdio import serve_stdio

    if ready_file:
        ready_file.touch()
    asyncio.run(serve_stdio(make_server(LongCalls(caller), lists_all_tools=lists_all_tools)))


def launched(spec: Json) -> None:
    """Serves MCP for someone who has the extension but no `axiom` command.

    Users' MCP client configurations name this module, so it must keep its name. Clients pass on few environment
    variables, so Axiom's home comes in the spec.

    The sidebar's agent also gives a `ready_file` to create. Its session's connection file is beside that.
    """
    os.environ["AXIOM_HOME"] = spec["home"]
    ready_file = Path(spec["ready_file"]) if "ready_file" in spec else None
    _serve(OpenBlender(ready_file.parent if ready_file else endpoints_folder()).call, False, ready_file)
