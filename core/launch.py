"""Run as a file, this starts one of Axiom's modules in an interpreter where Axiom is not installed.

    python -I launch.py MODULE SPEC_JSON

It calls `MODULE.launched(spec)`. The folders in `spec["site_folders"]` go first on the path.
"""

import importlib
import importlib.util
import json
import site
import sys
from pathlib import Path
from typing import Any


def arguments(module: str, spec: dict[str, Any]) -> list[str]:
    """The interpreter's command-line arguments that start `module`."""
    return [str(Path(__file__).resolve()), name_in_package(module), json.dumps(spec)]


def in_blender(application: str, module: str, spec: dict[str, Any]) -> list[str]:
    """The command that runs `module` in a Blender with no window. With no `application`, that is the bpy module."""
    script, *rest = arguments(module, spec)
    options = ("--background", "--factory-startup", "--disable-crash-handler")
    return (
        [application, *options, "--python", script, "--", *rest]
        if application
        else [sys.executable, "-P", script, *rest]
    )


def package_folders() -> list[str]:
    """Where this interpreter finds its packages, as `site_folders` for another."""
    return [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]


def name_in_package(module: str) -> str:
    """A module's name without the package prefix, which depends on how Axiom was installed."""
    return module.removeprefix(__name__.removesuffix("core.launch"))


def _run(module: str, spec: dict[str, Any]) -> None:
    for folder in reversed(spec.get("site_folders", [])):
        sys.path.insert(0, folder)
        site.addsitedir(folder)  # Blender runs no .pth file, and some wheels rely on theirs.
    package = importlib.util.spec_from_file_location("axiom", Path(__file__).resolve().parents[1] / "__init__.py")
    assert package and package.loader
    sys.modules["axiom"] = importlib.util.module_from_spec(package)
    package.loader.exec_module(sys.modules["axiom"])
    importlib.import_module(f"axiom.{module}").launched(spec)


if __name__ == "__main__":
    _run(sys.argv[-2], json.loads(sys.argv[-1]))
