"""Colliders and levels of detail."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, cast

import bpy

from .....core.delivery_targets import ENGINES, TARGET_NAMES
from ....findings.wording import quoted
from ....inspection.mesh_traits import MeshTraits
from ....inspection.meshes import positions, triangles
from ....jobs.files.companions import MAX_MODEL_NAME_BYTES, Engine, collider_name, engine_of, level_of
from ....jobs.files.contents import rigs_of
from ...common.scaling import is_flat
from ..contents import Delivery
from ..fixes import calling
from ..hulls import is_convex
from . import Flaw, rule


def _lacking(delivery: Delivery, kind: Callable[[Any], object]) -> Iterator[tuple[Any, int]]:
    """Yields each mesh that could have a companion of this kind and has none, with its triangles."""
    for piece in (piece for piece in delivery.pieces if piece.is_editable and piece.has_area):
        for item in (owner for owner in piece.owners if owner.data == piece.item.data):
            fits = len(item.name.encode()) <= MAX_MODEL_NAME_BYTES and not is_flat(item)
            if fits and not any(map(kind, delivery.companions.get(item, ()))):
                yield item, piece.triangles


@rule("no_collider", *ENGINES, weight="info")
def no_collider(delivery: Delivery) -> Iterator[Flaw]:
    for item, _ in _lacking(delivery, engine_of):
        # A character collides by shapes that the engine puts on its bones.
        is_hinted = delivery.target == "GODOT" and item.name.lower().endswith(("-col", "-convcol", "-rigid"))
        if not (rigs_of(item) or item.parent_bone or is_hinted):
            fix = calling("Add a collider", "add_collider", object_names=[item.name], engine=delivery.target)
            yield Flaw(item, f"{quoted(item)} has no collision mesh. Add one, if things are to bump into it.", fix)


@rule("no_levels_of_detail", "UNITY", "UNREAL", weight="info", fixed_at_once=10)
def no_levels_of_detail(delivery: Delivery) -> Iterator[Flaw]:
    """Godot makes its own on import."""
    for item, count in _lacking(delivery, level_of):
        if count > delivery.limits.levels_above_triangles:
            fix = calling("Add levels of detail", "add_levels_of_detail", object_names=[item.name])
            yield Flaw(
                item, f"{quoted(item)} draws all its {count:,} triangles at any distance. Add levels of detail.", fix
            )


def _colliders(delivery: Delivery) -> Iterator[tuple[Any, Any]]:
    for model in (*delivery.models, *([] if delivery.named else [None])):
        yield from ((model, item) for item in delivery.companions.get(model, ()) if engine_of(item))


@rule("collider_name", *ENGINES)
def wrong_collider_name(delivery: Delivery) -> Iterator[Flaw]:
    engine, taken = cast(Engine, delivery.target), set(bpy.data.objects.keys())
    for model, item in _colliders(delivery):
        if (named_for := engine_of(item)) == engine:
            if engine == "UNREAL" and not model:
                yield Flaw(
                    item, f"The name of {quoted(item)} matches no mesh, so Unreal drops it. Parent it to its model."
                )
        elif named_for:
            message = f"{quoted(item)} is named for {TARGET_NAMES[named_for]}, so {TARGET_NAMES[engine]} would draw it."
            fix = None
            if model and model == item.parent and len(model.name.encode()) <= MAX_MODEL_NAME_BYTES:
                names = (collider_name(engine, model.name, number) for number in itertools.count())
                taken.add(name := next(name for name in names if name not in taken))
                fix = calling("Rename it", "rename_objects", object_names=[item.name], new_names=[name])
            yield Flaw(item, f"{message} Name it like {quoted(collider_name(engine, 'Model', 0))}.", fix)


@rule("concave_collider", "UNREAL", "GODOT")
def concave_collider(delivery: Delivery) -> Iterator[Flaw]:
    for _, item in _colliders(delivery):
        if item.name.startswith("UCX_") or "convcolonly" in item.name.lower():
            mesh, islands = item.data, MeshTraits(item.data).topology.islands
            points, faces = positions(mesh), triangles(mesh)
            # Unreal makes a hull of each loose part, and Godot one of the whole.
            labels = islands[faces[:, 0]] * (delivery.target == "UNREAL")
            if not all(is_convex(points[faces[labels == label]]) for label in set(labels.tolist())):
                message = f"{quoted(item)} is not convex, so its hollows will be filled in. Split it into convex parts."
                yield Flaw(item, message, is_mild=True)
