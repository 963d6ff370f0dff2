"""A project's plan and progress, as its folder holds them. docs/projects.md gives the formats.

Stages run in order, so progress is a count. Progress has its own file, which stays small for any plan.
"""

import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import AxiomError
from ..core.report import Json
from .records import read_record, write_record

FORMAT_VERSION = 1
PLAN_FILE = "project.json"
PROGRESS_FILE = "progress.json"
# The scene after the last finished stage.
LATEST_FILE = "checkpoints/latest.blend"
OUTPUT_FOLDER = "output"
MAX_STAGES = 10_000
MAX_SEED = 1_000_000

_STAGE = {"id": str, "detail_level": str, "op": str, "params": dict}
_CHECKPOINT = {"id": str, "name": str, "file": str, "time": str, "stages_done": int}
_PLAN = {"id": str, "name": str, "seed": int, "start": str, "stages": [_STAGE], "checkpoints": [_CHECKPOINT]}
_PROGRESS = {"done": int, "in_scene": int, "started": str, "error": str}


@dataclass(frozen=True)
class Progress:
    done: int = 0
    # The number of stages up to the last one that changed the scene. A render, for example, changes nothing.
    in_scene: int = 0
    # A stage that began and did not finish, and why, if that is known.
    started: str = ""
    error: str = ""


@dataclass
class Project:
    folder: Path
    id: str
    name: str
    seed: int
    # The fingerprint of the scene that the project began with.
    start: str
    stages: list[Json] = field(default_factory=list)
    checkpoints: list[Json] = field(default_factory=list)
    progress: Progress = field(default_factory=Progress)
    _checksums: list[int] = field(default_factory=lambda: [0])

    @classmethod
    def read(cls, folder: Path) -> "Project":
        if not (folder / PLAN_FILE).exists():
            raise AxiomError(f"{folder} holds no {PLAN_FILE}. create_generation_project starts a project there.")
        # Progress is read first. Otherwise it could count stages that were added after the plan was read.
        progress = Progress(**read_record(folder / PROGRESS_FILE, FORMAT_VERSION, _PROGRESS))
        project = cls(folder, **read_record(folder / PLAN_FILE, FORMAT_VERSION, _PLAN), progress=progress)
        if not 0 <= progress.in_scene <= progress.done <= len(project.stages):
            raise AxiomError(f"{folder / PROGRESS_FILE} does not fit the {len(project.stages):,} stages of its plan.")
        if len({stage["id"] for stage in project.stages}) < len(project.stages):
            raise AxiomError(f"Two stages in {folder / PLAN_FILE} have the same id.")
        return project

    def write_plan(self) -> None:
        del self._checksums[1:]
        write_record(self.folder / PLAN_FILE, FORMAT_VERSION, {key: getattr(self, key) for key in _PLAN})

    def write_progress(self, progress: Progress) -> None:
        write_record(self.folder / PROGRESS_FILE, FORMAT_VERSION, vars(progress))
        self.progress = progress

    def state_of(self, index: int, *, is_running: bool) -> str:
        if index < self.progress.done:
            return "done"
        if self.stages[index]["id"] != self.progress.started:
            return "pending"
        if self.progress.error:
            return "failed"
        return "running" if is_running else "interrupted"

    def seed_of(self, stage: Json) -> int:
        return zlib.crc32(json.dumps([self.seed, stage["id"]]).encode()) % MAX_SEED

    def key_after(self, count: int) -> str:
        """A checksum of the first `count` stages. A scene stores it, to detect that its stages have been replaced."""
        for stage in self.stages[len(self._checksums) - 1 : count]:
            self._checksums.append(zlib.crc32(json.dumps(stage, sort_keys=True).encode(), self._checksums[-1]))
        return f"{self._checksums[count]:08x}" if 0 <= count < len(self._checksums) else ""
