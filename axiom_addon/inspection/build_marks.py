"""How the open file says which objects are parts of a build.

The record is on a hidden text block, to which each part points. So it comes along when a part is appended or
duplicated, goes when the last part does, and is in nothing that an exporter reads.
"""

import functools
import uuid
from typing import TYPE_CHECKING, Any

import bpy

if TYPE_CHECKING:
    from ...storage.builds import Build
    from ...storage.fields import Field

PROPERTY = "axiom_build"
_RECORD_NAME = ".Axiom Build"
_EXPLANATION = "Axiom keeps here what it needs to rebuild some objects. Without this text, they are ordinary objects."


def is_record_name(name: str) -> bool:
    return name.startswith(_RECORD_NAME)


def mark_of(item: Any) -> Any:
    """A part's `part`, which is its key. Also an object's `record`, or the `family` of any other datablock."""
    mark = item.get(PROPERTY)
    return mark if hasattr(mark, "to_dict") and isinstance(mark.get("part"), str) else {}


def is_part(item: Any) -> bool:
    return PROPERTY in item


def build_of(item: Any) -> "Build":
    """Raises AxiomError if the part's record is damaged or newer."""
    record = mark_of(item).get("record")
    text = record.get(PROPERTY) if isinstance(record, bpy.types.Text) else None
    return _parsed(text if isinstance(text, str) else None)


def fields_of(item: Any) -> "list[Field]":
    """The fields to offer for this part. Raises like `build_of`."""
    build = build_of(item)
    built = getattr(build.parts.get(mark_of(item)["part"]), "matrix", ())
    now = (value for row in item.matrix_world for value in row)
    return build.shown_fields(is_moved=any(abs(a - b) > 1e-4 for a, b in zip(built, now, strict=False)))


@functools.lru_cache(maxsize=8)  # The panel asks at each redraw.
def _parsed(text: str | None) -> "Build":
    from ...storage.builds import Build

    return Build.from_text(text)


def write_marks(build: "Build", parts: dict[str, Any]) -> None:
    """A record is never changed, since duplicates share it."""
    record: Any = bpy.data.texts.new(f"{_RECORD_NAME} {uuid.uuid4().hex[:8]}")
    record.use_fake_user, record[PROPERTY] = False, build.to_text()
    record.write(_EXPLANATION)
    for key, item in parts.items():
        if isinstance(item, bpy.types.Object):
            item[PROPERTY] = {"part": key, "record": record}
        elif not (key.endswith("/data") or item.library):  # An object's data is known by its object.
            item[PROPERTY] = {"part": key, "family": build.family}


def remove_unused_records() -> None:
    texts: Any = bpy.data.texts
    if records := [text for text in texts if is_record_name(text.name) and not text.library]:
        # A text's count of users is no guide, since Blender adds one of its own.
        bpy.data.batch_remove([text for text, users in bpy.data.user_map(subset=records).items() if not users])
