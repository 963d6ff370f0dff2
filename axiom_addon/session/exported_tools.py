"""The `tools` that an exported script calls. Each call goes through the pipeline, as an undo step of its own."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ...core.errors import AxiomError
from ...safety.approval import Approval, NeedsApproval
from ...transcript.exports import LEFT_OUT
from ..execution.approval_flow import call_with_approvals
from ..execution.call import Call, current_call, is_call_running
from ..execution.pipeline import end_request
from ..execution.registry import TOOLS, Tool
from ..execution.request import CallerOptions, Permissions, Request
from ..tools import catalog, find_tool

# A step of the conversation may have had a longer limit than the usual one.
_TIMEOUT_SECONDS = 24 * 3_600


class ExportedTools(ModuleType):
    """Has every tool as a function. A call that fails is rolled back, and raises AxiomError."""

    def __init__(self) -> None:
        super().__init__("tools")
        # One request for the whole script, so that it leaves one recovery copy.
        self._request = Request(
            "exported script",
            Permissions(timeout=_TIMEOUT_SECONDS),
            CallerOptions(waits_for_docs=True, waits_for_renders=True, rehearses=False),
        )
        for entry in catalog():
            setattr(self, entry["name"], partial(self._call, find_tool(entry["name"])))

    def step(self, *, keep_mode: bool = False) -> Callable[[Callable[[], None]], None]:
        """Returns a decorator that runs a function at once, as one step. It starts in Object Mode unless `keep_mode`.

        Nothing touches undo between the tool calls of one step, so they are quick, and references to Blender's data
        stay valid across them.
        """

        def prepare(call: Call) -> None:
            call.needs_checkpoint, call.continues_in_current_mode = True, keep_mode

        def run(function: Callable[[], None]) -> None:
            with _importable(self):
                self._run(Tool(function, "changes", preflight=prepare), {})

        return run

    def _call(self, tool: Tool, /, *args: Any, **kwargs: Any) -> Any:
        if tool.name in LEFT_OUT:
            print(LEFT_OUT[tool.name])
            return None
        if tool.takes("overwrite"):  # The tool then asks about an existing file, and is skipped, instead of failing.
            kwargs["overwrite"] = True
        try:
            if is_call_running():
                current_call().active_collection = None  # The script may have made another collection active.
                return tool.call_within_step(*args, **kwargs)
            return self._run(tool, inspect.signature(tool.function).bind_partial(*args).arguments | kwargs)
        except NeedsApproval as need:
            if not _is_skipped(tool, need.approval):
                raise
            print(f"{tool.name} is left out: it would overwrite {need.approval.detail.splitlines()[0]}.")
            return None

    def _run(self, tool: Tool, arguments: dict[str, Any]) -> Any:
        ask = partial(self._approve, tool)
        try:
            report = call_with_approvals(
                tool.name if TOOLS.get(tool.name) is tool else tool, arguments, self._request, ask
            )
        finally:
            end_request(self._request)
            self._request.steps.clear()  # Each holds two snapshots of the file.
        if report.status != "ok":
            causes = filter(None, (report.traceback, *report.hints))
            raise AxiomError("\n".join([f"{tool.name} failed, so the script stops here.", *causes]))
        return report.result

    def _approve(self, tool: Tool, approval: Approval) -> bool:
        """Running the script is a yes to reading its files and to writing new ones, and to nothing else."""
        if _is_skipped(tool, approval):
            raise NeedsApproval(approval)
        if not approval.question.startswith(("Read ", "Write ")):
            return False
        # Each approval restarts the step, so one covers the whole folder. That never allows overwriting.
        permissions, folder = self._request.permissions, Path(approval.detail.splitlines()[0]).parent
        self._request.permissions = replace(permissions, named_paths=(*permissions.named_paths, folder))
        return True


def _is_skipped(tool: Tool, approval: Approval) -> bool:
    """Whether the script goes on without this call: the conversation has usually written the same file already."""
    return tool.effect == "writes" and approval.question.startswith("Overwrite ")


@contextmanager
def _importable(module: ModuleType) -> Iterator[None]:
    """Lets a step say `import tools`, as it could in the conversation."""
    other = sys.modules.get(module.__name__)
    sys.modules[module.__name__] = module
    try:
        yield
    finally:
        del sys.modules[module.__name__]
        if other:
            sys.modules[module.__name__] = other
