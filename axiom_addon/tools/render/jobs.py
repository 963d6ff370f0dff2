"""Renders that run in a second Blender, and outlast the call that starts them."""

import atexit
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import bpy

from ....core.errors import AxiomError
from ....core.pending import Pending, Progress
from ....core.report import Json
from ....safety.workload import Estimate
from ...execution.call import current_call
from ...execution.modes import flush_edit_mode
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...execution.written_files import stamp_of
from ...jobs.job import Job
from ...jobs.rendering.final import CONTAINERS, file_output_nodes, partial_path, render_frames
from ..animation.timeline import SceneFrame
from ..common.arguments import refuse_if_heavy, unknown_name_error
from .destinations import find_destinations
from .settings import ENGINES, cost_of_rendering, describe_settings, gpu_devices, picture_size

MAX_RUNNING = 2
MAX_FRAMES = 10_000
_MAX_REMEMBERED = 20
_MAX_LISTED = 5
_LONGEST_SECONDS = 7 * 24 * 3_600
_REAPING_SECONDS = 2.0
JobId = Annotated[str | None, "from start_render; default: your latest render"]


class _Render(Job):
    def __init__(self, name: str, frames: list[int], targets: list[Path], file_format: str, settings: Json) -> None:
        self.name, self.targets, self.state = name, targets, "running"
        self._frame_count, self._settings, self._frames_done = len(frames), settings, 0.0
        self._replaced = {str(target): stamp for target in targets if (stamp := stamp_of(target))}
        self._written = current_call().request.written
        self._outcome: Json = {}
        # Notes for the status. `note` cannot carry them: it reaches only a result that a tool returns at once.
        self.remarks: list[str] = []
        devices = gpu_devices() if settings.get("device") == "GPU" else None
        task = partial(
            render_frames,
            frames=frames,
            targets=list(map(str, targets)),
            replaced=self._replaced,
            file_format=file_format,
            devices=devices,
        )
        super().__init__(task, lambda answer, _: answer, _LONGEST_SECONDS)

    def is_running(self) -> bool:
        """Whether the render is still running. If it has just ended, this collects its outcome and cleans up.

        `Job.result` cleans up by calling `cancel`, which acts only on a running render, so the state is set after it.
        """
        if self.state == "running" and self.is_done():
            try:
                answer = super().result()
                self._written.stamps |= {Path(path): stamp for path, stamp in answer["stamps"].items()}
                if answer["skipped_scripts"]:
                    self.remarks.append("The file's own Python scripts and drivers did not run in the render.")
                self.state, self._frames_done = "finished", self._frame_count
            except AxiomError as error:
                needs_gpu = self._settings["engine"] != "CYCLES"
                advice = " If this machine has no GPU, use the engine CYCLES." if needs_gpu else ""
                self.state, self._outcome["error"] = "failed", f"{error}{advice}"
        return self.state == "running"

    def result(self) -> Json:
        try:
            self.wait(_LONGEST_SECONDS)
            status = self.status()
        finally:
            self.cancel()
        if self.state == "failed":
            raise AxiomError(f"The render failed: {status['error']}")
        return status

    def cancel(self) -> None:
        if self.state == "running":
            self._read_progress()
            self.state, self._outcome["seconds"] = "cancelled", self._elapsed()
            super().cancel()
            for beside in {target.parent: target for target in self.targets}.values():
                with suppress(OSError):
                    partial_path(beside, self.folder).unlink()

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._started, 1)

    def _read_progress(self) -> None:
        if reported := super().progress():
            self._frames_done = reported[1] or 0

    def progress(self) -> Progress:
        self._read_progress()
        return "Rendering", round(self._frames_done / self._frame_count, 2)

    def status(self) -> Json:
        if self.is_running():
            self._read_progress()
        is_finished = self.state == "finished"
        paths = list(map(str, self.targets))
        delivered = paths if is_finished else set(paths[: int(self._frames_done)]) - set(self._replaced)
        return {
            "job_id": self.name,
            "status": self.state,
            "percent": 100 if is_finished else min(int(100 * self._frames_done / self._frame_count), 99),
            "frames_done": int(self._frames_done),
            "frames": self._frame_count,
            "output_paths": paths if len(paths) <= _MAX_LISTED else [*paths[: _MAX_LISTED - 1], paths[-1]],
            "files_written": sum(map(os.path.isfile, delivered)),
            "seconds": self._elapsed(),
            **self._settings,
            **self._outcome,
            **({"note": " ".join(self.remarks)} if self.remarks else {}),
        }


