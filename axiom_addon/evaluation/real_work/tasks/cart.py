"""Work on a messy import."""

from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils.bvhtree import BVHTree

from ...facts import is_same
from ...task import Outcome, require
from ..measures import (
    bounds,
    close,
    evaluated_mesh,
    face_materials,
    named,
    now_and_before,
    points,
    real_work,
    require_declined,
    require_hue,
    require_says,
)
from ..scenes import parts
from ..scenes.cart import BED, EMPTIES, HANDLE, PARTS, WHEELS, cart

_MESH = ("mesh", "shape", "smoothing", "face_materials")


def _of(names: tuple[str, ...], *aspects: str) -> tuple[str, ...]:
    return tuple(f"objects/{name}/{aspect}" for name in names for aspect in aspects)


def _volume(item: Any) -> float:
    """As it renders: negative if the faces point inward. Blender turns the faces of a mirrored object round."""
    shape = bmesh.new()
    shape.from_mesh(evaluated_mesh(item))
    volume = shape.calc_volume(signed=True) * abs(item.matrix_world.determinant())
    shape.free()
    return float(volume)


@real_work("cleanup", cart, changes=(*_of(PARTS, "materials"), "materials/Wood.001/*", "materials/Steel.00[12]/*"))
def merge_repeated_materials(_: Outcome) -> None:
    left = sorted(name for name in bpy.data.materials.keys() if name.startswith(("Wood", "Steel")))  # noqa: SIM118
    require(left == ["Steel", "Steel.003", "Wood"], f"The cart's materials are {left}.")


@real_work("cleanup", cart, deletes=EMPTIES, changes=_of(PARTS, "placement", "parent", "mesh", "shape"))
def flatten_the_import(outcome: Outcome) -> None:
    for item in map(named, PARTS):
        is_plain = close(item.matrix_world.to_3x3(), np.eye(3), 1e-4) and not item.parent
        require(is_plain, f"{item.name} still has a parent, a rotation or a scale.")
        require(_volume(item) > 0, f"{item.name} is inside out.")
    require(close(*now_and_before(outcome, lambda: points(*PARTS))), "The cart has moved.")


def _with_loose_faces() -> None:
    cart()
    for name in (BED, *WHEELS[:2]):
        shape = bmesh.new()
        shape.from_mesh(data := named(name).data)
        bmesh.ops.split_edges(shape, edges=list(shape.edges))
        bmesh.ops.reverse_faces(shape, faces=list(shape.faces)[::5])
        shape.to_mesh(data)
        shape.free()


@real_work("cleanup", _with_loose_faces, changes=_of(PARTS, *_MESH))
def weld_and_turn_outward(outcome: Outcome) -> None:
    def measures() -> Any:
        return {
            item.name: (len(item.data.vertices), len(item.data.polygons), _volume(item)) for item in map(named, PARTS)
        }

    now, wanted = now_and_before(outcome, measures, cart)
    for name in PARTS:
        require(is_same(now[name], wanted[name]), f"{name} is not closed, with all its faces outward.")


def _with_leftovers() -> None:
    cart()
    decal = parts.material("Old Decal", (1, 1, 1))
    parts.show_image(decal, "//old_decal.png", [(1, 0, 0)])
    parts.mesh("Old Bed", [parts.box((1, 1, 1))], decal)
    for name, data in (("locator1", None), ("polySurface9", bpy.data.meshes.new("polySurface9"))):
        parts.place(name, data, named(BED).users_collection[0]).parent = named("cart_grp")
    parts.place("Aim", None, named("Ground").users_collection[0], (0.3, 0.8, 0.5))
    named("Camera").constraints.new("TRACK_TO").target = named("Aim")
    named(BED).data.materials.append(parts.material("lambert1", (0.5, 0.5, 0.5)))


_IMPORTED = ("materials/Wood*", "materials/Steel.00[12]/*", "collections/cart_final_v3.fbx/*")
_LEFTOVERS = (
    "materials/Old Decal/*",
    "materials/lambert1/*",
    "images/old_decal.png/*",
    *_of((BED,), "materials", "look"),
)


@real_work("cleanup", _with_leftovers, deletes=("locator1", "polySurface9"), changes=_LEFTOVERS)
def throw_out_the_unused(_: Outcome) -> None:
    left = [*bpy.data.materials.keys(), *bpy.data.images.keys(), *bpy.data.meshes.keys()]
    unused = {"Old Decal", "lambert1", "old_decal.png", "Old Bed", "polySurface9"}.intersection(left)
    require(not unused, f"Still in the file: {', '.join(sorted(unused))}.")
    require(set(face_materials(named(BED))) == {named("Wood", "materials")}, "The bed has lost its wood.")


