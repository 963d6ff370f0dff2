"""A request is one prompt or one command, which may make many tool calls.

`Permissions` say what it may do, `CallerOptions` how its caller wants to be served, and `Request` itself holds what has
happened so far. Only Axiom's own code sets any of these, never a model.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...core.errors import AxiomError
from ...core.settings import MODES, Settings, load_settings
from ...safety.limits import KEPT_OUTPUT_CHARACTERS
from ...safety.policy import Policy
from .artist_edits import ArtistEdits
from .finished_step import FinishedStep
from .late_stop import LateStop
from .memory import CallerMemory
from .recovery import RecoveryCopy
from .selection import Selection
from .stand_in import StandIn
from .written_files import WrittenFiles

# The sources of requests that no model made.
USERS_OWN = ("button", "field")
MODEL_RESULT_BYTES = 24_000
PROGRAM_RESULT_BYTES = 2**20


@dataclass(frozen=True)
class Permissions:
    policy: Policy = Policy.NORMAL
    # Whether the user approves each step that would change something.
    needs_review: bool = False
    # The panel's mode when the request was sent. None for a request that the mode does not apply to.
    mode: str | None = None
    # Seconds for each step.
    timeout: float = 30
    # Whether Axiom may go online. None leaves that to Blender's preference.
    online: bool | None = None
    # What the user typed. A path that appears in it needs no approval, and nor do the `named_paths`.
    user_words: tuple[str, ...] = ()
    named_paths: tuple[Path, ...] = ()
    # Files in this folder may be overwritten without asking.
    replaceable_folder: Path | None = None
    # Where a relative path starts. None means the .blend file's folder.
    relative_to: Path | None = None
    # For a file of a batch, where nobody can be asked: the only folder in which tools may write.
    writes_only_in: Path | None = None

    def enforcing(self, mode: str) -> "Permissions":
        """These permissions, with the policy and the review that a mode of the panel calls for."""
        return replace(self, policy=Policy.READ_ONLY if mode == "ASK" else Policy.NORMAL, needs_review=mode == "REVIEW")


@dataclass(frozen=True)
class CallerOptions:
    recovery_limit_mb: int = 500
    # Whether risky steps are first tried in a second Blender.
    rehearses: bool = True
    # Commands wait for the docs index to be built. A window must not.
    waits_for_docs: bool = False
    # For a caller that ends after the call, which would end a render that is still running.
    waits_for_renders: bool = False
    # The most that a report may hold: bytes of the result as JSON, and characters of what a script prints.
    result_limit: int = PROGRAM_RESULT_BYTES
    output_limit: int = 2 * KEPT_OUTPUT_CHARACTERS
    # Blender Lab's scripts start with `result = {}`, and can ask that it holds nothing but JSON.
    prefills_result: bool = False
    needs_json_result: bool = False
    # Whether reports name the tools that could replace the caller's scripts.
    suggests_tools: bool = False
    # For an outside client, whose system prompt is not Axiom's: get_scene gives it the standing instructions.
    reads_instructions: bool = False
    # Whether steps leave a mark in the file, from which the panel tells that they were undone.
    marks_steps: bool = False
    # Whether what each step changed is saved, so that it can be taken back later.
    saves_steps: bool = True
    # A run of `axiom eval` leaves no recovery copy, and neither reads nor writes the error journal.
    is_evaluation: bool = False
    # For a file of a batch. A failed step needs no rollback there, since the file is then not saved.
    is_one_of_many: bool = False
    # The features that `axiom eval --without` has switched off.
    without: tuple[str, ...] = ()


@dataclass
class Request:
    # The caller's name in the audit log.
    source: str
    permissions: Permissions = field(default_factory=Permissions)
    options: CallerOptions = field(default_factory=CallerOptions)
    # Shared by all the requests of one caller.
    memory: CallerMemory = field(default_factory=CallerMemory)
    # PNG files that came with the prompt, in base64, and whether the model accepts pictures at all.
    pictures: tuple[str, ...] = ()
    can_see: bool = True
    # The selection that the request works on. None means whatever is selected when a call runs.
    selection: Selection | None = None
    # Set while a model works beside the artist.
    artist_edits: ArtistEdits | None = None
    # Set for the panel, which has a Stop button.
    late_stop: LateStop | None = None
    # Runs at the end of each step that changes the scene, as a part of that step.
    with_each_change: Callable[[], None] = lambda: None
    recovery: RecoveryCopy | None = None
    steps: list[FinishedStep] = field(default_factory=list)
    # Not an argument, so that a request made from another with `replace` starts with none.
    written: WrittenFiles = field(default_factory=WrittenFiles, init=False)
    # What a call that was stopped halfway has left behind, in sentences for the user.
    left_by_stop: list[str] = field(default_factory=list, init=False)
    # Set only in the second Blender.
    stand_in: StandIn | None = None
    # How many rounds of a review's refinements have run.
    refinements: int = 0

    @classmethod
    def from_settings(cls, source: str, settings: Settings, *, obeys_mode: bool = True) -> "Request":
        permissions = Permissions(timeout=settings.timeout_seconds)
        if obeys_mode:
            permissions = replace(permissions, mode=settings.mode).enforcing(settings.mode)
        return cls(source, permissions, CallerOptions(recovery_limit_mb=settings.recovery_limit_mb))

    @property
    def is_stopped(self) -> bool:
        return bool(self.late_stop and self.late_stop.is_pressed)

    @property
    def needs_review(self) -> bool:
        return self.permissions.needs_review and time.monotonic() >= self.memory.allowed_until

    def follow_mode(self) -> bool:
        """Applies the stricter of the mode at Send and the present one. Returns whether anything changed."""
        before = self.permissions
        if before.mode:
            with suppress(AxiomError):  # The panel reports damaged settings.
                self.permissions = before.enforcing(min(before.mode, load_settings().mode, key=MODES.index))
        return self.permissions != before

    def extend(self, words: str, pictures: list[str], selection: Selection | None) -> None:
        """Takes in a prompt that the user has added while the request runs."""
        self.permissions = replace(self.permissions, user_words=(*self.permissions.user_words, words))
        self.pictures, self.selection = (*self.pictures, *pictures), selection or self.selection

    def release(self) -> None:
        """Lifts the limits that are for a model, once it has finished. A later tweak is the user's own act."""
        if self.permissions.mode:
            self.permissions = replace(self.permissions, mode=None).enforcing("AUTO")
        self.artist_edits = self.late_stop = None

    @contextmanager
    def allowing_paths(
        self, *paths: Path, relative_to: Path | None = None, replaceable_folder: Path | None = None
    ) -> Iterator[None]:
        """Lets tools use these paths without approval, for the duration."""
        before = self.permissions
        self.permissions = replace(
            before,
            named_paths=(*before.named_paths, *paths),
            relative_to=relative_to or before.relative_to,
            replaceable_folder=replaceable_folder or before.replaceable_folder,
        )
        try:
            yield
        finally:  # Only the paths go back, since the user may have changed the mode meanwhile.
            self.permissions = replace(
                self.permissions,
                named_paths=before.named_paths,
                relative_to=before.relative_to,
                replaceable_folder=before.replaceable_folder,
            )
