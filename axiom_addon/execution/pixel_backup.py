"""Backs up and restores images' pixels, which Blender's undo does not."""

import zlib
from collections.abc import Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Changes
from ...storage import crashes
from ..inspection.blend_copy import can_be_recovered
from ..inspection.datablocks import RENDER_IMAGES
from ..inspection.pixels import PAINT_ERRORS, Pixels


def _images() -> dict[int, Any]:
    return {image.session_uid: image for image in bpy.data.images if image.type not in RENDER_IMAGES}


def _checksum(image: Any) -> int:
    return zlib.crc32(Pixels.of(image).values.data)


def painted_since(left: dict[int, int | None]) -> list[str]:
    """The names of the images whose paint differs from what `PixelBackup.left_unsaved` gave."""
    return [
        image.name
        for uid, image in _images().items()
        if (image.is_dirty and uid not in left) or (left.get(uid) is not None and left[uid] != _checksum(image))
    ]


class PixelBackup:
    """Copies only unsaved pixels. Any other image can be loaded again from its file or its settings."""

    def __init__(self) -> None:
        images = _images()
        self.names = {uid: image.name for uid, image in images.items()}
        self.unsaved = {uid: Pixels.of(image) for uid, image in images.items() if image.is_dirty}
        self._packed = {uid for uid, image in images.items() if image.packed_file}
        self._repacked: set[int] = set()
        # Python reaches only the first tile of a UDIM image.
        self.partly_covered = [images[uid].name for uid in self.unsaved if len(images[uid].tiles) > 1]

    def note_differences(self, paths: Iterable[tuple[Any, ...]]) -> None:
        """An image that was painted and then packed again no longer counts as unsaved, but has other pixels."""
        self._repacked |= {path[0] for path in paths if path[1:2] == ("packed_file",)} & self._packed

    def changed(self) -> list[int]:
        """The images whose pixels are no longer what they were."""
        images = _images()

        def is_changed(uid: int) -> bool:
            if uid in self.unsaved:
                return uid not in images or not self.unsaved[uid].are_in(images[uid])
            return uid in images and (images[uid].is_dirty or uid in self._repacked)

        return list(filter(is_changed, self.names))

    def left_unsaved(self, changed: Container[int]) -> dict[int, int | None]:
        """The images that have unsaved paint now, with a checksum for each that is new or `changed`.

        Reading pixels is slow, and the paint on the others outlasts a rewind.
        """
        return {
            uid: _checksum(image) if uid in changed or uid not in self.names else None
            for uid, image in _images().items()
            if image.is_dirty
        }

    def added_to(self, changes: Changes) -> Changes:
        for uid in self.changed():
            if (label := f"Image: {self.names[uid]}") not in changes.removed:
                changes.modified.setdefault(label, []).append("pixels")
        return changes

    def restore(self) -> None:
        images = _images()
        for uid in self.changed():
            if uid not in self.unsaved:
                images[uid].reload()
            elif uid in images and images[uid].size[0]:
                self.unsaved[uid].put_into(images[uid])
        self._repacked.clear()

    def keep_for_crash(self) -> None:
        """Stores the unsaved paint beside the last good copy, which lacks it. What is there already is not written."""
        if not can_be_recovered():
            return
        with suppress(OSError, AxiomError):  # A full disk must not fail the step.
            place, wanted = crashes.working_folder(), {}
            for uid, pixels in self.unsaved.items():
                content = zlib.crc32(pixels.values.data, zlib.crc32((name := self.names[uid]).encode()))
                wanted[place / f"{crashes.PAINT}-{content:08x}.npz"] = name, pixels
            for path in (path for path in wanted if not path.exists()):
                name, pixels = wanted[path]
                pixels.save(path, name, crashes.FORMAT_VERSION)
            for path in set(place.glob(f"{crashes.PAINT}-*")) - wanted.keys():
                path.unlink()

    def had_unsaved_paint(self, uid: int) -> bool:
        return uid in self.unsaved

    def write_copy(self, uid: int, stem: Path) -> Path:
        """Saves the earlier pixels of an image that had unsaved paint."""
        return self.unsaved[uid].write_picture(stem)


def restore_paint_from(place: Path) -> None:
    """Puts what `keep_for_crash` stored into the images of the recovered scene."""
    for path in place.glob(f"{crashes.PAINT}-*.npz"):
        # The crash may have cut the file short, or the image's own file may be gone.
        with suppress(*PAINT_ERRORS):
            name, pixels = Pixels.load(path)
            pixels.put_into(bpy.data.images[name])


def write_pictures_in(place: Path) -> None:
    """Saves what `keep_for_crash` stored as pictures too, which Blender can open without Axiom."""
    for path in list(place.glob(f"{crashes.PAINT}-*.npz")):
        with suppress(*PAINT_ERRORS):
            name, pixels = Pixels.load(path)
            pixels.write_picture(path.with_name(f"{path.stem}-{bpy.path.clean_name(name)}"))
