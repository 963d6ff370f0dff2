"""The second Blender's side of a test: it registers the code, draws it, runs its operators, and unregisters it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError, nearest
from ....core.report import Json
from ....safety.limits import CappedOutput, Deadline, ScriptSyntaxError
from ....safety.policy import Blocked
from ...bpy_api.failure import ScriptFailure
from ...bpy_api.hints import hints_for
from ...execution import watchdog
from ...execution.call import Call
from ...execution.modes import enter_object_mode, flush_edit_mode, select_only
from ...execution.request import Request
from ...execution.script import format_traceback, script_lines
from ...execution.script_result import as_json
from ...inspection.changes import SELECTION_LABEL, compare
from ...inspection.context import in_viewport, layer_objects
from ...inspection.snapshot import Snapshot, take_snapshot
from ...inspection.space import evaluate
from ..job_process import leave_answer
from .drawing import drawables
from .guard import AddonGuard
from .modules import AddonModules
from .registrations import Registrations, own_classes, own_operators
from .sources import Sources

_TYPES: Any = bpy.types
# Past the time limit, for a call into Blender that the guard cannot stop. Comparing a large file takes some of it.
_GRACE_SECONDS = 20
_MAX_PROBLEMS = 20


def try_code(
    folder: Path, texts: dict[str, str], package: str, home: str, runs: list[Json] | None, seconds: float
) -> Json:
    """With no `package`, the first of the `texts` is a script. `home` is the folder that the add-on's files are in."""
    watchdog.start(folder)
    trial = _Trial(folder, Sources(texts), package, Path(home or bpy.app.tempdir), seconds)
    with in_viewport():
        if trial.load():
            trial.exercise(runs)
            if package:
                trial.unload()
    return trial.answer()


def snippet_name(number: int, moment: str) -> str:
    return f"run {number} {moment}"


