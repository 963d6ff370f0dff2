"""Reading the scene and its objects."""

from typing import Annotated, Any

from ....core.report import Json
from ...execution.registry import tool
from ...execution.schema import Between
from ...inspection.description import describe_object
from ...inspection.ranking import Order
from ...inspection.summary import describe_scene
from ..common.arguments import check_object_type, find_object


@tool("reads", core=True)
def get_scene(
    type: Annotated[str | None, "only this object type, such as MESH or LIGHT"] = None,
    name_contains: str | None = None,
    sort_by: Annotated[Order | None, "most first; height is that of the top; screen_cost is faces per pixel"] = None,
    offset: Annotated[int, Between(0, 10_000_000)] = 0,
    limit: Annotated[int | None, Between(1, 100)] = None,
) -> Json:
    """Summarise the scene: the mode, the selection and a page of its objects, in metres. Sort to find the highest,
    the largest or the heaviest of any number of objects."""
    kind = check_object_type(type) if type else None
    part = (name_contains or "").casefold()

    def keep(item: Any) -> bool:
        return (not kind or item.type == kind) and part in item.name.casefold()

    return describe_scene(keep if kind or part else None, sort_by, offset, limit)


@tool("reads", core=True)
def get_object(object_name: str) -> Json:
    """Measure one object: transform, world bounds, mesh figures, rendered colours, modifiers and animation."""
    return describe_object(find_object(object_name))
