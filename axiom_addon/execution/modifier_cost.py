"""What an object's modifier stack would produce if one setting changed."""

from typing import Any

from ...safety.workload import Estimate, estimate_setting

# The setting that decides each modifier's output, when it is not the one being changed.
_MAIN_SETTINGS = {"SUBSURF": "levels", "ARRAY": "count"}


def estimate_stack(changed: Any, name: str, value: float) -> Estimate | None:
    owner = changed.id_data
    if changed.type == "REMESH" and name == "voxel_size" and value > 0:
        x, y, z = (size / abs(scale or 1) for size, scale in zip(owner.dimensions, owner.scale, strict=True))
        return Estimate(2 * (x * y + y * z + z * x) / max(value, 1e-9) ** 2)
    if estimate_setting(changed.type, name, value, 1) is None:
        return None
    estimate = Estimate(max(1, len(owner.data.polygons)) if owner.type == "MESH" else 1)
    for modifier in owner.modifiers:
        if modifier == changed:
            estimate = estimate_setting(modifier.type, name, value, estimate.amount) or estimate
        elif modifier.show_viewport and (setting := _MAIN_SETTINGS.get(modifier.type)):
            estimate = estimate_setting(modifier.type, setting, getattr(modifier, setting), estimate.amount) or estimate
        if estimate.is_excessive:
            break
    return estimate
