"""Cost estimates that several tools share. A tool declares its own with `@tool(cost=...)`."""

from typing import Any

from ....safety.workload import Estimate, estimate_of, subdivided
from ...inspection.meshes import face_count
from ...inspection.usage import subdivision_level
from .arguments import with_descendants


def one_object(**_: Any) -> list[Estimate]:
    return [estimate_of("objects", 1)]


def cost_of_copies(item: Any, count: int) -> list[Estimate]:
    family = with_descendants([item])
    return [estimate_of("objects", count * len(family)), Estimate(count * sum(map(face_count, family)))]


def cost_of_levels(item: Any, levels: float) -> list[Estimate]:
    faces = face_count(item)
    return [
        estimate_of("subdivision_level", subdivision_level(item) + levels),
        Estimate(subdivided(faces, levels) - faces),
    ]
