import os
import subprocess
import sys
from pathlib import Path

import axiom
import pytest
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import Request
from axiom.safety.approval import Approval

# In a process of its own, since a reference too few would corrupt this one.
USE_OF_SCRATCH_DATA = """
import bpy, os, sys
from axiom.axiom_addon.inspection.scratch import scratch_data

with scratch_data() as scratch:
    scratch.meshes.new("Scratch")
os._exit(0 if (sys.getrefcount(scratch), "Scratch" in bpy.data.meshes) == (2, False) else 1)
"""


def test_scratch_data_is_freed_neither_early_nor_never():
    command = [sys.executable, "-P", "-c", USE_OF_SCRATCH_DATA]
    done = subprocess.run(command, env=os.environ | {"PYTHONMALLOC": "debug"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_no_other_module_calls_blenders_own():
    sources = (Path(axiom.__file__).parent / "axiom_addon").rglob("*.py")
    assert [path.name for path in sources if ".temp_data(" in path.read_text(encoding="utf-8")] == ["scratch.py"]


@pytest.mark.usefixtures("scene")
def test_a_script_cannot_call_it_even_with_files():
    code = "with bpy.data.temp_data(): pass"
    approved = frozenset([Approval("Let this script read and write any file?", code)])
    report = call_tool("execute_code", {"code": code, "needs_files": True}, Request("test"), approved=approved)
    assert (report.status, report.audit.rules_hit) == ("blocked", ["internals"])
