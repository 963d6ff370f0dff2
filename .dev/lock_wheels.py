"""Rewrites cli/wheels.lock from the worker's dependencies in pyproject.toml. Run it with `uv run`."""

import subprocess
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
NOT_FOR_THE_WORKER = ("bpy", "pip", "packaging")
# Blender has numpy, and a bundled one would shadow it. Axiom turns Hugging Face's Xet transfers off.
LEFT_OUT = ("numpy", "hf-xet")

dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
wanted = "\n".join(line for line in dependencies if not line.startswith(NOT_FOR_THE_WORKER))
command = ["uv", "pip", "compile", "-", "--quiet", "--no-config", "--universal", "--python-version=3.11"]
command += ["--fork-strategy=fewest"]  # Blender 4.2.0 takes the higher of two versions, whichever Python it is for.
command += ["--generate-hashes", "--no-header", "--no-annotate", *(f"--no-emit-package={name}" for name in LEFT_OUT)]
pins = subprocess.run(command, input=wanted, text=True, stdout=subprocess.PIPE, check=True).stdout
pins = "".join(line for line in pins.splitlines(keepends=True) if line.strip() and not line.startswith("#"))
(ROOT / "cli/wheels.lock").write_text(f"# Written by .dev/lock_wheels.py.\n{pins}")