class _Trial:
    def __init__(self, folder: Path, sources: Sources, package: str, home: Path, seconds: float) -> None:
        self._folder, self._sources, self._package, self._seconds = folder, sources, package, seconds
        self._registrations, self._output = Registrations(), CappedOutput()
        call = Call(Request("trial"), frozenset(), Deadline(seconds), 0, time.perf_counter())
        self._guard = AddonGuard(call, home, self._registrations)
        self._modules = self._guard.modules = AddonModules(self._guard, sources, package, home)
        self._found: Json = {"loads": False, "problems": [], "not_tested": [], "runs": [], "interface": {}}
        # What has gone wrong in the present part, also inside the callbacks whose errors Blender only prints.
        self._errors: list[Json] = []
        sys.excepthook = lambda _, error, __: self._note(error)

    def answer(self) -> Json:
        return self._found | {"stdout": self._output.getvalue()}

    def _note(self, error: BaseException) -> None:
        """Called while the failing line's objects still exist, which the hints read."""
        if self._guard.stopped or (self._errors and isinstance(error, RuntimeError)):  # Blender's echo of the first.
            return
        lines = script_lines(error)
        if isinstance(error, ScriptSyntaxError) or not lines:
            is_ours = isinstance(error, AxiomError)
            self._errors.append({"error": str(error) if is_ours else f"{type(error).__name__}: {error}"})
            return
        found: Json = {"traceback": format_traceback(error, self._sources.whole)}
        with suppress(BaseException):  # Reading the add-on's objects runs its code, which can raise anything.
            found["hints"] = hints_for(ScriptFailure(error, self._sources.tree_at(lines[-1]), self._guard.last_owners))
        self._errors.append(found)

    def _attempt(self, doing: str, work: Callable[[], Any], *, is_tests_own: bool = False) -> tuple[str, Any]:
        """Returns "ok", "error" or "blocked", and what `work` returned. The test's own code is never just blocked."""
        leave_answer(self._folder, self.answer() | {"died_while": doing})
        watchdog.end_after(self._seconds + _GRACE_SECONDS)
        self._errors, value = [], None
        with (
            self._guard.running(self._seconds),
            redirect_stdout(self._output),
            redirect_stderr(complaints := CappedOutput()),
        ):
            try:
                with self._guard.meshes.around_step():
                    value = work()
            except BaseException as error:  # noqa: BLE001 - whatever the code raises is a result of the test.
                self._note(error)
        watchdog.stop_clock()
        if not (self._errors or self._guard.stopped):  # Otherwise it is Blender's own print of the traceback.
            self._output.write(complaints.getvalue())
        if isinstance(stop := self._guard.stopped, Blocked) and is_tests_own:
            self._errors.append({"error": str(stop)})
        elif isinstance(stop, Blocked):
            found = stop.violations[0]
            where = f"Line {found.line}: " if found.line else ""
            self._leave_untested(
                f"Stopped while {doing}. {self._sources.located(where)}{found.subject} {found.rule.reason}."
            )
        elif stop:
            self._errors.append({"error": f"It was still running after {self._seconds:g} s."})
        for found_error in self._errors:
            self._add_problem(doing, **found_error)
        return "error" if self._errors else "blocked" if stop else "ok", value

    def _leave_untested(self, sentence: str) -> None:
        self._found["not_tested"] += [] if sentence in self._found["not_tested"] else [sentence]

    def _add_problem(self, doing: str, hints: list[str] | None = None, **what: str) -> None:
        what = {key: self._sources.located(text) for key, text in what.items()}
        problems = self._found["problems"]
        if len(problems) < _MAX_PROBLEMS and not any(what.items() <= known.items() for known in problems):
            problems.append({"while": doing, **what, **({"hints": hints} if hints else {})})

    def load(self) -> bool:
        if self._package:
            status = self._attempt("registering it", self._enable)[0]
        else:
            name = next(iter(self._sources.texts))
            namespace = {"__name__": "__main__", "__file__": f"{bpy.data.filepath}/{name}"}
            status, changes = self._measured("running it", lambda: self._modules.run(name, namespace))
            self._found["changes"] = changes
        self._found["loads"] = status == "ok"
        self._found["classes"] = [kind.bl_rna.identifier for kind in own_classes()]
        for name in self._registrations.replaced_classes():
            self._add_problem(
                "registering it", error=f"It takes the place of Blender's own {name}. Give it another name."
            )
        return status == "ok"

    def _enable(self) -> None:
        """As Blender's `addon_utils.enable` does, which would also rearrange the user's installed wheels."""
        preferences: Any = bpy.context.preferences
        preferences.addons.new().module = self._package
        with self._modules.as_at_start_up():
            module = self._modules.load(self._package)
            vars(module).pop("bl_info", None)
            if missing := [name for name in ("register", "unregister") if not hasattr(module, name)]:
                raise AxiomError(f"__init__.py needs a function {missing[0]}().")
            module.register()

    def _measured(self, doing: str, work: Callable[[], Any]) -> tuple[str, Json]:
        """Runs `work`, and returns its status and its changes to the file, also those before an error."""
        states: list[Snapshot] = []

        def note_state() -> None:
            flush_edit_mode()
            evaluate()
            states.append(take_snapshot())

        self._attempt(doing, note_state)
        status = self._attempt(doing, work)[0]
        self._attempt(doing, note_state)
        changes = compare(*states) if len(states) == 2 else None
        return status, {key: value for key, value in changes.to_json().items() if value} if changes else {}

    def exercise(self, runs: list[Json] | None) -> None:
        operators = own_operators()
        self._draw_all("")
        with self._nothing_selected():
            self._draw_all(" with no active object")
        if runs is None:
            runs = [{"operator": name} for name, kind in operators.items() if hasattr(kind, "execute")]
        for number, run in enumerate(runs, 1):
            self._found["runs"].append(outcome := {"operator": run["operator"]})
            self._run(number, run, outcome)
            self._draw_all(f" after run {number}")
        finished = {run["operator"] for run in self._found["runs"] if run.get("outcome") == "FINISHED"}
        for name, kind in operators.items():
            if name not in finished:
                self._leave_untested(f"No run of {name} finished.")
            if parts := [part for part in ("invoke", "modal") if hasattr(kind, part)]:
                self._leave_untested(f"{name}: its {' and '.join(parts)} cannot run without a window.")
        for name, shown in self._found["interface"].items():
            if "widgets" not in shown:
                self._leave_untested(f"{name} was never drawn.")
        for kind in own_classes(_TYPES.UIList):
            self._leave_untested(f"The rows of {kind.__name__} were not drawn.")
        if callbacks := self._registrations.callbacks():
            self._leave_untested(f"These may never have been called: {', '.join(callbacks)}.")

    @contextmanager
    def _nothing_selected(self) -> Iterator[None]:
        objects = layer_objects()
        active, selected = objects.active, list(objects.selected)
        if bpy.context.mode == "OBJECT":
            objects.active = None
            select_only([])
        yield
        select_only(selected)
        objects.active = active

    def _draw_all(self, when: str) -> None:
        for item in list(drawables(self._registrations)):
            shown = self._found["interface"].setdefault(item.name, {"place": item.place} if item.place else {})
            status, widgets = self._attempt(f"drawing {item.name}{when}", item.draw)
            if status == "ok" and widgets is not None and len(widgets) >= len(shown.get("widgets", ())):
                shown |= {"drawn": when.strip() or "at the start", "widgets": widgets}

    def _run(self, number: int, run: Json, outcome: Json) -> None:
        name, doing = run["operator"], f"running {run['operator']} (run {number})"
        if not (kind := own_operators().get(name)):
            similar = ", ".join(nearest(name[:100], own_operators())) or "none"
            self._add_problem(doing, error=f"It registers no such operator. The nearest: {similar}.")
            return

        def prepare() -> None:
            if run.keys() & {"before", "select", "mode"}:
                enter_object_mode()
            self._run_snippet(snippet_name(number, "before"))
            _select(run)

        def call() -> None:
            outcome["outcome"] = self._call(name, run.get("properties", {}))

        if self._attempt(f"preparing run {number}", prepare, is_tests_own=True)[0] != "ok":
            return
        status, outcome["changes"] = self._measured(doing, call)
        if status != "ok":
            outcome["outcome"] = "error" if status == "error" else "stopped by the guard"
            return
        edits = {label for key in ("added", "removed", "modified") for label in outcome["changes"].get(key, ())}
        if edits - {SELECTION_LABEL} and not {"UNDO", "UNDO_GROUPED"} & set(getattr(kind, "bl_options", ())):
            self._add_problem(
                doing, error="It changes the file with no undo step. Add bl_options = {'REGISTER', 'UNDO'}."
            )
        check = partial(self._run_snippet, snippet_name(number, "after"))
        value = self._attempt(f"checking run {number}", check, is_tests_own=True)[1]
        outcome |= {} if value is None else {"result": value}

    def _call(self, name: str, properties: Json) -> str:
        family, _, last = name.partition(".")
        operator = getattr(getattr(bpy.ops, family), last)
        if not operator.poll():
            return "its poll() refuses this selection or mode"
        known = operator.get_rna_type().properties
        values = {
            key: set(value) if key in known and known[key].is_enum_flag else value for key, value in properties.items()
        }
        try:
            return " ".join(operator(**values))
        except RuntimeError as error:
            if self._errors or self._guard.stopped or not str(error).startswith("Error: "):
                raise
            return f"it reported: {str(error).strip()}"

    def _run_snippet(self, name: str) -> Any:
        if name not in self._sources.texts:
            return None
        self._modules.run(name, namespace := {"__name__": "__main__", "bpy": self._modules.view(bpy)})
        return as_json(namespace.get("result"), lambda value: value)

    def unload(self) -> None:
        if self._attempt("unregistering it", lambda: self._modules.load(self._package).unregister())[0] == "ok":
            self._found["left_behind"] = self._registrations.everything()


def _select(run: Json) -> None:
    if run.keys() & {"select", "mode"}:
        enter_object_mode()
    if "select" in run:
        objects = layer_objects()
        bpy.context.view_layer.update()  # type: ignore[union-attr]
        if missing := [name for name in run["select"] if name not in objects]:
            similar = ", ".join(map(repr, nearest(missing[0][:100], objects.keys()))) or "none"
            raise AxiomError(f"The view layer has no object {missing[0][:100]!r} to select. The nearest: {similar}.")
        select_only(chosen := [objects[name] for name in run["select"]])
        objects.active = next(iter(chosen), None)
    if run.get("mode", "OBJECT") != "OBJECT":
        bpy.ops.object.mode_set(mode=run["mode"])
