"""Who is calling and on what terms, and the state of the call that is running."""

import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy
import numpy as np

from ...core.errors import AxiomError
from ...core.home import home
from ...core.report import Changes, Finding, Json, Report
from ...core.settings import MODES, Settings, load_settings
from ...safety.approval import Approval, NeedsApproval, PathPolicy
from ...safety.limits import KEPT_OUTPUT_CHARACTERS, CappedOutput, Deadline
from ...safety.policy import Policy
from ..findings.runner import Inspection
from ..inspection.snapshot import Snapshot
from .budget import Ledger
from .late_stop import LateStop
from .memory import CallerMemory
from .mesh_validation import MeshWatch
from .newer_files import newer_blender_of, overwrite_approval, warning_for, warnings_for_open_file
from .selection import Selection

if TYPE_CHECKING:
    from .artist_edits import ArtistEdits
    from .pipeline import StartedCall
    from .recovery import RecoveryCopy
    from .registry import Tool
    from .transaction import Transaction

REVIEW_QUESTION = "Run this step?"
MODEL_RESULT_BYTES = 24_000


@dataclass(frozen=True)
class FinishedStep:
    """A step that changed the scene, and has an entry of this name in the undo history."""

    name: str
    changes: Changes
    inspection: Inspection
    random_state: tuple[Any, Any]
    frame_after: int
    # Whether undo takes all of it back, and doing it again would need no approval.
    is_repeatable: bool
    # The request's, as the step found it.
    selection: Selection | None
    # Empty unless the request marks its steps.
    mark: str

    def restore_random_state(self) -> None:
        random.setstate(self.random_state[0])
        np.random.set_state(self.random_state[1])

    @property
    def before(self) -> Snapshot:
        return self.inspection.baseline.snapshot

    @property
    def after(self) -> Snapshot:
        return self.inspection.after


@dataclass
class Request:
    """One prompt or one command, which may make many calls. Only Axiom's own code sets these, never a model."""

    source: str
    policy: Policy = Policy.NORMAL
    timeout: float = 30
    recovery_limit_mb: int = 500
    user_words: tuple[str, ...] = ()
    # Files and folders that count as named by the user, and a folder whose files may be replaced unasked.
    named_paths: tuple[Path, ...] = ()
    replaceable_folder: Path | None = None
    # PNG files that came with the prompt, in base64, and whether the model gets pictures at all.
    pictures: tuple[str, ...] = ()
    can_see: bool = True
    refinements: int = 0
    # Whether Axiom may go online, if that is not for Blender's preference to say.
    online: bool | None = None
    # Runs at the end of each step that changes the scene, as a part of it.
    with_each_change: Callable[[], None] = lambda: None
    # Where a relative path starts, if not at the .blend's folder.
    relative_to: Path | None = None
    # Commands wait for the docs index. A window must not.
    waits_for_docs: bool = False
    # Whether Blender ends after the call, and so would take a render with it.
    ends_with_call: bool = False
    # An exported script has none.
    has_worker: bool = True
    # Whether the user approves each step that would change something.
    is_reviewed: bool = False
    # Bytes of JSON. A program can take far more than a model's context.
    result_limit: int = 2**20
    # Characters of what a script prints.
    output_limit: int = 2 * KEPT_OUTPUT_CHARACTERS
    # Blender Lab's scripts start with `result = {}`, and can ask that it holds nothing but JSON.
    prefills_result: bool = False
    needs_json_result: bool = False
    # Shared by all of a model's requests: see habits.py. With None, no model is there to be told.
    habits: Counter[str] | None = None
    # A run of `axiom eval` leaves no recovery copy, and neither learns from errors nor is told of earlier repairs.
    is_trial: bool = False
    # The aids that it has switched off: see core/wire.py.
    without: tuple[str, ...] = ()
    # The panel's mode when it was sent, if that binds it.
    mode: str | None = None
    # What "this" means to it, if that is not whatever is selected when a call runs.
    selection: Selection | None = None
    # While a model works beside the artist.
    artist_edits: "ArtistEdits | None" = None
    # For the panel, which has a Stop button and shows which steps are undone.
    late_stop: LateStop | None = None
    marks_steps: bool = False
    # Shared by all the requests of one caller.
    memory: CallerMemory = field(default_factory=CallerMemory)
    recovery: "RecoveryCopy | None" = None
    steps: list[FinishedStep] = field(default_factory=list)

    @classmethod
    def from_settings(cls, source: str, settings: Settings, *, obeys_mode: bool = True) -> "Request":
        request = cls(source, Policy.NORMAL, settings.timeout_seconds, settings.recovery_limit_mb)
        if obeys_mode:
            request.mode = settings.mode
            request._take_terms_of(settings.mode)
        return request

    @property
    def is_stopped(self) -> bool:
        return bool(self.late_stop and self.late_stop.is_pressed)

    def follow_mode(self) -> bool:
        """Takes the stricter of its own mode and the panel's present one. Returns whether its terms changed."""
        terms = (self.policy, self.is_reviewed)
        if self.mode:
            with suppress(AxiomError):  # The panel reports damaged settings.
                self._take_terms_of(min(self.mode, load_settings().mode, key=MODES.index))
        return terms != (self.policy, self.is_reviewed)

    def release(self) -> None:
        """At its end. A tweak goes on with it as the user's own act, which no mode or unseen edit holds back."""
        if self.mode:
            self._take_terms_of("AUTO")
        self.mode = self.artist_edits = self.late_stop = None

    def _take_terms_of(self, mode: str) -> None:
        self.policy, self.is_reviewed = Policy.READ_ONLY if mode == "ASK" else Policy.NORMAL, mode == "REVIEW"

    @contextmanager
    def on_terms(self, **terms: Any) -> Iterator[None]:
        earlier = {name: getattr(self, name) for name in terms}
        vars(self).update(terms)
        try:
            yield
        finally:
            vars(self).update(earlier)