class _TimedWait(Pending):
    """Waits a limited time for a render. Cancelling the wait leaves the render running."""

    def __init__(self, render: _Render, seconds: float) -> None:
        self._render, self._until = render, time.monotonic() + seconds

    def is_done(self) -> bool:
        return self._render.is_done() or time.monotonic() >= self._until

    def result(self) -> Json:
        if bpy.app.background:  # A window polls `is_done`, and must not freeze if called mid-batch.
            self._render.wait(self._until - time.monotonic())
        return self._render.status()

    def cancel(self) -> None:
        self._until = time.monotonic()

    def progress(self) -> Progress:
        return self._render.progress()


_renders: dict[str, _Render] = {}


def _running() -> list[_Render]:
    return [render for render in _renders.values() if render.is_running()]


def _reap() -> float | None:
    """Runs as a timer, to clean up after renders whose status nobody asks for."""
    return _REAPING_SECONDS if _running() else None


@atexit.register
def _cancel_all() -> None:
    for render in _running():
        render.cancel()


def cost_of_frames(
    frame: int | None, animation: bool = False, frame_start: int | None = None, frame_end: int | None = None, **_: Any
) -> list[Estimate]:
    return cost_of_rendering(len(frames_of(animation, frame, frame_start, frame_end)))


@tool("writes", cost=cost_of_frames)
def start_render(
    output_path: Annotated[
        str | None,
        "its ending (.png, .jpg, .exr, .mp4) sets the format, and #### is the frame's number; "
        "default: a new file in renders/ beside the .blend",
    ] = None,
    animation: Annotated[bool, "the scene's whole frame range, instead of one still"] = False,
    frame: Annotated[SceneFrame | None, "of a still; default: the current one"] = None,
    frame_start: Annotated[SceneFrame | None, "for a part of the animation"] = None,
    frame_end: SceneFrame | None = None,
) -> Any:
    """Render the final picture, an image sequence or a video through the scene's camera, and save it to a file. It
    runs in the background on a copy of the scene as it is now, so Blender stays usable, and returns a job_id for
    monitor_render and cancel_render. For a quick check of the scene, use look instead."""
    render = begin_render(output_path, frames_of(animation, frame, frame_start, frame_end))
    return render if current_call().request.options.waits_for_renders else render.status()


def begin_render(output_path: str | None, frames: list[int], *, wanted_format: str = "") -> _Render:
    scene: Any = bpy.context.scene
    call, running = current_call(), _running()
    if len(running) >= MAX_RUNNING:
        names = " and ".join(render.name for render in running)
        raise AxiomError(f"{names} are still running, which is the limit. Use monitor_render or cancel_render first.")
    _check_scene(scene)
    busy = {target for render in running for target in render.targets}
    file_format, targets = find_destinations(output_path, frames, scene.render, busy, wanted_format)
    if file_format in CONTAINERS:
        if any(side % 2 for side in picture_size(scene.render)):
            raise AxiomError("A video needs an even width and height. Change them with set_render_settings.")
        if frames[1] - frames[0] > 1:
            raise AxiomError("A video needs every frame, and the scene's frame_step skips some. Set it to 1.")
    flush_edit_mode()
    latest = next(reversed(_renders), "render-0")
    name = f"render-{int(latest.removeprefix('render-')) + 1}"
    _renders[name] = render = _Render(name, frames, targets, file_format, describe_settings(scene))
    call.request.memory.renders.append(name)
    render.remarks += _remarks(scene, file_format)
    for old in [key for key, entry in _renders.items() if entry.state != "running"][:-_MAX_REMEMBERED]:
        del _renders[old]
    if not bpy.app.timers.is_registered(_reap):
        bpy.app.timers.register(_reap, first_interval=_REAPING_SECONDS, persistent=True)
    if call.needs_checkpoint:
        call.beyond_undo.add(f"the file {targets[0]}")
    return render


