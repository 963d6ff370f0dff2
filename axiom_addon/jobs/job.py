"""Runs a function in a second Blender, on a copy of the file, which the function may change freely."""

import json
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import bpy

from ...core import launch
from ...core.errors import AxiomError
from ...core.pending import Pending, Progress
from ...core.report import Json
from ..execution.pixel_backup import PixelBackup
from ..inspection.blend_copy import save_own_copy
from . import job_process
from .second_blender import SecondBlender, keep_spare, take_spare

_LOG_TAIL_CHARACTERS = 300


class Job(Pending):
    """Runs `task` in a second Blender. Back in this one, `on_answer` makes the result from its answer and folder.

    `task` is a module-level function with keyword arguments that JSON can carry. It is called with the job's folder.
    """

    def __init__(
        self,
        task: partial[Any],
        on_answer: Callable[[Any, Path], Any],
        seconds: float,
        *,
        copies_file: bool = True,
        activity: str = "",
        takes_early_answer: bool = False,
        is_repeated: bool = False,
    ) -> None:
        """With `takes_early_answer`, a task that runs out of time is answered by what it gave to `leave_answer`.

        A job that `is_repeated` leaves a Blender ready for the next of its kind.
        """
        self._takes_early_answer, self._is_repeated = takes_early_answer, is_repeated
        self._on_answer, self._seconds, self._activity = on_answer, seconds, activity
        try:
            self._blender = take_spare() if is_repeated else SecondBlender()
        except OSError as error:
            raise AxiomError(f"Axiom could not start a second Blender: {error}") from None
        self.folder, self._process = self._blender.folder, self._blender.process
        try:
            scene: Any = bpy.context.scene
            layer: Any = bpy.context.view_layer
            spec: Json = {"module": launch.name_in_package(task.func.__module__), "function": task.func.__name__}
            spec |= {"arguments": task.keywords, "scene": scene.name, "layer": layer.name}
            if copies_file:
                spec["paint"] = self._save()
            (self.folder / "task.json").write_text(json.dumps(spec), encoding="utf-8")
        except (OSError, RuntimeError) as error:
            self._blender.end()
            raise AxiomError(f"Axiom could not give the file to a second Blender: {error}") from None
        self._blender.begin()
        self._started = time.monotonic()

    def _save(self) -> dict[str, str]:
        """Saves a copy of the file. Unsaved paint is not in a .blend, so it goes into files, returned by image name."""
        save_own_copy(self.folder / "copy.blend")
        paint = PixelBackup()
        unsaved = filter(paint.had_unsaved_paint, paint.names)
        return {paint.names[uid]: str(paint.write_copy(uid, self.folder / f"paint-{uid}")) for uid in unsaved}

    def is_done(self) -> bool:
        return self._process.poll() is not None or time.monotonic() - self._started > self._seconds

    def progress(self) -> Progress | None:
        with suppress(OSError):  # The file exists only once the task has called `report_progress`.
            activity, done = json.loads((self.folder / job_process.PROGRESS_FILE).read_bytes())
            return activity, done
        return (self._activity, None) if self._activity else None

    def wait(self, seconds: float) -> None:
        """Waits until the job is done, for at most `seconds`."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(0, min(seconds, self._started + self._seconds - time.monotonic())))

    def result(self) -> Any:
        """Waits for the job, returns its result, and removes its folder."""
        try:
            self.wait(self._seconds)
            path = self.folder / "answer.json"
            if self._process.poll() is None and not (self._takes_early_answer and path.exists()):
                raise AxiomError(f"That did not finish in {self._seconds:g} s. Ask for less, such as fewer objects.")
            if not path.exists():
                log = (self.folder / "log").read_text(encoding="utf-8", errors="replace").strip()
                raise AxiomError(f"The second Blender ended unexpectedly: {log[-_LOG_TAIL_CHARACTERS:]}")
            answer = json.loads(path.read_bytes())
            if "error" in answer:
                raise AxiomError(answer["error"])
            if self._is_repeated:
                keep_spare()
            return self._on_answer(answer["value"], self.folder)
        finally:
            self.cancel()

    def cancel(self) -> None:
        self._blender.end()
