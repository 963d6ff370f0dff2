"""Looking up an operator by its name."""

from typing import Any

import bpy


def operator_rna(dotted: str) -> Any:
    """Returns the operator's RNA, or None if it does not exist. `hasattr` cannot tell: bpy.ops accepts any name."""
    family, _, name = dotted.removeprefix("bpy.ops.").partition(".")
    try:
        return getattr(getattr(bpy.ops, family), name).get_rna_type()
    except (AttributeError, KeyError, ValueError, TypeError):
        return None
