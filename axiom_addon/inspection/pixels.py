"""Pictures as arrays of RGBA rows, bottom row first, as Blender keeps them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import bpy
import numpy as np

from .arrays import Array

_GUTTER_PIXELS = 2
# From stored paint that is damaged, or from an image that has no pixels to replace.
PAINT_ERRORS = (BadZipFile, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


@dataclass(frozen=True)
class Pixels:
    size: tuple[int, int]
    is_float: bool
    values: Array

    @classmethod
    def of(cls, image: Any) -> "Pixels":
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

    @property
    def stored_bytes(self) -> int:
        return int(self.values.nbytes if self.is_float else self.values.size)

    def save(self, path: Path, name: str, version: int) -> None:
        values = self.values if self.is_float else (self.values * 255).round().astype("u1")
        np.savez(path, version=version, name=name.encode(), size=self.size, values=values)

    @classmethod
    def load(cls, path: Path) -> tuple[str, "Pixels"]:
        with np.load(path) as stored:
            values, name = stored["values"], stored["name"].item().decode()
            is_float = values.dtype != "u1"
            return name, cls(tuple(stored["size"].tolist()), is_float, values if is_float else values / np.float32(255))

    def write_picture(self, stem: Path) -> Path:
        path = stem.with_name(stem.name + (".exr" if self.is_float else ".png"))
        copy: Any = bpy.data.images.new("Axiom paint copy", *self.size, alpha=True, float_buffer=self.is_float)
        try:
            values = self.values.reshape(self.size[0] * self.size[1], -1)
            rgba = np.ones((len(values), 4), "f4")
            rgba[:, : max(values.shape[1], 3)] = values
            copy.pixels.foreach_set(rgba.ravel())
            copy.file_format = "OPEN_EXR" if self.is_float else "PNG"
            copy.save(filepath=str(path))
        finally:
            bpy.data.images.remove(copy)
        return path


def read_pixels(path: Path) -> Array:
    images: Any = bpy.data.images
    image = images.load(str(path))
    try:
        values = np.empty(len(image.pixels), "f4")
        image.pixels.foreach_get(values)
        return values.reshape(image.size[1], image.size[0], -1)
    finally:
        images.remove(image)


def write_png(path: Path, pixels: Array) -> None:
    images: Any = bpy.data.images
    image = images.new("Axiom picture", pixels.shape[1], pixels.shape[0], alpha=bool(pixels[..., 3].min() < 1))
    try:
        image.pixels.foreach_set(pixels.astype("f4").ravel())
        image.file_format = "PNG"
        image.save(filepath=str(path))
    finally:
        images.remove(image)


def tiled(tiles: list[Array]) -> Array:
    """A nearly square sheet, in reading order."""
    columns = math.ceil(math.sqrt(len(tiles)))
    rows = math.ceil(len(tiles) / columns)
    height, width = (side + _GUTTER_PIXELS for side in tiles[0].shape[:2])
    sheet = np.ones((rows * height, columns * width, 4), "f4")
    for number, tile in enumerate(tiles):
        bottom, left = (rows - 1 - number // columns) * height, number % columns * width
        sheet[bottom : bottom + tile.shape[0], left : left + tile.shape[1], :3] = tile[..., :3]
    return sheet[:-_GUTTER_PIXELS, :-_GUTTER_PIXELS]
