"""Reference pictures and renders. They are decoded here, where a damaged one cannot harm Blender."""

import base64
import io
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from ..core.errors import AxiomError
from ..core.pictures import BACKDROP, MAX_SENT_CHARACTERS, attempts
from ..core.report import Json

MAX_BYTES = 32 * 2**20
MAX_PIXELS = 16_000_000
MAX_SIDE = 8_192
_FORMATS = ("PNG", "JPEG", "WEBP", "TIFF", "BMP")
_LUMA = (0.2126, 0.7152, 0.0722)
_COMPARED_SIDE = 512


def _decode(path: Path) -> Image.Image:
    """Returns the picture upright and in RGBA. The limits are checked on its header, before any pixel is decoded."""
    limits = f"The limits are {MAX_BYTES // 2**20} MiB, {MAX_PIXELS // 10**6} million pixels and {MAX_SIDE:,} a side."
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise AxiomError(f"{path.name} has {size / 2**20:,.1f} MiB. {limits} Save a smaller copy.")
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as opened:
            if max(opened.size) > MAX_SIDE or math.prod(opened.size) > MAX_PIXELS:
                sides = f"{opened.width:,} by {opened.height:,}"
                raise AxiomError(f"{path.name} is {sides} pixels. {limits} Save a smaller copy.")
            return _as_rgba(ImageOps.exif_transpose(opened))
    except Image.DecompressionBombError:
        raise AxiomError(f"{path.name} has far too many pixels. {limits} Save a smaller copy.") from None
    except (OSError, ValueError, SyntaxError):
        raise AxiomError(f"{path.name} is damaged, or is no PNG, JPEG, WebP, TIFF or BMP picture.") from None


def _as_rgba(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I;16"):  # Pillow's conversion would clip 16-bit values.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype("u1"))
    return picture.convert("RGBA")


def encode(path: str) -> Json:
    """Returns the picture's size, and a JPEG of it for a model."""
    picture = _decode(Path(path))
    jpeg, shown = _as_jpeg(picture)
    return {"pixels": list(picture.size), "shown_pixels": list(shown), "jpeg": jpeg}


def for_model(attached: str) -> str:
    """Takes and returns base64. Blender has already read an attached picture and written it anew."""
    if len(attached) <= MAX_SENT_CHARACTERS:
        return attached
    with Image.open(io.BytesIO(base64.b64decode(attached)), formats=_FORMATS) as picture:
        return _as_jpeg(_as_rgba(picture))[0]


def _as_jpeg(picture: Image.Image) -> tuple[str, tuple[int, int]]:
    flat = Image.new("RGB", picture.size, (round(255 * BACKDROP),) * 3)
    flat.paste(picture, mask=picture)
    for side, quality in attempts(max(flat.size)):
        flat.thumbnail((side, side))
        flat.save(buffer := io.BytesIO(), "JPEG", quality=quality, optimize=True)
        if len(encoded := base64.b64encode(buffer.getvalue())) <= MAX_SENT_CHARACTERS:
            break
    return encoded.decode(), flat.size


def _statistics(picture: Image.Image) -> Json:
    """Brightness and contrast, in display values from 0 to 1. Wholly transparent pixels do not count."""
    pixels: Any = np.asarray(picture).reshape(-1, 4)
    if not len(seen := pixels[pixels[:, 3] > 0, :3]):
        raise AxiomError("The picture is wholly transparent, so there is nothing to measure.")
    luma, peaks = seen @ (np.array(_LUMA, "f4") / 255), seen.max(axis=1)
    darkest, median, brightest = np.percentile(luma, (1, 50, 99))
    figures = {
        "mean_brightness": luma.mean(),
        "median_brightness": median,
        "clipped_highlights": (peaks >= 254).mean(),
        "crushed_shadows": (peaks <= 1).mean(),
        "contrast": luma.std(),
        "tonal_range": brightest - darkest,
    }
    return {"pixels": list(picture.size), **{name: round(float(value), 4) for name, value in figures.items()}}


def measure(path: str) -> Json:
    return _statistics(_decode(Path(path)))


def compare(first: str, second: str) -> Json:
    pictures = [_decode(Path(path)) for path in (first, second)]
    before, after = map(_statistics, pictures)
    change = {name: round(after[name] - value, 4) for name, value in before.items() if name != "pixels"}
    found = {"first": before, "second": after, "change": change}
    if math.isclose(pictures[0].width / pictures[0].height, pictures[1].width / pictures[1].height, rel_tol=0.02):
        size = min((picture.size for picture in pictures), key=math.prod)
        shrink = max(1, max(size) / _COMPARED_SIDE)
        size = (max(1, round(size[0] / shrink)), max(1, round(size[1] / shrink)))
        one, other = (np.asarray(picture.convert("RGB").resize(size), "f4") for picture in pictures)
        return found | {"mean_pixel_difference": round(float(np.abs(one - other).mean()) / 255, 4)}
    return found | {"note": "Their shapes differ, so they were not compared pixel by pixel."}
