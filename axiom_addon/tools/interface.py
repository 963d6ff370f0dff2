"""The tool that says where something is in Blender's interface."""

from typing import Annotated

from ...core.report import Json
from ..execution.phases import Waiting
from ..execution.registry import tool
from ..execution.schema import Between


@tool("reads", core=True, rare=("limit",))
def find_in_interface(query: Annotated[str, "in English"], limit: Annotated[int, Between(1, 10)] = 3) -> Waiting[Json]:
    """Find a command, setting or tool in this Blender's menus and panels, with its shortcut."""
    from ..worker_link.places import find_places  # Only now, so that enabling Axiom does not pay for it.

    if places := (yield from find_places(query, limit)):
        return {"places": places}
    return {"places": [], "note": "Nothing matches. Try Blender's own word for it, or say that you did not find it."}
