"""The job that lists what a .blend file holds. A damaged or a newer one can crash the Blender that looks inside."""

from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ...inspection.snapshot import data_kinds


def list_contents(folder: Path, path: str) -> dict[str, list[str]]:
    """Names, by their kind's name in `bpy.data`."""
    libraries: Any = bpy.data.libraries
    try:
        with libraries.load(path) as (source, _):
            return {kind: sorted(names) for kind in data_kinds() if (names := getattr(source, kind, None))}
    except (OSError, RuntimeError, ValueError) as error:
        raise AxiomError(f"Blender cannot read {path} as a .blend file: {error}") from None
