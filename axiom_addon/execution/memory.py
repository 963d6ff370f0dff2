"""What Axiom remembers from one call to the next. Each conversation, outside client and command has its own."""

import uuid
from collections import Counter, deque
from dataclasses import dataclass, field

from ...core.report import Json
from ...safety.audit_log import Console
from ..inspection.snapshot import Snapshot
from .written_files import WrittenFiles

_REMEMBERED_CHANGES = 15
MAX_UNDOABLE_CALLS = 50


@dataclass
class CallerMemory:
    # A script counts as a retry only of one that failed under the same key.
    # Commands choose their key, since each is a new process and would otherwise never see a retry.
    retry_key: str = field(default_factory=lambda: uuid.uuid4().hex)
    # For each tool, how many scripts have done its job by hand since it was last suggested.
    scripts_by_tool: Counter[str] = field(default_factory=Counter)
    console: Console = field(default_factory=Console)
    # The whole of the last result that was cut, as JSON text.
    cut_result: str = ""
    # The audit log's entries for the latest calls that changed the scene.
    changing_calls: deque[Json] = field(default_factory=lambda: deque(maxlen=_REMEMBERED_CHANGES))
    # For each call that can be taken back: its line, and the marks of its steps. `/revert` needs them all.
    undoable_calls: list[tuple[str, list[str]]] = field(default_factory=list)
    # The file at the last call of get_scene_diff, and at the one before it.
    diffs: dict[str, Snapshot] = field(default_factory=dict)
    # The files from a newer Blender that the caller has been warned of.
    newer_files: set[str] = field(default_factory=set)
    # Until when, by `time.monotonic`, the user's Allow the Rest holds.
    allowed_until: float = 0
    # For an outside client, whose every call is a request: the files of its latest run of calls, and when that ends.
    written: WrittenFiles = field(default_factory=WrittenFiles)
    written_until: float = 0
    # The pictures that the artist last attached, in base64. A model is sent them only with their own request.
    attached: tuple[str, ...] = ()
    # The digest of each add-on's files that the caller has read.
    read_addons: set[str] = field(default_factory=set)
    # The job_id of each render that the caller started.
    renders: list[str] = field(default_factory=list)
