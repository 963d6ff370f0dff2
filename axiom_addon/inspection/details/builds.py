"""What a model is told of builds."""

from collections.abc import Iterable
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ....storage.builds import is_trusted
from ..build_marks import build_of, is_part, mark_of

_MAX_BUILDS, _MAX_VALUES = 4, 10


def brief_build(item: Any) -> Json | None:
    if not is_part(item):
        return None
    try:
        build = build_of(item)
    except AxiomError as error:
        return {"problem": str(error)}
    # A stranger's code is neither run nor passed on before the user has seen it.
    code = build.code if is_trusted(build) else "It came with the file. edit_build shows it to the artist first."
    return {"values": build.values, "code": code, "note": "The values replace those in the code. Use edit_build."}


def values_of_builds(names: Iterable[str]) -> Json:
    """For the first few builds among these objects: the name of one part, and the values."""
    found: dict[Any, tuple[str, Json]] = {}
    for item in filter(is_part, (bpy.data.objects[name] for name in names)):
        if len(found) < _MAX_BUILDS and (record := mark_of(item).get("record")) not in found:
            values = (brief_build(item) or {}).get("values", {})
            found[record] = item.name, dict(list(values.items())[:_MAX_VALUES])
    return {name: values for name, values in found.values() if values}
