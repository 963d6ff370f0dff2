"""The objects that a prompt or a step names."""

from typing import Any

import bpy

from ...core.errors import nearest
from ...core.names import mentions
from ...core.report import Json
from ...safety.truncation import cut_to
from ...storage.buttons import subjects_of
from ..inspection.description import describe_object

_MAX_OFFERED_NAMES = 100
_MAX_BYTES = 6_000


def kinds_for(prompt: str) -> dict[str, str]:
    """The types of the objects that the prompt may mean: first those whose names it holds, then all but meshes."""
    scene: Any = bpy.context.scene
    words = prompt.casefold()
    objects = sorted(scene.objects, key=lambda item: (item.name.casefold() not in words, item.type == "MESH"))
    return {item.name: item.type for item in objects[:_MAX_OFFERED_NAMES]}


def describe_mentions(prompt: str) -> Json:
    """For each @Name, the object, or the nearest names where there is none."""
    names = set(bpy.data.objects.keys())
    found, unknown = mentions(prompt, names)
    described = {name: describe_object(bpy.data.objects[name]) for name in found}
    described |= {word: {"no_such_object": True, "nearest": nearest(word, names, 3)} for word in unknown}
    within_limit: Json = cut_to(described, _MAX_BYTES)
    return within_limit


def with_subjects(step: Json) -> Json:
    """For a step that has just run: with the objects that it named and did not make."""
    if step["status"] != "ok":
        return step
    existed = {*bpy.data.objects.keys(), *step["changes"]["removed"]} - set(step["changes"]["added"])
    return step | {"subjects": subjects_of(step["tool"], step["args"], existed)}
