"""The tools as plain functions, for an exported script. The artist runs that as their own, so nothing is guarded."""

import functools
from types import ModuleType
from typing import Any

from ...core.errors import AxiomError
from ...transcript.exports import LEFT_OUT
from ..execution.approval_flow import call_with_approvals
from ..execution.registry import TOOLS, Tool
from ..execution.request import CallerOptions, Permissions, Request

# A step of the conversation may have had a longer limit than the usual one.
_JOB_SECONDS = 24 * 3_600


def _call(entry: Tool, /, *args: Any, **kwargs: Any) -> Any:
    if entry.name in LEFT_OUT:
        print(LEFT_OUT[entry.name])
        return None
    request = Request("exported script", Permissions(timeout=_JOB_SECONDS), CallerOptions(waits_for_renders=True))
    arguments = dict(zip(entry.description["schema"]["properties"], args, strict=False)) | kwargs
    report = call_with_approvals(entry.name, arguments, request, lambda asked: "Overwrite" not in asked.question)
    if report.status != "ok" and entry.effect != "writes":
        raise AxiomError(" ".join(report.hints))
    return report.result


def tools() -> ModuleType:
    module = ModuleType("tools")
    vars(module).update({name: functools.partial(_call, entry) for name, entry in TOOLS.items()})
    return module
