"""The files that this one links to, with what is linked from each, overridden or missing."""

import os
from collections import Counter, defaultdict
from typing import Any

import bpy

from ....core.report import Json
from ..datablocks import data_kinds
from ..values import present
from .paging import Part, Rows, few, named


def libraries_part(name_part: str) -> Part:
    libraries, _ = named(bpy.data.libraries, name_part)
    linked, overrides = defaultdict(list), defaultdict(list)
    for kind in data_kinds() if libraries else ():
        for item in getattr(bpy.data, kind):
            if item.library:
                linked[item.library].append((kind, item))
            elif (override := item.override_library) and override.reference:
                overrides[override.reference.library].append((kind, item))

    def describe(library: Any) -> Json:
        # A library's own path is relative to the open file, even if another library links it.
        is_there = library.packed_file or os.path.isfile(bpy.path.abspath(library.filepath))
        return present(
            {
                "name": library.name,
                "path": library.filepath,
                "file_missing": not (is_there or getattr(library, "is_archive", False)),
                "packed": bool(library.packed_file),
                "linked_through": library.parent and library.parent.name,
                "linked": dict(Counter(kind for kind, _ in linked[library])),
                "missing": sum(item.is_missing for _, item in linked[library]) or None,
                "overridden": len(overrides[library]) or None,
            }
        )

    items = [entry for library in libraries for entry in linked[library]]
    items.sort(key=lambda entry: (not entry[1].is_missing, entry[1].is_library_indirect))
    return {
        "libraries": Rows(libraries, describe),
        "overrides": Rows([entry for library in libraries for entry in overrides[library]], _describe_override),
        "linked": Rows(items, _describe_linked),
    }


def _describe_linked(found: tuple[str, Any]) -> Json:
    kind, item = found
    flags = {"missing": item.is_missing, "indirect": item.is_library_indirect}
    return {"name": item.name, "kind": kind, "library": item.library.name} | present(flags)


def _describe_override(found: tuple[str, Any]) -> Json:
    kind, item = found
    override = item.override_library
    return {
        "name": item.name,
        "kind": kind,
        "of": override.reference.name_full,
        "editable": not override.is_system_override,
        "properties": few(override.properties, lambda entry: entry.rna_path),
    }
