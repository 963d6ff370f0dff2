"""The part of the guard that knows Blender: its operators, its types, and what a setting would cost."""

import functools
import numbers
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import bpy

from ...safety import rules, workload
from ...safety.drivers import PLAIN_DRIVER_SYNTAX, is_plain_arithmetic
from ...safety.guard import Guard, script_line
from ...safety.policy import Policy, Rule
from ...safety.workload import estimate_of, estimate_stack
from ...transcript.step_words import table
from ..findings.tracing.trace import MATH_VALUES
from ..findings.tracing.tracer import Tracer
from ..inspection.datablocks import data_kinds, datablock_of
from ..inspection.meshes import face_count
from ..inspection.operators import operator_rna
from . import mesh_validation, stale_references
from .call import Call
from .newer_files import newer_blender_of
from .stale_references import StaleReferences

_PATH_NAMES = ("filepath", "filename", "directory", "files", "dirpath")
_PATH_SUBTYPES = ("FILE_PATH", "DIR_PATH", "FILE_NAME")
_INTERFACE_CLASSES = ("Operator", "Panel", "Menu", "Header", "UIList", "AddonPreferences", "Macro", "RenderEngine")
_PREFERENCE_TYPES = ("Preferences", "AddonPreferences", "KeyConfigurations", "KeyConfig")
_SAVING_OPERATORS = ("bpy.ops.wm.save_mainfile", "bpy.ops.wm.save_as_mainfile")
_OUTSIDE_UNDO = (bpy.types.Screen, bpy.types.WorkSpace, bpy.types.Brush, bpy.types.Palette)
_SCRIPT_DRIVER = Rule(
    rules.PERSISTENCE.id,
    "is Python that would run whenever the file plays",
    f"Use keyframes, or an expression with only {PLAIN_DRIVER_SYNTAX}.",
)
_WATCHED_READS = mesh_validation.WATCHED_READS | stale_references.WATCHED_READS
_STRUCT: Any = bpy.types.bpy_struct
_COLLECTION: Any = bpy.types.bpy_prop_collection
_BLENDER_DATA = (_STRUCT, _COLLECTION, bpy.types.bpy_prop_array)
_READING_METHOD = re.compile(r"\w*get|keys|values|items|find|copy|to_\w+|select_set|hide_set|\w+ed")


def _takes_path(parameters: Any) -> bool:
    return any(
        item.identifier in _PATH_NAMES or item.subtype in _PATH_SUBTYPES
        for item in parameters
        if not item.is_output and item.type in ("STRING", "COLLECTION")
    )


def rule_for_name(dotted: str, policy: Policy = Policy.NORMAL) -> Rule | None:
    """The deny-list, plus what only the running Blender can tell."""
    rule = rules.rule_for_name(dotted)
    is_operator_name = dotted.startswith("bpy.ops.") and dotted.count(".") == 3 and "._" not in dotted
    if is_operator_name and (operator := operator_rna(dotted)):
        if policy is Policy.READ_ONLY:
            return (rule if dotted in rules.NAMES else None) or rules.READ_ONLY
        if dotted not in rules.NAMES and rule in (None, rules.PREFERENCES):
            if "preset" in dotted:
                return rules.PREFERENCES
            if _takes_path(operator.properties):
                return rules.FILES
    elif is_operator_name and rule is rules.PREFERENCES:
        return None  # It does not exist, which is a mistake and no danger.
    elif rule is rules.PREFERENCES and dotted.startswith("bpy.ops.") and dotted.count(".") == 2:
        return None  # A module of operators is allowed. Each operator is judged when it is named.
    if dotted.startswith("bpy.types.") and dotted.count(".") == 2:
        return _rule_for_class(getattr(bpy.types, dotted.rpartition(".")[2], None))
    return rule


def _rule_for_class(kind: Any) -> Rule | None:
    """Menus and operators are Python classes whose methods run unguarded."""
    bases = tuple(getattr(bpy.types, name) for name in _INTERFACE_CLASSES)
    return rules.PERSISTENCE if isinstance(kind, type) and issubclass(kind, bases) and kind not in bases else None


def _listed(table: dict[str, Rule | None], rna: Any, name: str) -> tuple[bool, Rule | None]:
    while rna:
        if (key := f"{rna.identifier}.{name}") in table:
            return True, table[key]
        rna = rna.base
    return False, None


def _rule_for_member(rna: Any, name: str) -> Rule | None:
    if rna.identifier in _PREFERENCE_TYPES:
        return rules.PREFERENCES
    is_listed, rule = _listed(rules.MEMBERS, rna, name)
    if is_listed:
        return rule
    if (function := rna.functions.get(name)) and _takes_path(function.parameters):
        return rules.FILES
    # Add-ons, Axiom among them, keep their state on the window manager.
    prop = rna.properties.get(name) if rna.identifier == "WindowManager" else None
    return rules.INTERNALS if prop and prop.is_runtime else None


