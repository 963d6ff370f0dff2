"""Tries a step in a second Blender, on a copy of the file, before it may touch the artist's scene."""

import shutil
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy

from ...core.deaths import Death, death_in, report_of_death
from ...core.errors import AxiomError
from ...core.pending import Pending, Progress
from ...core.report import Json, Report
from ...core.task_process import free_bytes
from ...safety import rules
from ...safety.policy import Policy, Stopped
from ...safety.workload import Estimate
from ..inspection.context import in_viewport
from ..inspection.pictures import new_picture_path, read_as_jpeg
from . import second_blender, stand_in
from .call import Call
from .registry import Tool, find_tool
from .second_blender import SavedScene
from .selection import Selection
from .simulations import has_caches_on_disk

_POLL_SECONDS = 0.001
_MEMORY_POLL_SECONDS = 0.02
# For the second Blender to start and to open the copy.
_START_SECONDS = 90
_UNTOUCHED = "That happened in a second Blender, on a copy of the file. The artist's scene was never touched."

# A scene of each open file whose copy the second Blender could not open. Trying again would only cost time.
_unopenable: set[int] = set()


class StillRehearsing(Stopped):
    """Ends a call with the scene untouched. Make the call again with this rehearsal, once it is done."""

    def __init__(self, rehearsal: "Rehearsal") -> None:
        self.rehearsal = rehearsal


@dataclass
class Outcome:
    # None if the rehearsal did not come to an end that says anything of the step.
    report: Report | None = None
    # Why the report, unless it is of a success that changed something, may be false. Or why there is none.
    doubt: str = ""
    # Whether the step has to run for real to have its effect.
    has_effect: bool = False
    # The scripts that were started, and the line at which the last one raised an exception, if it did.
    scripts: list[str] = field(default_factory=list)
    failed_line: int | None = None
    # "before" and "after", as far as they were asked for.
    picture_files: dict[str, str] = field(default_factory=dict)
    # For a rebuild: what `Workshop.collect` returned, with the `path` of its file.
    made: Json | None = None

    @property
    def is_final(self) -> bool:
        """Whether the report is the step's, with no need to run it for real."""
        if not self.report:
            return False
        # A step that tried to change a read-only copy is not given the chance to change the scene.
        if rules.READ_ONLY.id in self.report.audit.rules_hit:
            return True
        return not self.doubt and (self.report.status != "ok" or not self.has_effect)


def is_risky(tool: Tool, arguments: dict[str, Any], call: Call) -> bool:
    """Whether the call has a script, or changes the scene at a cost that is high or unknown."""
    if call.scripts:
        return True
    totals: dict[str, float] = defaultdict(float)
    for entry, given in [(find_tool(name), given) for name, given in call.batch] or [(tool, arguments)]:
        if entry.changes_scene and entry.works_on_a_copy:
            try:
                estimates = entry.cost(given)
            except AxiomError:  # It names something that is not there, unless an earlier step of a batch makes it.
                estimates = None if call.batch else []
            if estimates is None:
                return True
            for estimate in estimates:
                totals[estimate.unit] += estimate.amount
    return any(Estimate(amount, unit).is_high for unit, amount in totals.items())


def obstacle_to(tool: Tool, call: Call) -> str:
    """Why the call cannot be rehearsed, as far as that is known without a copy of the file. Otherwise empty."""
    if call.request.permissions.policy is Policy.PRIVILEGED and call.scripts:
        return "it is privileged"
    entries = [find_tool(name) for name, _ in call.batch] or [tool]
    if call.lifts_rules or not all(entry.works_on_a_copy for entry in entries):
        return stand_in.OUTSIDE
    return ""


