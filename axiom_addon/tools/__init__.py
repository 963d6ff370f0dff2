"""The tools, with a module or a folder for each domain. Importing a module registers its tools."""

import importlib
import pkgutil

from ..execution import scripting  # noqa: F401 - importing it registers its tools.
from ..execution.registry import catalog, find_tool

__all__ = ["catalog", "find_tool"]

for _module in pkgutil.walk_packages(__path__, f"{__name__}."):
    importlib.import_module(_module.name)
