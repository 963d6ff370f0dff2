"""Taking back the caller's own steps."""

from typing import Annotated

from ...core.errors import AxiomError
from ...core.report import Json
from ..execution.call import current_call
from ..execution.memory import MAX_UNDOABLE_CALLS
from ..execution.registry import free, tool
from ..execution.schema import Between
from ..execution.taking_back import replay_steps
from ..inspection import step_marks


@tool("destroys", core=True, cost=free)
def undo_step(count: Annotated[int, Between(1, MAX_UNDOABLE_CALLS)] = 1) -> Json:
    """Take back your own latest steps. The artist's edits stay."""
    call = current_call()
    if call.scripts or len(call.batch) > 1:
        raise AxiomError("undo_step is a step of its own. Call it alone, not in a script or among other tools.")
    calls, is_marked = call.request.memory.undoable_calls, call.request.options.marks_steps
    standing = [(line, marks) for line, marks in calls if not is_marked or step_marks.holds(marks[0]) is not False]
    if len(standing) < count:
        raise AxiomError(
            f"{len(standing)} of your steps can be taken back, not {count}. The artist's own edits cannot, and nor can "
            "steps from before the file was opened: for those, the artist has Revert Request."
        )
    chosen = standing[-count:]
    result = replay_steps([mark for _, marks in chosen for mark in marks], "before")
    return {"took_back": [line for line, _ in reversed(chosen)], **result}
