"""The report for a step during which a Blender crashed, hung or ran out of memory."""

import re
from collections.abc import Sequence
from typing import Literal

from .report import Report

# The file that Python's faulthandler writes to.
TRACE = "trace"

Death = Literal["crash", "time", "memory"]

# In the order of their likelihood: something in the script, and why Blender may have crashed.
_CRASH_CAUSES = {
    r"mode_set|editmode_toggle|mode_toggle": (
        "a reference that was kept across a mode switch. Look bones, vertices and layers up again after each mode_set"
    ),
    r"\.remove\(|\.clear\(|\.free\(|ops\.object\.(delete|join)": "a reference to something that had been removed",
    r"\.add\(|\.new\(|\.insert\(": (
        "a reference to an item, such as a point or a layer, that was kept while more were added to its collection"
    ),
    r"from_pydata|foreach_set": "an index or an array length that does not fit the mesh",
}
_TOO_MUCH = "The likely cause is too much detail: too many subdivisions, copies or frames, or too small a voxel size."


def report_of_death(death: Death, trace: str, scripts: Sequence[str], limit: str = "") -> Report:
    """`trace` is what Python's faulthandler wrote, and the last of `scripts` is the one that was running."""
    script = scripts[-1] if scripts else ""
    lines = re.split(r"\r\n|\r|\n", script)
    frames = [(int(n), name) for n, name in re.findall(r'File "<script>", line (\d+) in (.*)', trace)][::-1]
    frames = [(number, name) for number, name in frames if 0 < number <= len(lines)]
    if frames:
        where = f"at line {frames[-1][0]}"
    else:
        where = "while evaluating the scene after the last line" if script and "evaluate" in trace else "in the step"
    if death == "crash":
        causes = (cause for pattern, cause in _CRASH_CAUSES.items() if re.search(pattern, script))
        cause = next(causes, "a value that Blender does not check")
        what, advice = f"Blender crashed {where}.", f"The likely cause is {cause}."
    elif death == "time":
        what, advice = f"Blender reached the time limit of {limit} {where}.", _TOO_MUCH
    elif limit:
        what, advice = f"Blender had taken {limit} of memory {where}, which is more than there is to spare.", _TOO_MUCH
    else:
        what, advice = f"Blender was ended {where}, most likely for lack of memory.", _TOO_MUCH
    stack = "".join(f'  File "<script>", line {n}, in {name}\n    {lines[n - 1].strip()}\n' for n, name in frames[-12:])
    return Report(
        "timeout" if death == "time" else "error",
        traceback=f"Traceback (most recent call last):\n{stack}{what}\n" if frames else None,
        hints=[f"{what} {advice}"],
    )


def death_in(trace: str, exit_status: int) -> Death:
    if "Timeout (" in trace:
        return "time"
    # The system kills a process with no warning when memory runs out. A failed allocation aborts it.
    return "memory" if exit_status == -9 or "bad_alloc" in trace or "returns null" in trace else "crash"
