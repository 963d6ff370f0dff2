"""Running a script, a kept button or a delivery check on many files."""

from pathlib import Path
from typing import Annotated

import bpy

from ....batches.plan import Plan, make_plan, work_for
from ....batches.pool import Pool
from ....batches.results import TROUBLE, Results
from ....batches.run import Batch, Preview
from ....core.delivery_targets import Target
from ....core.errors import AxiomError
from ....core.report import Json
from ....safety import rules
from ....safety.approval import Approval
from ....safety.policy import Blocked, Policy, Violation
from ....safety.truncation import cut_to
from ....transcript.step_source import source_of
from ...execution.blender_command import own_application
from ...execution.call import Call, current_call
from ...execution.phases import Waiting
from ...execution.registry import note, tool
from ...execution.script import check_script
from ...findings.wording import listed
from ..common.paths import file_or_folder_to_read, resolve_output_path

_QUESTION = "Run this on all the files?"
_SHOWN_ROWS, _ROW_RESULT_BYTES = 30, 400


def _asks_for_itself(call: Call, **_: object) -> None:
    """A tool with a preflight is not reviewed. Its own question shows more than a review could."""


@tool("writes", preflight=_asks_for_itself)
def run_on_files(
    paths: Annotated[list[str], ".blend files, and folders to search for them"],
    code: Annotated[str | None, "a script, as for execute_code, that runs with each file open"] = None,
    action: Annotated[str | None, "in place of code: the name of a button that the artist has kept"] = None,
    check: Annotated[Target | None, "in place of code: run check_delivery"] = None,
    output: Annotated[str | None, "the folder for the copies; default 'Axiom copies' beside the files"] = None,
    in_place: Annotated[bool, "replace the originals, with backups; only if the artist asked for that"] = False,
    again: Annotated[bool, "also do the files that this same call has done before"] = False,
) -> Waiting[Json]:
    """Batch process many .blend files or whole folders, each in a second Blender. The open file is untouched. Do not
    open or save in the code: each file is saved as a copy, which goes on using the original textures and libraries.
    What it prints or assigns to `result` comes back for each file. The user sees the first file's result and is asked
    once. A file that fails does not stop the others, and the same call resumes. Call it alone."""
    call = current_call()
    call.require_alone("run_on_files")
    work = work_for(code, action, check)
    check_script(work.code, Policy.NORMAL)
    if call.is_read_only and not work.only_reads:
        raise Blocked(Violation(rules.READ_ONLY, "Work that may change the files"))
    folder = resolve_output_path(output) if output else None  # The question below covers it.
    named = list(map(file_or_folder_to_read, paths))
    plan = make_plan(named, work, folder, call.request.permissions.timeout, in_place=in_place, again=again)
    terms = _terms_of(plan)
    is_agreed = any(given.question == _QUESTION and given.detail.endswith(terms) for given in call.approved)
    if not (work.only_reads or is_agreed):
        call.can_start_again = True
        tried = yield Preview(plan, Pool(own_application()))
        call.require(Approval(_QUESTION, f"{_outcome_of(tried)}\n\n{terms}"))
    call.writes = not work.only_reads
    batch = Batch(plan, Pool(own_application()), lambda: bpy.data.filepath)
    try:
        results: Results = yield batch
    except GeneratorExit:  # Stop was pressed, so there will be no report.
        done = sum(row["status"] != "failed" for row in batch.results.rows.values())
        left = (
            f"{done:,} of {len(plan.files):,} files are done, and the others are as they were. See {batch.report_path}"
        )
        call.request.left_by_stop.append(left)
        raise
    if bpy.data.filepath and Path(bpy.data.filepath).resolve() in plan.files and not plan.is_in_place:
        note("The open file was taken as it is saved, without any unsaved changes.")
    rows = sorted(results.all_rows(), key=lambda row: (row["status"] not in TROUBLE, "warnings" not in row))
    if failed := [row["file"] for row in rows if row["status"] == "failed"]:
        call.warn("file_failed", "Files", f"These files failed, and nothing was saved for them: {listed(failed)}.")
    if len(rows) > _SHOWN_ROWS:
        note(f"These are {_SHOWN_ROWS} of the {len(rows):,} files, those with trouble first. The report has them all.")
    shown = list(map(_in_brief, rows[:_SHOWN_ROWS]))
    return results.overview() | {"file_count": len(rows), "report": str(batch.report_path), "files": shown}


def _terms_of(plan: Plan) -> str:
    """All that a yes covers."""
    work, names = plan.work, listed(plan.files, plan.name_of, _SHOWN_ROWS)
    where = (
        f"Copies go to {plan.output}" if plan.output else "The originals are REPLACED. Each gets a backup beside it."
    )
    code = source_of(work.button["tool"], work.button["arguments"]) if work.button else work.code.strip("\n")
    return f"{where}\n\nFiles in {plan.root}: {names}\n\n{code}"


def _outcome_of(tried: list[Json]) -> str:
    if not tried:
        return "An earlier run has done all of these files, so none will be done again."
    if tried[-1]["status"] == "failed":
        causes = (f"{row['file']}: {row.get('traceback', '')}{row['summary']}" for row in tried)
        raise AxiomError("\n".join(["It failed on each file that was tried first, so nothing was done.", *causes]))
    lines = []
    for row in tried:
        summary = f"it fails. {row['summary']}" if row["status"] == "failed" else row["summary"] or "no change"
        lines += [f"Tried on {row['file']}: {summary}", *(f"Warning: {text}" for text in row.get("warnings", ()))]
    return "\n".join(lines)


def _in_brief(row: Json) -> Json:
    brief = {key: row[key] for key in ("file", "status", "summary", "warnings", "traceback", "backup") if row.get(key)}
    if row["status"] == "unchanged":  # Its summary is only the start of what the script said.
        brief.pop("summary", None)
    is_script = row["status"] in ("changed", "unchanged")
    return brief | {
        key: cut_to(row[key], _ROW_RESULT_BYTES) for key in ("result", "stdout") if is_script and key in row
    }
