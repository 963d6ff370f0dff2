"""Checking a script, and running it in a fresh namespace under its guard."""

import ast
import builtins
import functools
import json
import traceback
from collections.abc import Callable, Mapping
from contextlib import nullcontext, redirect_stderr, redirect_stdout, suppress
from types import ModuleType
from typing import Any

import bpy

from ...core.api_changes import advice_for
from ...core.errors import AxiomError, nearest
from ...safety import rules
from ...safety.audit_hook import auditing
from ...safety.checker import drop_unused_imports, find_violations
from ...safety.guard import Guard
from ...safety.instrument import compile_guarded
from ...safety.limits import SCRIPT_FILENAME, capped, parse_script
from ...safety.policy import Blocked, Policy, Rule, Stopped, TimedOut, Violation
from ...transcript.renaming_loops import with_steady_loops
from ..bpy_api.check import ApiMistakes, find_mistakes
from ..bpy_api.failure import ScriptFailure
from ..bpy_api.hints import hints_for
from ..findings.tracing.tracer import Tracer
from .blender_guard import BlenderGuard, PrivilegedGuard, rule_for_name
from .call import Call
from .mesh_validation import ITEM_HOOK, InvalidMesh, watch_item_assignments
from .script_result import as_json
from .stale_references import USE_HOOK, StaleReference, watch_uses

_MAX_TRACEBACK_FRAMES = 12


class ScriptFailed(Exception):
    """Carries the script's traceback, as text: the frames hold references that undo is about to invalidate."""

    def __init__(self, text: str, line: int = 0) -> None:
        super().__init__(text)
        self.line = line
        self.hints: list[str] = []


def _parse(source: str) -> ast.Module:
    tree = parse_script(source)
    drop_unused_imports(tree)
    return tree


def check_script(
    source: str, policy: Policy, lifted: frozenset[Rule] = frozenset(), *, checks_api: bool = True
) -> ast.Module:
    """Raises ScriptSyntaxError, Blocked or ApiMistakes for a script that must not start."""
    tree = _parse(source)
    mistakes = []
    # A later Blender may describe itself in a way that the check cannot read. The run then finds any mistake.
    with suppress(AttributeError, TypeError, ValueError, LookupError, RecursionError):
        mistakes = find_mistakes(tree) if checks_api else []
    if policy is not Policy.PRIVILEGED:
        name_rule = functools.cache(functools.partial(rule_for_name, policy=policy))
        # What no longer exists can do no harm, and its replacement is the more useful thing to hear of.
        remedies = {mistake.remedy for mistake in mistakes}
        if violations := [
            v for v in find_violations(tree, name_rule, lifted) if (advice_for(v.subject) or None) not in remedies
        ]:
            refusal = Blocked(*(Violation(rules.under(policy, v.rule), v.subject, v.line, source) for v in violations))
            refusal.__notes__ = [*filter(None, (advice_for(v.subject) for v in violations)), *map(str, mistakes)]
            raise refusal
    if mistakes:
        raise ApiMistakes(mistakes)
    return tree


def run_script(source: str, call: Call, lifted: frozenset[Rule], tools: Mapping[str, Callable[..., Any]]) -> Any:
    """Returns the script's variable `result`."""
    source = with_steady_loops(source)
    is_privileged = call.request.permissions.policy is Policy.PRIVILEGED
    guard = (PrivilegedGuard if is_privileged else BlenderGuard)(call, lifted, source)
    tree = _parse(source)
    if call.baseline and not (call.request.stand_in and call.request.stand_in.is_rebuilding):
        guard.tracer = Tracer(call.trace, source, tree, call.baseline.snapshot.datablocks, guard.references.using)
    code = compile_guarded(watch_item_assignments(watch_uses(tree)), guard)
    namespace = _namespace(guard, tools, is_privileged)
    namespace["__builtins__"] |= {ITEM_HOOK: guard.assigning_item, USE_HOOK: guard.references.using}
    namespace["__builtins__"] |= guard.tracer.hooks if guard.tracer else {}
    if stand_in := call.request.stand_in:
        namespace["__builtins__"] |= stand_in.builtins()
        stand_in.starting_script()
    if call.request.options.prefills_result:
        namespace["result"] = {}
    try:
        with (
            redirect_stdout(call.output),
            redirect_stderr(call.output),
            nullcontext() if is_privileged else auditing(guard),
        ):
            try:
                exec(code, namespace)
                call.meshes.require_valid()
                if call.request.options.needs_json_result:
                    json.dumps(namespace.get("result"))
                result = as_json(namespace.get("result"), guard.references.using)
                guard.check_what_remains()
            except BaseException as error:  # noqa: BLE001 - whatever a script raises ends in a report.
                raise _failure(error, guard, source, call) from None
        if guard.stopped:  # The script caught it and carried on.
            raise guard.stopped
        if guard.tracer:
            guard.tracer.finish()
        return result
    finally:
        guard.close()
        namespace.clear()


