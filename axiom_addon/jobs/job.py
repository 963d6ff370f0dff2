"""Work in a second Blender, which has a copy of the file. It can borrow nothing, and the window stays alive."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...core import launch
from ...core.errors import AxiomError
from ...core.report import Json
from ..execution.pending import Pending, Progress
from ..execution.pixel_backup import PaintBackup

_LOG_TAIL_CHARACTERS = 300


class Job(Pending):
    """Runs `task`, a module with `perform(folder, **details)`. `conclude` turns its answer into the result."""

    def __init__(
        self,
        task: str,
        details: Json,
        conclude: Callable[[Any, Path], Any],
        seconds: float,
        *,
        copies_file: bool = True,
        activity: str = "",
    ) -> None:
        self._conclude, self._seconds, self._activity = conclude, seconds, activity
        self.folder = Path(tempfile.mkdtemp(prefix="axiom-job-"))
        try:
            scene: Any = bpy.context.scene
            layer: Any = bpy.context.view_layer
            order = {"task": task, "details": details, "scene": scene.name, "layer": layer.name}
            if copies_file:
                order["paint"] = self._save()
            (self.folder / "order.json").write_text(json.dumps(order), encoding="utf-8")
            self._process = self._start()
        except (OSError, RuntimeError) as error:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise AxiomError(f"Axiom could not start a second Blender: {error}") from None
        self._started = time.monotonic()

    def _save(self) -> dict[str, str]:
        """Returns where each image's unsaved paint is, since a .blend file does not hold it."""
        bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "copy.blend"), copy=True, compress=False)
        paint = PaintBackup()
        unsaved = filter(paint.had_unsaved_paint, paint.names)
        return {paint.names[uid]: str(paint.write_copy(uid, self.folder / f"paint-{uid}")) for uid in unsaved}

    def _start(self) -> "subprocess.Popen[bytes]":
        script, *rest = launch.arguments("axiom_addon.jobs.job_process", {"folder": str(self.folder)})
        if bpy.app.binary_path and Path(bpy.app.binary_path) != Path(sys.executable):
            command = [bpy.app.binary_path, "--background", "--factory-startup", "--python", script, "--", *rest]
        else:
            command = [sys.executable, "-P", script, *rest]
        with (self.folder / "log").open("wb") as log:
            return subprocess.Popen(
                command,
                stdin=subprocess.PIPE,  # It ends when this closes, so it cannot outlive a Blender that crashes.
                stdout=log,
                stderr=log,
                env=os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.folder)),
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )

    def is_done(self) -> bool:
        return self._process.poll() is not None or time.monotonic() - self._started > self._seconds

    def progress(self) -> Progress | None:
        return (self._activity, None) if self._activity else None

    def wait(self, seconds: float) -> None:
        """Until it is done, or for this long."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, min(seconds, self._started + self._seconds - time.monotonic())))

    def result(self) -> Any:
        """Waits for it."""
        try:
            self.wait(self._seconds)
            if self._process.poll() is None:
                raise AxiomError(f"That did not finish in {self._seconds:g} s. Ask for less, such as fewer objects.")
            if not (path := self.folder / "answer.json").exists():
                log = (self.folder / "log").read_text(encoding="utf-8", errors="replace").strip()
                raise AxiomError(f"The second Blender ended unexpectedly: {log[-_LOG_TAIL_CHARACTERS:]}")
            answer = json.loads(path.read_bytes())
            if "error" in answer:
                raise AxiomError(answer["error"])
            return self._conclude(answer["value"], self.folder)
        finally:
            self.cancel()

    def cancel(self) -> None:
        with self._process:  # Leaving this closes its input and waits for it.
            self._process.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
