"""The guard for an add-on under test. It may register things, while files, the network and processes stay guarded."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import bpy

from ....core.home import PACKAGE_ROOT
from ....safety import rules
from ....safety.audit_hook import auditing
from ....safety.guard import is_script_made
from ....safety.limits import Deadline
from ....safety.policy import Rule
from ...execution.blender_guard import BlenderGuard
from ...execution.call import Call
from .layout import Instance
from .registrations import Registrations, own_operators

# What an add-on gets beyond any script. For the modules that reach files, the audit hook judges each path.
_NAME_WORDS = """bpy.app bpy.msgbus bpy.context bpy.utils.register_class bpy.utils.unregister_class
    bpy.utils.register_classes_factory bpy.utils.register_tool bpy.utils.unregister_tool bpy.utils.previews
    bpy_extras.io_utils.ExportHelper bpy_extras.io_utils.ImportHelper bpy_extras.io_utils.orientation_helper
    bpy.path.relpath os.path os.listdir os.scandir os.walk os.makedirs os.mkdir os.remove os.fspath pathlib.Path
    pathlib.PurePath pathlib.PurePosixPath glob.glob"""
_NAMES = frozenset(_NAME_WORDS.split())
_PARENTS = frozenset(("pathlib", "glob"))
_MEMBER_WORDS = """Context.preferences WindowManager.keyconfigs Preferences.addons Preferences.view Preferences.edit
    Preferences.inputs Preferences.system Preferences.themes Preferences.ui_styles"""
_MEMBERS = frozenset(_MEMBER_WORDS.split())
_OPEN_TYPES = ("KeyConfigurations", "KeyConfig")
_TYPES: Any = bpy.types
_EXTENSIBLE = (_TYPES.Menu, _TYPES.Panel, _TYPES.Header)
_OF_OWN_MODULES = ("__file__", "__package__", "__path__")
_OUTWARD = (rules.FILES, rules.NETWORK, rules.PROCESSES, rules.ENVIRONMENT)
_READING_EVENTS = ("os.listdir", "os.scandir", "os.walk", "glob.glob", "glob.glob/2", "pathlib.Path.glob")
_SCRATCH_EVENTS = ("open", "os.remove", "os.mkdir")


class AddonGuard(BlenderGuard):
    def __init__(self, call: Call, folder: Path, registrations: Registrations) -> None:
        """The add-on may read its own `folder`, and use Blender's temporary one."""
        super().__init__(call, frozenset())
        self._registrations, self._scratch = registrations, os.path.realpath(bpy.app.tempdir)
        # Python and Blender load their own code while the add-on runs.
        libraries = (*sys.path, str(PACKAGE_ROOT), bpy.utils.resource_path("LOCAL"), bpy.utils.resource_path("SYSTEM"))
        self._readable = [os.path.realpath(path) for path in (str(folder), self._scratch, *libraries) if path]
        sys.dont_write_bytecode = True

    @contextmanager
    def running(self, seconds: float) -> Iterator[None]:
        """For each part of the test. That one part was stopped does not stop the next."""
        self.stopped, self.deadline = None, Deadline(seconds)
        self._ends_at = self.deadline.ends_at
        self.last_owners.clear()
        with auditing(self):
            yield

    def check_event(self, rule: Rule, event: str, args: tuple[Any, ...], *, is_by_script: bool) -> None:
        """Blender calls an add-on's callbacks from anywhere, so here it does not matter who seems to be calling."""
        if rule not in _OUTWARD:
            super().check_event(rule, event, args, is_by_script=is_by_script)
        elif not self._is_harmless(event, args):
            super().check_event(rule, event, args, is_by_script=True)

    def _is_harmless(self, event: str, args: tuple[Any, ...]) -> bool:
        if event == "mmap.__new__":  # Axiom reads its snapshots so.
            return True
        if not (args and isinstance(args[0], str | bytes | os.PathLike)):
            return False
        path = Path(os.path.realpath(os.fsdecode(args[0])))
        if event in _SCRATCH_EVENTS and path.is_relative_to(self._scratch):
            return True
        writes = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
        only_reads = event in _READING_EVENTS or (event == "open" and not args[2] & writes)
        return only_reads and any(map(path.is_relative_to, self._readable))

    def rule_for_name(self, dotted: str) -> Rule | None:
        parts = dotted.split(".")
        if dotted in _PARENTS or any(".".join(parts[:count]) in _NAMES for count in range(2, len(parts) + 1)):
            return rules.ENVIRONMENT if dotted == "os.path.expandvars" else None
        if parts[:2] == ["bpy", "ops"] and len(parts) == 4 and ".".join(parts[2:]) in own_operators():
            return None
        if parts[:2] == ["bpy", "types"] and len(parts) == 3:
            kind = getattr(_TYPES, parts[2], None)
            if isinstance(kind, type) and (is_script_made(kind) or issubclass(kind, _EXTENSIBLE)):
                return None
        return super().rule_for_name(dotted)

    def expose(self, dotted: str, value: Any) -> Any:
        if dotted == "bpy.app.timers.register":
            return self._registrations.noting_timer(value)
        if dotted == "bpy.app.driver_namespace":  # The real one holds Python's own builtins.
            return self._registrations.driver_namespace
        return super().expose(dotted, value)

    def reading(self, owner: Any, name: str) -> Any:
        if name in _OF_OWN_MODULES and is_script_made(owner):
            return owner
        if isinstance(owner, type) and issubclass(owner, _TYPES.Space) and name.startswith("draw_handler_"):
            return SimpleNamespace(**self._registrations.draw_handler_functions(owner))
        if isinstance(owner, type) and issubclass(owner, _EXTENSIBLE) and name in ("append", "prepend", "remove"):
            self._registrations.extended.add(owner)
            return owner
        return super().reading(owner, name)

    def writing(self, owner: Any, name: str) -> Any:
        if isinstance(owner, type) and issubclass(owner, _TYPES.bpy_struct) and not name.startswith("_"):
            if not is_script_made(owner):
                self._registrations.note_member(owner, name)
            return owner
        return super().writing(owner, name)

    def check_writing(self, owner: Any, name: str) -> Any:
        return owner if issubclass(type(owner), Instance) else super().check_writing(owner, name)

    def _check_member(self, owner: Any, name: str) -> bool:
        if issubclass(type(owner), Instance):
            return True
        is_own_class = isinstance(owner, type) and is_script_made(owner) and name != "path_resolve"
        return is_own_class or super()._check_member(owner, name)

    def _check_once(self, find_rule: Callable[[Any, str], Rule | None], rna: Any, name: str) -> None:
        is_added = (prop := rna.properties.get(name)) and prop.is_runtime
        if not (is_added or f"{rna.identifier}.{name}" in _MEMBERS or rna.identifier in _OPEN_TYPES):
            super()._check_once(find_rule, rna, name)
