"""Saving a copy of the open file."""

import io
import itertools
import os
import shutil
import time
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...storage import crashes
from .arrays import read_all
from .blend.blocks import set_autopack, set_original_path
from .context import borrowed
from .datablocks import RENDER_IMAGES, all_kinds

_numbers = itertools.count()


def save_copy(path: Path, *, is_last: bool = False) -> list[str]:
    """Saves a copy for the user, with unsaved paint packed. Returns a warning for each image whose paint it lacks.

    The open file keeps its path, and its unsaved state unless this `is_last` use of it.
    Raises RuntimeError if Blender cannot write the copy.
    """
    images: Any = bpy.data.images
    lost = []
    with ExitStack() as stack:
        for image in [image for image in images if image.is_dirty and image.type not in RENDER_IMAGES]:
            name, is_kept = image.name, False
            # Python reaches only the first tile of a UDIM image.
            if not (image.library or image.source in ("SEQUENCE", "MOVIE")) and (is_last or len(image.tiles) == 1):
                with suppress(RuntimeError, TypeError):  # Its file is gone, so a copy of it has no pixels.
                    packed = image if is_last else stack.enter_context(_standing_in_for(image))
                    packed.use_fake_user |= not packed.users
                    packed.pack()
                    is_kept = bool(packed.packed_file) and not packed.is_dirty
            if not is_kept:
                lost.append(f"The new pixels of {name} are not in the saved file.")
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, check_existing=False)
    return lost


@contextmanager
def _standing_in_for(image: Any) -> Iterator[Any]:
    """Puts a copy in the image's place. Packing the image itself would make Blender take the paint for saved."""
    copy, name, has_fake_user = image.copy(), image.name, image.use_fake_user
    try:
        copy.scale(*image.size)  # A copy starts from the file.
        image.pixels.foreach_get(pixels := np.empty(len(image.pixels), "f4"))
        copy.pixels.foreach_set(pixels)
        image.user_remap(copy)
        image.name, image.use_fake_user = "Axiom original", False
        copy.name, copy.use_fake_user = name, has_fake_user
        # Saving remaps paths, and a later undo would then load the image again, without its paint.
        with borrowed(image, filepath_raw=""):
            yield copy
    finally:
        copy.user_remap(image)
        bpy.data.images.remove(copy)
        image.name, image.use_fake_user = name, has_fake_user


def save_own_copy(path: Path, *, keeps_paths: bool = False) -> None:
    """Like `save_copy`, but quick, with the datablocks that nothing uses, and unnoticed by other add-ons.

    With `keeps_paths`, relative paths stay as they are, and so no longer lead anywhere from the copy's own folder.
    """
    preferences: Any = bpy.context.preferences
    with (
        _unused_data_kept(),
        _without_save_handlers(),
        borrowed(preferences.filepaths, file_preview_type="NONE"),
        borrowed(bpy.data, use_autopack=False),  # Or the save would pack images, which changes the open file.
        redirect_stdout(io.StringIO()),
    ):
        bpy.ops.wm.save_as_mainfile(
            filepath=str(path), copy=True, check_existing=False, compress=False, relative_remap=not keeps_paths
        )
    if bpy.data.use_autopack:
        set_autopack(path)


@contextmanager
def _unused_data_kept() -> Iterator[None]:
    unused: list[Any] = []
    for items in (getattr(bpy.data, kind) for kind in all_kinds()):
        if len(items) and not np.all(users := read_all(items, "users", "i4").ravel()):
            unused += itertools.compress(items, users == 0)
    for item in unused:
        item.use_extra_user = True
    try:
        yield
    finally:
        for item in unused:
            item.use_extra_user = False


@contextmanager
def _without_save_handlers() -> Iterator[None]:
    """An add-on that makes a backup or a new version at each save must not do so at each step."""
    lists = bpy.app.handlers
    suspended = [(handlers, list(handlers)) for handlers in (lists.save_pre, lists.save_post, lists.save_post_fail)]
    for handlers, _ in suspended:
        handlers.clear()
    try:
        yield
    finally:
        for handlers, functions in suspended:
            handlers[:] = functions


def can_be_recovered() -> bool:
    """Whether anything would offer this Blender's scene after a crash: a panel, or a command that watches it."""
    return bool(crashes.supervised_folder or not bpy.app.background)


class WorkingCopy:
    """A copy of the open file as it is now, which stays on the disk while this object lives."""

    # The copy that a crash would leave behind.
    last_good: "WorkingCopy | None" = None

    def __init__(self, *, is_recoverable: bool) -> None:
        """Only a copy that `is_recoverable` can be opened again, or be marked as good."""
        self.original = bpy.data.filepath
        # So that the copies of two processes sort by age, even where the clock is coarse.
        self._stamp = f"{time.time_ns():020}-{next(_numbers):09}"
        # If one disk is full or read-only, the other may do.
        places = [lambda: Path(bpy.app.tempdir), crashes.working_folder]
        for find_folder in reversed(places) if is_recoverable and can_be_recovered() else places:
            try:
                self.path = find_folder() / f"copy-{self._stamp}.blend"
                save_own_copy(self.path, keeps_paths=True)
                break
            except (OSError, RuntimeError, AxiomError) as error:
                cause = str(error).removeprefix("Error: ").strip()
        else:
            raise AxiomError(f"Axiom saves a copy of the file to see what a step changes, and could not: {cause}")
        self.size = self.path.stat().st_size
        self._removal = weakref.finalize(self, _remove, self.path)
        if is_recoverable:
            set_original_path(self.path, self.original)

    def mark_as_good(self) -> "WorkingCopy":
        """Makes this the copy that a crash comes back to."""
        with suppress(OSError):
            self.path = self.path.replace(self.path.with_name(f"{crashes.SCENE}-{self._stamp}.blend"))
            self._removal.detach()
            self._removal = weakref.finalize(self, _remove, self.path)
        WorkingCopy.last_good = self
        return self

    def duplicate(self, path: Path) -> None:
        try:
            os.link(self.path, path)
        except OSError:  # Another disk, or one without hard links.
            shutil.copyfile(self.path, path)


def open_as_original(path: Path, original: str, *, runs_scripts: bool) -> None:
    """Opens a recoverable working copy under the name of the file that it is of, so that its relative paths hold."""
    if original:
        bpy.ops.wm.recover_auto_save(filepath=str(path), use_scripts=runs_scripts)
    else:
        bpy.ops.wm.read_homefile(filepath=str(path))


def _remove(path: Path) -> None:
    with suppress(OSError):  # Windows refuses while a second Blender reads it. It then goes with its folder.
        path.unlink()
