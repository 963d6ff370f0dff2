"""The objects that a prompt or a step names."""

import bpy

from ...core.errors import nearest
from ...core.names import mentions
from ...core.report import Json
from ...safety.truncation import cut_to
from ...storage.buttons import subjects_of
from ..bpy_api.remedies import is_outside_scene
from ..inspection.description import describe_object

_MAX_BYTES = 6_000


def describe_mentions(prompt: str) -> Json:
    """Describes the object for each @Name in the prompt, or gives the nearest names if there is no such object."""
    names = set(bpy.data.objects.keys())
    found, unknown = mentions(prompt, names)
    described = {name: describe_object(bpy.data.objects[name]) for name in found}
    described |= {word: _no_such_object(nearest(word, names, 3)) for word in unknown}
    within_limit: Json = cut_to(described, _MAX_BYTES)
    return within_limit


def _no_such_object(similar: list[str]) -> Json:
    outside = [name for name in similar if is_outside_scene(bpy.data.objects[name])]
    return {"no_such_object": True, "nearest": similar} | ({"not_in_the_scene": outside} if outside else {})


def with_subjects(step: Json) -> Json:
    """Adds `subjects` to a step that has just run: the objects that its arguments name and that existed before it."""
    if step["status"] != "ok":
        return step
    existed = {*bpy.data.objects.keys(), *step["changes"]["removed"]} - set(step["changes"]["added"])
    return step | {"subjects": subjects_of(step["tool"], step["args"], existed)}
