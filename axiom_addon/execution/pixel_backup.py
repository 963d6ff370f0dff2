"""Backs up and restores images' pixels, which Blender's undo does not."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ...core.report import Changes
from ..inspection.datablocks import RENDER_IMAGES


@dataclass(frozen=True)
class _Pixels:
    size: tuple[int, int]
    is_float: bool
    values: NDArray[Any]

    @classmethod
    def of(cls, image: Any) -> "_Pixels":
        values = np.empty(len(image.pixels), "f4")
        image.pixels.foreach_get(values)
        return cls((image.size[0], image.size[1]), image.is_float, values)

    def are_in(self, image: Any) -> bool:
        return tuple(image.size) == self.size and np.array_equal(
            self.values.view("u4"), self.of(image).values.view("u4")
        )

    def put_into(self, image: Any) -> None:
        if tuple(image.size) != self.size:
            image.scale(*self.size)
        image.pixels.foreach_set(self.values)
        image.update()


def _images() -> dict[int, Any]:
    return {image.session_uid: image for image in bpy.data.images if image.type not in RENDER_IMAGES}


class PixelBackup:
    """Copies only unsaved pixels. Any other image can be loaded again from its file or its settings."""

    def __init__(self) -> None:
        images = _images()
        self.names = {uid: image.name for uid, image in images.items()}
        self._unsaved = {uid: _Pixels.of(image) for uid, image in images.items() if image.is_dirty}
        # Python reaches only the first tile of a UDIM image.
        self.partly_covered = [images[uid].name for uid in self._unsaved if len(images[uid].tiles) > 1]

    def changed(self) -> list[int]:
        """The images whose pixels are no longer what they were."""
        images = _images()

        def is_changed(uid: int) -> bool:
            if uid in self._unsaved:
                return uid not in images or not self._unsaved[uid].are_in(images[uid])
            return uid in images and images[uid].is_dirty

        return list(filter(is_changed, self.names))

    def added_to(self, changes: Changes) -> Changes:
        for uid in self.changed():
            if (label := f"Image: {self.names[uid]}") not in changes.removed:
                changes.modified.setdefault(label, []).append("pixels")
        return changes

    def restore(self) -> None:
        images = _images()
        for uid in self.changed():
            if uid not in self._unsaved:
                images[uid].reload()
            elif uid in images and images[uid].size[0]:
                self._unsaved[uid].put_into(images[uid])

    def had_unsaved_paint(self, uid: int) -> bool:
        return uid in self._unsaved

    def write_copy(self, uid: int, stem: Path) -> Path:
        """Saves the earlier pixels of an image that had unsaved paint."""
        pixels = self._unsaved[uid]
        path = stem.with_name(stem.name + (".exr" if pixels.is_float else ".png"))
        copy: Any = bpy.data.images.new("Axiom paint copy", *pixels.size, alpha=True, float_buffer=pixels.is_float)
        try:
            values = pixels.values.reshape(pixels.size[0] * pixels.size[1], -1)
            rgba = np.ones((len(values), 4), "f4")
            rgba[:, : max(values.shape[1], 3)] = values
            copy.pixels.foreach_set(rgba.ravel())
            copy.file_format = "OPEN_EXR" if pixels.is_float else "PNG"
            copy.save(filepath=str(path))
        finally:
            bpy.data.images.remove(copy)
        return path
