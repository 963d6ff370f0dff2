"""The modules that an add-on under test can import: its own, those that any script gets, and stand-ins for the rest."""

import builtins
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import bpy

from ....safety.guard import OWN_MODULES, Guard
from ....safety.modules import ScriptModules
from ....safety.policy import Rule
from .sources import Sources


class Withheld:
    """Takes the place of what the guard refuses, and stops the code only when it is used.

    An exporter imports what writes files, and can still be registered and drawn.
    """

    def __init__(self, guard: Guard, rule: Rule, dotted: str) -> None:
        self._guard, self._rule, self._dotted = guard, rule, dotted

    def __getattr__(self, name: str) -> "Withheld":
        if name.startswith("__"):
            raise AttributeError(name)
        return Withheld(self._guard, self._rule, f"{self._dotted}.{name}")

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        self._guard.enforce(self._rule, self._dotted)
        raise AssertionError

    __getitem__ = __setitem__ = __iter__ = __contains__ = __bool__ = __mro_entries__ = __call__
    __add__ = __radd__ = __fspath__ = __str__ = __call__


class AddonModules(ScriptModules):
    def __init__(self, guard: Guard, sources: Sources, package: str, folder: Path) -> None:
        super().__init__(guard)
        self._addon_guard, self._sources, self._package, self._folder = guard, sources, package, folder
        # For the guard, a module of a class that the add-on made is the add-on's own object.
        self._module_type = type("module", (ModuleType,), {"__module__": "__main__"})
        self._own: dict[str, ModuleType] = {}

    def run(self, file: str, namespace: dict[str, Any]) -> None:
        namespace |= {"__builtins__": self.builtins() | {"open": builtins.open}}  # The audit hook judges each path.
        exec(self._sources.compiled(file, self._addon_guard), namespace)

    @contextmanager
    def as_at_start_up(self) -> Iterator[None]:
        """Blender enables an add-on before there is a file, and hands it these in place of the context and the data."""
        allowed = {"preferences": bpy.context.preferences, "window_manager": bpy.context.window_manager}
        members = vars(self.view(bpy))
        members.update(context=type("_RestrictContext", (), allowed)(), data=type("_RestrictData", (), {})())
        try:
            yield
        finally:
            del members["context"], members["data"]

    def _file_of(self, name: str) -> str | None:
        """Empty for a folder that has no __init__.py."""
        stem = name.removeprefix(self._package).lstrip(".").replace(".", "/")
        files = self._sources.texts
        found = next((file for file in (f"{stem}/__init__.py".lstrip("/"), f"{stem}.py") if file in files), None)
        return found or ("" if any(file.startswith(f"{stem}/") for file in files) else None)

    def load(self, name: str) -> ModuleType:
        """One of the add-on's own."""
        parent_name, _, last = name.rpartition(".")
        parent = None if name == self._package else self.load(parent_name)
        if name not in self._own:
            if (file := self._file_of(name)) is None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            OWN_MODULES.add(name)
            module = sys.modules[name] = self._own[name] = self._module_type(name)
            is_package = file.endswith("__init__.py") or not file
            vars(module).update(__file__=str(self._folder / file), __package__=name if is_package else parent_name)
            if is_package:
                module.__path__ = [str((self._folder / file).parent)]
            try:
                if file:
                    self.run(file, vars(module))
            except BaseException:
                del self._own[name], sys.modules[name]
                raise
            if parent:
                setattr(parent, last, module)
        return self._own[name]

    def import_(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = None, level: int = 0
    ) -> Any:
        if level and (within := (globals or {}).get("__package__")):
            name = importlib.util.resolve_name("." * level + name, within)
            if not f"{name}.".startswith(f"{self._package}."):
                raise ImportError("attempted relative import beyond the add-on's own package")
            for member in fromlist or ():
                if not hasattr(self.load(name), member) and self._file_of(f"{name}.{member}") is not None:
                    self.load(f"{name}.{member}")
            return self.load(name)
        root = name.partition(".")[0]
        if not (level or root in sys.modules or (root.isidentifier() and importlib.util.find_spec(root))):
            error = ModuleNotFoundError(f"No module named {root!r}", name=root)
            error.add_note("An extension imports its own files relatively, as in: from . import NAME")
            raise error
        if (fromlist is None or fromlist) and not level and (rule := self._guard.rule_for_name(name)):
            return Withheld(self._addon_guard, rule, name) if fromlist else self._root(root, rule)
        return super().import_(name, globals, locals, self._importable(name, fromlist), level)

    def _root(self, root: str, rule: Rule) -> Any:
        if self._guard.rule_for_name(root):
            return Withheld(self._addon_guard, rule, root)
        return self.view(importlib.import_module(root), root)

    def _importable(self, name: str, fromlist: Sequence[str] | None) -> Sequence[str] | None:
        """Without the members that are withheld, which need not be loaded."""
        if not fromlist:
            return fromlist
        return [member for member in fromlist if not self._guard.rule_for_name(f"{name}.{member}")] or ["*"]

    def _member(self, module: ModuleType, module_name: str, member: str) -> Any:
        if not member.startswith("_") and (rule := self._guard.rule_for_name(dotted := f"{module_name}.{member}")):
            # What this Blender lacks is to fail as it would outside the test.
            if module_name.partition(".")[0] == "bpy":
                getattr(module, member)
            return Withheld(self._addon_guard, rule, dotted)
        return super()._member(module, module_name, member)
