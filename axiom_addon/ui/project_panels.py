"""The panels' parts for the scene's project and for its assets' credits."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...storage.records import is_locked
from .chat import chat
from .commands import command, soon
from .sidebars import redraw
from .widgets import Pane, button, translated

if TYPE_CHECKING:
    from ...storage.project import Project

_QUIET_SECONDS = 0.4
# Past this, telling whether a review is stale would make the window stutter.
_MAX_COMPARED_OBJECTS = 300
_SHOWN_STAGES, _SHOWN_CHECKPOINTS, _SHOWN_FINDINGS, _SHOWN_CREDITS = 7, 4, 4, 30
_ICONS = {"done": "CHECKMARK", "pending": "DOT", "running": "SORTTIME", "failed": "ERROR", "interrupted": "ERROR"}


@dataclass
class Overview:
    credits: list[Json] = field(default_factory=list)
    project: "Project | None" = None
    is_running: bool = False
    review: Json | None = None
    # None if it was not checked.
    is_stale: bool | None = None
    problem: str = ""


def read_overview() -> Overview:
    from ...storage.reviews import Reviews
    from ..inspection.credits import credits_in_file
    from ..inspection.project_mark import Mark

    found = Overview(credits_in_file(), mark.find_project() if (mark := Mark.of_scene()) else None)
    if found.project:
        found.is_running = is_locked(found.project.folder)
        try:
            found.review = (reviews := Reviews.read(found.project.folder)).latest_reviewed()
        except AxiomError as error:
            found.problem = str(error)
        if found.review and len(bpy.data.objects) <= _MAX_COMPARED_OBJECTS and bpy.context.mode == "OBJECT":
            from ..inspection.fingerprint import fingerprint

            found.is_stale = bool(reviews.why_stale(found.review, fingerprint()))
    elif mark:
        found.problem = translated("The project cannot be read at {folder}.", folder=mark.folder)
    return found


class _Watcher:
    """Caches the overview, since reading it is too slow for drawing. It is read again once the file is quiet."""

    def __init__(self) -> None:
        self.overview = Overview()
        self.changed_at: float | None = 0
        self.file_times: list[int] = []

    def latest(self) -> Overview:
        project = self.overview.project
        if (times := _file_times(project.folder) if project else []) != self.file_times:
            self.file_times, self.changed_at = times, self.changed_at or 0
        if self.changed_at is not None and not bpy.app.timers.is_registered(_refresh):
            bpy.app.timers.register(_refresh)
        return self.overview


_watcher = _Watcher()
overview = _watcher.latest


def _file_times(folder: Path) -> list[int]:
    from ...storage.project import PLAN_FILE, PROGRESS_FILE
    from ...storage.reviews import REVIEW_FILE

    return [
        path.stat().st_mtime_ns for name in (PLAN_FILE, PROGRESS_FILE, REVIEW_FILE) if (path := folder / name).exists()
    ]


def _refresh() -> float | None:
    if time.monotonic() - (_watcher.changed_at or 0) < _QUIET_SECONDS:
        return _QUIET_SECONDS
    earlier, _watcher.overview = _watcher.overview, read_overview()
    _watcher.changed_at = None if not _watcher.overview.is_running else 0
    if _watcher.overview != earlier:
        redraw()
    return _QUIET_SECONDS if _watcher.overview.is_running else None


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def on_change(*_: Any) -> None:
    _watcher.changed_at = time.monotonic()


def shut_down() -> None:
    if bpy.app.timers.is_registered(_refresh):
        bpy.app.timers.unregister(_refresh)


@command("Run Stages")
def run_project(retried: str) -> None:
    """Run the stages that are left. Each is an undo step"""
    arguments = {"retry_stage_ids": [retried]} if retried else {}
    soon(lambda: chat.run_step(translated("Run Stages"), "run_generation_project", arguments))


@command("Restore Checkpoint")
def restore_checkpoint(checkpoint: str) -> None:
    """Replace everything in this file with the checkpoint's scene. One undo takes that back"""
    arguments = {"checkpoint": checkpoint, "confirm_restore": True}
    soon(lambda: chat.run_step(translated("Restore Checkpoint"), "rollback_checkpoint", arguments))


