"""Reading the scene and its objects."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.call import current_call
from ...execution.modes import Mode
from ...execution.registry import note, tool
from ...execution.schema import Between
from ...inspection.description import describe_object
from ...inspection.details.actions import actions_part
from ...inspection.details.bones import bones_part
from ...inspection.details.collection_tree import collections_part
from ...inspection.details.deformation import shape_keys_part, vertex_groups_part
from ...inspection.details.file_parts import scenes_part, texts_part
from ...inspection.details.libraries import libraries_part
from ...inspection.details.object_animation import animation_part
from ...inspection.details.object_parts import materials_part, properties_part, relations_part
from ...inspection.details.paging import Part, Rows, few_fields, page_of
from ...inspection.details.scene_settings import settings_part
from ...inspection.details.selection import selection_part
from ...inspection.details.sequencer import sequencer_part
from ...inspection.details.stacks import constraints_part, describe_entry
from ...inspection.instructions import all_instructions, in_force
from ...inspection.ranking import Order
from ...inspection.reports import latest_reports
from ...inspection.space import evaluate
from ...inspection.summary import describe_scene
from ...inspection.values import present
from ..common.arguments import check_object_type, find_object
from ..nodes.interface import read_modifier_input, valued_inputs
from ..nodes.reading import get_node_tree
from .editors import editors_part

_NODES_ON_A_PAGE = 15
_REPORTS = 100
Offset = Annotated[int, Between(0, 10_000_000)]
FileDetail = Literal[
    "settings",
    "collections",
    "actions",
    "compositor",
    "sequencer",
    "texts",
    "libraries",
    "scenes",
    "selection",
    "editors",
    "reports",
]
ObjectDetail = Literal[
    "animation",
    "bones",
    "shape_keys",
    "vertex_groups",
    "modifiers",
    "constraints",
    "materials",
    "relations",
    "properties",
]


def _describe_modifier(modifier: Any) -> Json:
    if not getattr(modifier, "node_group", None):
        return describe_entry(modifier)
    return describe_entry(modifier) | {"inputs": [{"name": name, "value": value} for name, value in _inputs(modifier)]}


def _inputs(modifier: Any) -> list[tuple[str, Any]]:
    return [(entry.name, read_modifier_input(modifier, entry)) for entry in valued_inputs(modifier.node_group)]


def describe_with_inputs(item: Any) -> Json:
    """The plain description, with the first values on each Geometry Nodes modifier."""
    described = describe_object(item)
    for entry, modifier in zip(described.get("modifiers", ()), item.modifiers, strict=False):
        if getattr(modifier, "node_group", None):
            entry |= present({"inputs": few_fields(_inputs(modifier))})
    return described


def _reports_part(text_part: str) -> Part:
    found = [report for report in latest_reports(_REPORTS) if text_part.casefold() in report.text.casefold()]
    return {"newest_first": Rows(found, lambda report: {report.kind: report.text})}


# Each takes the part of a name to filter by.
_PARTS_OF_FILE: dict[FileDetail, Callable[[str], Part]] = {
    "settings": lambda name_part: settings_part(bpy.context.scene, name_part),
    "collections": collections_part,
    "actions": actions_part,
    "sequencer": sequencer_part,
    "texts": texts_part,
    "libraries": libraries_part,
    "scenes": scenes_part,
    "selection": lambda _: selection_part(),
    "editors": lambda _: editors_part(),
    "reports": _reports_part,
}
_PARTS_OF_OBJECT: dict[ObjectDetail, Callable[[Any], Part]] = {
    "animation": animation_part,
    "bones": bones_part,
    "shape_keys": shape_keys_part,
    "vertex_groups": vertex_groups_part,
    "modifiers": lambda item: {"modifiers": Rows(list(item.modifiers), _describe_modifier)},
    "constraints": constraints_part,
    "materials": materials_part,
    "relations": relations_part,
    "properties": properties_part,
}


@tool("reads", core=True, rare=("type", "name_contains", "offset", "limit"))
def get_scene(
    type: Annotated[str | None, "only this object type, such as MESH or LIGHT"] = None,
    name_contains: str | None = None,
    sort_by: Annotated[Order | None, "most first; screen_cost is faces per pixel"] = None,
    offset: Offset = 0,
    limit: Annotated[int | None, Between(1, 100)] = None,
    detail: Annotated[FileDetail | None, "read this instead; reports is Blender's log"] = None,
) -> Json:
    """List the mode, the selection and a page of the objects."""
    call = current_call()
    if call.baseline and (artists := call.request.selection) and artists.mode != Mode.current():
        note("This was read in the middle of a step, which runs in Object Mode. The artist's mode comes back after it.")
    if detail:
        if type or sort_by:
            raise AxiomError("type and sort_by are for the list of objects, so give them without detail.")
        return _read_file_part(detail, name_contains or "", offset, limit)
    kind = check_object_type(type) if type else None
    part = (name_contains or "").casefold()

    def keep(item: Any) -> bool:
        return (not kind or item.type == kind) and part in item.name.casefold()

    summary = describe_scene(keep if kind or part else None, sort_by, offset, limit)
    if call.request.options.reads_instructions and not (kind or part or sort_by or offset):
        summary |= present({"standing_instructions": in_force(all_instructions())})
    return summary


def _read_file_part(detail: FileDetail, name_part: str, offset: int, limit: int | None) -> Json:
    if detail == "compositor":
        return get_node_tree("COMPOSITOR", offset=offset, limit=limit or _NODES_ON_A_PAGE)
    evaluate()
    page = page_of(_PARTS_OF_FILE[detail](name_part), offset, limit)
    return page | {"content": "".join(page["content"])} if "content" in page else page


@tool("reads", core=True, rare=("offset",))
def get_object(
    object_name: str, detail: Annotated[ObjectDetail | None, "read this in full"] = None, offset: Offset = 0
) -> Json:
    """Read an object's transform, bounds, mesh, colours, modifiers and animation."""
    item = find_object(object_name)
    if not detail:
        if offset:
            raise AxiomError("offset pages through a detail, so give detail too.")
        return describe_with_inputs(item)
    evaluate()
    return page_of({"name": item.name} | _PARTS_OF_OBJECT[detail](item), offset)
