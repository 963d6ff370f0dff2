"""What a .blend file holds, read without opening it or taking anything from it."""

from pathlib import Path

from ...core.errors import AxiomError
from .scratch import scratch_data
from .snapshot import data_kinds


def names_in(path: Path) -> dict[str, list[str]]:
    """By their kind's name in `bpy.data`."""
    if not path.is_file():
        raise AxiomError(f"There is no file {path}.")
    try:
        # Looking inside from the open file would leave a library behind in it.
        with scratch_data() as scratch, scratch.libraries.load(str(path)) as (source, _):
            return {kind: sorted(names) for kind in data_kinds() if (names := getattr(source, kind, None))}
    except (OSError, RuntimeError, ValueError) as error:
        raise AxiomError(f"Blender cannot read {path} as a .blend file: {error}") from None
