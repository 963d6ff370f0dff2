"""Picture files: those that the artist attaches, and those that a step shows to a model."""

import base64
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.home import folder
from ...core.pictures import BACKDROP, MAX_SENT_CHARACTERS, MAX_SIDE_PIXELS, attempts
from ...storage.rotation import Rotation

MAX_PICTURES = 8
KEPT_PICTURES = 100
MAX_FILE_BYTES = 32 * 2**20

_rotation = Rotation("output", "look", limit=KEPT_PICTURES)


def new_picture_path() -> Path:
    path = folder("output", "look") / f"{datetime.now():%Y-%m-%d_%H-%M-%S_%f}.png"
    _rotation.keep(path.name)
    return path


def save_render_result(path: Path) -> bool:
    """Saves the picture of the artist's last render as a PNG. False if Blender holds none for this scene."""
    scene: Any = bpy.context.scene
    settings = scene.render.image_settings
    # Each of these limits the choices of the next, so they are set, and set back, in this order.
    wanted = {"media_type": "IMAGE", "file_format": "PNG", "color_mode": "RGBA", "color_depth": "8"}
    before = {name: getattr(settings, name) for name in wanted if hasattr(settings, name)}
    try:
        for name in before:
            setattr(settings, name, wanted[name])
        next(image for image in bpy.data.images if image.type == "RENDER_RESULT").save_render(str(path), scene=scene)
    except (StopIteration, RuntimeError):
        return False
    finally:
        for name, value in before.items():
            setattr(settings, name, value)
    return True


def read_pictures(paths: Sequence[Path]) -> list[str]:
    """Each picture as a small PNG, in base64."""
    if len(paths) > MAX_PICTURES:
        raise AxiomError(f"That is {len(paths)} pictures, and the limit is {MAX_PICTURES}.")
    return [_read_picture(path) for path in paths]


def _read_picture(path: Path) -> str:
    with _loaded(path) as image:
        _shrink(image, MAX_SIDE_PIXELS)
        return _encoded(image, "PNG")


def read_as_jpeg(path: Path) -> str:
    """The picture as a model gets it from a step, in base64."""
    import numpy as np  # Enabling the add-on does without it.

    with _loaded(path) as image:
        _shrink(image, MAX_SIDE_PIXELS)
        image.pixels.foreach_get((pixels := np.empty((len(image.pixels) // 4, 4), "f4")).ravel())
        if (alpha := pixels[:, 3:].copy()).min() < 1:
            pixels[:, :3], pixels[:, 3] = pixels[:, :3] * alpha + BACKDROP * (1 - alpha), 1
            image.pixels.foreach_set(pixels.ravel())
        for side, quality in attempts(max(image.size)):
            _shrink(image, side)
            if len(encoded := _encoded(image, "JPEG", quality)) <= MAX_SENT_CHARACTERS:
                break
    return encoded


@contextmanager
def _loaded(path: Path) -> Iterator[Any]:
    if not path.is_file():
        raise AxiomError(f"There is no file {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise AxiomError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MiB; save a smaller copy.")
    images: Any = bpy.data.images
    image = images.load(str(path))
    try:
        if not max(image.size) or image.source == "MOVIE":
            raise AxiomError(f"Blender cannot read {path} as a picture; save it as PNG or JPEG.")
        yield image
    finally:
        images.remove(image)


def _shrink(image: Any, longest_side: int) -> None:
    if (longest := max(image.size)) > longest_side:
        image.scale(*(max(1, side * longest_side // longest) for side in image.size))


def _encoded(image: Any, file_format: str, quality: int = 0) -> str:
    image.file_format = file_format
    with tempfile.TemporaryDirectory() as scratch:
        image.save(filepath=str(copy := Path(scratch, "picture")), quality=quality)
        return base64.b64encode(copy.read_bytes()).decode()
