"""3D text."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import bpy
from mathutils import Matrix

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.registry import note, tool
from ...inspection.meshes import final_mesh, positions
from ..common.arguments import Color, Vector3
from .new_shapes import painted_and_measured, place_new, set_length
from .right_to_left import in_visual_order, is_right_to_left

_MAX_CHARACTERS = 2_000
_MAX_CHECKED_LETTERS = 40
_MAX_NAME_CHARACTERS = 20
_UNASSIGNED = "\U0010fffd"
# Scripts whose letters Blender does not shape: Devanagari to Sinhala, Tibetan and Myanmar, and Khmer.
_NEEDS_SHAPING = (range(0x900, 0xE00), range(0xF00, 0x10A0), range(0x1780, 0x1800))


@tool("changes")
def create_text(
    text: Annotated[str, "in any script; may have several lines"],
    name: str | None = None,
    size: Annotated[float, "height of a capital letter, in metres"] = 1,
    depth: Annotated[float | None, "full thickness in metres; default a tenth of size, and 0 is flat"] = None,
    location: Annotated[Vector3, "of the last line's baseline, half way through the depth, in metres"] = (0, 0, 0),
    upright: Annotated[bool, "standing, and read from the front (-Y); false lays it flat, read from above"] = True,
    rotation: Annotated[Vector3, "degrees, on top of upright"] = (0, 0, 0),
    align: Literal["LEFT", "CENTER", "RIGHT"] = "CENTER",
    bevel: Annotated[float, "metres of rounding, added around the letters"] = 0,
    color: Color | None = None,
    font_path: Annotated[str | None, "a .ttf, .otf or .woff2 file"] = None,
) -> Json:
    """Add 3D text: letters, words or numbers for a title, sign, label or logo. It already stands upright, so it
    needs no rotation for that. It stays editable text until apply_modifier or boolean turns it into a mesh."""
    text = unicodedata.normalize("NFC", "\n".join(text.splitlines()))
    if len(text) > _MAX_CHARACTERS or not (visible := _without_invisible_marks(text)).strip():
        raise AxiomError(f"create_text needs text of 1 to {_MAX_CHARACTERS:,} characters that is not blank.")
    depth = size / 10 if depth is None else depth
    if size <= 0 or not 0 <= bevel <= depth / 2:
        raise AxiomError(
            "create_text needs a size greater than 0, a depth of 0 or more, and a bevel of 0 to half the depth."
        )
    name = (name or "").strip() or " ".join(visible.split())[:_MAX_NAME_CHARACTERS].strip()
    curve: Any = bpy.data.curves.new(name, "FONT")
    if font_path is not None:
        curve.font = _load_font(font_path)
    # The marks are dropped last, since they steer how letters are ordered and joined.
    curve.body = _without_invisible_marks(in_visual_order(text))
    curve.align_x, curve.align_y = align, "BOTTOM_BASELINE"
    with _sample(curve.font) as sample:
        capital = _outline(sample, "H")
        _note_limits(sample, visible)
    set_length(curve, "size", size / (float(capital[:, 1].max(initial=0)) or 0.7), "size")
    set_length(curve, "extrude", depth / 2 - bevel, "depth")
    set_length(curve, "bevel_depth", bevel, "bevel")
    item = place_new(curve, name, location, rotation)
    if upright:
        quarter_turn = Matrix(((1, 0, 0), (0, 0, -1), (0, 1, 0)))
        item.rotation_euler = (item.rotation_euler.to_matrix() @ quarter_turn).to_euler()
    return painted_and_measured(item, color)


def _without_invisible_marks(text: str) -> str:
    """Drops the joiners, direction marks and variation selectors of pasted text. Blender draws some as letters."""
    return "".join(
        letter
        for letter in text
        if unicodedata.category(letter) != "Cf" and "VARIATION SELECTOR" not in unicodedata.name(letter, "")
    )


def _load_font(path: str) -> Any:
    file = current_call().permitted_path(path, writing=False)
    if not file.is_file():
        raise AxiomError(f"There is no font file at {str(file)[:300]!r}.")
    try:
        return bpy.data.fonts.load(str(file), check_existing=True)
    except RuntimeError:
        raise AxiomError(f"{file.name!r} is no font that Blender can read. Give a .ttf, .otf or .woff2 file.") from None


@contextmanager
def _sample(font: Any) -> Iterator[Any]:
    """Yields a temporary text object, linked to no scene, for measuring letters."""
    curve: Any = bpy.data.curves.new("Sample", "FONT")
    curve.font, curve.fill_mode, curve.resolution_u = font, "NONE", 1
    item = bpy.data.objects.new("Sample", curve)
    try:
        yield item
    finally:
        bpy.data.objects.remove(item)
        bpy.data.curves.remove(curve)


def _outline(sample: Any, letter: str) -> Any:
    sample.data.body = letter
    with final_mesh(sample, with_modifiers=False) as mesh:
        return positions(mesh)


def _note_limits(sample: Any, text: str) -> None:
    if is_right_to_left(text):
        note("Blender writes only from left to right, so the letters are stored joined and in the order they are seen.")
    if any(ord(letter) in block for letter in text for block in _NEEDS_SHAPING):
        note("Blender does not form this script's conjuncts or reorder its vowel signs, so check the spelling.")
    rare = [letter for letter in dict.fromkeys(text) if letter > "\u024f" and not letter.isspace()]
    if missing := _missing(sample, rare[:_MAX_CHECKED_LETTERS]):
        note(f"No font here has {' '.join(missing)}, so placeholders or gaps show. Give a font_path that has them.")


def _missing(sample: Any, letters: list[str]) -> list[str]:
    """Returns the letters that no font has, recognised by the placeholder that Blender draws for them.

    Blender 5 draws the same box for every missing letter. Blender 4 draws the glyph from its Last Resort font,
    or nothing, once a reset to factory settings has lost that font.
    """
    if not letters:
        return []
    outlines = {letter: _outline(sample, letter) for letter in letters}
    box = _outline(sample, _UNASSIGNED).tolist()
    missing = [letter for letter, outline in outlines.items() if outline.tolist() == box]
    utilities: Any = bpy.utils
    last_resort = Path(utilities.system_resource("DATAFILES", path="fonts"), "lastresort.woff2")
    if bpy.app.version < (5, 0) and last_resort.is_file():
        sample.data.font = font = bpy.data.fonts.load(str(last_resort))
        missing += [letter for letter, own in outlines.items() if 0 < len(own) == len(_outline(sample, letter))]
        bpy.data.fonts.remove(font)
    return list(dict.fromkeys(missing))
