"""The tools as plain functions, for an exported script. The artist runs that as their own, so nothing is guarded."""

import functools
import math
from types import ModuleType
from typing import Any

from ...core.errors import AxiomError
from ...safety.approval import Approval, NeedsApproval
from ...safety.limits import Deadline
from ...transcript.exports import LEFT_OUT
from ..execution.call import Call, Request, running
from ..execution.registry import TOOLS, Tool
from ..inspection.context import in_viewport

# A step of the conversation may have had a longer limit than the usual one.
_JOB_SECONDS = 24 * 3_600


class _ExportedCall(Call):
    def require(self, approval: Approval | None) -> None:
        """Running the script is a yes to its paths, but not to replacing a file that may have been worked on since."""
        if approval and approval.question.startswith("Overwrite"):
            raise NeedsApproval(approval)


def _call(entry: Tool, /, *args: Any, **kwargs: Any) -> Any:
    if entry.name in LEFT_OUT:
        print(LEFT_OUT[entry.name])
        return None
    request = Request("exported script", timeout=_JOB_SECONDS, ends_with_call=True, has_worker=False)
    try:
        with running(_ExportedCall(request, frozenset(), Deadline(math.inf))), in_viewport():
            return entry.call_within_step(*args, **kwargs)
    except NeedsApproval as need:
        print(f"{entry.name} is left out: it would overwrite {need.approval.detail}")
    except AxiomError as error:
        if entry.effect != "writes":
            raise
        print(f"{entry.name} is left out: {error}")  # The scene can do without, and the file is mostly there already.
    return None


def tools() -> ModuleType:
    module = ModuleType("tools")
    vars(module).update({name: functools.partial(_call, entry) for name, entry in TOOLS.items()})
    return module
