"""The limits that a delivery is held to: Axiom's own, or those in a studio's delivery.json."""

import json
import os
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import bpy

from ....core.delivery_targets import TARGET_NAMES, Target
from ....core.errors import AxiomError, nearest
from ....core.home import home
from ....core.versioned_json import parse_versioned, reading
from ...execution.schema import Between, check
from ..printing.checking import USUAL_OVERHANG, USUAL_WALL_MM

FILE_NAME = "delivery.json"
FILE_VARIABLE = "AXIOM_DELIVERY_FILE"
FORMAT_VERSION = 1
_MAX_BYTES = 2**20
Count = Annotated[int, Between(1, 10**10)]
Amount = Annotated[float, Between(0, 1e9)]
Length = Annotated[float, Between(1e-6, 1e9)]


@dataclass(frozen=True)
class Limits:
    max_triangles: Count = 100_000
    max_total_triangles: Count = 2_000_000
    max_materials: Count = 8
    max_draw_calls: Count = 5_000
    max_texture_size: Count = 4_096
    max_texture_mb: Amount = 1_024
    min_texel_density: Amount = 0
    max_bone_influences: Annotated[int, Between(1, 32)] = 4
    max_bones: Count = 256
    levels_above_triangles: Count = 5_000
    min_size_m: Amount = 0.005
    max_size_m: Length = 2_000
    mesh_prefix: str = ""
    skinned_prefix: str = ""
    mesh_suffix: str = ""
    min_wall_mm: Amount = USUAL_WALL_MM
    max_overhang: Annotated[float, Between(0, 90)] = USUAL_OVERHANG
    bed_mm: tuple[Length, Length, Length] = (250, 250, 250)
    fps: Annotated[float, Between(1, 1_000)] | None = None
    resolution: tuple[Annotated[int, Between(4, 65_536)], Annotated[int, Between(4, 65_536)]] | None = None
    shared_folders: list[str] | None = None
    # The codes of problems that are not reported, and of remarks that count as problems.
    ignore: list[str] | None = None
    require: list[str] | None = None


_DEFAULTS: dict[Target, Limits] = {
    "WEB": Limits(max_total_triangles=500_000, max_draw_calls=500, max_texture_size=2_048, max_texture_mb=256),
    "UNREAL": Limits(max_bone_influences=8),
}


def find_limits_file() -> Path | None:
    """The file that the environment names, or else the nearest one above the open file, or else the user's own."""
    if named := os.environ.get(FILE_VARIABLE):
        return Path(named).expanduser()
    folders = [*Path(bpy.data.filepath).parents, home()] if bpy.data.filepath else [home()]
    return next((folder / FILE_NAME for folder in folders if os.path.isfile(folder / FILE_NAME)), None)


def read_limits(path: Path | None, target: Target, codes: Collection[str]) -> Limits:
    """Every section is checked, so that a slip in one is found by whoever runs a check first."""
    limits = _DEFAULTS.get(target, Limits())
    if not path:
        return limits
    with reading(path, "Correct it, or move it away to use Axiom's own limits."):
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it has more than {_MAX_BYTES:,} bytes")
        content = parse_versioned(data := path.read_bytes(), FORMAT_VERSION, {})
        json.loads(data, object_pairs_hook=_refuse_repeats)
    try:
        sections = {name: _section(name, given, codes) for name, given in content.items() if _is_setting(name)}
    except AxiomError as error:
        raise AxiomError(f"In {path}: {error}") from None
    return replace(limits, **sections.get("all", {}) | sections.get(target, {}))


def _refuse_repeats(pairs: list[tuple[str, Any]]) -> None:
    """JSON would silently take the last of two values."""
    seen = set()
    for name, _ in pairs:
        if name in seen and _is_setting(name):
            raise ValueError(f"{name[:100]!r} is given twice")
        seen.add(name)


def _is_setting(name: str) -> bool:
    return name not in ("version", "comment")


def _section(name: str, given: Any, codes: Collection[str]) -> dict[str, Any]:
    types, values = get_type_hints(Limits, include_extras=True), {}
    if name in types:
        raise AxiomError(f'{name} must be inside a section, such as "all".')
    if name not in (sections := ["all", *TARGET_NAMES]):
        raise AxiomError(f"There is no section {name[:100]!r}. The sections are {', '.join(sections)}.")
    for key, value in check(given, dict[str, Any], name).items():
        if _is_setting(key):
            _require_known("limit", key, types)
            values[key] = check(value, types[key], f"{name}.{key}")
    for code in (*(values.get("ignore") or ()), *(values.get("require") or ())):
        _require_known("code", code, codes)
    return values


def _require_known(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        similar = ", ".join(nearest(name[:100], known, 3) or known)
        raise AxiomError(f"There is no {what} {name[:100]!r}. The nearest: {similar}.")
