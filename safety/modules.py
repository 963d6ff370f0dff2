"""The modules and builtins that a script sees: views that hand out allowed names only."""

import builtins
import importlib
import sys
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

from . import rules
from .checked_functions import checked_version
from .checker import DENIED_BUILTINS
from .guard_protocol import GuardProtocol


class ModuleView(ModuleType):
    """One script's proxy for a module. What the script sets on the proxy never reaches the real module."""


class ScriptModules:
    def __init__(self, guard: GuardProtocol) -> None:
        self._guard = guard
        self._views: dict[str, ModuleType] = {}

    def provide(self, name: str, module: ModuleType) -> None:
        """Makes a module that exists only for this script importable."""
        self._views[name] = module

    def view(self, module: ModuleType, name: str | None = None) -> ModuleType:
        name = name or module.__name__
        if name not in self._views:
            self._guard.enforce(self._guard.rule_for_name(name), name)
            view = self._views[name] = ModuleView(name, module.__doc__)
            vars(view).update(__getattr__=lambda member: self._member(module, name, member), __dir__=module.__dir__)
        return self._views[name]

    def _member(self, module: ModuleType, module_name: str, member: str) -> Any:
        dotted = f"{module_name}.{member}"
        if member == "__all__":
            return self._star_names(module, module_name)
        if rules.is_special(member) and member != "__version__":  # Python itself probes modules for these.
            raise AttributeError(f"module {module_name!r} has no attribute {member!r}")
        self._guard.enforce(rules.rule_for_attribute(member, on_own_object=False), dotted)
        self._guard.enforce(self._guard.rule_for_name(dotted), dotted)
        value = getattr(module, member)
        if isinstance(value, ModuleType):
            # One module often holds another (`dataclasses.sys`), which keeps its own name and rules.
            is_submodule = dotted == "os.path" or value.__name__.partition(".")[0] == module_name.partition(".")[0]
            value = self.view(value, dotted if is_submodule and value.__name__ not in rules.NAMES else None)
        else:
            value = self._guard.expose(dotted, checked_version(dotted, value, self._guard))
        if dotted not in ("bpy.context", "bpy.data"):
            setattr(self._views[module_name], member, value)
        return value

    def _star_names(self, module: ModuleType, module_name: str) -> list[str]:
        return [
            name
            for name in getattr(module, "__all__", None) or dir(module)
            if not name.startswith("_")
            and not isinstance(getattr(module, "__dict__", {}).get(name), ModuleType)
            and self._guard.rule_for_name(f"{module_name}.{name}") is None
        ] + [name for name in ("ops", "types", "noise", "geometry") if f"{module_name}.{name}" in sys.modules]

    def import_(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = None, level: int = 0
    ) -> ModuleType | None:
        if fromlist is not None and not fromlist:
            # Only C code passes an empty list. It imports through the caller's builtins (numpy and datetime do),
            # and then takes the module from sys.modules, so there is nothing to hand over.
            if name in sys.modules or name.partition(".")[0] in ("numpy", "_strptime", "unicodedata", "encodings"):
                importlib.import_module(name)
                return None
            fromlist = None
        if level:
            raise ImportError("attempted relative import with no known parent package")
        if name == "tools":
            return self._views[name]
        self._guard.enforce(self._guard.rule_for_name(name), name)
        module = importlib.import_module(name)
        for member in fromlist or ():
            if member != "*" and not hasattr(module, member):  # A submodule that is not loaded yet.
                self._guard.enforce(self._guard.rule_for_name(f"{name}.{member}"), f"{name}.{member}")
                builtins.__import__(name, fromlist=[member])
        root = name.partition(".")[0]
        return self.view(module, name) if fromlist else self.view(sys.modules[root], root)

    def builtins(self) -> dict[str, Any]:
        guard = self._guard

        def checked(name: str) -> Callable[..., Any]:
            def call(*args: Any, **kwargs: Any) -> Any:
                guard.enforce(rules.rule_for_name(name), name)
                return getattr(builtins, name)(*args, **kwargs)

            return call

        def checked_vars(*owner: Any) -> Any:
            return guard.getattr(owner[0], "__dict__") if owner else sys._getframe(1).f_locals

        def paced_iter(*args: Any) -> Any:
            return guard.paced(iter(*args)) if len(args) == 2 else iter(*args)

        # Only what Python itself defines: other add-ons, and `site`, put their own objects among the builtins.
        names = {
            name: value
            for name, value in vars(builtins).items()
            if not name.startswith("_") and getattr(value, "__module__", "builtins") == "builtins"
        }
        return {
            **names,
            **{name: checked(name) for name in DENIED_BUILTINS},
            "__build_class__": builtins.__build_class__,
            "__import__": lambda *args, **kwargs: self.import_(*args, **kwargs),
            "getattr": lambda *args: guard.getattr(*args),
            "setattr": lambda *args: guard.setattr(*args),
            "delattr": lambda *args: guard.delattr(*args),
            "vars": checked_vars,
            "iter": paced_iter,
        }