def _failure(error: BaseException, guard: Guard, source: str, call: Call) -> BaseException:
    if isinstance(error, SystemExit) and not guard.stopped:
        return Blocked(Violation(rules.SESSION, "SystemExit", script_lines(error)[-1]))
    if guard.stopped:
        if not isinstance(guard.stopped, Blocked):  # Where the time went.
            call.report.traceback = format_traceback(guard.stopped, source).replace(f": {guard.stopped}", "")
        return guard.stopped
    if isinstance(error, InvalidMesh | StaleReference):
        lines = script_lines(error)
        return AxiomError(f"Line {lines[-1]}: {error}") if lines else AxiomError(str(error))
    failed = ScriptFailed(type(error).__name__)
    # Reading a script's own objects runs its code, which can raise anything, and that must not hide its error.
    with suppress(BaseException):
        failure = ScriptFailure(error, parse_script(source), guard.last_owners)
        failed = ScriptFailed(format_traceback(error, source), failure.line)
        failed.hints = [capped(hint) for hint in hints_for(failure)]
        failed.hints += _hint_of_lost_objects(failed.hints, call)
    return guard.stopped if isinstance(guard.stopped, TimedOut) else failed


def _hint_of_lost_objects(hints: list[str], call: Call) -> list[str]:
    """Hints describe the scene at the failing line, and so can name objects that the rollback then removes."""
    earlier = call.baseline.snapshot.names["objects"] if call.baseline else None
    made = [item.name for item in bpy.data.objects if earlier is not None and item.session_uid not in earlier]
    if not (named := [repr(name) for name in made if any(repr(name) in hint for hint in hints)]):
        return []
    return [capped(f"{', '.join(named)}, which this step made, will be gone again. Send the whole script once more.")]


def script_lines(error: BaseException) -> list[int]:
    return [line for frame, line in traceback.walk_tb(error.__traceback__) if _is_script(frame.f_code.co_filename)]


def _namespace(guard: BlenderGuard, tools: Mapping[str, Callable[..., Any]], is_privileged: bool) -> dict[str, Any]:
    def for_script(function: Callable[..., Any]) -> Callable[..., Any]:
        def call_tool(*args: Any, **kwargs: Any) -> Any:
            guard.tick()
            guard.before_evaluation()
            try:
                with guard.references.around_call():
                    return function(*args, **kwargs)
            except Stopped as stop:  # A tool's refusal is as final as the guard's own.
                guard.stop(stop)

        return call_tool

    module = ScriptTools("tools", "Axiom's tools, as functions.")
    vars(module).update({name: for_script(function) for name, function in tools.items()})
    guard.modules.provide("tools", module)
    if is_privileged:
        real_import = builtins.__import__
        names = vars(builtins) | {
            "__import__": lambda name, *args, **kwargs: (
                module if name == "tools" else real_import(name, *args, **kwargs)
            )
        }
        return {"__name__": "__main__", "__builtins__": names, "bpy": bpy, "tools": module}
    names = guard.modules.builtins()
    return {"__name__": "__main__", "__builtins__": names, "bpy": guard.modules.view(bpy), "tools": module}


class ScriptTools(ModuleType):
    def __getattr__(self, name: str) -> Any:
        similar = nearest(name, (known for known in vars(self) if not known.startswith("_")))
        raise AttributeError(f"There is no tool {name!r}. The nearest: {', '.join(similar) or 'none'}.")


def _is_script(filename: str) -> bool:
    return filename == SCRIPT_FILENAME


def format_traceback(error: BaseException, source: str) -> str:
    """Python's own traceback, with the script's source lines and without Axiom's frames."""
    lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    summary = traceback.TracebackException.from_exception(error, lookup_lines=False)
    pending = [summary]
    while pending:
        part = pending.pop()
        frames = [
            traceback.FrameSummary(frame.filename, frame.lineno, frame.name, line=lines[frame.lineno - 1].strip())
            for frame in part.stack
            if _is_script(frame.filename) and frame.lineno
        ]
        part.stack = traceback.StackSummary.from_list(frames[-_MAX_TRACEBACK_FRAMES:])
        pending += filter(None, (part.__cause__, part.__context__, *(part.exceptions or ())))
    text = "".join(summary.format())
    if isinstance(error, AxiomError | Stopped):  # Their module paths would only distract.
        text = text.replace(f"{type(error).__module__}.", "")
    return capped(text)
