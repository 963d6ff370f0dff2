"""The state of one tool call, from its checks to its report."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.home import home
from ...core.report import Finding, Report
from ...safety.approval import Approval, NeedsApproval, PathPolicy
from ...safety.limits import CappedOutput, Deadline
from ...safety.policy import Policy
from ...storage.fields import AdjustableStep
from ..findings.step import Baseline
from ..findings.tracing.trace import Trace
from ..inspection.reports import as_axioms_own
from .budget import BudgetTracker
from .deeds.acts import Acts
from .finished_step import FinishedStep
from .linked_data import LinkedData
from .mesh_validation import MeshValidator
from .modes import Mode
from .newer_files import newer_blender_of, overwrite_approval, warning_for, warnings_for_open_file
from .node_layout.new_nodes import NewNodes
from .request import Request
from .stand_in import CannotRehearse
from .state_outside_undo import WritesOutsideUndo


@dataclass
class Call:
    request: Request
    approved: frozenset[Approval]
    deadline: Deadline
    # A rehearsal and a tweak use the same one, and so get the same random numbers.
    seed: int
    # By `time.perf_counter`.
    started: float
    report: Report = field(default_factory=Report)
    output: CappedOutput = field(default_factory=CappedOutput)
    # The file at the start of the transaction, if there is one.
    baseline: Baseline | None = None
    blender_seconds: float = 0.0
    # The next eight are set while the tool's arguments are checked, and decide how the step is run.
    # Whether the step may change the scene, and so runs in a transaction.
    needs_checkpoint: bool = False
    scripts: list[str] = field(default_factory=list)
    # The checked steps of run_batch: each tool's name and arguments.
    batch: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    can_reach_blender: bool = False
    continues_in_current_mode: bool = False
    # Whether it changes something outside the scene, such as a file.
    writes: bool = False
    # Whether a script was let off a rule of the guard, such as that against files.
    lifts_rules: bool = False
    is_dry_run: bool = False
    # Whether the checks are over and the tool is running.
    is_running: bool = False
    active_collection: Any = None
    # The mode that a tool wants the artist to see. It is entered last, since later tools need Object Mode.
    final_mode: Mode | None = None
    picture_files: list[str] = field(default_factory=list)
    # What a script changed that Blender's undo does not cover.
    beyond_undo: set[str] = field(default_factory=set)
    # After a rollback, these functions take back what the tool wrote outside the scene.
    on_failure: list[Callable[[], None]] = field(default_factory=list)
    outside_undo: WritesOutsideUndo = field(default_factory=WritesOutsideUndo)
    linked: LinkedData = field(default_factory=LinkedData)
    budget: BudgetTracker = field(default_factory=BudgetTracker)
    meshes: MeshValidator = field(default_factory=MeshValidator)
    new_nodes: NewNodes = field(default_factory=NewNodes)
    trace: Trace = field(default_factory=Trace)
    acts: Acts = field(default_factory=Acts)
    # The undo steps that a tool with phases has made so far.
    own_steps: list[FinishedStep] = field(default_factory=list)
    # The marks of all its undo steps.
    marks: list[str] = field(default_factory=list)
    # For a call that takes steps back or brings them back: the marks that leave the file, and those that return.
    replayed: tuple[list[str], list[str]] | None = None
    # The call, if the objects that it makes may be remembered as a build.
    as_build: AdjustableStep | None = None
    # Whether a question that comes after a wait can still be asked, since starting again would repeat nothing.
    can_start_again: bool = False

    @property
    def is_repeatable(self) -> bool:
        outlasts_undo = (
            self.writes or self.beyond_undo or any(found.code == "not_undoable" for found in self.report.findings)
        )
        return not outlasts_undo and all(approval.is_review for approval in self.approved)

    @property
    def is_read_only(self) -> bool:
        return self.request.permissions.policy is Policy.READ_ONLY

    @property
    def was_reviewed(self) -> bool:
        return any(approval.is_review for approval in self.approved)

    def require(self, approval: Approval | None) -> None:
        if approval and approval not in self.approved:
            raise CannotRehearse if self.request.stand_in else NeedsApproval(approval)

    def require_alone(self, what: str) -> None:
        """For what a rollback could not take back, if a later part of the step failed."""
        if self.scripts or len(self.batch) > 1 or self.baseline:
            raise AxiomError(f"{what} cannot be undone, so it cannot be a part of a script or a longer batch.")

    def permitted_path(self, given: str, *, writing: bool, means_to_overwrite: bool = False) -> Path:
        """The path that a tool may use, after asking the user where the path policy says to."""
        if self.request.stand_in:
            raise CannotRehearse
        self.as_build = None
        blend_folder = Path(bpy.data.filepath).parent if bpy.data.filepath else None
        allowed = self.request.permissions
        if writing and allowed.writes_only_in:
            return _new_file_in(allowed.writes_only_in, given)
        policy = PathPolicy(
            blend_folder, home() / "output", allowed.user_words, allowed.named_paths, allowed.replaceable_folder
        )
        base = None if given.startswith("//") else allowed.relative_to
        path = policy.resolve(str(base / Path(given).expanduser()) if base else given)
        if writing and path in self.request.written:
            return path
        usual = policy.approval_for(path, writing=writing, means_to_overwrite=means_to_overwrite)
        self.require((overwrite_approval(path) if writing else None) or usual)
        return path

    def warn_of_newer_files(self) -> None:
        """Warns if the open file or a library is from a newer Blender, once for each caller."""
        for path, finding in warnings_for_open_file().items():
            if path not in self.request.memory.newer_files:
                self.request.memory.newer_files.add(path)
                self.report.findings.append(finding)

    def warn_if_newer(self, path: Path) -> None:
        """Warns if a file that this call reads is from a newer Blender."""
        if newer := newer_blender_of(path):
            self.report.findings.append(warning_for(path.name, newer))

    def warn(self, code: str, subject: str, message: str) -> None:
        self.report.findings.append(Finding(code, "warning", subject, message))

    @contextmanager
    def blender_time(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.blender_seconds += time.perf_counter() - started


def _new_file_in(folder: Path, given: str) -> Path:
    path = (folder / given.removeprefix("//")).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise AxiomError(f"{given} is outside the batch's folder. Give a relative path, which starts there.")
    if path.is_file():
        raise AxiomError(f"{path} exists, and a batch's script replaces no file.")
    return path


_running: list[Call] = []


def is_call_running() -> bool:
    return bool(_running)


def current_call() -> Call:
    return _running[-1]


@contextmanager
def running(call: Call) -> Iterator[None]:
    _running.append(call)
    try:
        with as_axioms_own() if len(_running) == 1 else nullcontext():
            yield
    finally:
        _running.pop()
