"""Loading an image in the colour space that its role needs."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.errors import AxiomError
from ....safety.workload import Estimate, estimate_of
from ...execution.call import current_call
from ..common.arguments import refuse_if_heavy
from ..common.paths import file_to_read

MAX_IMAGE_BYTES = 2**30


def find_image(given: str) -> Any:
    """`given` is the name of a loaded image, or a path."""
    images: Any = bpy.data.images
    image = images.get(given)
    return _usable(image, given) if image else open_image(file_to_read(given, MAX_IMAGE_BYTES))


def open_image(path: Path) -> Any:
    images: Any = bpy.data.images
    try:
        image = images.load(str(path), check_existing=True)
    except RuntimeError:
        raise AxiomError(f"Blender cannot read {path}.") from None
    return _usable(image, str(path))


def _usable(image: Any, shown: str) -> Any:
    if not all(image.size):
        raise AxiomError(f"{shown[-200:]} is damaged, missing, or of a kind that Blender cannot read.")
    refuse_if_heavy(Estimate(image.size[0] * image.size[1], "pixels"), f"The image {image.name}")
    current_call().ledger.spend(estimate_of("texture_size", max(image.size)), f"The image {image.name}")
    return image


def in_color_space(image: Any, *, is_color: bool, taken: Collection[Any] = ()) -> Any:
    """The image, or a copy of it if others use it in another space. Those `taken` are about to be used."""
    if image.colorspace_settings.is_data == is_color:
        if image.is_dirty:
            raise AxiomError(f"{image.name!r} needs another colour space, which would lose its unsaved paint.")
        is_in_use = image.library or image in taken or any(node.image == image for node in _image_nodes())
        image = image.copy() if is_in_use else image
        is_linear = image.filepath.lower().endswith((".exr", ".hdr"))
        image.colorspace_settings.name = ("Linear Rec.709" if is_linear else "sRGB") if is_color else "Non-Color"
    return image


def has_transparency(image: Any) -> bool:
    """A grey mask is often saved with an alpha channel that is opaque all over."""
    if image.channels < 4 or image.depth in (8, 24):
        return False
    image.pixels.foreach_get(values := np.empty(len(image.pixels), "f4"))
    return bool(values[3::4].min() < 1)


def _image_nodes() -> list[Any]:
    trees = [*bpy.data.node_groups, *(owner.node_tree for owner in (*bpy.data.materials, *bpy.data.worlds))]
    return [node for tree in trees if tree for node in tree.nodes if hasattr(node, "image")]
