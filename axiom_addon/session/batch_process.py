"""The second Blender's side of a batch: it opens a file, runs the work through the pipeline, and saves the result."""

import gc
import os
import shutil
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy

from ...batches.plan import Work
from ...core.errors import AxiomError
from ...core.report import Json, Report
from ...safety.policy import Blocked, Policy
from ...storage.buttons import KeptButton
from ...storage.records import writing_to
from ...transcript.step_source import source_of
from ..execution import scripting, watchdog  # noqa: F401 - importing it registers execute_code.
from ..execution.newer_files import is_compressed, newer_blender_of_open_file, newer_version_in
from ..execution.pipeline import call_tool
from ..execution.request import CallerOptions, Permissions, Request
from ..execution.script import check_script
from ..execution.selection import selected_names
from ..execution.simulations import has_caches_on_disk
from ..execution.task_inbox import TaskInbox
from ..inspection.datablocks import data_kinds, label_of
from .headless import blender_version, open_scene

# For opening or saving one file.
_FILE_SECONDS = 900
_RESULT_BYTES, _OUTPUT_CHARACTERS = 100_000, 4_000
_CACHES = "It has a simulation whose cache is in a folder beside the original. Copy that too, or bake it again."


def _open(path: Path) -> None:
    newer = newer_version_in(path)
    if not newer:
        open_scene(path)
        newer = newer_blender_of_open_file()
    if newer:
        raise AxiomError(f"It is from {newer}, and this is Blender {blender_version()}, which would lose some of it.")


@cache
def _refusal_of(code: str) -> str:
    try:
        check_script(code, Policy.NORMAL)
    except (Blocked, AxiomError) as error:
        return str(error)
    return ""


def _call_for(work: Work) -> tuple[str, Json]:
    if work.check:
        return "check_delivery", {"target": work.check}
    # As a script, a button's tools make one step, whatever they are.
    code = source_of(*KeptButton(**work.button).call_for(selected_names())) if work.button else work.code
    return "execute_code", {"code": code}


def _run(tool: str, arguments: Json, task: Json) -> Report:
    if tool != "execute_code" or "tools" in arguments["code"]:
        from .. import tools  # noqa: F401 - this registers the other tools, and takes as long as ten small files.
    folder = task.get("writes_in")
    permissions = Permissions(timeout=task["timeout"], online=False, writes_only_in=folder and Path(folder))
    options = CallerOptions(
        rehearses=False,
        waits_for_renders=True,
        result_limit=_RESULT_BYTES,
        output_limit=_OUTPUT_CHARACTERS,
        is_evaluation=True,
        is_one_of_many=True,
    )
    return call_tool(tool, arguments, Request("batch", permissions, options))


def _names() -> tuple[set[str], dict[str, list[str]]]:
    """The labels of the file's own datablocks, and of those that it links from each library."""
    own, linked = set(), defaultdict(list)
    for kind in data_kinds():
        for item in getattr(bpy.data, kind):
            if not item.library:
                own.add(label_of(kind, item.name))
            elif not item.is_library_indirect:
                linked[item.library.filepath].append(label_of(kind, item.name))
    return own, {str(Path(bpy.path.abspath(path)).resolve()): labels for path, labels in linked.items()}


def _save(original: Path, task: Json) -> None:
    staged = Path(task["save_as"])
    with writing_to(staged.parent):
        staged.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(
            filepath=str(staged), copy=True, check_existing=False, compress=is_compressed(original), relative_remap=True
        )
        if backup := task.get("backup"):
            with staged.open("rb+") as file:
                os.fsync(file.fileno())  # Otherwise a power cut could leave the original's name on an empty file.
            shutil.copymode(original, staged)
            try:
                os.link(original, backup)
            except OSError:  # A disk without hard links.
                shutil.copy2(original, backup)


def _do_file(task: Json, note: Callable[[Json], None]) -> Json:
    path, work, is_in_place = Path(task["file"]), Work(**task["work"]), "backup" in task
    if refusal := _refusal_of(work.code):
        return {"refusal": refusal}
    note({"doing": "opening"})
    watchdog.end_after(_FILE_SECONDS)
    _open(path)
    names_before = _names()[0] if is_in_place else set()
    tool, arguments = _call_for(work)
    note({"scripts": [arguments["code"]] if "code" in arguments else []})
    report = _run(tool, arguments, task)
    said: Json = {"stdout": report.stdout, "traceback": report.traceback, "hints": report.hints}
    if report.status != "ok":
        cause = (report.traceback or "").strip().splitlines()[-1:] if report.status == "error" else []
        return said | {"error": " ".join([*cause, *report.hints[:1]])}
    warnings = [finding.message for finding in report.findings if finding.severity == "warning"]
    answer = said | {"result": report.result, "changes": (report.changes and report.changes.to_json()) or None}
    answer["is_saved"] = "save_as" in task and bool(report.changes or not is_in_place)
    if answer["is_saved"]:
        note({"doing": "saving"})
        watchdog.end_after(_FILE_SECONDS)
        _save(path, task)
        warnings += [_CACHES] if not is_in_place and has_caches_on_disk() else []
    if is_in_place:
        names_after, links = _names()
        answer |= {"links": links, "gone": sorted(names_before - names_after)}
    return answer | {"warnings": warnings}


def launched(spec: Json) -> None:
    inbox = TaskInbox(Path(spec["folder"]))
    preferences: Any = bpy.context.preferences
    preferences.edit.use_global_undo = False  # Blender would keep a second copy of each file for it.
    gc.freeze()  # Python's collector would otherwise go through all of Axiom every few files.
    while True:
        number, task = inbox.next()
        inbox.remove_earlier_answers()
        inbox.scratch_files = [Path(task[key]) for key in ("save_as", "backup") if key in task]
        try:
            answer = _do_file(task, partial(inbox.write, number, "state"))
        except (AxiomError, OSError) as error:
            answer = {"error": str(error).replace(f"cannot open {task['file']}", "cannot open it")}
        watchdog.stop_clock()
        inbox.write(number, "answer", answer)
