"""`axiom batch` on small files, against a plain bpy loop that opens and saves them.

uv run -p 3.13 python benchmarks/batches.py [COUNT [FOLDER]]

With a folder, its .blend files are repeated in place of a made scene.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

_RUNS = 5
_MAKE = """
import bpy, os, sys
for number in range(10):
    bpy.ops.mesh.primitive_monkey_add(location=(3 * number, 0, 0))
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[1], compress=False)
os._exit(0)
"""
_PLAIN_LOOP = """
import bpy, os, pathlib, sys
os.mkdir(sys.argv[2])
for path in sorted(pathlib.Path(sys.argv[1]).iterdir()):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    bpy.ops.wm.save_as_mainfile(filepath=os.path.join(sys.argv[2], path.name), copy=True)
os._exit(0)
"""
_RENAME = "for item in list(bpy.data.objects):\n    if not item.library:\n        item.name = 'SM_' + item.name\n"
_AXIOM = [sys.executable, "-P", "-c", "from axiom.cli.main import main; main()"]


def _start(command: list[str | Path], output: Path) -> "subprocess.Popen[bytes]":
    shutil.rmtree(output, ignore_errors=True)
    return subprocess.Popen([*command, output], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def _seconds(command: list[str | Path], output: Path) -> float:
    started = time.perf_counter()
    assert _start(command, output).wait() == 0
    return time.perf_counter() - started


def _peak_megabytes(command: list[str | Path], output: Path) -> float:
    """Of all its processes together. This is a run of its own, since the watching takes time."""
    peak, process = 0, _start(command, output)
    while process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)]))
        time.sleep(0.1)
    return peak / 1e6


def main(folder: Path, count: int, samples: list[Path]) -> None:
    os.environ["AXIOM_HOME"] = str(folder / "home")
    (files := folder / "files").mkdir()
    (script := folder / "rename.py").write_text(_RENAME)
    if not samples:
        samples = [folder / "made.blend"]
        subprocess.run([sys.executable, "-c", _MAKE, *samples], check=True, capture_output=True)
    for number in range(count):
        shutil.copyfile(samples[number % len(samples)], files / f"{number}.blend")
    size = statistics.mean(path.stat().st_size for path in files.iterdir())
    commands: dict[str, list[str | Path]] = {
        "plain loop": [sys.executable, "-c", _PLAIN_LOOP, files],
        "axiom batch": [*_AXIOM, "batch", files, "--script", script, "--output"],
    }
    output = folder / "output"
    runs = [{name: _seconds(command, output) for name, command in commands.items()} for _ in range(_RUNS)]
    print(f"{count} files of {size / 1e3:.0f} kB, {os.cpu_count()} cores, median of {_RUNS} runs")
    for name, command in commands.items():
        times = sorted(run[name] for run in runs)
        peak = _peak_megabytes(command, output)
        print(f"{name}: {statistics.median(times):.1f} s ({times[0]:.1f} to {times[-1]:.1f}), peak {peak:,.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        given = sorted(Path(sys.argv[2]).glob("*.blend")) if sys.argv[2:] else []
        main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 100, given)
