"""Placing and aligning objects relative to each other, without coordinates."""

from typing import Annotated, Any, Literal

from mathutils import Matrix, Vector

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import free, tool
from ...inspection.description import some_names
from ...inspection.geometry import has_geometry
from ...inspection.space import extent
from ..common.arguments import Axis, Vector3, find_object, find_object_to_change, objects_to_change, with_descendants
from ..common.copying import place_with_copies
from ..common.editing import bounds, in_units
from ..common.moving import families, move, outermost, warn_of_rigs_left_behind
from ..common.relations import Arrangement, Relation, Spot, motions

_MAX_DESCRIBED = 12


@tool("changes", cost=free)
def place_object(
    object_name: str,
    target_object_name: Annotated[str | None, "with none, it is stood on the ground"] = None,
    relation: Relation = "ON",
    at: Spot | None = None,
    gap: Annotated[float, "metres between them; below 0 sinks it in"] = 0,
    inset: Annotated[float, "metres in from the edges"] = 0,
    offset: Annotated[Vector3, "a further shift, in metres"] = (0, 0, 0),
    face_target: Annotated[bool, "turn its front (-Y) to the target, as a chair's to a table"] = False,
) -> Json:
    """Put an object on top of, under, beside, behind or inside another so that they touch, by their real size and
    shape, or stand it on the ground. Its children come along. It is centred, and things beside or inside stand level
    with the target's bottom, unless `at` says otherwise. UNDER at CORNERS makes four legs from one, and
    LEFT_AND_RIGHT makes a pair."""
    item = find_object_to_change(object_name)
    family = with_descendants([item])
    if target_object_name is None:
        if (relation, at, face_target) != ("ON", None, False):
            raise AxiomError("relation, at and face_target need target_object_name.")
        lift = Vector((0, 0, in_units(gap) - bounds(family)[0].z))
        places = [Matrix.Translation(lift + in_units(offset))]
    else:
        is_stacked = relation in ("ON", "UNDER")
        spot = at or ("CENTER" if is_stacked else "BOTTOM")
        arrangement = Arrangement(relation, spot, gap, inset, offset, face_target, touches=is_stacked)
        places = motions(family, _target_parts(target_object_name, family, is_stacked), arrangement)
    items = place_with_copies(family, places)
    warn_of_rigs_left_behind([item])
    measured = _measured(items)
    return measured[0] if len(items) == 1 else {"objects": measured}


def _target_parts(name: str, moved: list[Any], is_stacked: bool) -> list[Any]:
    if (target := find_object(name)) in moved:
        raise AxiomError(f"{name!r} moves with {moved[0].name!r}, so it cannot be its target.")
    # Ignore the target's children: a cup goes on the table top, not on the vase parented to it.
    if is_stacked and has_geometry(target):
        return [target]
    excluded = set(moved)
    return [part for part in with_descendants([target]) if part not in excluded]


def _measured(items: list[Any]) -> list[Json]:
    return [{"name": group[0].name, **extent(*bounds(group))} for group in families(items[:_MAX_DESCRIBED])]


@tool("changes", cost=free)
def align_objects(
    axis: Axis,
    object_names: list[str] | None = None,
    side: Annotated[Literal["MIN", "CENTER", "MAX"], "MIN on Z is their bottoms"] = "CENTER",
    target_object_name: Annotated[str | None, "to line up with; default the first"] = None,
    position: Annotated[float | None, "instead, a coordinate to line up with"] = None,
    distribute: Annotated[bool, "instead, make the gaps between them equal, keeping the outer two"] = False,
    gap: Annotated[float | None, "instead, put them in a row or stack this many metres apart"] = None,
) -> Json:
    """Line up the sides or centres of several objects along one axis, so that they are level or flush, or space them
    out evenly. It goes by real bounds, not origins. With no names, it takes the selection."""
    target = position if target_object_name is None else target_object_name
    items, along = outermost(objects_to_change(object_names)), "XYZ".index(axis)
    spans = {group[0]: [corner[along] for corner in bounds(group)] for group in families(items)}
    fewest = 2 if target is None else 1
    if distribute and gap is None:
        fewest = 3
    if len(items) < fewest:
        raise AxiomError(
            f"That needs more objects than {', '.join(some_names(items))}. Children go with their parents."
        )
    if distribute or gap is not None:
        shifts = _spread(spans, None if gap is None else in_units(gap))
    else:
        part = {"MIN": 0, "CENTER": 0.5, "MAX": 1}[side]
        if isinstance(target, str):
            low, high = (corner[along] for corner in bounds(with_descendants([find_object(target)])))
        else:
            low, high = spans[items[0]] if target is None else [in_units(target)] * 2
        line = low + part * (high - low)
        shifts = {item: line - (low + part * (high - low)) for item, (low, high) in spans.items()}
    for item, shift in shifts.items():
        move(item, Matrix.Translation([shift if index == along else 0 for index in range(3)]))
    warn_of_rigs_left_behind([item for item, shift in shifts.items() if shift])
    return {"count": len(items), "objects": _measured(items)}


def _spread(spans: dict[Any, list[float]], gap: float | None) -> dict[Any, float]:
    order = sorted(spans, key=lambda item: sum(spans[item]))
    edge, shifts = spans[order[0]][0], {}
    if gap is None:
        gap = (spans[order[-1]][1] - edge - sum(high - low for low, high in spans.values())) / (len(order) - 1)
    for item in order:
        low, high = spans[item]
        shifts[item] = edge - low
        edge += high - low + gap
    return shifts