@dataclass
class Call:
    request: Request
    approved: frozenset[Approval]
    deadline: Deadline
    report: Report = field(default_factory=Report)
    output: CappedOutput = field(default_factory=CappedOutput)
    before: Snapshot | None = None
    # From its commit until it is too late to stop it.
    transaction: "Transaction | None" = None
    blender_seconds: float = 0.0
    # What the tool's preparation found out.
    needs_checkpoint: bool = False
    scripts: list[str] = field(default_factory=list)
    batch: list[tuple["Tool", dict[str, Any]]] = field(default_factory=list)
    can_reach_blender: bool = False
    continues_in_current_mode: bool = False
    writes: bool = False
    active_collection: Any = None
    picture_files: list[str] = field(default_factory=list)
    # What a script changed that Blender's undo does not cover.
    beyond_undo: set[str] = field(default_factory=set)
    # These take back what a tool wrote beside the scene, once the scene itself has been rolled back.
    on_failure: list[Callable[[], None]] = field(default_factory=list)
    ledger: Ledger = field(default_factory=Ledger)
    meshes: MeshWatch = field(default_factory=MeshWatch)
    # For a tool with phases: starts a call whose result is its report, and the steps that such calls have taken.
    start_step: Callable[["Tool", Json], "StartedCall"] | None = None
    own_steps: list[FinishedStep] = field(default_factory=list)

    @property
    def is_repeatable(self) -> bool:
        lasts = self.writes or self.beyond_undo or any(found.code == "not_undoable" for found in self.report.findings)
        return not lasts and all(approval.question == REVIEW_QUESTION for approval in self.approved)

    @property
    def was_reviewed(self) -> bool:
        return any(approval.question == REVIEW_QUESTION for approval in self.approved)

    def require(self, approval: Approval | None) -> None:
        if approval and approval not in self.approved:
            raise NeedsApproval(approval)

    def permitted_path(self, given: str, *, writing: bool, means_to_overwrite: bool = False) -> Path:
        """The path that a tool may use, after asking the user where the path policy says to."""
        blend_folder = Path(bpy.data.filepath).parent if bpy.data.filepath else None
        request = self.request
        policy = PathPolicy(
            blend_folder, home() / "output", request.user_words, request.named_paths, request.replaceable_folder
        )
        base = None if given.startswith("//") else request.relative_to
        path = policy.resolve(str(base / Path(given).expanduser()) if base else given)
        usual = policy.approval_for(path, writing=writing, means_to_overwrite=means_to_overwrite)
        self.require((overwrite_approval(path) if writing else None) or usual)
        return path

    def warn_of_newer_files(self) -> None:
        """Of the open file and its libraries, once for each caller."""
        for path, finding in warnings_for_open_file().items():
            if path not in self.request.memory.newer_files:
                self.request.memory.newer_files.add(path)
                self.report.findings.append(finding)

    def warn_if_newer(self, path: Path) -> None:
        """Of a file that this call reads."""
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


_running: list[Call] = []


def is_call_running() -> bool:
    return bool(_running)


def current_call() -> Call:
    return _running[-1]


@contextmanager
def running(call: Call) -> Iterator[None]:
    _running.append(call)
    try:
        yield
    finally:
        _running.pop()
