"""An add-on's place among the user's extensions."""

import importlib
import json
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.versioned_json import parse_versioned
from ....storage.addons import Draft, Files, digest_of, read_folder, write_folder
from ...jobs.addons.registrations import registered_classes

# It is in the installed folder, and not in Axiom's, so that it goes when the user replaces or removes the add-on.
_MARK, _MARK_VERSION = ".made-by-axiom", 1
_REPOSITORY = "user_default"


def _addon_utils() -> Any:
    return importlib.import_module("addon_utils")


def _preferences() -> Any:
    return bpy.context.preferences


class Installation:
    def __init__(self, name: str) -> None:
        self.name, self.module = name, f"bl_ext.{_REPOSITORY}.{name}"

    @property
    def folder(self) -> Path:
        found = next((item for item in _preferences().extensions.repos if item.module == _REPOSITORY), None)
        if not (found and found.enabled and found.directory):
            raise AxiomError("Blender's repository User Default is missing or disabled. save_addon gives a zip.")
        return Path(found.directory, self.name)

    @property
    def installed_digest(self) -> str:
        """Of the files as Axiom installed them. Empty if it did not."""
        with suppress(OSError, ValueError, AxiomError):
            if not self.folder.is_symlink():
                return str(
                    parse_versioned((self.folder / _MARK).read_bytes(), _MARK_VERSION, {"digest": str})["digest"]
                )
        return ""

    @property
    def is_axioms(self) -> bool:
        return bool(self.installed_digest)

    @property
    def can_be_enabled(self) -> bool:
        """With factory preferences, Blender would remove the packages of the user's other extensions meanwhile."""
        return not (bpy.app.background or bpy.app.factory_startup)

    def clashes(self, classes: list[str]) -> Iterator[str]:
        """Why installing would replace something that Axiom did not make."""
        if (self.folder.exists() or self.folder.is_symlink()) and not self.is_axioms:
            yield f"{self.folder} is an add-on that Axiom did not make. Test this one under another name."
        for addon in _preferences().addons:
            if addon.module != self.module and addon.module.rpartition(".")[2] == self.name:
                yield f"Another add-on named {self.name} is enabled. The user must disable it, or use another name."
        for name in classes:
            present = getattr(bpy.types, name, None)
            # A class from the Text Editor lasts only until Blender is closed.
            if present and (owner := present.__module__) != "__main__" and not self._owns(present):
                yield f"Its {name} would replace that of {owner}. Rename it, or have the user disable that add-on."

    def keep_copy(self) -> Path:
        """An add-on may have stored things in its folder, and the user may have edited it."""
        return Draft(self.name).keep_copy(self.folder)

    def write(self, files: Files, digest: str = "") -> None:
        mark = json.dumps({"version": _MARK_VERSION, "digest": digest or digest_of(files)})
        write_folder(self.folder, files | {_MARK: mark.encode()})

    def read(self) -> Files:
        return read_folder(self.folder)

    @property
    def is_enabled(self) -> bool:
        return self.module in _preferences().addons

    def disable(self, *, for_good: bool) -> None:
        """Unless it is `for_good`, its preferences stay for the next version."""
        if self.is_enabled and self.can_be_enabled:
            _addon_utils().disable(self.module, default_set=for_good)
        for name in [name for name in sys.modules if f"{name}.".startswith(f"{self.module}.")]:
            del sys.modules[name]

    def enable(self) -> str:
        """Returns the traceback if that fails."""
        errors: list[BaseException] = []
        importlib.invalidate_caches()
        # After a failure Blender drops the entry that it was told to make, and the add-on's preferences with it.
        _addon_utils().enable(self.module, default_set=not self.is_enabled, handle_error=errors.append)
        for kind in reversed(registered_classes(self._owns)) if errors else ():  # Blender leaves these behind.
            with suppress(RuntimeError, ValueError):
                bpy.utils.unregister_class(kind)
        return "".join(line for error in errors[:1] for line in traceback.format_exception(error, limit=-4))

    def _owns(self, kind: type) -> bool:
        return f"{kind.__module__}.".startswith(f"{self.module}.")

    def tell_blender(self) -> bool:
        """Refreshes Blender's lists. Returns whether the preferences were saved, which Auto-Save decides."""
        if not self.can_be_enabled:
            return False
        operators: Any = bpy.ops
        with suppress(AttributeError, RuntimeError):  # The lists are then right after a restart.
            operators.extensions.repo_refresh_all()
        _preferences().is_dirty = True
        if _preferences().use_preferences_save:  # Blender would do that only if it is closed properly.
            with suppress(RuntimeError):
                return "FINISHED" in bpy.ops.wm.save_userpref()
        return False
