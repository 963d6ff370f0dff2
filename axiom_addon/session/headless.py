"""Opening, saving and picturing the scene for the command line."""

import os
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import NoReturn

import bpy

from ...core.errors import AxiomError
from ...core.versioned_json import reading
from ...storage import crashes
from ...storage.rotation import release_claims
from ..execution import second_blender
from ..execution.newer_files import newer_blender_of
from ..execution.pixel_backup import restore_paint_from
from ..inspection.blend.blocks import original_path_of
from ..inspection.blend_copy import open_as_original, save_copy
from ..jobs.job import Job
from ..jobs.rendering import previews
from ..worker_link.connection import worker

_PREVIEW_SECONDS = 3_600


def blender_version() -> str:
    return str(bpy.app.version_string)


def open_scene(blend: Path | None) -> None:
    """Opens the file. With None, keeps the factory scene that a new process starts with.

    If this command's earlier Blender has died, this opens the scene from its last good step instead.
    """
    if last_good := crashes.supervised_folder and crashes.last_scene_in(crashes.supervised_folder):
        open_as_original(last_good, original_path_of(last_good), runs_scripts=False)
        restore_paint_from(last_good.parent)
        return
    crashes.note_unchanged(True)
    if blend is None:
        return
    if not blend.is_file():
        raise AxiomError(f"There is no file {blend}.")
    try:
        bpy.ops.wm.open_mainfile(filepath=str(blend), use_scripts=False)
    except RuntimeError as error:
        cause = _cause(error).rpartition(f"{blend}': ")[2].rstrip(".")  # Blender repeats the path.
        message = f"Blender cannot open {blend}: {cause}."
        if newer := newer_blender_of(blend):
            message += f" It is from {newer}, and this is Blender {blender_version()}."
        raise AxiomError(message) from None


def check_writable(path: Path) -> None:
    """Raises AxiomError unless the path can be written. Call it first, since failing afterwards would lose the work."""
    if path.is_dir():
        raise AxiomError(f"{path} is a folder. Give a file's name.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise AxiomError(f"Cannot write {path}: {error.strerror}.") from None
    if not os.access(path.parent, os.W_OK):
        raise AxiomError(f"Cannot write {path}: its folder is read-only.")


def check_picture(path: Path) -> None:
    """Raises AxiomError if a render at this path would replace anything but a PNG picture."""
    start = b""
    if path.is_file():
        with reading(path), path.open("rb") as file:
            start = file.read(4)
    if start not in (b"", b"\x89PNG") or path.suffix.lower() == ".blend":
        raise AxiomError(f"{path} is not a PNG file, so nothing was done. --render takes the name of a picture.")


def save_scene(path: Path) -> list[str]:
    """For the end of a command. Returns warnings."""
    try:
        return save_copy(path, is_last=True)
    except RuntimeError as error:
        raise AxiomError(f"Blender cannot save {path}: {_cause(error)}") from None


def render_preview(path: Path, pixels: int = 640, samples: int = 24, view: str = "PREVIEW") -> None:
    """Saves a small render, by default through the scene's camera."""
    task = partial(previews.render_preview, view=view, pixels=pixels, samples=samples)
    try:
        Job(task, lambda _, folder: shutil.move(folder / "picture.png", path), _PREVIEW_SECONDS).result()
    except (AxiomError, OSError) as error:
        raise AxiomError(f"Blender cannot render {path}: {error}") from None


def exit_process(status: int) -> NoReturn:
    """Ends a process that has loaded the bpy module, without Python's own shutdown, in which bpy 4.2 often crashes."""
    second_blender.close()
    worker.close_and_wait()
    release_claims()
    # Check the name, since Blender falls back on the system's own temporary folder if it cannot make one.
    if (scratch := Path(bpy.app.tempdir)).name.startswith("blender_"):
        shutil.rmtree(scratch, ignore_errors=True)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _cause(error: RuntimeError) -> str:
    return str(error).removeprefix("Error: ").strip()
