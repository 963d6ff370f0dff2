"""Reading single elements of a mesh, and what a clean-up leaves."""

import bmesh
import bpy
import pytest
from support import awkward
from support.awkward import NAME, block
from support.steps import refused, succeed

pytestmark = pytest.mark.usefixtures("scene")


def test_elements_are_listed_with_their_neighbours_and_normals():
    item = awkward.turned(block(), (2, 0.5, 1))
    bpy.context.view_layer.update()
    (bm := bmesh.new()).from_mesh(item.data)
    bm.transform(item.matrix_world)
    bm.normal_update()

    def listed(kind):
        [row] = succeed("mesh_analysis", object_name=NAME, detail=kind, indices=[0])[kind]
        return row, next(iter(getattr(bm, kind.replace("vertices", "verts"))))

    row, face = listed("faces")
    assert row["vertices"] == [vertex.index for vertex in face.verts]
    assert row["normal"] == pytest.approx(face.normal[:], abs=1e-4)
    for row, element in (listed("edges"), listed("vertices")):
        assert row["faces"] == sorted(face.index for face in element.link_faces)
    assert row["at"] == pytest.approx(element.co[:], abs=1e-4)
    assert "no index 6" in refused("mesh_analysis", object_name=NAME, detail="faces", indices=[6])
    assert "indices need" in refused("mesh_analysis", object_name=NAME, indices=[0])


def with_a_stray_face():
    mesh = block().data
    (bm := bmesh.new()).from_mesh(mesh)
    ends = [vertex.co.copy() for vertex in next(iter(bm.edges)).verts]
    bm.faces.new([bm.verts.new(point) for point in (*ends, (-3, 0, -3))])
    bm.to_mesh(mesh)
    return mesh


def test_holes_are_told_apart():
    (bm := bmesh.new()).from_mesh(mesh := with_a_stray_face())
    rim = sorted(mesh.polygons[0].vertices)
    bm.faces.remove(next(iter(bm.faces)))
    bm.to_mesh(mesh)
    holes = succeed("mesh_analysis", object_name=NAME)["holes"]
    assert [(hole["vertices"], hole.get("is_rim_of_lone_face")) for hole in holes] == [(rim, None), ([8, 9, 10], 5)]


def test_a_clean_up_does_not_weld_a_stray_face_to_a_sound_surface():
    mesh = with_a_stray_face()
    result = succeed("clean_mesh", object_names=[NAME])
    assert (len(mesh.vertices), "were not merged" in result["note"]) == (11, True)
    assert result["objects"][0]["where"]["holes"][0]["is_rim_of_lone_face"] == 6


def test_a_merge_that_was_asked_for_says_where_it_made_a_bad_edge():
    mesh = with_a_stray_face()
    result = succeed("clean_mesh", object_names=[NAME], merge_distance=0.001)
    [edge] = result["objects"][0]["where"]["non_manifold_edges"]
    using = [face.index for face in mesh.polygons if set(edge["vertices"]) <= set(face.vertices)]
    assert (edge["faces"], len(using), "more than two faces" in result["note"]) == (using, 3, True)


def test_the_triangles_of_a_triangulated_mesh_are_counted_and_not_located():
    bpy.ops.mesh.primitive_ico_sphere_add()
    result = succeed("mesh_analysis", object_name="Icosphere")
    assert (result["triangles"], result["poles"], result["where"]) == (80, 42, {})
