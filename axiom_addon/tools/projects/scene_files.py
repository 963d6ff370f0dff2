"""The project's copies of the scene: saving one atomically, and restoring one as a step that can be undone."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.home import scratch_name
from ....storage.project import LATEST_FILE, Project
from ....storage.records import file_in, writing_to
from ...execution.call import current_call
from ...execution.newer_files import overwrite_approval
from ...execution.registry import note
from ...inspection.blend.blocks import read_datablocks
from ...inspection.blend_copy import save_own_copy
from ...inspection.context import borrowed, forget_freed_scene, window_manager
from ...inspection.datablocks import RENDER_IMAGES, data_kinds
from ...inspection.project_mark import Mark
from ...inspection.snapshot import code_of
from ..common.arguments import to_change


def ask_to_replace_latest(project: Project) -> None:
    """Gets any approval needed to overwrite the project's scene. Ask first: a refusal at the end loses the work."""
    current_call().require(overwrite_approval(file_in(project.folder, LATEST_FILE)))


def save_scene(project: Project, name: str) -> Path:
    target = file_in(project.folder, name)
    current_call().require(overwrite_approval(target))
    current_call().new_nodes.tidy()
    with writing_to(target), _scratch_beside(target) as scratch:
        with current_call().blender_time(), _with_portable_images(project.folder, target.parent), _keeping_unused():
            save_own_copy(scratch)
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        scratch.replace(target)
    return target


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    """Yields a temporary path beside `target`. The project is locked, so any older such file is from a crash."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for leftover in target.parent.glob(".*.blend.*"):
        leftover.unlink()
    scratch = Path(f"{scratch_name(target)}.blend")
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def _keeping_unused() -> Iterator[None]:
    """Gives unused data a fake user meanwhile. Blender would not save it, and a later stage may need it."""
    with ExitStack() as stack:
        for data in (*bpy.data.materials, *bpy.data.node_groups, *bpy.data.images):
            if not (data.users or data.library or _is_render(data)):
                stack.enter_context(borrowed(data, use_fake_user=True))
        yield


def _is_render(data: Any) -> bool:
    return isinstance(data, bpy.types.Image) and data.type in RENDER_IMAGES


def _image_files() -> list[tuple[Any, Path]]:
    images: Any = bpy.data.images
    local = (image for image in images if image.filepath and not image.library)
    return [(image, Path(os.path.normpath(bpy.path.abspath(image.filepath)))) for image in local]


@contextmanager
def _with_portable_images(folder: Path, destination: Path) -> Iterator[None]:
    """Gives the images inside the project relative paths meanwhile.

    Saving rebases relative paths only if the open file has a path. Otherwise they must start at `destination`.
    """
    start = Path(bpy.data.filepath).parent if bpy.data.filepath else destination
    with ExitStack() as stack:
        for image, path in _image_files():
            if path.is_relative_to(folder):
                with suppress(ValueError):  # The image is on another drive.
                    stack.enter_context(borrowed(image, filepath_raw=f"//{os.path.relpath(path, start)}"))
        yield


def mark_scene(project: Project, stages: int) -> None:
    """Records the project and the count of stages on the scene. If the project has moved, image paths follow it."""
    if (earlier := Mark.of_scene()) and earlier.id == project.id and Path(earlier.folder) != project.folder:
        for image, path in _image_files():
            if path.is_relative_to(earlier.folder):
                moved = project.folder / path.relative_to(earlier.folder)
                if moved.exists():
                    to_change(image).filepath = str(moved)
    to_change(bpy.context.scene)
    Mark(project.id, str(project.folder), stages, project.key_after(stages)).put_on_scene()


def restore_scene(project: Project, name: str) -> int:
    """Replaces everything in the open file with a saved scene, and returns the count of stages in that scene.

    The data is appended, since opening the file would clear the undo history and change the open file's path.
    """
    if not (source := file_in(project.folder, name)).is_file():
        raise AxiomError(f"{source} is missing, so the scene cannot be restored from it.")
    current_call().warn_if_newer(source)
    old_scene: Any = bpy.context.scene
    # The window has to show a scene all the while.
    bpy.data.batch_remove([data for data in _all_data() if data != old_scene])
    old_scene.name = scratch_name(source).name
    with writing_to(source), _scratch_beside(source) as scratch:
        shutil.copyfile(source, scratch)  # Blender appends nothing from the file that is open.
        scenes = _append_all(scratch, source)
    marks = {scene: mark for scene in scenes if (mark := Mark.of_scene(scene)) and mark.id == project.id}
    own = max(marks, key=lambda scene: marks[scene].stages, default=scenes[0])
    for window in window_manager().windows:
        window.scene = own
    bpy.data.scenes.remove(old_scene)
    forget_freed_scene()
    count = marks[own].stages if marks else 0
    if marks and not marks[own].fits(project):
        note("Stages have been replaced since this scene was saved, and it holds what the earlier ones did.")
        count = max(0, min(count, project.progress.in_scene))
    mark_scene(project, count)
    return count


def _all_data() -> list[Any]:
    found = (data for kind in data_kinds() for data in getattr(bpy.data, kind))
    return [data for data in found if not _is_render(data)]


def _append_all(path: Path, shown: Path) -> list[Any]:
    libraries: Any = bpy.data.libraries
    try:
        with libraries.load(str(path)) as (stored, taken):
            for kind in data_kinds():
                if hasattr(stored, kind):
                    setattr(taken, kind, list(getattr(stored, kind)))
    except OSError:
        raise AxiomError(f"Blender cannot read {shown}. It is damaged, or from a newer Blender.") from None
    bpy.data.batch_remove([library for library in libraries if Path(library.filepath).name == path.name])
    bpy.data.batch_remove([image for image in taken.images if _is_render(image)])
    if not taken.scenes:
        raise AxiomError(f"{shown} holds no scene.")
    _restore_fake_users(path)
    return list(taken.scenes)


def _restore_fake_users(path: Path) -> None:
    """Appending clears them, and the next save would then drop what nothing else uses."""
    own = [data for data in _all_data() if not data.library]
    with path.open("rb") as file:
        is_compressed = file.read(7) != b"BLENDER"
    if is_compressed:  # The user has saved it again. Its flags cannot be read, but a save keeps nothing else unused.
        kept = [data for data in own if not data.users]
    else:
        found = (stored for library, stored, _ in read_datablocks(path, {}) if not library)
        names = {stored.name for stored in found if stored.has_fake_user}
        kept = [data for data in own if code_of(data.id_type) + data.name in names]
    for data in kept:
        data.use_fake_user = True
