"""An agent's process. It has no SDK among its imports, since the worker must be able to end it on the way out."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

import psutil

from ...core.errors import AxiomError
from ...core.home import folder
from ...providers import keys
from .finding import Command

_KEPT_LINES = 30
_MAX_SHOWN_CHARACTERS = 300
_EXIT_SECONDS = 1
_POLL_SECONDS, _WATCH_SECONDS = 0.02, 0.5
_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_ENDING = "ending an agent"


class AgentProcess:
    _running: ClassVar[set["AgentProcess"]] = set()

    def __init__(self, process: asyncio.subprocess.Process, working_folder: Path) -> None:
        assert process.stdin and process.stdout and process.stderr
        self.input, self.output, self.folder, self._process = process.stdin, process.stdout, working_folder, process
        # Where the MCP server that the agent starts finds the way back to the worker.
        self.link_folder = Path(tempfile.mkdtemp(prefix="axiom-agent-"))
        self._error_lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._reading = asyncio.create_task(self._read_errors(process.stderr))
        self._running.add(self)
        self._watching = asyncio.create_task(self._end_when_it_dies())

    @classmethod
    async def start(cls, command: Command) -> "AgentProcess":
        # Not in the system's temporary folder: agents take instructions from the folders above theirs.
        empty = Path(tempfile.mkdtemp(prefix="work-", dir=folder("agent")))
        environment = keys.users_environment() | {"PATH": command.path, "PWD": str(empty)}
        environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # It starts no MCP server in a folder that is new to it.
        pipe = subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *command.arguments,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=empty,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            empty.rmdir()
            raise AxiomError(f"{command.name} could not be started ({error.strerror}); check its command.") from None
        return cls(process, empty)

    @property
    def is_running(self) -> bool:
        return self in self._running and self._process.returncode is None

    async def _end_when_it_dies(self) -> None:
        """A program that it started may hold its output open, and would hide its death. `wait` waits for that too."""
        while self.is_running:
            await asyncio.sleep(_WATCH_SECONDS)
        self.end()

    async def _read_errors(self, errors: asyncio.StreamReader) -> None:
        """They are not logged, since Axiom does not know the agent's secrets."""
        while not errors.at_eof():
            with suppress(ValueError):  # A line that is too long.
                if line := (await errors.readline()).decode(errors="replace").strip():
                    self._error_lines.append(re.sub(r"\x1b\[[0-9;]*m", "", line))

    async def last_words(self) -> str:
        """Why it ended, as well as that can be told. A crash of Node.js prints its cause before the stack."""
        await asyncio.wait([self._reading, asyncio.create_task(self._process.wait())], timeout=_EXIT_SECONDS)
        lines = list(reversed(self._error_lines))
        cause = next((line for line in lines if re.match(r"\w*(Error|error|Exception)\b", line)), "".join(lines[:1]))
        return shortened(cause) or f"exit status {self._process.returncode}"

    def end(self) -> None:
        """Also ends the programs that the agent started. Files that it wrote are kept."""
        if self not in self._running:
            return
        members = []
        with suppress(psutil.Error):
            if self.is_running:
                members = [agent := psutil.Process(self._process.pid), *agent.children(recursive=True)]
        self._running.discard(self)
        self.input.close()
        shutil.rmtree(self.link_folder, ignore_errors=True)

        def end_members() -> None:
            # They get a moment first, since one may be writing its own sign-in.
            for stop, number in ((psutil.Process.terminate, signal.SIGTERM), (psutil.Process.kill, _KILL)):
                if sys.platform != "win32":  # The group also has the programs whose parent has gone.
                    with suppress(OSError):
                        os.killpg(self._process.pid, number)
                for member in members:
                    with suppress(psutil.Error):
                        stop(member)
                give_up_at = time.monotonic() + _EXIT_SECONDS
                while any(member.is_running() for member in members) and time.monotonic() < give_up_at:
                    time.sleep(_POLL_SECONDS)
            with suppress(OSError):
                self.folder.rmdir()

        threading.Thread(target=end_members, name=_ENDING).start()

    @classmethod
    def end_all(cls) -> None:
        for process in list(cls._running):
            process.end()

    @classmethod
    def end_all_and_wait(cls) -> None:
        cls.end_all()
        for thread in threading.enumerate():
            if thread.name == _ENDING:
                thread.join()


def shortened(words: str) -> str:
    """An agent's own words, fit to go into one of Axiom's sentences."""
    return " ".join(keys.redact(words).split())[:_MAX_SHOWN_CHARACTERS].rstrip(".")
