"""Makes the checkout importable as `axiom` where Git wrote the link beside this file as plain text (Windows)."""

import importlib.util
import sys
from pathlib import Path

_spec = importlib.util.spec_from_file_location("axiom", Path(__file__).resolve().parents[1] / "__init__.py")
sys.modules["axiom"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules["axiom"])
