"""The second Blender's side of a rehearsal. execution/second_blender.py starts it and sends it tasks."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json, Report
from ...safety.policy import Policy
from ...storage.fields import AdjustableStep
from .. import tools  # noqa: F401 - importing it registers the tools.
from ..builds.workshop import Workshop
from ..execution import watchdog
from ..execution.modes import enter_object_mode
from ..execution.pipeline import StartedCall
from ..execution.request import CallerOptions, Permissions, Request
from ..execution.script import ScriptFailed
from ..execution.selection import Selection
from ..execution.stand_in import CannotRehearse, OpenedCopy, StandIn
from ..execution.task_inbox import TaskInbox
from ..inspection.blend_copy import open_as_original
from ..inspection.context import in_viewport, window_manager
from ..jobs.rendering import before_after

_PICTURE_SECONDS = 60


class _Stage:
    """Holds the open copy, and runs steps on it."""

    def __init__(self, inbox: TaskInbox) -> None:
        self._inbox, self._folder = inbox, inbox.folder
        self._opening: Json = {}
        self._copy: OpenedCopy | None = None

    def open(self, task: Json) -> None:
        self._opening, self._copy = task, None
        with suppress(RuntimeError, OSError, KeyError, AxiomError):  # The next step's answer says so.
            self._load()
            with in_viewport():
                self._copy = OpenedCopy.of(Path(task["open"]))

    def _load(self) -> None:
        task = self._opening
        open_as_original(Path(task["open"]), task["original"], runs_scripts=False)
        for window in window_manager().windows:
            if (window.scene.name, window.view_layer.name) != (task["scene"], task["layer"]):
                window.scene = bpy.data.scenes[task["scene"]]
                window.view_layer = window.scene.view_layers[task["layer"]]

    def rehearse(self, number: int, task: Json) -> Json:
        answer: Json = {"is_unchanged": False, "pictures": {}}
        if not self._copy:
            return answer | {"could_not_open": True, "doubt": "a second Blender could not open a copy of the file"}
        state: Json = {}

        def note(**more: Any) -> None:
            state.update(more)
            self._inbox.write(number, "state", state)

        stand_in = StandIn(self._copy, task["original"], note, self._copy.snapshot, is_whole=bool(task["pictures"]))
        if task["datablocks"] != len(bpy.data.objects) + len(bpy.data.meshes) + len(bpy.data.materials):
            stand_in.doubt = "what the file links is no longer as it was when the file was opened"
        _adopt(task, stand_in)
        boxes = before_after.boxes_now() if task["pictures"] else {}
        note()
        if workshop := task["order"] and _set_up(task["order"]):
            stand_in.before, stand_in.is_rebuilding = workshop.before, True
        started = StartedCall(task["tool"], task["arguments"], _request(task, stand_in), seed=task["seed"])
        report, failure = started.result(), started.failure
        if isinstance(failure, CannotRehearse):
            return answer | {"doubt": str(failure)}
        answer |= _answer_for(report, failure, stand_in)
        answer["is_unchanged"] = bool(stand_in.before and started.has_only_read and not report.changes)
        if workshop:
            answer["is_unchanged"] = False
            if report.status == "ok":
                with in_viewport():
                    answer["made"] = workshop.collect(AdjustableStep(task["tool"], task["arguments"]), self._folder)
        if task["pictures"] and report.status == "ok":
            note(finished=answer)
            watchdog.end_after(_PICTURE_SECONDS)
            answer |= {"pictures": self._pictures(task["pictures"], report, boxes), "is_unchanged": False}
        return answer

    def _pictures(self, moments: tuple[str, ...], report: Report, boxes: before_after.Boxes) -> dict[str, str]:
        names = {}
        with suppress(RuntimeError, OSError, ValueError):  # The report is worth having without them.
            region = before_after.region_to_show(report.changes, boxes)
            for moment in sorted(moments):
                if moment == "before":
                    self._load()
                before_after.render(self._folder / f"{moment}.png", region)
                names[moment] = f"{moment}.png"
        return names

    def serve(self) -> None:
        while True:
            number, task = self._inbox.next()
            if "open" not in task:
                self._inbox.remove_earlier_answers()
                try:
                    self._inbox.write(number, "answer", self.rehearse(number, task))
                except Exception as error:  # noqa: BLE001 - a fault of Axiom's own must not be blamed on the step.
                    doubt = f"the second Blender met an unexpected {type(error).__name__}"
                    self._inbox.write(number, "answer", {"is_unchanged": False, "pictures": {}, "doubt": doubt})
                watchdog.stop_clock()
            elif "open" not in self._inbox.following():  # Otherwise the file has changed again already.
                self.open(task)


def _adopt(task: Json, stand_in: StandIn) -> None:
    """Takes on the artist's preferences for editing, and the selection that the step is to work on."""
    preferences: Any = bpy.context.preferences
    for name, value in task["original"]["preferences"].items():
        if name != "use_global_undo" and getattr(preferences.edit, name) != value:
            with suppress(AttributeError, TypeError):
                setattr(preferences.edit, name, value)
    wanted = Selection.from_names(task["selection"])
    if wanted != Selection.current(also_inside=wanted.elements):
        wanted.apply(enters_mode=task["enters_mode"])
        stand_in.before = None


def _set_up(order: Json) -> Workshop:
    with in_viewport():
        enter_object_mode()
        return Workshop(order)


def _request(task: Json, stand_in: StandIn) -> Request:
    options = replace(CallerOptions(**task["options"]), is_evaluation=True, rehearses=False)
    permissions = Permissions(Policy(task["policy"]), timeout=task["timeout"], online=False)
    return Request("rehearsal", permissions, options, stand_in=stand_in)


def _answer_for(report: Report, failure: BaseException | None, stand_in: StandIn) -> Json:
    stand_in.failing_with("\n".join([report.traceback or "", *report.hints]))
    return {
        "report": asdict(report),
        "doubt": stand_in.doubt,
        "scripts": stand_in.scripts_started,
        "missing": sorted(stand_in.missing),
        "has_effect": bool(report.changes) or stand_in.has_acted,
        "failed_line": failure.line if isinstance(failure, ScriptFailed) else None,
    }


def launched(spec: Json) -> None:
    _Stage(TaskInbox(Path(spec["folder"]))).serve()
