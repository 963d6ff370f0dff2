"""Making a build of the objects that a step has just made."""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...storage.builds import MAX_RECORD_CHARACTERS, Build, Input, for_keeping, private_thing_in, texts_in, trust
from ...storage.fields import AdjustableStep
from ..inspection.build_marks import is_part, write_marks
from ..inspection.datablocks import session_uids
from ..inspection.layout import Layout
from ..inspection.snapshot import Snapshot
from ..merging.properties import prints_of
from .parts import PartReader, describe_all, keyed_parts, new_datablocks, outside_key

MAX_OBJECTS = 1_000
_MAX_SELECTED = 20
_INPUT_KINDS = ("objects", "materials", "collections")
# The print of an input that is gone, and of one with which the build has not been tried again.
GONE, UNKNOWN = 0, -1
_SELECTION_WORDS = ("context", "select", "active", "ops")


@dataclass(frozen=True)
class Surroundings:
    """What a step finds, apart from the data."""

    frame: int
    cursor: list[float]
    # By session_uid, the active object first.
    selected: list[int]

    @classmethod
    def current(cls) -> "Surroundings":
        context: Any = bpy.context
        objects = context.view_layer.objects
        uids = [*([objects.active.session_uid] if objects.active else []), *session_uids(objects.selected)]
        selected = list(dict.fromkeys(uids))[:_MAX_SELECTED]
        return cls(context.scene.frame_current, list(context.scene.cursor.location), selected)


def print_of_input(item: Any) -> int:
    if item is None:
        return GONE
    reader = PartReader(outside_key)
    return 1 + sum(sum(prints_of(reader.read(part))) for part in (item, item.data) if part) % 2**31


def inputs_of(step: AdjustableStep, selected: list[int], before: Snapshot, layout: Layout) -> list[Input]:
    """Call it after the step. `layout` is from before it. No print is known yet."""
    named, inputs = set(texts_in(step.arguments)), []
    for kind in _INPUT_KINDS:
        remaining = set(session_uids(getattr(bpy.data, kind)))
        for uid, name in before.names[kind].items():
            if (name in named or uid in selected) and (kind != "objects" or uid in layout.rows):
                matrix, box = layout.own_placement(uid) if kind == "objects" else ([], [])
                inputs.append(Input(kind, name, matrix, box, UNKNOWN, uid not in remaining))
    return inputs


def remember(
    step: AdjustableStep,
    seed: int,
    found: Surroundings,
    before: Snapshot,
    layout: Layout,
    schemas: Mapping[str, Json],
    prompts: tuple[str, ...],
) -> str:
    """Does nothing unless the step made objects and has fields. If it cannot be remembered even so, returns why."""
    # A copy of a part has brought its own record, and is a build of its own.
    objects = [item for item in new_datablocks(before, "objects") if item.users]
    if not objects or any(map(is_part, objects)) or not step.fields(schemas):
        return ""
    if len(objects) > MAX_OBJECTS:
        return f"it made more than {MAX_OBJECTS:,} objects"
    if any(image.is_dirty for image in new_datablocks(before, "images")):
        return "it painted an image, whose pixels a rebuild cannot bring"
    step = for_keeping(step)
    if private := private_thing_in(step, prompts):
        return f"its code holds {private}, which must not be stored in the file"
    may_read_selection = any(word in str(step.arguments) for word in _SELECTION_WORDS)
    selected = [uid for uid in found.selected if may_read_selection and uid in before.names["objects"]]
    parts = keyed_parts(objects, before)
    build = Build(
        step.tool,
        step.arguments,
        values={field.name: field.written for field in step.fields(schemas)},
        seed=seed,
        family=uuid.uuid4().hex[:12],
        frame=found.frame,
        cursor=found.cursor,
        selected=[before.names["objects"][uid] for uid in selected],
        inputs=inputs_of(step, selected, before, layout),
        parts=describe_all(parts),
    )
    if len(build.to_text()) > MAX_RECORD_CHARACTERS:
        return f"its record would have more than {MAX_RECORD_CHARACTERS:,} characters"
    with suppress(AxiomError):  # Then the user is asked, as for a stranger's code.
        trust(step)
    write_marks(build, parts)
    return ""
