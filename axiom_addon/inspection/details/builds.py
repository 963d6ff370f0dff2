"""What a model is told of builds."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ....storage.builds import is_trusted
from ..build_marks import build_of, fields_of, is_part, mark_of
from .paging import few_fields

_MAX_BUILDS = 4


def brief_build(item: Any) -> Json | None:
    if not is_part(item):
        return None
    try:
        build, values = build_of(item), _values_of(item)
        if not is_trusted(build):  # A stranger's code is neither run nor passed on before the user has seen it.
            return {"values": values, "code": "It came with the file. edit_build shows it to the artist first."}
        if build.tool == "execute_code":
            return {"values": values, "code": build.current_step({}).arguments["code"]}
    except AxiomError as error:
        return {"problem": str(error)}
    return {"values": values, "code": build.code, "note": "The code has the first values, and not the present ones."}


def _values_of(item: Any) -> Json:
    return {field.name: field.written for field in fields_of(item)}


def values_of_builds(names: Iterable[str]) -> Json:
    """For the first few builds among these objects: the name of a topmost part, and the values."""
    found: dict[Any, tuple[str, Json]] = {}
    for item in filter(is_part, (bpy.data.objects[name] for name in names)):
        if len(found) < _MAX_BUILDS and (record := mark_of(item).get("record")) not in found:
            while item.parent and is_part(item.parent) and mark_of(item.parent).get("record") == record:
                item = item.parent
            with suppress(AxiomError):  # get_object says what is wrong.
                found[record] = item.name, few_fields(list(_values_of(item).items()))
    return {name: values for name, values in found.values() if values}
