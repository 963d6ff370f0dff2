"""Finding the objects, textures and unused data that make a file heavy."""

import heapq
from collections import defaultdict
from typing import Annotated

import bpy

from ....core.report import Json
from ...execution.registry import tool
from ...execution.schema import Between
from ...findings.nodes import is_missing
from ...inspection.credits import credits_in_file
from ...inspection.description import some_names
from ...inspection.ranking import Ranking
from ...inspection.space import evaluate
from ...inspection.summary import ranked_faces
from ...inspection.usage import subdivision_level, texture_mb, used_images
from .limits import get_scene_budget

_KINDS_THAT_PILE_UP = ("meshes", "materials", "images", "node_groups", "actions", "worlds")


@tool("reads")
def audit_scene_resources(limit: Annotated[int, "entries in each list", Between(1, 100)] = 5) -> Json:
    """Find out why a file is heavy or slow: the objects with the most faces, the largest textures, images that are
    missing or loaded twice, unused data, and the source and licence of each asset. It changes nothing."""
    budget = get_scene_budget()
    evaluate()
    ranking, images = Ranking(), used_images()
    heaviest = [row for row in ranking.ordered(ranking.solid_rows, "faces")[:limit].tolist() if ranking.faces[row]]
    by_file = defaultdict(list)
    for image in (image for image in images if image.source == "FILE" and not image.packed_file):
        by_file[bpy.path.abspath(image.filepath, library=image.library)].append(image.name)
    unused = {kind: [item for item in getattr(bpy.data, kind) if not item.users] for kind in _KINDS_THAT_PILE_UP}
    return budget | {
        "heaviest_objects": [
            {"name": item.name, **ranked_faces(ranking, row), "subdivision_level": subdivision_level(item)}
            for row, item in ((row, ranking.items[row]) for row in heaviest)
        ],
        "largest_textures": [
            {"name": image.name, "pixels": list(image.size), "mb": round(texture_mb(image), 3)}
            for image in heapq.nlargest(limit, images, texture_mb)
        ],
        "missing_images": some_names(list(filter(is_missing, images)), limit),
        "images_loaded_twice": [names for names in by_file.values() if len(names) > 1][:limit],
        "unused": {kind: some_names(items, limit) for kind, items in unused.items() if items},
        "assets": credits_in_file(),
    }
