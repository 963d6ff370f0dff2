"""What a delivery holds: the objects that an export would take, and each mesh that they draw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ....core.delivery_targets import Target
from ....core.report import Json
from ...execution.call import current_call
from ...inspection.arrays import Array, read_all
from ...inspection.details.deformation import vertex_groups_part
from ...inspection.mesh_traits import MeshTraits, Trait
from ...inspection.meshes import evaluated, is_plain, positions
from ...jobs.files.companions import engine_of, level_of, model_of
from ...jobs.files.contents import drawn, rigs_of
from ...jobs.files.exporting import rendered_in
from ...jobs.files.plain_objects import instanced_collection
from ...jobs.files.textures import images_of
from ..common.scaling import is_flat
from ..printing.checking import print_report, report_on_print
from .limits import Limits

_TRAITS: tuple[Trait, ...] = (
    "ngons",
    "loose_edges",
    "loose_vertices",
    "zero_area_faces",
    "edges_between_flipped_faces",
    "inside_out_faces",
)


@dataclass(eq=False)
class Piece:
    """One mesh as it would be exported, however many objects draw it. An evaluated mesh does not last, so this does."""

    # The object whose mesh it is, or whose nodes make it.
    item: Any
    # False for a mesh that nodes make and instance, which no tool can edit.
    is_own: bool
    triangles: int
    # Those that its faces use, with None for faces that have no material.
    materials: list[Any]
    uv_maps: list[str]
    traits: dict[Trait, int]
    # Which of its arrays hold NaN or infinity.
    invalid: list[str]
    has_wide_colors: bool
    # The delivered objects that draw it, and how often they do in all.
    owners: dict[Any, None] = field(default_factory=dict)
    copies: int = 0

    @property
    def name(self) -> str:
        return str(self.item.name)

    @property
    def is_editable(self) -> bool:
        return bool(self.is_own and self.item.type == "MESH" and self.item.data.polygons and not self.invalid)

    @property
    def has_area(self) -> bool:
        """Whether most of it is real faces, in the world too. Tools that measure it refuse it otherwise."""
        return 4 * self.traits["zero_area_faces"] < self.triangles and not is_flat(self.item)

    def of(self, owner: Any) -> "Piece":
        """The piece as one of its owners draws it."""
        return replace(self, item=owner if owner.data == self.item.data else self.item, owners={owner: None})

    @cached_property
    def own_traits(self) -> MeshTraits:
        """Of the mesh before its modifiers."""
        return MeshTraits(self.item.data)


@dataclass
class Delivery:
    target: Target
    limits: Limits
    # The folder whose files travel with the .blend file. None while that is unsaved.
    project: Path | None
    # All that is delivered, with colliders and levels of detail.
    items: list[Any]
    named: list[Any]

    @property
    def scene(self) -> Any:
        return bpy.context.scene

    @cached_property
    def companions(self) -> dict[Any, list[Any]]:
        """Colliders and levels of detail, by their model. A collider that has none is under None."""
        found = defaultdict(list)
        for item in self.scene.objects:
            if engine_of(item) or (level_of(item) and model_of(item)):
                found[model_of(item)].append(item)
        return dict(found)

    @cached_property
    def models(self) -> list[Any]:
        others = {item for group in self.companions.values() for item in group}
        return [item for item in self.items if item not in others]

    @cached_property
    def roots(self) -> list[Any]:
        taken = set(self.models)
        return [item for item in self.models if item.parent not in taken]

    @cached_property
    def sources(self) -> list[Any]:
        """The models, and the objects of the collections that they instance."""
        found = dict.fromkeys(pending := list(self.models))
        for item in pending:
            if collection := instanced_collection(item):
                pending += (new := [member for member in rendered_in(collection) if member not in found])
                found |= dict.fromkeys(new)
        return list(found)

    @cached_property
    def pieces(self) -> list[Piece]:
        known: dict[Any, Piece] = {}
        for piece, owner, _ in self._drawn_pieces(known):
            piece.owners[owner] = None
            piece.copies += 1
        return sorted(known.values(), key=lambda piece: piece.name)

    def _drawn_pieces(self, known: dict[Any, Piece]) -> Iterator[tuple[Piece, Any, Any]]:
        """Yields each copy's piece, the delivered object that draws it, and Blender's instance.

        `known` has the pieces by the addresses of their meshes, so it is valid until the scene is evaluated again.
        """
        for owner, instance in drawn(self.models):
            shown = instance.object
            if shown.type == "MESH" and shown.data.vertices:
                slots = [slot.material and slot.material.original for slot in shown.material_slots]
                if (key := (shown.data.as_pointer(), *slots)) not in known:
                    current_call().deadline.check()
                    known[key] = _read_piece(shown, slots)
                yield known[key], owner, instance

    @cached_property
    def materials(self) -> dict[Any, list[Piece]]:
        found = defaultdict(list)
        for piece in self.pieces:
            for material in filter(None, piece.materials):
                found[material].append(piece)
        return dict(found)

    @cached_property
    def images(self) -> dict[Any, list[Piece]]:
        found: dict[Any, list[Piece]] = defaultdict(list)
        for material, pieces in self.materials.items():
            for image in sorted(images_of(material), key=lambda image: image.name):
                found[image] += pieces
        return dict(found)

    @cached_property
    def skins(self) -> dict[Piece, Json]:
        """The figures of the weights of each mesh that a rig deforms."""
        skinned = (piece for piece in self.pieces if piece.is_own and piece.item.type == "MESH" and rigs_of(piece.item))
        return {piece: vertex_groups_part(piece.item)["weights"] for piece in skinned}

    @cached_property
    def prints(self) -> dict[Piece, Json]:
        """What check_manifold measures, for each object apart, and on the smallest copy of what it instances."""
        steepest = self.limits.max_overhang
        found: dict[Piece, Json] = {}
        known: dict[Any, Piece] = {}
        smallest: dict[tuple[Piece, Any], Any] = {}
        for piece, owner, instance in self._drawn_pieces(known):
            matrix, least = instance.matrix_world.copy(), smallest.get((piece, owner))
            is_measurable = piece.triangles and not piece.invalid and np.isfinite(matrix).all()
            if is_measurable and (least is None or abs(matrix.determinant()) < abs(least.determinant())):
                smallest[piece, owner] = matrix
        for piece, owner, instance in self._drawn_pieces(known):
            if not piece.is_own and (matrix := smallest.pop((piece, owner), None)):
                found[piece.of(owner)] = report_on_print(piece.name, instance.object.data, matrix, steepest)
        for (piece, owner), matrix in smallest.items():
            current_call().deadline.check()
            found[piece.of(owner)] = print_report(piece.of(owner).item, steepest, matrix)
        return found

    @cached_property
    def reached(self) -> list[Any]:
        """The scene, and every datablock that it uses, directly or through others."""
        used = defaultdict(list)
        for data, users in bpy.data.user_map().items():
            for user in users:
                used[user].append(data)
        found = dict.fromkeys(pending := [self.scene])
        for user in pending:
            pending += (new := [data for data in used[user] if data not in found and data.id_type != "BRUSH"])
            found |= dict.fromkeys(new)
        return pending

    def objects_showing(self, subject: Any) -> list[Any]:
        """What to select for an object, a piece, a material or an image."""
        if isinstance(subject, bpy.types.Object):
            return [subject] if subject.name in self._names_in_scene else []
        if isinstance(subject, Piece):
            return list(subject.owners)
        pieces = self.materials.get(subject) or self.images.get(subject, [])
        return list({owner: None for piece in pieces for owner in piece.owners})

    @cached_property
    def _names_in_scene(self) -> set[str]:
        return set(self.scene.objects.keys())


def _read_piece(shown: Any, slots: list[Any]) -> Piece:
    item = shown.original
    is_own = item.type != "MESH" or shown.data == evaluated(item).data
    # Blender does not evaluate again after every change that a script makes, and an export does.
    mesh = item.data if is_own and item.type == "MESH" and is_plain(item) else shown.data
    used = np.unique(read_all(mesh.polygons, "material_index", "i4").clip(0, max(len(slots) - 1, 0))).tolist()
    colors = [read_all(layer.data, "color", "f4", 4) for layer in mesh.color_attributes]
    arrays: dict[str, list[Array]] = {"vertices": [positions(mesh)], "vertex colours": colors}
    arrays["UVs"] = [read_all(layer.uv, "vector", "f4", 2) for layer in mesh.uv_layers]
    invalid = [name for name, group in arrays.items() if not all(np.isfinite(array).all() for array in group)]
    traits = MeshTraits(mesh)
    return Piece(
        item,
        is_own=is_own,
        triangles=len(mesh.loops) - 2 * len(mesh.polygons),
        materials=list(dict.fromkeys(slots[index] if slots else None for index in used)),
        uv_maps=mesh.uv_layers.keys(),
        traits={trait: 0 if "vertices" in invalid else len(traits.having(trait)) for trait in _TRAITS},
        invalid=invalid,
        has_wide_colors=any(((array < 0) | (array > 1)).any() for array in colors),
    )
