"""A copy of the file from before each request that changes it, for when Blender crashes or undo runs out."""

import contextlib
import shutil
from datetime import datetime
from pathlib import Path
from typing import Any

import bpy

from ...core.home import folder
from ...core.report import Finding

KEPT_COPIES = 10
_BYTES_PER_CORNER = 30  # With its share of vertices, edges and one UV map.
_BYTES_PER_OBJECT = 2_000


class RecoveryCopy:
    """Written before the request's first step, and deleted again if the request changes nothing."""

    def __init__(self, limit_mb: int, *, is_wanted: bool = True) -> None:
        self.path: Path | None = None
        self._skipped: str | None = None
        self._is_kept = False
        self._name = Path(bpy.data.filepath).stem or "untitled"
        self._stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S_%f")
        if not is_wanted:
            return
        if (size_mb := _estimated_bytes() / 1e6) > limit_mb:
            self._skipped = (
                f"the file is about {size_mb:,.1f} MB, and the limit in Axiom's preferences is {limit_mb} MB"
            )
            return
        try:
            path = self.folder() / f"{self._name}.blend"
            bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, compress=False, check_existing=False)
            self.path = path
        except (OSError, RuntimeError) as error:
            self._skipped = str(error).strip()

    def folder(self) -> Path:
        return folder("recovery", self._stamp)

    def keep(self) -> Finding | None:
        """Marks the copy as needed. The first time, this says why there is none, if so."""
        if self._is_kept:
            return None
        self._is_kept = True
        with contextlib.suppress(OSError):
            for old in sorted(folder("recovery").iterdir())[:-KEPT_COPIES]:
                shutil.rmtree(old)
        if self._skipped:
            return Finding("no_recovery_copy", "info", self._name, f"No recovery copy was made: {self._skipped}.")
        return None

    def discard_if_unneeded(self) -> bool:
        if self.path and not self._is_kept:
            shutil.rmtree(self.path.parent, ignore_errors=True)
        return not self._is_kept


def _estimated_bytes() -> int:
    """The file on disk may be compressed, outdated or absent, so what is in memory counts too."""
    saved = Path(bpy.data.filepath)
    images: Any = bpy.data.images
    in_memory = (
        sum(max(len(mesh.loops), len(mesh.vertices)) for mesh in bpy.data.meshes if not mesh.library)
        * _BYTES_PER_CORNER
        + sum(image.packed_file.size for image in images if image.packed_file)
        + len(bpy.data.objects) * _BYTES_PER_OBJECT
    )
    return int(max(in_memory, saved.stat().st_size if saved.is_file() else 0))
