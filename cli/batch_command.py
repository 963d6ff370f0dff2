"""`axiom batch`: a script, a kept button or a delivery check on many files."""

import signal
import unicodedata
from argparse import Namespace
from collections.abc import Iterator
from itertools import count

from ..batches.plan import make_plan, work_for
from ..batches.pool import DidNotStart, Pool
from ..batches.results import TROUBLE
from ..batches.run import Batch
from ..core.errors import AxiomError
from ..core.report import Json
from ..core.settings import load_settings
from ..safety.policy import Blocked
from .application import blender_environment, find_blender_for_commands, inspect_blender
from .output import DONE, FAILED, Output
from .relay import application_for
from .script_files import read_script


def batch_command(options: Namespace, output: Output) -> int:
    try:
        work = work_for(options.script and read_script(options.script), options.action, options.check)
    except Blocked as refusal:
        raise AxiomError(str(refusal)) from None
    paths, folder = [path.resolve() for path in options.paths], options.output and options.output.resolve()
    timeout = options.timeout or load_settings().timeout_seconds
    plan = make_plan(paths, work, folder, timeout, in_place=options.in_place, again=options.again)
    numbers = count(1)
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    def show_progress(row: Json) -> None:
        output.note(f"[{next(numbers)}/{len(plan.files)}] {row['file']}: {_status_of(row)}")

    def run(application: str) -> Batch:
        pool = Pool(application, blender_environment()) if application else Pool("")
        batch = Batch(plan, pool, on_row=show_progress)
        try:
            batch.result()
        except KeyboardInterrupt:
            output.note("Stopped. The same command goes on from here.")
        return batch

    try:
        batch = run(application := application_for(options))
    except DidNotStart as error:
        if application:
            inspect_blender(application)  # Raises a clearer error if the program is too old, or is not Blender.
            raise
        output.note(str(error))  # The bpy module may lack a library that the application brings along.
        batch = run(find_blender_for_commands(None))
    rows = batch.results.all_rows()
    overview = batch.results.overview() | {"report": str(batch.report_path)}
    status = "error" if any(row["status"] in TROUBLE for row in rows) else "ok"
    output.result({"status": status, **overview, "files": rows}, "\n".join([*_table(rows), "", *_totals(overview)]))
    return DONE if status == "ok" else FAILED


def _status_of(row: Json) -> str:
    return str(row["status"]).replace("_", " ") + (" (earlier)" if row.get("is_from_earlier_run") else "")


def _width_of(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def _table(rows: list[Json]) -> Iterator[str]:
    cells = [("File", "Status", "Details")]
    for row in rows:
        cells += [(row["file"], _status_of(row), row["summary"])]
        cells += [("", "warning", text) for text in row.get("warnings", ())]
    first, second = (max(_width_of(line[column]) for line in cells) for column in (0, 1))
    for name, status, details in cells:
        yield f"{name}{' ' * (first - _width_of(name))}  {status:{second}}  {details}".rstrip()


def _totals(overview: Json) -> Iterator[str]:
    yield ", ".join(f"{status.replace('_', ' ')}: {amount:,}" for status, amount in overview["counts"].items())
    if overview["from_earlier_run"]:
        yield f"Done by an earlier run, and not repeated: {overview['from_earlier_run']:,}. --again repeats them."
    if overview["output"]:
        yield f"Copies: {overview['output']}"
    yield f"Report: {overview['report']}"