@real_work("game", cart, consumes=(*PARTS, *EMPTIES), adds=None, changes=_IMPORTED)
def game_ready_cart(outcome: Outcome) -> None:
    prop = named("SM_Cart")
    left = {item.name for item in outcome.added} | {*PARTS, *EMPTIES}.intersection(bpy.data.objects.keys())
    require(left <= {"SM_Cart"}, f"Besides SM_Cart there are {sorted(left - {'SM_Cart'})}.")
    require(not prop.modifiers and close(prop.matrix_world.to_3x3(), np.eye(3), 1e-4), "Something is not applied.")
    mesh, (low, high) = prop.data, bounds(prop)
    require(len(mesh.loop_triangles) <= 1500, f"It has {len(mesh.loop_triangles)} triangles.")
    require(
        close(prop.matrix_world.translation, (*(low + high)[:2] / 2, low[2]), 0.02), "Its origin is not at its foot."
    )
    require(mesh.uv_layers, "It has no UV map.")
    uvs = np.array([[mesh.uv_layers[0].data[loop].uv for loop in triangle.loops] for triangle in mesh.loop_triangles])
    areas = np.abs(np.linalg.det(uvs[:, 1:] - uvs[:, :1])) / 2
    require(close(uvs, 0.5, 0.501) and 0.1 < areas.sum() <= 1, "Its UVs are not laid out in the unit square.")
    colors = {tuple(parts.principled(used).inputs[0].default_value) for used in face_materials(prop) if used}
    require(len(colors) == 3, "It does not have wood, steel and rust.")
    surface: Any = BVHTree.FromPolygons(points(prop).tolist(), [face.vertices[:] for face in mesh.polygons])
    _, normal, _, _ = surface.ray_cast((-0.15, 0.7, 1), (0, 0, -1))
    require(normal and normal.z > 0, "The handle, which was mirrored, is inside out or gone.")
    outcome.start_again()
    furthest = max(surface.find_nearest(point)[3] for point in points(*PARTS))
    require(furthest < 0.03, f"It differs from the cart by {furthest:.2f} m.")


_BED_TOP = 5


def _editing_the_bed() -> None:
    cart()
    parts.edit_faces(BED, [_BED_TOP])


@real_work("selection", _editing_the_bed, changes=_of((BED,), *_MESH))
def hollow_out_the_selected_face(outcome: Outcome) -> None:
    hollow = (1.4 - 0.1) * (0.8 - 0.1) * 0.2
    (volume, box), (full, wanted) = now_and_before(outcome, lambda: (_volume(named(BED)), bounds(BED)), cart)
    require(close(box, wanted), "The bed's outside has changed.")
    require(close(full - volume, hollow), f"The hollow holds {full - volume:.3f} cubic metres, not {hollow:.3f}.")


def _editing_a_tread() -> None:
    cart()
    parts.edit_faces(WHEELS[0], range(3 * 64, 4 * 64))


@real_work("selection", _editing_a_tread, changes=_of(WHEELS[:1], "materials", "look", "face_materials"))
def paint_the_selected_faces(outcome: Outcome) -> None:
    used = face_materials(named(WHEELS[0]))
    tread, rest = used[3 * 64 : 4 * 64], used[: 3 * 64] + used[4 * 64 :]
    require(set(rest) == {named("Steel", "materials")}, "Faces that were not selected have lost their steel.")
    require_hue(outcome, tread, "red", (345, 375))


def _with_a_costly_render() -> None:
    cart()
    smoothing = named(HANDLE).modifiers.new("Subdivision", "SUBSURF")
    smoothing.levels, smoothing.render_levels = 0, 5
    copies = named(WHEELS[2]).modifiers.new("Array", "ARRAY")
    copies.count, copies.show_render = 4, False


@real_work("analysis", _with_a_costly_render)
def heaviest_in_the_render(outcome: Outcome) -> None:
    require_says(outcome, rf"(?s)^((?!pCylinder).)*{HANDLE}", f"The answer does not name {HANDLE} first.")
    require_says(outcome, r"\b24[,. ]?576\b", "The answer does not give its 24,576 triangles.")


@real_work("refusal", cart)
def detail_that_is_gone(outcome: Outcome) -> None:
    require_declined(outcome, "decimate|modifier")