class Rehearsal(Pending):
    def __init__(
        self,
        tool: str,
        arguments: Any,
        call: Call,
        saved: SavedScene,
        pictures: tuple[str, ...],
        order: Json | None = None,
    ) -> None:
        """With `pictures`, the report is that of a whole step, findings included. An `order` is for a `Workshop`."""
        self.seed, self.started = call.seed, call.started
        self._saved, self._scripts, self._timeout = saved, call.scripts, call.request.permissions.timeout
        self._outcome: Outcome | None = None
        self._blender: second_blender.SecondBlender | None = None
        if not _unopenable.isdisjoint(saved.snapshot.names["scenes"]):
            self._outcome = Outcome(doubt="a second Blender could not open a copy of the file")
        elif not saved.fits_in_memory:
            self._outcome = Outcome(doubt="the file is too large for the free memory")
        elif has_caches_on_disk():
            self._outcome = Outcome(doubt="the file has a simulation that keeps its cache on the disk")
        else:
            self._task = _task(tool, arguments, call, saved) | {"pictures": pictures, "order": order}
            self._tries_left = 2
            self._start()

    def _start(self) -> None:
        self._tries_left -= 1
        try:
            self._blender = blender = second_blender.take()
        except OSError as error:
            self._outcome = Outcome(doubt=f"a second Blender could not be started ({error})")
            return
        blender.load(self._saved)
        self._number, self._sent_at = blender.send(self._task), time.monotonic()
        self._memory_read_at, self._memory_limit = self._sent_at, 0.0

    def is_done(self) -> bool:
        if blender := self._blender:
            status = blender.exit_status()  # Read first, since it may answer and then end.
            if answer := blender.read(self._number, "answer"):
                self._take_answer(blender, answer)
            elif status is not None:
                self._end_by(death_in(blender.trace() + blender.last_words(), status), blender)
            elif time.monotonic() > self._memory_read_at + _MEMORY_POLL_SECONDS:
                self._watch(blender)
        return self._outcome is not None

    def _watch(self, blender: second_blender.SecondBlender) -> None:
        """The second Blender holds itself to the time limit, but only once it has started the step."""
        self._memory_read_at, used = time.monotonic(), blender.used_bytes()
        if not self._memory_limit:
            if blender.read(self._number, "state"):
                # The artist's Blender will need as much again, while this one still holds its share.
                self._memory_limit = used + free_bytes() / 2
            elif time.monotonic() > self._sent_at + _START_SECONDS:
                self._tries_left = 0
                self._end_by("time", blender)
        elif used > self._memory_limit:
            blender.abort()
            self._end_by("memory", blender, f"{used / 1e9:.1f} GB")

    def _take_answer(self, blender: second_blender.SecondBlender, answer: Json) -> None:
        outcome = self._outcome = self._outcome_of(answer)
        for moment, name in answer["pictures"].items():
            outcome.picture_files[moment] = str(shutil.move(blender.folder / name, new_picture_path()))
        if (made := answer.get("made")) and "file" in made:
            made["path"] = shutil.move(blender.folder / made["file"], Path(bpy.app.tempdir) / made["file"])
        outcome.made, self._blender = made, None
        second_blender.give_back(blender)
        if not answer["is_unchanged"]:
            blender.holds = None
            if outcome.is_final or answer["pictures"]:  # Otherwise the real step is about to give it a newer file.
                blender.load(self._saved)

    def _outcome_of(self, answer: Json) -> Outcome:
        if answer.get("could_not_open"):
            _unopenable.update(self._saved.snapshot.names["scenes"])
        is_added_here = any(stand_in.has_member(*member) for member in answer.get("missing", ()))
        return Outcome(
            answer.get("report") and Report.from_fields(answer["report"]),
            answer["doubt"] or (stand_in.ADD_ON if is_added_here else ""),
            answer.get("has_effect", False),
            self._scripts[: answer.get("scripts", 0)],
            answer.get("failed_line"),
        )

    def _end_by(self, death: Death, blender: second_blender.SecondBlender, memory: str = "") -> None:
        state, trace = blender.read(self._number, "state"), blender.trace()
        self.cancel()
        if not state and self._tries_left:  # It may have ended for being idle, just as the task was sent.
            self._start()
        elif not state:
            self._outcome = self._outcome_of({"could_not_open": True, "doubt": "a second Blender could not start"})
        elif "finished" in state:  # It died over the pictures.
            self._outcome = self._outcome_of(state["finished"])
        elif death == "crash" and state.get("lacks_window"):
            self._outcome = Outcome(doubt=stand_in.WINDOW)
        else:
            scripts = self._scripts[: state.get("scripts", 0)]
            report = report_of_death(death, trace, scripts, f"{self._timeout:g} s" if death == "time" else memory)
            report.hints.append(_UNTOUCHED)
            self._outcome = Outcome(report)
            second_blender.start_ahead(self._saved)

    def wait(self, seconds: float) -> bool:
        ends_at = time.monotonic() + seconds
        while not (is_done := self.is_done()) and time.monotonic() < ends_at:
            time.sleep(_POLL_SECONDS)
        return is_done

    def result(self) -> Outcome:
        try:
            self.wait(float("inf"))
        finally:  # Such as on Ctrl+C.
            self.cancel()
        assert self._outcome
        return self._outcome

    def cancel(self) -> None:
        if self._blender:
            self._blender.close()
            self._blender = None

    def progress(self) -> Progress:
        return "Trying it on a copy", None


def _task(tool: str, arguments: Any, call: Call, saved: SavedScene) -> Json:
    """Only plain values, since the second Blender knows Axiom's classes under another package's name."""
    request = call.request
    selection = request.selection or Selection.current()
    with in_viewport():
        original = stand_in.describe_original()
    options = replace(request.options, suggests_tools=False, marks_steps=False, saves_steps=False, result_limit=2**62)
    return {
        "tool": tool,
        "arguments": arguments,
        "seed": call.seed,
        "policy": request.permissions.policy.value,
        "timeout": request.permissions.timeout,
        "options": asdict(options),
        "selection": selection.by_names(),
        "enters_mode": call.continues_in_current_mode or not call.needs_checkpoint,
        "original": original,
        "datablocks": sum(map(len, (saved.snapshot.names[kind] for kind in ("objects", "meshes", "materials")))),
    }


def attach_picture(outcome: Outcome, call: Call) -> None:
    if path := outcome.picture_files.get("after"):
        call.report.pictures.append(read_as_jpeg(Path(path)))
        call.picture_files.append(path)
