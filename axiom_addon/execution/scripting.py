"""The two tools that run other things: a script, and a batch of tools. They need none of the others loaded."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Annotated, Any, NotRequired, TypedDict

import bpy

from ...core.errors import AxiomError
from ...core.markdown import unfenced
from ...core.pending import Pending, Progress
from ...core.replacing import difference
from ...core.report import Json
from ...safety import rules
from ...safety.approval import Approval
from ...safety.intent import can_reach_blender, continues_in_current_mode, only_reads, reads_mesh_data
from ...safety.policy import Policy, Rule
from ..bpy_api.check import ApiMistakes
from ..inspection.datablocks import found_by_uid
from .call import Call, current_call
from .error_learning import learning_from
from .modes import out_of_mesh_editing
from .registry import TOOLS, find_tool, tool
from .script import check_script, run_script

MAX_BATCH_STEPS = 20_000
MAX_BATCH_RESULTS = 50

DryRun = Annotated[bool, "only report and picture what it would do"]


def _lifted(needs_files: bool, call: Call) -> frozenset[Rule]:
    """The guard's rules that do not apply to this script."""
    return frozenset([rules.FILES] if needs_files and call.request.permissions.policy is not Policy.READ_ONLY else [])


def _note_dry_run(call: Call, dry_run: bool) -> None:
    if dry_run and call.is_running:
        raise AxiomError("dry_run is for a whole step. Pass it to execute_code itself, not to a tool within it.")
    call.is_dry_run |= dry_run


def _check_code(call: Call, code: str, needs_files: bool = False, dry_run: bool = False) -> None:
    _note_dry_run(call, dry_run)
    code = unfenced(code)
    if not code.strip():
        raise AxiomError("The script is empty.")
    lifted = _lifted(needs_files, call)
    # The artist's Blender has checked the API already, and may have add-ons that the second one lacks.
    # A batch checks it once for all of its files.
    options = call.request.options
    checks_api = not ("hints" in options.without or call.request.stand_in or options.is_one_of_many)
    with learning_from(code, is_run=False):
        tree = check_script(code, call.request.permissions.policy, lifted, checks_api=checks_api)
    call.lifts_rules |= bool(lifted)
    if lifted and not call.is_dry_run and call.request.permissions.policy is Policy.NORMAL:
        call.require(Approval("Let this script read and write any file?", code))
    call.scripts.append(code)
    call.needs_checkpoint |= not only_reads(tree)
    call.can_reach_blender |= can_reach_blender(tree) or call.request.permissions.policy is Policy.PRIVILEGED
    call.continues_in_current_mode |= continues_in_current_mode(tree)


@tool("destroys", core=True, preflight=_check_code, rare=("dry_run",))
def execute_code(
    code: str,
    needs_files: Annotated[bool, "ask the user to allow files"] = False,
    dry_run: DryRun = False,
) -> Any:
    """Run Python, for what no tool does. It starts in Object Mode, fresh, with `bpy` and `tools`, as in
    tools.set_color("Cube", "red"). Set `result` or print. No files, network or processes."""
    call, code = current_call(), unfenced(code)
    lifted = _lifted(needs_files, call)
    if lifted:
        call.beyond_undo.add("any file that it wrote")
    tools = {name: entry.call_within_step for name, entry in TOOLS.items() if name != "execute_code"}
    # A script that may change something has left Edit Mode already, with its transaction.
    leaves_mode = not (call.needs_checkpoint or call.continues_in_current_mode) and reads_mesh_data(ast.parse(code))
    run_on_opening = {text.session_uid: text.as_string() for text in bpy.data.texts if text.use_module}
    with out_of_mesh_editing() if leaves_mode else nullcontext(), learning_from(code, is_run=True):
        result = run_script(code, call, lifted, tools)
    for text in found_by_uid("texts", set(run_on_opening)):
        require_consent_to_change(text, run_on_opening[text.session_uid], text.as_string())
    return result


def require_consent_to_change(text: Any, old: str, new: str) -> None:
    """Blender runs a text whose Register option is on without any guard."""
    call = current_call()
    if text.use_module and old != new and call.request.permissions.policy is not Policy.PRIVILEGED:
        call.require(Approval("Change this script? It runs whenever the file is opened.", difference(old, new)))


class Step(TypedDict):
    tool: str
    args: NotRequired[dict[str, Any]]


def _prepare_steps(call: Call, steps: list[Step], dry_run: bool = False) -> None:
    _note_dry_run(call, dry_run)
    if not 0 < len(steps) <= MAX_BATCH_STEPS:
        raise AxiomError(f"run_batch takes 1 to {MAX_BATCH_STEPS:,} steps, not {len(steps):,}.")
    prepared = []
    for number, step in enumerate(steps, 1):
        with _naming_step(number, step["tool"]):
            if (entry := find_tool(step["tool"])).name == "run_batch":
                raise AxiomError("A batch cannot hold a batch. Put all the steps in one list.")
            prepared.append((entry, entry.prepare(step.get("args", {}), call)))
    call.batch = [(entry.name, arguments) for entry, arguments in prepared]
    # On its own, a tool with phases makes its own undo steps. Among other tools, it has to join the batch's step.
    call.needs_checkpoint |= len(steps) > 1 and any(entry.changes_scene for entry, _ in prepared if entry.has_phases)


@contextmanager
def _naming_step(number: int, name: str) -> Iterator[None]:
    try:
        yield
    except ApiMistakes as error:
        error.add_note(f"Step {number} ({name[:100]}) has mistakes, so nothing was run.")
        raise
    except AxiomError as error:
        raise AxiomError(f"Step {number} ({name[:100]}): {error}") from None
    except BaseException as error:
        error.add_note(f"This happened in step {number} ({name[:100]}).")
        raise


class _SingleJobBatch(Pending):
    """A batch of one job. Models reach most tools through a batch, and a window must not freeze while it waits."""

    def __init__(self, job: Pending) -> None:
        self._job = job

    def is_done(self) -> bool:
        return self._job.is_done()

    def result(self) -> Json:
        return {"steps": [self._job.result()]}

    def cancel(self) -> None:
        self._job.cancel()

    def progress(self) -> Progress | None:
        return self._job.progress()


@tool("destroys", core=True, preflight=_prepare_steps, rare=("dry_run",))
def run_batch(steps: list[Step], dry_run: DryRun = False) -> Json | Pending:
    """Run several tools, any from find_tools too, as one step. If one fails, none happens."""
    call = current_call()
    results = []
    for number, (name, arguments) in enumerate(call.batch, 1):
        entry = find_tool(name)
        with _naming_step(number, entry.name):
            call.deadline.check()
            results.append(entry.run_to_end(arguments) if len(steps) > 1 else entry.run(arguments))
    if isinstance(results[0], Pending):
        return _SingleJobBatch(results[0])
    if len(results) <= MAX_BATCH_RESULTS:
        return {"steps": results}
    more = "Every step ran. get_scene and get_object measure what the others did."
    return {"steps": results[:MAX_BATCH_RESULTS], "omitted": len(results) - MAX_BATCH_RESULTS, "more": more}
