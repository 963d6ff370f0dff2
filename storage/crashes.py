"""What a Blender leaves behind if it dies: a copy of the scene as it was after its last good step.

A window keeps that in its own folder under `in-use/`, which a normal exit removes. A command's Blender keeps it in a
folder that the command itself watches, with a note of the step that is running.
"""

import json
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ..core.deaths import TRACE, death_in, report_of_death
from ..core.errors import AxiomError
from ..core.home import folder, home
from ..core.report import Json
from .records import is_locked, read_record, write_record
from .rotation import CRASH_SECONDS, PROCESS, own_folder

FORMAT_VERSION = 1
SCENE, PAINT = "scene", "paint"
_STEP, _CONVERSATION, _UNCHANGED = "step", "conversation.json", "unchanged"

supervised_folder: Path | None = None


def working_folder() -> Path:
    return supervised_folder or own_folder()


def last_scene_in(place: Path) -> Path | None:
    return max(place.glob(f"{SCENE}-*.blend"), default=None)


def note_unchanged(is_so: bool) -> None:
    """Notes whether a command's scene is still as it was opened. It is on the disk, so that it outlasts a crash."""
    if supervised_folder:
        with suppress(OSError):
            (Path.touch if is_so else Path.unlink)(supervised_folder / _UNCHANGED)


def is_unchanged() -> bool:
    return bool(supervised_folder and (supervised_folder / _UNCHANGED).exists())


@contextmanager
def noting_step(place: Path, tool: str, scripts: Sequence[str], timeout: float) -> Iterator[None]:
    with suppress(OSError):
        (place / _STEP).write_text(json.dumps([tool, scripts, timeout]), encoding="utf-8")
    try:
        yield
    finally:
        (place / _STEP).unlink(missing_ok=True)


def report_of_fatal_step(place: Path, exit_status: int) -> Json | None:
    """The report, with `tool`, of the step during which a command's Blender died. None if no step was running."""
    try:
        tool, scripts, timeout = json.loads((place / _STEP).read_bytes())
        trace = (place / TRACE).read_text(encoding="utf-8", errors="replace")
        (place / _STEP).unlink()
    except (OSError, ValueError):
        return None
    death = death_in(trace, exit_status)
    limit = f"{timeout:g} s" if death == "time" else ""
    # Which of a batch's scripts was running is not known.
    report = report_of_death(death, trace, scripts if len(scripts) == 1 else (), limit)
    report.rolled_back = True
    report.hints.append("The scene is as it was before this step. Any file that the step wrote stays.")
    return {"tool": tool, **report.to_json()}


def note_conversation(path: Path) -> None:
    """Notes which conversation is going on in this window."""
    with suppress(AxiomError):  # After a crash, the conversation is then still in the file's list.
        write_record(own_folder() / _CONVERSATION, FORMAT_VERSION, {"path": str(path)})


@dataclass(frozen=True)
class Crash:
    scene: Path
    saved_at: float

    @property
    def conversation(self) -> Path | None:
        with suppress(AxiomError):
            return Path(read_record(self.scene.with_name(_CONVERSATION), FORMAT_VERSION, {"path": str})["path"])
        return None

    def put_away(self) -> None:
        """Moves the scene and its paint among the recovery copies, so that it is not offered again."""
        kept = folder("recovery", datetime.now().strftime("%Y-%m-%d_%H-%M-%S_%f"))
        self.scene.replace(kept / "before the crash.blend")
        for path in list(self.scene.parent.glob(f"{PAINT}-*")):
            path.replace(kept / path.name)
        for older in list(self.scene.parent.glob("*.blend")):
            older.unlink()


def left_by_crashes() -> list[Crash]:
    """The newest first."""
    found = []
    for place in home().glob("in-use/*"):
        with suppress(OSError):
            if place.name == PROCESS or not (scene := last_scene_in(place)) or is_locked(place):
                continue
            if time.time() - (saved_at := scene.stat().st_mtime) > CRASH_SECONDS:
                shutil.rmtree(place)
            else:
                found.append(Crash(scene, saved_at))
    return sorted(found, key=lambda crash: -crash.saved_at)
