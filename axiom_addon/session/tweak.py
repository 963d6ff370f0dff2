"""Doing the latest step again in its place, with other values or edited code, and with no model."""

from dataclasses import dataclass, field
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json, summarize
from ...storage.fields import AdjustableStep
from ..execution.pipeline import StartedCall
from ..execution.request import Request
from ..execution.rewind import edits_since, is_still_open, rewind_to


@dataclass
class Tweak:
    """Redoes the last of `request.steps`."""

    request: Request
    step: AdjustableStep
    # For a kept button: the objects that it was pressed on.
    selected: list[str] = field(default_factory=list)

    def is_current(self) -> bool:
        """Whether the scene is still as the step left it."""
        steps = self.request.steps
        return bool(steps) and is_still_open(steps[-1].after) and not edits_since(steps[-1].after)

    def redo(self, wanted: AdjustableStep) -> tuple[Json | None, str]:
        """Replaces the step with this call. If that fails, the old step is run again.

        Returns the step that is in effect, if any, and what went wrong. Raises AxiomError, having changed nothing, if
        the step can no longer be redone.
        """
        if not self.is_current():
            raise AxiomError("The scene has changed since that step, so it can no longer be adjusted.")
        step, frame = self.request.steps[-1], _scene().frame_current
        is_scrubbed = frame != step.frame_after
        if not rewind_to(step.before):
            raise AxiomError("Blender's undo history no longer reaches that step, so it cannot be adjusted.")
        self.request.steps.pop()
        problem = ""
        for attempt in (wanted, self.step):
            self.request.selection = step.selection
            name, given = attempt.call_for(self.selected)
            # With the same seed, a scatter keeps its layout while its count is adjusted.
            started = StartedCall(name, given, self.request, seed=step.seed)
            report = started.result().to_json()
            if report["audit"]["undo_step"]:
                self.step = attempt
                if is_scrubbed:
                    _scene().frame_set(frame)
                return {"tool": name, "args": given, **report, **started.for_panel()}, problem
            cause = summarize(report) if report["status"] != "ok" else "It would change nothing."
            problem = problem or f"That did not work, so the step is as it was. {cause}"
        return None, f"The step could not be done again, so it is undone. {cause}"


def _scene() -> Any:
    return bpy.context.scene