def frames_of(animation: bool, frame: int | None, first: int | None, last: int | None) -> list[int]:
    scene: Any = bpy.context.scene
    if not animation and first is None and last is None:
        return [scene.frame_current if frame is None else frame]
    if frame is not None:
        raise AxiomError("start_render takes frame for a still, or else animation, frame_start and frame_end.")
    start, end = scene.frame_start if first is None else first, scene.frame_end if last is None else last
    if not 0 < len(frames := range(start, end + 1, scene.frame_step)) <= MAX_FRAMES:
        raise AxiomError(f"A render takes 1 to {MAX_FRAMES:,} frames, and {start} to {end} is {len(frames):,}.")
    return list(frames)


def _check_scene(scene: Any) -> None:
    if not scene.camera:
        raise AxiomError("The scene has no camera to render through. frame_subject adds one.")
    if scene.render.engine not in ENGINES.values():
        raise AxiomError(f"The second Blender has no add-ons, so no {scene.render.engine}. Use Cycles or EEVEE.")
    width, height = picture_size(scene.render)
    refuse_if_heavy(Estimate(width * height, "pixels"), f"A picture of {width} by {height}")


def _remarks(scene: Any, file_format: str) -> list[str]:
    render = scene.render
    remarks = []
    if file_output_nodes():
        remarks.append("The compositor's File Output nodes are left out: only output_paths are written.")
    if render.use_multiview:
        remarks.append("Stereoscopy is left out: one view is rendered.")
    if render.engine == "CYCLES" and scene.cycles.device == "GPU" and not gpu_devices():
        remarks.append("No GPU is set up for Cycles, so it renders on the CPU.")
    if render.film_transparent and file_format in ("JPEG", "HDR", "MPEG4"):
        remarks.append("This format cannot store the transparent background.")
    return remarks


def _find(job_id: str | None) -> _Render:
    if not _renders:
        raise AxiomError("No render has been started since Blender opened. start_render starts one.")
    if job_id is not None:
        if job_id not in _renders:
            raise unknown_name_error("render", job_id, _renders)
        return _renders[job_id]
    if not (own := _own_renders()):
        raise AxiomError(f"You have started no render. For another caller's, give its job_id: {', '.join(_renders)}.")
    return own[-1]


def last_rendered_file() -> Path | None:
    """The last picture of the caller's latest finished render."""
    finished = [render for render in _own_renders() if not render.is_running() and render.state == "finished"]
    return finished[-1].targets[-1] if finished else None


def _own_renders() -> list[_Render]:
    return [_renders[name] for name in current_call().request.memory.renders if name in _renders]


@tool("reads")
def monitor_render(
    job_id: JobId = None,
    wait_seconds: Annotated[float, "wait up to this long for it to end", Between(0, 600)] = 0,
) -> Any:
    """Check on a render from start_render: whether it is running, finished, failed or cancelled, its progress in
    percent, and where its files are. Instead of asking again and again, give wait_seconds, with no other step in the
    batch."""
    render = _find(job_id)
    return _TimedWait(render, wait_seconds) if wait_seconds and render.is_running() else render.status()


@tool("writes")
def cancel_render(job_id: JobId = None) -> Json:
    """Stop or abort a render from start_render. New frames that are already finished are kept, and files that it
    would have overwritten stay as they were."""
    running = [render for render in _own_renders() if render.is_running()]
    render = running[-1] if running and job_id is None else _find(job_id)
    if render.state != "running":
        note(f"It was already {render.state}, so there was nothing to stop.")
    render.cancel()
    return render.status()
