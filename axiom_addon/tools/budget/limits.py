"""Setting a budget, and asking what fits in it."""

from collections import Counter
from typing import Annotated, Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety.workload import LIMITS, UNITS, Estimate
from ...execution.budget import CUMULATIVE, FORMAT_VERSION, NAMES, PROPERTY, BudgetTracker
from ...execution.modes import flush_edit_mode
from ...execution.registry import find_tool, free, note, tool
from ...execution.schema import MAX_NUMBER, Between, check
from ...execution.scripting import Step
from ...inspection.usage import measure_usage
from ..common.arguments import to_change

Count = Annotated[int | None, Between(0, MAX_NUMBER)]
Megabytes = Annotated[float | None, Between(0, MAX_NUMBER)]


@tool("changes", cost=free)
def set_generation_budget(
    max_objects: Count = None,
    max_faces: Annotated[Count, "in the whole scene, after modifiers"] = None,
    max_instances: Count = None,
    max_subdivision_level: Count = None,
    max_texture_size: Annotated[Count, "pixels along a texture's longer side"] = None,
    max_texture_mb: Annotated[Megabytes, "of all textures, decoded"] = None,
    max_import_mb: Annotated[Megabytes, "of one imported file or package"] = None,
    max_render_pixels: Annotated[Count, "width times height"] = None,
    max_render_samples: Count = None,
    max_render_frames: Count = None,
    reset: Annotated[bool, "first remove every limit"] = False,
) -> Json:
    """Set limits that every later step must keep to, such as a polygon budget for a game. A step that would exceed
    one is refused. They are saved with the scene, and those that are not given stay as they are."""
    given = {name.removeprefix("max_"): value for name, value in locals().items() if value is not None}
    del given["reset"]
    if not (given or reset):
        raise AxiomError(f"Give reset, or at least one of {', '.join(f'max_{name}' for name in UNITS)}.")
    scene = to_change(bpy.context.scene)
    if limits := ({} if reset else BudgetTracker.limits()) | given:
        scene[PROPERTY] = {"version": FORMAT_VERSION, **limits}
    else:
        scene.pop(PROPERTY, None)
    if limits.get("faces", 0) > LIMITS["faces"]:
        note(f"One operation that makes over {LIMITS['faces']:,} faces is still refused.")
    return get_scene_budget()


@tool("reads")
def get_scene_budget() -> Json:
    """Compare what the scene uses with its budget: objects, faces (polygon count), instances, subdivision and texture
    memory, and how much room is left."""
    flush_edit_mode()
    limits = BudgetTracker.limits()
    usage = {name: used for name in UNITS if (used := measure_usage(name)) is not None}
    return {
        "usage": usage,
        "limits": {f"max_{name}": limit for name, limit in limits.items()},
        "remaining": {name: round(max(limits[name] - usage[name], 0), 3) for name in CUMULATIVE if name in limits},
        "exceeded": [name for name, used in usage.items() if used > limits.get(name, used)],
    }


@tool("reads")
def estimate_operation_cost(tool: str, args: dict[str, Any] | None = None) -> Json:
    """Find out, without running it, what a call of another tool or a run_batch would add, and whether that fits the
    budget and is light enough for Blender. `fits` is true, false or "unknown". A cost that cannot be known beforehand
    is measured after the step, which is taken back if it is over the budget."""
    flush_edit_mode()
    steps: list[Step] = [{"tool": tool, "args": args or {}}]
    if is_batch := find_tool(tool).name == "run_batch":
        steps = check((args or {}).get("steps"), list[Step], "args: steps")
    known: list[Estimate] = []
    unknown: list[str] = []
    for step in steps:
        entry = find_tool(step["tool"])
        arguments = entry.checked(step.get("args", {}))
        try:
            cost = entry.cost(arguments)
        except AxiomError:
            if not is_batch:
                raise
            cost = None  # The step may name an object that an earlier step of the batch makes.
        if cost is None:
            unknown.append(entry.name)
        else:
            known += cost
    totals = _totals(known)
    heavy = [estimate.describe("It is too heavy") for estimate in known if estimate.is_excessive][:1]
    over = [
        found for unit, amount in totals.items() if (found := BudgetTracker().excess(Estimate(amount, unit), "In all"))
    ]
    fits: bool | str = "unknown" if unknown else True
    if heavy or over:
        fits = False
    amounts = {NAMES.get(unit, unit): round(amount) for unit, amount in totals.items() if amount}
    return {
        "fits": fits,
        "cost": "unknown" if unknown and not known else amounts,
        "unknown": list(dict.fromkeys(unknown)),
        "exceeds": heavy + over,
    }


def _totals(estimates: list[Estimate]) -> dict[str, float]:
    """For each unit, the sum of the estimates if it accumulates, as faces do, and otherwise the largest."""
    totals: Any = Counter()
    for estimate in estimates:
        so_far, adds_up = totals[estimate.unit], NAMES.get(estimate.unit) in CUMULATIVE
        totals[estimate.unit] = so_far + estimate.amount if adds_up else max(so_far, estimate.amount)
    return dict(totals)
