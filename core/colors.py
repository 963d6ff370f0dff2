"""Colours as people write them (sRGB) and as Blender stores them (linear)."""

import functools
import json
import re
from collections.abc import Sequence

from .errors import AxiomError, nearest
from .home import PACKAGE_ROOT

Rgba = tuple[float, float, float, float]


@functools.cache
def css_colors() -> dict[str, str]:
    names: dict[str, str] = json.loads((PACKAGE_ROOT / "data/css_colors.json").read_bytes())
    return names


def parse_color(color: str | Sequence[float]) -> Rgba:
    """Returns linear RGBA for a CSS name, "#rgb", "#rrggbb", or 3 or 4 linear floats."""
    if not isinstance(color, str):
        if len(color) not in (3, 4) or not all(0 <= value <= 1 for value in color):
            raise AxiomError(
                "A colour given as numbers has 3 or 4 linear values from 0 to 1. For 0 to 255, use #rrggbb."
            )
        return color[0], color[1], color[2], color[3] if len(color) == 4 else 1.0
    name = re.sub(r"[\s_-]", "", color[:100]).casefold()
    code = css_colors().get(name, name)
    if not re.fullmatch(r"#([0-9a-f]{3}|[0-9a-f]{6})", code):
        found = nearest(name, css_colors())
        similar = f" The nearest names: {', '.join(found)}." if found else ""
        raise AxiomError(
            f"{color[:100]!r} is not a colour. Give a CSS name, #rrggbb, or 3 or 4 linear floats.{similar}"
        )
    digits = code[1:] if len(code) == 7 else "".join(digit * 2 for digit in code[1:])
    red, green, blue = (_to_linear(byte / 255) for byte in bytes.fromhex(digits))
    return red, green, blue, 1.0


def to_hex(linear: Sequence[float]) -> str:
    return "#" + bytes(round(_to_srgb(min(1.0, max(0.0, value))) * 255) for value in linear[:3]).hex()


def _to_linear(value: float) -> float:
    return value / 12.92 if value <= 0.04045 else float(((value + 0.055) / 1.055) ** 2.4)


def _to_srgb(value: float) -> float:
    return value * 12.92 if value <= 0.0031308 else float(1.055 * value ** (1 / 2.4) - 0.055)
