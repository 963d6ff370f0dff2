"""How much the scene holds of each thing that a budget limits."""

from typing import Any

import bpy

from .datablocks import RENDER_IMAGES
from .evaluated_geometry import GeometryReader, may_instance
from .meshes import face_count


def used_images() -> list[Any]:
    return [image for image in bpy.data.images if image.users > image.use_fake_user and image.type not in RENDER_IMAGES]


def texture_mb(image: Any) -> float:
    """The image's size in memory once it is decoded, as a render holds it."""
    return float(image.size[0] * image.size[1] * (16 if image.is_float else 4) / 1e6)


def subdivision_level(item: Any) -> int:
    """Modifiers in a row multiply the faces, so their levels add up."""
    dividing = [modifier for modifier in item.modifiers if modifier.type in ("SUBSURF", "MULTIRES")]
    return sum(max(modifier.levels, modifier.render_levels) for modifier in dividing)


def measure_usage(name: str) -> float | None:
    """How much of `name` the scene holds. None for what one call spends, such as a render's samples."""
    scene: Any = bpy.context.scene
    match name:
        case "objects":
            return len(scene.objects)
        case "faces":
            return sum(map(face_count, scene.objects))
        case "instances":
            reader = GeometryReader("counts")
            return sum(reader.read(item).instances for item in scene.objects if may_instance(item))
        case "subdivision_level":
            return max(map(subdivision_level, scene.objects), default=0)
        case "texture_size":
            return max((max(image.size) for image in used_images()), default=0)
        case "texture_mb":
            return round(sum(map(texture_mb, used_images())), 3)
    return None
