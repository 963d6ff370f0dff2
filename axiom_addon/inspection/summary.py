"""The summary of the scene, which is small at any size and still answers the common questions."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...core.names import stem
from ...core.report import Json
from .animation import has_animation
from .arrays import Array
from .build_marks import is_part
from .datablocks import session_uids
from .description import MAX_NAMES, some_names
from .details.builds import values_of_builds
from .details.file_parts import brief_scripts, parts_with_content
from .details.selection import brief_selection
from .face_counts import face_counts
from .geometry import has_geometry
from .layout import type_codes
from .meshes import evaluated
from .named import NamesInWords
from .ranking import Order, Ranking
from .rest_pose import posing_rigs
from .space import evaluate, extent, metres_per_unit, rounded
from .visibility import RenderSwitches

# As escaped JSON, which is the longest that it gets. With the report around it, that is under 6 KB.
MAX_SUMMARY_BYTES = 5_400
_MAX_GROUPS = 8
_MAX_NAMED = 5
_MAX_BUILD_BYTES = 700


def describe_scene(
    keep: Callable[[Any], bool] | None = None,
    sort_by: Order | None = None,
    offset: int = 0,
    limit: int | None = None,
    about: str = "",
) -> Json:
    """Without a `limit`, the page holds as many objects as fit. Those that the words `about` name come early."""
    evaluate()
    context: Any = bpy.context
    scene, objects, ranking = context.scene, context.view_layer.objects, Ranking()
    names_of_types = {code: name for name, code in type_codes().items()}
    selected = list(objects.selected)
    summary: Json = {
        "mode": context.mode,
        "active": objects.active and objects.active.name,
        "selected": some_names(selected),
        **_selected_elements(),
        **brief_selection(),
        "blender": bpy.app.version_string,
        "file": Path(bpy.data.filepath).name or None,
        "scene": scene.name,
        "material_count": len(bpy.data.materials),
        "frame": {"current": scene.frame_current, "start": scene.frame_start, "end": scene.frame_end},
        "fps": round(scene.render.fps / scene.render.fps_base, 3),
        "engine": scene.render.engine,
        "camera": scene.camera and scene.camera.name,
        "details": parts_with_content(has_selection=bool(selected)),
        "counts": {names_of_types[code]: count for code, count in Counter(ranking.layout.types.tolist()).items()},
    }
    if scripts := brief_scripts():
        summary["scripts"] = scripts
    if metres_per_unit() != 1:
        summary["metres_per_blender_unit"] = round(metres_per_unit(), 8)
    rows = np.flatnonzero(list(map(keep, ranking.items))) if keep else np.arange(len(ranking.items))
    if sort_by:
        rows = ranking.ordered(rows, sort_by)
    else:  # The selection first, then the newest: those are what a request most often means.
        uids = np.array(ranking.layout.uids, "i8")[rows]
        rows = rows[np.lexsort((-uids, ~np.isin(uids, session_uids(objects.selected))))]
    if len(ranking.items) > MAX_NAMES and not (keep or offset):
        summary["overview"] = _overview(ranking)
    if is_reordered := bool(about) and len(rows) > MAX_NAMES // 2:
        rows = _with_named_first(rows, about)
    page = rows[offset : offset + (limit or MAX_NAMES)].tolist()
    summary["objects"] = [_brief(ranking, row, sort_by) for row in page]
    if builds := values_of_builds(entry["name"] for entry in summary["objects"]):
        summary["build_values"] = builds
    if not limit:
        _shrink(summary, selected)
    if (rest := len(rows) - (end := offset + len(summary["objects"]))) > 0:
        # get_scene has another order, so an offset from here would skip some.
        going_on = "a limit" if is_reordered else f"offset={end}"
        summary["more"] = f"{rest} more objects match. Filter, or call get_scene with {going_on}."
    return summary


def _with_named_first(rows: Array, words: str) -> Array:
    """They follow the selection."""
    context: Any = bpy.context
    names = context.scene.objects.keys()
    shares = NamesInWords(words).among(names)
    named = [names.index(name) for name in sorted(shares, key=lambda name: -shares[name])[:_MAX_NAMED]]
    selected = rows[: min(len(context.view_layer.objects.selected), _MAX_NAMED)]
    return np.array(list(dict.fromkeys([*selected.tolist(), *named, *rows.tolist()])))


def _shrink(summary: Json, selected: list[Any]) -> None:
    """Cuts the summary down to its size limit. Long names, above all in non-Latin scripts, can far exceed it."""

    def is_too_long() -> bool:
        return len(json.dumps(summary)) > MAX_SUMMARY_BYTES

    while len(json.dumps(summary.get("build_values", ""))) > _MAX_BUILD_BYTES:
        summary["build_values"].popitem()
    for kept in (MAX_NAMES // 2, 3, 1):
        while is_too_long() and len(summary["objects"]) > kept:
            summary["objects"].pop()
        if is_too_long():
            summary["selected"] = some_names(selected, kept)
            if "selected_bones" in summary:
                summary["selected_bones"] = some_names(_selected_bones(), kept)
    while is_too_long() and summary.get("overview"):
        summary["overview"].popitem()
    if is_too_long():
        summary.pop("selection", None)
        summary.pop("scripts", None)


def _overview(ranking: Ranking) -> Json:
    """Facts about the whole scene that one page of objects cannot show. The most useful comes first."""
    scene: Any = bpy.context.scene
    overview: Json = {}
    if len(ranking.solid_rows):
        top, heaviest = int(ranking.tops.argmax()), int(ranking.faces.argmax())
        overview = {
            "highest": {"name": ranking.items[top].name, "top": rounded([ranking.tops[top]], metres_per_unit())[0]},
            "most_faces": {"name": ranking.items[heaviest].name, **ranked_faces(ranking, heaviest)},
            "total_faces": int(ranking.face_counts[:, 0].sum()),
            "bounds": extent(*ranking.bounds)["bounds"],
        }
        rendered = int(ranking.face_counts[ranking.switches.rendered_rows(ranking.items), 1].sum())
        if rendered != overview["total_faces"]:
            overview["total_face_counts"] = {"viewport": overview["total_faces"], "render": rendered}
        if ranking.faces_per_pixel[costly := int(ranking.faces_per_pixel.argmax())]:
            overview["most_faces_per_pixel"] = {"name": ranking.items[costly].name, **screen_cost(ranking, costly)}
    stems = Counter(map(stem, scene.objects.keys())).most_common(_MAX_GROUPS)
    collections = Counter({entry.name: len(entry.objects) for entry in scene.collection.children_recursive})
    groups = {"common_names": stems, "collections": collections.most_common(_MAX_GROUPS)}
    return overview | {key: dict(counts) for key, counts in groups.items() if counts}


def ranked_faces(ranking: Ranking, row: int) -> Json:
    return {"faces": int(ranking.faces[row]), **face_counts(ranking.items[row], ranking.counts(row))}


def screen_cost(ranking: Ranking, row: int) -> Json:
    ratio = float(f"{ranking.faces_per_pixel[row]:.3g}")
    return ranked_faces(ranking, row) | {"pixels": round(ranking.pixels[row]), "faces_per_pixel": ratio}


def _selected_bones() -> list[Any]:
    context: Any = bpy.context
    return list(context.selected_pose_bones or context.selected_bones or [])


def _selected_elements() -> Json:
    context: Any = bpy.context
    if context.mode == "EDIT_MESH":
        mesh = context.view_layer.objects.active.data
        counts = {"vertices": mesh.total_vert_sel, "edges": mesh.total_edge_sel, "faces": mesh.total_face_sel}
        return {"selected_elements": counts}
    return {"selected_bones": some_names(_selected_bones())} if context.mode in ("POSE", "EDIT_ARMATURE") else {}


def _count_other_materials(item: Any) -> int:
    return len({slot.material for slot in item.material_slots} - {None, item.active_material})


def _unlike_the_viewport(item: Any, switches: RenderSwitches) -> Json:
    if not (has_geometry(item) or item.type == "LIGHT"):
        return {}
    reason = switches.reason_against(item)
    return {"not_rendered_because": reason} if item.visible_get() else {"renders_all_the_same": not reason}


def _notable_parts(item: Any) -> Json:
    """By the names that get_object takes as `detail`."""
    return {
        "animation": has_animation(item),
        "shape_keys": getattr(item.data, "shape_keys", None),
        "modifiers": item.modifiers,
        "constraints": item.constraints,
    }


def _brief(ranking: Ranking, row: int, order: Order | None) -> Json:
    item, unit = ranking.items[row], metres_per_unit()
    brief = {"name": item.name, "type": item.type, "location": rounded(ranking.layout.matrices[row, :3, 3], unit)}
    if has_geometry(item):
        low, high = ranking.box(row)
        brief["dimensions"] = rounded(high - low, unit)
        if order == "height":
            brief["top"] = rounded([high[2]], unit)[0]
    optional = {
        "faces": item.type == "MESH" and len(item.data.polygons),
        **face_counts(item, ranking.counts(row)),
        "scale": item.scale[:] != (1, 1, 1) and not has_geometry(item) and rounded(item.scale),
        "posed": has_geometry(item) and bool(posing_rigs([item])),
        "instances": ranking.counts(row).instances,
        "measured_without_modifiers": bool(item.modifiers) and not evaluated(item).is_evaluated,
        "material": item.active_material and item.active_material.name,
        "other_materials": _count_other_materials(item),
        "parent": item.parent and item.parent.name,
        "is_build": is_part(item),
        "hidden": not item.visible_get(),
        **_unlike_the_viewport(item, ranking.switches),
        "instance_of": item.instance_type == "COLLECTION" and getattr(item.instance_collection, "name", None),
        "shares_data": bool(item.data) and item.data.users - item.data.use_fake_user > 1,
        "has": [name for name, content in _notable_parts(item).items() if content],
    }
    brief |= {key: value for key, value in optional.items() if value}
    return screen_cost(ranking, row) | brief if order == "screen_cost" else brief