def _rule_for_setting(rna: Any, name: str) -> Rule | None:
    is_listed, rule = _listed(rules.SETTINGS, rna, name)
    prop = rna.properties.get(name)
    if not is_listed and prop and prop.type == "STRING" and (prop.subtype in _PATH_SUBTYPES or "filepath" in name):
        return rules.FILES
    return rule


class BlenderGuard(Guard):
    def __init__(self, call: Call, lifted: frozenset[Rule], source: str = "") -> None:
        super().__init__(call.deadline, lifted, source)
        self._call, self.meshes = call, call.meshes
        self._is_read_only = call.is_read_only
        self._touches = call.baseline.touch if call.baseline and not call.baseline.is_complete else None
        self.references = StaleReferences()
        self.tracer: Tracer | None = None
        self._stand_in = call.request.stand_in
        self._has_libraries = bool(bpy.data.libraries)
        self._checked: set[tuple[Any, ...]] = set()
        self._expression_lines: dict[str, int | None] = {}

    def enforce(self, rule: Rule | None, subject: str, line: int | None = None) -> None:
        if rule:
            super().enforce(rules.under(self._call.request.permissions.policy, rule), subject, line)

    def rule_for_name(self, dotted: str) -> Rule | None:
        if self._stand_in:
            self._stand_in.naming(dotted)
        return rule_for_name(dotted, self._call.request.permissions.policy)

    def reading(self, owner: Any, name: str) -> Any:
        if self.references.stale:
            self.references.using(owner)
        owner = Guard.reading(self, owner, name)
        if name == "write" and isinstance(owner, _COLLECTION):
            return SimpleNamespace(write=self._guarded_library_writer(owner.write))
        return self._watched(owner, name) if name in _WATCHED_READS else owner

    def _watched(self, owner: Any, name: str) -> Any:
        self._call.acts.reading(owner, name)
        source = self.meshes.reading(owner, name) if name in mesh_validation.WATCHED_READS else owner
        return self.references.reading(owner, name, source) if name in stale_references.WATCHED_READS else source

    def _guarded_library_writer(self, write: Callable[..., None]) -> Callable[..., None]:
        def checked(filepath: Any, *args: Any, **kwargs: Any) -> None:
            self._refuse_if_newer(filepath)
            write(filepath, *args, **kwargs)

        return checked

    def _refuse_if_newer(self, filepath: Any) -> None:
        """The user's approval to use files does not cover overwriting a file from a newer Blender."""
        path = Path(bpy.path.abspath(os.fsdecode(filepath)))
        if newer_blender_of(path):
            self.enforce(rules.NEWER_FILE, f"Saving to {path}")

    def _check_once(self, find_rule: Callable[[Any, str], Rule | None], rna: Any, name: str) -> None:
        if (key := (find_rule, rna, name)) not in self._checked:
            self.enforce(find_rule(rna, name), f"{rna.identifier}.{name}")
            self._checked.add(key)

    def check_reading(self, owner: Any, name: str) -> bool:
        is_allowed_for_type = self._check_member(owner, name)
        if self._stand_in:
            self._stand_in.reading(owner, name)
        if self._has_libraries and _is_method_that_may_edit(owner, name):
            self._may_edit(owner)
            return False
        # What a copy lacks differs from one image to another.
        return is_allowed_for_type and not (self._stand_in and isinstance(owner, bpy.types.Image))

    def _check_member(self, owner: Any, name: str) -> bool:
        if isinstance(owner, _STRUCT):
            self._check_once(_rule_for_member, type(owner).bl_rna, name)
            if self._touches:
                self._touches(owner)
            return not self._touches
        if isinstance(owner, _COLLECTION):  # All collections share one Python type.
            if not hasattr(_COLLECTION, name) and (rna := getattr(owner, "rna_type", None)):
                self._check_once(_rule_for_member, rna, name)
                return False
        elif isinstance(owner, type) and issubclass(owner, _STRUCT):
            self.enforce(_rule_for_class(owner), owner.__name__)
            if name in ("path_resolve", "append", "prepend", "remove"):
                self.enforce(rules.INTERNALS, f"{owner.__name__}.{name}")
            if rna := getattr(owner, "bl_rna", None):
                self._check_once(_rule_for_member, rna, name)
        return True

    def assigning_item(self, items: Any) -> Any:
        self._may_edit(items)
        target = self.meshes.assigning_item(items)
        return self.tracer.assigning_item(items, target) if self.tracer else target

    def writing(self, owner: Any, name: str) -> Any:
        return self._traced(owner, name, Guard.writing(self, owner, name))

    def _traced(self, owner: Any, name: str, target: Any) -> Any:
        return self.tracer.writing(owner, name, target) if self.tracer else target

    def before_evaluation(self) -> None:
        """Call this before a tool, or anything else that evaluates the scene unseen."""
        self.meshes.before_evaluation()
        if self.tracer:
            self.tracer.evaluated()

    def _may_edit(self, owner: Any) -> None:
        if self._has_libraries:
            held = owner.owner if isinstance(owner, MATH_VALUES) else owner
            datablock = datablock_of(held) if isinstance(held, _BLENDER_DATA) else None
            if datablock and datablock.library and not isinstance(datablock, _OUTSIDE_UNDO):
                self._call.linked.note(datablock)

    def check_writing(self, owner: Any, name: str) -> Any:
        self._may_edit(owner)
        target = self._checked_target(owner, name) if isinstance(owner, _STRUCT) else owner
        is_in_file = isinstance(owner, _STRUCT) or (isinstance(owner, MATH_VALUES) and owner.owner is not None)
        return self._stand_in.watching_write(owner, target) if self._stand_in and is_in_file else target

    def _checked_target(self, owner: Any, name: str) -> Any:
        rna = type(owner).bl_rna
        if self._is_read_only:
            self.enforce(rules.READ_ONLY, f"Setting {rna.identifier}.{name}")
        self._check_once(_rule_for_setting, rna, name)
        self.meshes.writing(owner, name)
        if isinstance(datablock := datablock_of(owner), _OUTSIDE_UNDO):
            self._call.outside_undo.note(datablock, owner, name)
            self._call.beyond_undo |= self._call.outside_undo.labels
        if isinstance(owner, bpy.types.Modifier | bpy.types.ParticleSettings | bpy.types.Driver):
            return _CheckedSetter(owner, self._check_value)
        return owner

    def _check_value(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, bpy.types.Driver):
            if name == "expression" and isinstance(value, str) and (expression := str.__str__(value)):
                self._expression_lines[expression] = script_line()
                if not is_plain_arithmetic(expression):
                    self.enforce(_SCRIPT_DRIVER, f"The driver expression {expression[:80]!r}")
        elif isinstance(value, numbers.Real):
            if isinstance(owner, bpy.types.Modifier):
                self._check_modifier(owner, name, float(value))
            elif name == "count":
                self._refuse_if_heavy(workload.Estimate(float(value), "particles"), f"{name} = {value}")

    def _check_modifier(self, modifier: Any, name: str, value: float) -> None:
        what = f"{name} = {value:g}"
        self._refuse_if_heavy(estimate := estimate_stack(modifier, name, value), what)
        if estimate and estimate.unit == "faces" and self._call.budget.limits():
            self.meshes.before_evaluation()
            self._spend(workload.Estimate(estimate.amount - face_count(modifier.id_data)), what)
            if modifier.type == "SUBSURF":
                self._spend(estimate_of("subdivision_level", value), what)

    def _refuse_if_heavy(self, estimate: workload.Estimate | None, what: str) -> None:
        if estimate and estimate.is_excessive:
            self.enforce(rules.HEAVY, estimate.describe(what))

    def _spend(self, estimate: workload.Estimate, what: str) -> None:
        if excess := self._call.budget.excess(estimate, what):
            self.enforce(rules.BUDGET, excess)

    def _check_workload(self, dotted: str, arguments: dict[str, Any], faces: Callable[[], float]) -> None:
        if estimator := workload.CALLS.get(dotted):
            given = {name: float(value) for name, value in arguments.items() if isinstance(value, numbers.Real)}
            self._refuse_if_heavy(estimate := estimator(given, faces()), dotted)
            self._spend(estimate, dotted)

    def expose(self, dotted: str, value: Any) -> Any:
        if dotted == "bpy.app":  # It is a tuple, which would hand out its handlers under any name or number.
            return self.modules.view(value, dotted)
        if dotted.startswith("bpy.ops.") and callable(value):
            return self._guarded_operator(dotted, value)
        if dotted.startswith("bmesh.ops.") and dotted in table()["did"]:
            value = self._noted_bmesh_operator(dotted, value)
        if dotted in workload.CALLS:

            def estimated(*args: Any, **kwargs: Any) -> Any:
                self._check_workload(dotted, kwargs, lambda: len(kwargs.get("edges", ())) / 2)
                return value(*args, **kwargs)

            return estimated
        return value

    def _noted_bmesh_operator(self, dotted: str, operator: Any) -> Callable[..., Any]:
        def run(*args: Any, **kwargs: Any) -> Any:
            perform = functools.partial(operator, *args, **kwargs)
            return self._call.acts.around_bmesh_operator(dotted, args[0] if args else None, kwargs, perform)

        run.__doc__ = operator.__doc__  # Models print it to learn the arguments.
        return run

    def _guarded_operator(self, dotted: str, operator: Any) -> Callable[..., Any]:
        def run(*args: Any, **kwargs: Any) -> Any:
            self.tick()
            if any(isinstance(item, str) and item.startswith("INVOKE") for item in args):
                self.enforce(rules.PERSISTENCE, f"Invoking {dotted}, which then waits for the mouse,")
            if dotted.startswith("bpy.ops.node.") and "settings" in kwargs:  # Blender passes these to eval().
                self.enforce(rules.DYNAMIC_CODE, f"{dotted}(settings=...)")
            if dotted == "bpy.ops.render.render" and _render_writes_files(kwargs):
                self.enforce(rules.FILES, "This render")
            if dotted in _SAVING_OPERATORS:
                self._refuse_if_newer(kwargs.get("filepath") or bpy.data.filepath)
            self.meshes.before_evaluation()
            self._check_workload(dotted, kwargs, functools.partial(_operator_face_count, dotted))
            if self._stand_in:
                self._stand_in.calling_operator(dotted)
            if self._call.baseline:
                self._call.baseline.touch_objects(_operator_targets())
            # A positional True asks for an undo push, which would split the step in two.
            perform = functools.partial(operator, *(item for item in args if not isinstance(item, int)), **kwargs)
            perform = functools.partial(self._call.acts.around_operator, dotted, kwargs, perform)
            with self.references.around_call():
                return self.tracer.around_operator(dotted, kwargs, perform) if self.tracer else perform()

        vars(run).update({name: getattr(operator, name) for name in ("poll", "get_rna_type", "idname", "idname_py")})
        return run

    def check_what_remains(self) -> None:
        """Refuses drivers that the script left and that Blender would run as Python.

        An expression that names an unknown variable is one, though it looks like plain arithmetic.
        """
        lines = self._expression_lines
        for driver in _all_drivers() if lines else ():
            if (expression := driver.expression) in lines and driver.type == "SCRIPTED":
                rule = None if driver.is_simple_expression else _SCRIPT_DRIVER
                self.enforce(rule, f"The driver expression {expression[:80]!r}", lines[expression])


