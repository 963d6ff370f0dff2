"""The images of exported materials."""

from collections.abc import Iterator

from .....core.delivery_targets import REAL_TIME
from ....findings.nodes import wrong_color_space
from ....findings.wording import quoted
from ....inspection.usage import texture_mb
from ....jobs.files.textures import is_available, nodes_of
from ..contents import Delivery
from ..fixes import calling, setting
from . import Flaw, rule

_NOT_ONE_PICTURE = {"TILED": "a set of UDIM tiles", "MOVIE": "a video", "SEQUENCE": "a sequence of pictures"}


@rule("unusable_texture", *REAL_TIME)
def unusable_texture(delivery: Delivery) -> Iterator[Flaw]:
    for image in delivery.images:
        if kind := _NOT_ONE_PICTURE.get(image.source):
            yield Flaw(image, f"{quoted(image)} is {kind}, and an export holds single pictures. Use one picture.")
        elif is_available(image) and not all(image.size):
            yield Flaw(image, f"Blender cannot read the file of {quoted(image)}. Replace it with a sound one.")
    for material in delivery.materials:
        for node in nodes_of(material):
            if node.type == "TEX_IMAGE" and not node.image and not node.mute:
                yield Flaw(material, f"In {quoted(material)}, {quoted(node)} has no image. Give it one, or remove it.")


@rule("color_space", *REAL_TIME)
def color_space(delivery: Delivery) -> Iterator[Flaw]:
    faults = {fault.subject: fault for material in delivery.materials for fault in wrong_color_space(material)}
    for image, fault in faults.items():
        right = "sRGB" if image.colorspace_settings.is_data else "Non-Color"
        fix = setting(f"Read it as {right}", image, "colorspace_settings.name", right)
        # Blender reloads the image, which would lose unsaved paint.
        yield Flaw(image, fault.message, None if image.is_dirty else fix)


@rule("texture_size", *REAL_TIME, fixed_at_once=10)
def texture_size(delivery: Delivery) -> Iterator[Flaw]:
    limit = delivery.limits.max_texture_size
    for image in (image for image in delivery.images if max(image.size) > limit):
        message = f"{quoted(image)} has {image.size[0]:,} by {image.size[1]:,} pixels, and the limit is {limit:,}."
        fix = calling("Use a smaller copy", "shrink_image", image_name=image.name, max_size=limit)
        yield Flaw(image, f"{message} Use a smaller copy.", None if image.source in _NOT_ONE_PICTURE else fix)


@rule("texture_memory", *REAL_TIME)
def texture_memory(delivery: Delivery) -> Iterator[Flaw]:
    if (total := sum(map(texture_mb, delivery.images))) > (limit := delivery.limits.max_texture_mb):
        message = f"The textures take {total:,.4g} MB once they are decoded, and the limit is {limit:,g}."
        largest = max(delivery.images, key=texture_mb)
        yield Flaw(largest, f"{message} Shrink those that are seen least. The largest is {quoted(largest)}.")


@rule("power_of_two", *REAL_TIME, weight="optional")
def power_of_two(delivery: Delivery) -> Iterator[Flaw]:
    for image in (image for image in delivery.images if any(side & (side - 1) for side in image.size)):
        message = f"{quoted(image)} has {image.size[0]:,} by {image.size[1]:,} pixels, which are not powers of two."
        fix = calling("Use a resized copy", "shrink_image", image_name=image.name, power_of_two=True)
        yield Flaw(image, f"{message} Resize it.", None if image.source in _NOT_ONE_PICTURE else fix)
