"""The job that lists what a .blend file holds. A damaged or newer file can crash the Blender that reads it."""

from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ...inspection.datablocks import data_kinds


def list_contents(folder: Path, path: str) -> dict[str, list[str]]:
    """The names of the file's datablocks, by their collection in `bpy.data`."""
    libraries: Any = bpy.data.libraries
    try:
        with libraries.load(path) as (source, _):
            return {kind: sorted(names) for kind in data_kinds() if (names := getattr(source, kind, None))}
    except (OSError, RuntimeError, ValueError) as error:
        raise AxiomError(f"Blender cannot read {path} as a .blend file: {error}") from None