class PrivilegedGuard(BlenderGuard):
    """For a privileged script, which gets the real `bpy`. It refuses only invalid meshes, which no one wants."""

    def reading(self, owner: Any, name: str) -> Any:
        if type(owner) is ModuleType and owner.__name__.startswith("bpy.ops."):
            self.before_evaluation()
        return self.meshes.reading(owner, name) if name in mesh_validation.WATCHED_READS else owner

    def writing(self, owner: Any, name: str) -> Any:
        self._may_edit(owner)
        self.meshes.writing(owner, name)
        return self._traced(owner, name, owner)


class _CheckedSetter:
    """A proxy for the target of an assignment, so that the guard sees the value before Blender does."""

    def __init__(self, owner: Any, check: Callable[[Any, str, Any], None]) -> None:
        vars(self).update(_owner=owner, _check=check)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._owner, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._check(self._owner, name, value)
        setattr(self._owner, name, value)


def _is_method_that_may_edit(owner: Any, name: str) -> bool:
    if not isinstance(owner, (*_BLENDER_DATA, *MATH_VALUES)) or _READING_METHOD.fullmatch(name):
        return False
    if isinstance(owner, _STRUCT):  # Reading one of its properties can have effects of its own.
        return name not in type(owner).bl_rna.properties and not isinstance(owner, bpy.types.Context)
    return callable(getattr(owner, name, None))


def _all_drivers() -> Iterator[Any]:
    for kind in data_kinds():
        for item in getattr(bpy.data, kind):
            for owner in (item, getattr(item, "node_tree", None)):
                if animation := getattr(owner, "animation_data", None):
                    yield from (curve.driver for curve in animation.drivers)


def _operator_targets() -> list[Any]:
    layer: Any = bpy.context.view_layer
    return [item for item in (layer.objects.active, *layer.objects.selected) if item]


def _operator_face_count(dotted: str) -> float:
    active: Any = bpy.context.object
    if ".primitive_" in dotted or not active or active.type != "MESH":
        return 1
    return max(1, active.data.total_face_sel if active.mode == "EDIT" else len(active.data.polygons))


def _render_writes_files(arguments: dict[str, Any]) -> bool:
    trees = [*bpy.data.node_groups, *(getattr(scene, "node_tree", None) for scene in bpy.data.scenes)]
    has_file_output = any(node.type == "OUTPUT_FILE" for tree in trees if tree for node in tree.nodes)
    return bool(arguments.get("write_still") or arguments.get("animation") or has_file_output)
