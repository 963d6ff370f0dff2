"""Building a model from primitives that are placed relative to each other."""

import math
from collections import defaultdict
from typing import Annotated, Any, NotRequired, TypedDict

from mathutils import Matrix, Vector

from ....core.colors import Rgba, parse_color
from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.registry import tool
from ...execution.schema import Between
from ...inspection.description import some_names
from ...inspection.space import extent
from ..common.arguments import Axis, Color, Vector3, unknown_name_error
from ..common.copying import place_with_copies
from ..common.editing import bounds, in_units, new_group
from ..common.relations import Arrangement, Relation, Spot, motions
from ..materials.color import paint_objects
from .creation import Primitive, new_primitive

MAX_PARTS = 2_000
_MAX_DESCRIBED = 30


class PartSpec(TypedDict):
    name: Annotated[str, "the whole's name is put in front, and copies end in .001, .002"]
    size: Annotated[Vector3, "full X, Y and Z extent in metres, before any rotation"]
    type: NotRequired[Annotated[Primitive, "default CUBE"]]
    rotation: NotRequired[Annotated[Vector3, "degrees"]]
    color: NotRequired[Color]
    relation: NotRequired[Relation]
    target: NotRequired[Annotated[str, "an earlier part, with all its copies; default the first"]]
    at: NotRequired[Spot]
    inset: NotRequired[Annotated[float, "metres in from the edges"]]
    gap: NotRequired[Annotated[float, "below 0 sinks it in"]]
    offset: NotRequired[Annotated[Vector3, "a further shift; with no relation, its centre from the first part's"]]
    count: NotRequired[Annotated[int, "spread this many from end to end of the target", Between(1, 200)]]
    along: NotRequired[Annotated[Axis, "the axis for count"]]


@tool("changes")
def model_from_scratch(
    name: str,
    parts: list[PartSpec],
    location: Annotated[Vector3, "of the middle of its base"] = (0, 0, 0),
    rotation: Annotated[Vector3, "degrees"] = (0, 0, 0),
    color: Annotated[Color | None, "for parts that have none"] = None,
) -> Json:
    """Build furniture, a prop, a vehicle, a house or a simple figure from boxes, cylinders, spheres and cones, saying
    only how each part meets an earlier one, so that they touch. A table: [{"name": "Top", "size": [1.4, 0.8, 0.04]},
    {"name": "Leg", "size": [0.06, 0.06, 0.71], "relation": "UNDER", "at": "CORNERS", "inset": 0.05}]. A backrest is
    ON the seat at BACK; wheels are LEFT_AND_RIGHT at BOTTOM_CORNERS; shelves are RIGHT of a side with count 5 along
    Z. Build it with its front to -Y. The parts become children of one empty, `name`, which stands on `location`."""
    if not (parts and name.strip()):
        raise AxiomError("model_from_scratch needs a name and at least one part.")
    built: dict[str, list[Any]] = {}
    for part in parts:
        current_call().deadline.check()
        try:
            if part["name"] in built:
                raise AxiomError("Two parts have this name.")
            built[part["name"]] = _build(f"{name.strip()} {part['name']}", part, built)
        except AxiomError as error:
            raise AxiomError(f"Part {part['name'][:100]!r}: {error}") from None
        if sum(map(len, built.values())) > MAX_PARTS:
            raise AxiomError(f"That makes more than {MAX_PARTS:,} parts. Build it in pieces.")
    items = [item for copies in built.values() for item in copies]
    group = new_group(name.strip(), *bounds(items))
    for item in items:
        item.parent = group
        item.location -= group.location
    group.location, group.rotation_euler = in_units(location), [math.radians(angle) for angle in rotation]
    by_color: dict[Rgba, list[Any]] = defaultdict(list)
    for part in parts:
        if (given := part.get("color", color)) is not None:
            by_color[parse_color(given)] += built[part["name"]]
    for rgba, painted in by_color.items():
        paint_objects(painted, rgba, painted[0].name)
    names = {key: some_names(copies, 4) for key, copies in list(built.items())[:_MAX_DESCRIBED]}
    return {"name": group.name, **extent(*bounds(items)), "parts": names}


def _build(name: str, part: PartSpec, built: dict[str, list[Any]]) -> list[Any]:
    kind = part.get("type", "CUBE")
    lengths = part["size"][:2] if kind in ("PLANE", "GRID") else part["size"]
    if kind == "EMPTY" or min(lengths) <= 0:
        raise AxiomError("It needs a type with a surface, and a size greater than 0 along each axis.")
    item = new_primitive(kind, name, max(part["size"][:2]), list(part["size"]))
    item.rotation_euler = [math.radians(angle) for angle in part.get("rotation", (0, 0, 0))]
    offset = part.get("offset", (0, 0, 0))
    if not part.keys() & {"relation", "target", "at", "count"}:
        if built and "offset" not in part:
            raise AxiomError("Say where it goes: a relation to an earlier part, or an offset.")
        item.location = in_units(offset)
        return [item]
    target_name = part.get("target", next(iter(built), ""))
    if (target := built.get(target_name)) is None:
        raise unknown_name_error("earlier part", target_name, built)
    arrangement = Arrangement(
        part.get("relation", "ON"), part.get("at", "CENTER"), part.get("gap", 0), part.get("inset", 0), offset
    )
    places = [step @ place for place in motions([item], target, arrangement) for step in _spread(item, target, part)]
    return place_with_copies([item], places)


def _spread(item: Any, target: list[Any], part: PartSpec) -> list[Any]:
    """Returns the translations, from the target's middle, that spread a part's copies from end to end of it."""
    if (count := part.get("count", 1)) == 1:
        return [Matrix()]
    if "along" not in part:
        raise AxiomError("count needs along: X, Y or Z.")
    axis = "XYZ".index(part["along"])
    (low, high), (own_low, own_high) = bounds(target), bounds([item])
    room = (high - low - (own_high - own_low))[axis] - 2 * in_units(part.get("inset", 0))
    if room <= 0:
        raise AxiomError(f"Its target leaves no room to spread it along {part['along']}.")
    direction = Vector([index == axis for index in range(3)])
    return [Matrix.Translation(direction * room * (number / (count - 1) - 0.5)) for number in range(count)]
