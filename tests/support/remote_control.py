"""Runs inside the Blender under test, as a start-up script: evaluates what the test leaves in a folder."""

import json
import os
import sys
import traceback
from pathlib import Path

import bpy

FOLDER = Path(os.environ["REMOTE_CONTROL_FOLDER"])
names = {"bpy": bpy, "sys": sys}


def serve():
    question = FOLDER / "question"
    if question.exists():
        code = question.read_text(encoding="utf-8")
        question.unlink()
        try:
            names["result"] = None
            exec(code, names)
            answer = json.dumps({"value": names["result"]})
        except Exception:  # noqa: BLE001 - the test reports it
            answer = json.dumps({"error": traceback.format_exc()})
        (FOLDER / "partial").write_text(answer)
        (FOLDER / "partial").replace(FOLDER / "answer")
    return 0.02


def register():
    if not bpy.app.background:
        sys.path.append(os.environ["REMOTE_CONTROL_IMPORTS"])
        bpy.app.timers.register(serve, persistent=True)
