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


def test_a_clean_up_that_welds_on_a_stray_face_says_so_and_where():
    mesh = block().data
    (bm := bmesh.new()).from_mesh(mesh)
    ends = [vertex.co.copy() for vertex in next(iter(bm.edges)).verts]
    bm.faces.new([bm.verts.new(point) for point in (*ends, (-3, 0, -3))])
    bm.to_mesh(mesh)
    result = succeed("clean_mesh", object_names=[NAME])
    [edge] = result["objects"][0]["where"]["non_manifold_edges"]
    using = [face.index for face in mesh.polygons if set(edge["vertices"]) <= set(face.vertices)]
    assert (edge["faces"], len(using), "more than two faces" in result["note"]) == (using, 3, True)