def draw_project(pane: Pane) -> None:
    found = overview()
    if found.problem:
        pane.text(found.problem, "ERROR")
    if not (project := found.project):
        return
    pane.text(project.name, "FILE_FOLDER", limit=2)
    _draw_stages(pane, project, is_running=found.is_running)
    if project.checkpoints:
        pane.dimmed().say("Checkpoints")
    for record in project.checkpoints[::-1][:_SHOWN_CHECKPOINTS]:
        row = pane.layout.row(align=True)
        row.label(text=pane.elided(f"{record['name']} ({record['stages_done']})", 30), translate=False)
        button("restore_checkpoint", "", "LOOP_BACK", checkpoint=record["id"]).draw(row)
    if found.review:
        _draw_review(pane.box(), found.review, found.is_stale)


def _draw_stages(pane: Pane, project: "Project", *, is_running: bool) -> None:
    from ..inspection.project_mark import Mark

    progress, total, mark = project.progress, len(project.stages), Mark.of_scene()
    summary = translated("{done} of {total} stages", done=progress.done, total=total)
    pane.layout.progress(text=summary, factor=progress.done / (total or 1), translate=False)
    first = max(0, min(progress.done - _SHOWN_STAGES // 2, total - _SHOWN_STAGES))
    rows = pane.within(pane.layout.column(align=True))
    for index in range(first, min(first + _SHOWN_STAGES, total)):
        state = project.state_of(index, is_running=is_running)
        rows.text(project.stages[index]["id"], _ICONS[state], alert=_ICONS[state] == "ERROR", limit=1)
        if _ICONS[state] == "ERROR":
            rows.dimmed().text(progress.error or translated("It was interrupted."), limit=4)
    if is_running:
        return
    if mark and mark.stages < progress.in_scene:
        pane.say("This scene lacks stages that are done.", "INFO")
        pane.buttons(button("restore_checkpoint", "Load Saved Scene", "FILE_REFRESH", checkpoint="latest"))
    elif progress.done < total:
        pane.buttons(
            button("run_project", "Retry" if progress.started else "Run Stages", "PLAY", retried=progress.started)
        )


def _draw_review(pane: Pane, review: Json, is_stale: bool | None) -> None:
    is_accepted = review["verdict"] == "ACCEPT"
    pane.say("Review: accepted" if is_accepted else "Review: to revise", "CHECKMARK" if is_accepted else "ERROR")
    if is_stale is not False:
        pane.dimmed().say("Stale: something has changed since." if is_stale else "It may be stale.")
    pane.text(review["summary"], limit=4)
    for finding in sorted(review["findings"], key=lambda entry: entry["kind"] != "PROBLEM")[:_SHOWN_FINDINGS]:
        pane.text(finding["text"], "ERROR" if finding["kind"] == "PROBLEM" else "HIDE_OFF", limit=3)


def _credit_line(credit: Json) -> str:
    author = credit["author"] if credit["author"] != "unknown" else ""
    return ", ".join(filter(None, (credit["source"], author, translated("licence: {name}", name=credit["license"]))))


def draw_credits(pane: Pane) -> None:
    credits = overview().credits
    for credit in credits[:_SHOWN_CREDITS]:
        pane.text(credit["name"], "ASSET_MANAGER", limit=1)
        pane.dimmed().text(_credit_line(credit), limit=4)
    pane.buttons(button("copy_credits", "Copy Credits", "COPYDOWN"))


@command("Copy Credits")
def copy_credits() -> None:
    """Copy every asset's source, author, licence and link"""
    from ..inspection.credits import credits_in_file

    lines = (f"{credit['name']}: {_credit_line(credit)} {credit['url']}".strip() for credit in credits_in_file())
    bpy.data.window_managers[0].clipboard = "\n".join(lines)
