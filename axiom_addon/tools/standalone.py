"""The tools as plain functions, for an exported script. The artist runs that as their own, so nothing is guarded."""

import functools
import math
from types import ModuleType
from typing import Any

from ...safety.limits import Deadline
from ..execution.call import Call, Request, running
from ..execution.context import in_viewport
from .registry import TOOLS, Tool


def _call(entry: Tool, /, *args: Any, **kwargs: Any) -> Any:
    with running(Call(Request("exported script"), frozenset(), Deadline(math.inf))), in_viewport():
        return entry.call_within_step(*args, **kwargs)


def tools() -> ModuleType:
    module = ModuleType("tools")
    vars(module).update({name: functools.partial(_call, entry) for name, entry in TOOLS.items()})
    return module
