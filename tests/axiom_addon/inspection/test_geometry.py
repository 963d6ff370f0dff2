"""Every tool measures the same thing: all that Blender draws for an object."""

import bpy
import numpy as np
import pytest
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from support import awkward
from support.awkward import NAME, block, instance_on_vertices, linked_in, node_modifier, turned
from support.drawn import drawn_box, drawn_faces, drawn_points, rendered_faces
from support.fingerprint import fingerprint
from support.steps import call, done, run, succeed

pytestmark = pytest.mark.usefixtures("scene")


def grid(side, size=100):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=side - 1, y_subdivisions=side - 1, size=size)
    bpy.context.object.name = NAME
    return bpy.context.object


def added(operator, **arguments):
    operator(**arguments)
    bpy.context.object.name = NAME
    return turned(bpy.context.object)


def tube():
    (item := added(bpy.ops.curve.primitive_bezier_circle_add)).data.bevel_depth = 0.2
    return item


def on_faces():
    (item := turned(block())).instance_type = "FACES"
    item.show_instancer_for_viewport = item.show_instancer_for_render = False
    block("Child", (0, 0, 1)).parent = item
    return item


def particles():
    settings = (item := turned(block())).modifiers.new("Particles", "PARTICLE_SYSTEM").particle_system.settings
    settings.type, settings.count, settings.render_type, settings.instance_object = "HAIR", 20, "OBJECT", block("Leaf")
    return item


def nested():
    outer = bpy.data.collections.new("Outer")
    awkward.moved_to(outer, awkward.collection_instance(name="Middle"))
    awkward.moved_to(outer, instance_on_vertices(block("Studs")))
    return awkward.collection_instance(outer)


KINDS = awkward.AWKWARD | {
    "subdivided and upright": lambda: block().modifiers.new("Smooth", "SUBSURF"),
    "a tube": tube,
    "text": lambda: added(bpy.ops.object.text_add),
    "a metaball": lambda: added(bpy.ops.object.metaball_add),
    "a fence along a curve": lambda: instance_on_vertices(added(bpy.ops.curve.primitive_bezier_circle_add)),
    "instances of an object": lambda: instance_on_vertices(turned(block()), turned(block("Source"))),
    "instances of a collection": lambda: instance_on_vertices(turned(block()), awkward.kit()),
    "instances on faces": on_faces,
    "particles": particles,
    "nested collections": nested,
    "too many instances to realise": lambda: instance_on_vertices(turned(grid(150))),
}


def box_in(result):
    return np.array([result["bounds"]["min"], result["bounds"]["max"]])


@pytest.mark.parametrize("kind", KINDS)
def test_every_tool_gives_the_drawn_size_and_faces(kind):
    KINDS[kind]()
    bpy.context.scene.frame_set(7)
    box, faces = drawn_box(NAME), drawn_faces(NAME)
    described, brief = succeed("get_object", object_name=NAME), succeed("get_scene", name_contains=NAME)["objects"][0]
    assert box_in(described) == pytest.approx(box, abs=2e-4)
    assert box_in(succeed("measure", object_names=[NAME])["objects"][0]) == pytest.approx(box, abs=2e-4)
    assert brief["dimensions"] == pytest.approx(box[1] - box[0], abs=2e-4)
    for counts in (described.get("face_counts"), brief.get("face_counts")):
        assert (counts["viewport"] if counts else brief["faces"]) == faces


@pytest.mark.parametrize("kind", ["with modifiers", "node instances", "collection instance", "on a bone"])
@pytest.mark.parametrize("hiding", ["eye", "disabled", "excluded"])
def test_a_hidden_object_is_measured_as_if_shown_and_stays_hidden(kind, hiding):
    item = KINDS[kind]()
    box = drawn_box(NAME)
    bpy.context.scene.collection.children.link(collection := bpy.data.collections.new("Away"))
    awkward.moved_to(collection, item)
    block("Child").parent = item  # Blender then evaluates the hidden object's place, but not its shape.
    if hiding == "eye":
        bpy.context.view_layer.update()
        item.hide_set(True)
    item.hide_viewport = hiding == "disabled"
    bpy.context.view_layer.layer_collection.children["Away"].exclude = hiding == "excluded"
    before = fingerprint()
    succeed("get_scene")
    report = run(f"result = tools.get_object({NAME!r})", "read-only")
    assert box_in(report["result"]) == pytest.approx(box, abs=1e-4), report
    assert not report["result"]["visible"]
    assert fingerprint() == before


def test_hair_is_measured_by_its_points():
    hair = bpy.data.hair_curves.new("Hair")
    hair.add_curves([3, 2])
    hair.attributes["position"].data.foreach_set("vector", np.arange(15.0) % 4)
    item = turned(linked_in(bpy.data.objects.new(NAME, hair)))
    points = np.array([item.matrix_basis @ point.position for point in hair.points])
    described = succeed("get_object", object_name=NAME)
    assert box_in(described) == pytest.approx(np.array([points.min(axis=0), points.max(axis=0)]), abs=1e-4)
    assert described["renders"]


def test_particle_hair_counts():
    (item := block(location=(5, 0, 0))).modifiers.new("Fur", "PARTICLE_SYSTEM")
    settings = item.particle_systems[0].settings
    settings.type, settings.count, settings.hair_length = "HAIR", 200, 2
    low, high = box_in(succeed("get_object", object_name=NAME))
    assert (low[0], low[2]) == pytest.approx((2, -3), abs=0.1)
    assert 8 <= high[0] < 8.5


def through(kind, item=None):
    tree, start, end = node_modifier(item := item or block())
    node = tree.nodes.new(kind)
    if node.inputs[0].type == "GEOMETRY":
        tree.links.new(start, node.inputs[0])
    tree.links.new(node.outputs[0], end)
    return item


def pencil():
    add = bpy.ops.object.grease_pencil_add if bpy.app.version >= (4, 3) else bpy.ops.object.gpencil_add
    add(type="MONKEY")
    bpy.context.object.name = NAME
    return bpy.context.object


@pytest.mark.parametrize(
    "make",
    [
        pencil,
        lambda: through("GeometryNodeMeshToPoints"),
        lambda: through("GeometryNodeVolumeCube"),
        lambda: through("GeometryNodeCurvePrimitiveBezierSegment"),
    ],
    ids=["Grease Pencil", "points", "a volume", "a Bézier curve"],
)
def test_what_has_no_faces_has_blenders_own_box(make):
    item = make()
    bpy.context.view_layer.update()
    corners = np.array(item.bound_box)
    for result in (succeed("get_object", object_name=NAME), succeed("measure", object_names=[NAME])["objects"][0]):
        assert box_in(result) == pytest.approx(corners[[0, 6]], abs=0.035)  # Blender adds the strokes' radius.
    assert "instances" not in succeed("get_object", object_name=NAME)


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Before 4.5, Blender lists every instance")
def test_a_billion_nested_instances_are_counted_and_measured():
    source = None
    for name in ("Inner", "Middle", NAME):
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=39, y_subdivisions=24, size=10)
        (source := instance_on_vertices(bpy.context.object, source)).name = name
    described = succeed("get_object", object_name=NAME)
    assert described["instances"] == 10**9
    assert 20 < described["dimensions"][0] < 50


@pytest.mark.parametrize("kind", ["node instances", "collection instance", "too many instances to realise"])
def test_an_object_is_placed_on_instances_and_touches_them(kind):
    item = KINDS[kind]()
    item.rotation_euler = (0, 0, 0)
    plate = block("Plate", (0, 0, 20))
    plate.scale = (3, 3, 0.1)
    done("place_object", object_name="Plate", target_object_name=NAME)
    low, points = drawn_box("Plate")[0], drawn_points()[NAME]
    below = points[((points > low) & (points < low + 6))[:, :2].all(axis=1)]
    assert low[2] == pytest.approx(below[:, 2].max(), abs=0.03)
    assert succeed("measure", object_names=["Plate", NAME])["pairs"][0]["touching"]
    plate.location.z += 0.5
    alone = succeed("measure", object_names=["Plate"])["objects"][0]
    nearest = {entry["name"]: entry["gap"] for entry in alone["nearest"]}
    assert nearest[NAME] == pytest.approx(0.5, abs=0.03)


def test_instances_are_ranked_and_framed():
    instance_on_vertices(block(location=(9, 0, 0)), block("Source", (0, 0, -5))).scale = (4, 4, 4)
    block("Mast", (0, 0, 5))
    for order in ("height", "size", "faces"):
        assert succeed("get_scene", sort_by=order)["objects"][0]["name"] == NAME
    for names in (None, [NAME]):
        succeed("frame_subject", object_names=names)
        scene = bpy.context.scene
        seen = np.array([world_to_camera_view(scene, scene.camera, Vector(p)) for p in drawn_points()[NAME]])
        assert seen[:, :2].min() >= 0
        assert seen[:, :2].max() <= 1


@pytest.mark.parametrize(("height", "codes"), [(1.0, []), (1.2, ["detached_part"])])
def test_the_checks_see_an_instanced_table(height, codes):
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    table = bpy.data.collections.new("Table")
    bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0.5))
    awkward.moved_to(table, bpy.context.object)
    awkward.collection_instance(table, "Table").matrix_basis.identity()
    bpy.ops.mesh.primitive_cube_add(size=0.5, location=(0, 0, 1.25))
    bpy.context.object.name = "Box"
    bpy.ops.mesh.primitive_cube_add(size=1, location=(1, 0, 0.5))
    bpy.ops.ed.undo_push()
    report = call("transform_object", object_name="Box", location=(0.1, 0, height + 0.25))
    assert [found["code"] for found in report["findings"] if found["severity"] == "warning"] == codes


def subdivided(shown, rendered, *, item=None, **settings):
    modifier = (item := item or block()).modifiers.new("Smooth", "SUBSURF")
    for name, value in {"levels": shown, "render_levels": rendered, **settings}.items():
        setattr(modifier, name, value)
    return item


def simplified():
    render = bpy.context.scene.render
    render.use_simplify, render.simplify_subdivision, render.simplify_subdivision_render = True, 0, 2
    return subdivided(3, 4)


RENDERED_OTHERWISE = {
    "more levels": lambda: subdivided(1, 4),
    "levels only in renders": lambda: subdivided(0, 2, item=added(bpy.ops.mesh.primitive_cone_add)),
    "off in the viewport": lambda: subdivided(2, 2, show_viewport=False),
    "then an array": lambda: subdivided(1, 3).modifiers.new("Row", "ARRAY"),
    "simplified": simplified,
    "in a collection": awkward.collection_instance,
    "instanced by nodes": lambda: instance_on_vertices(block(), subdivided(1, 2, item=block("Source"))),
}


@pytest.mark.parametrize("kind", RENDERED_OTHERWISE)
def test_the_faces_of_a_render_are_told_apart(kind):
    RENDERED_OTHERWISE[kind]()
    counts = succeed("get_object", object_name=NAME)["face_counts"]
    assert (counts["viewport"], counts["render"]) == (drawn_faces(NAME), rendered_faces(NAME))
    assert counts["viewport"] != counts["render"]
    assert "render_is_rough_because" not in counts


def test_copies_that_only_the_viewport_shows_are_not_counted_for_the_render():
    copies = block().modifiers.new("Row", "ARRAY")
    copies.count, copies.show_render = 4, False
    counts = succeed("get_object", object_name=NAME)["face_counts"]
    assert (counts["viewport"], counts["render"]) == (drawn_faces(NAME), rendered_faces(NAME)) == (24, 6)


def test_a_count_that_cannot_be_worked_out_says_so():
    block().modifiers.new("Round", "BEVEL").show_viewport = False
    counts = succeed("get_object", object_name=NAME)["face_counts"]
    assert counts["render_is_rough_because"] == "Round is on only in renders"


HIDING = {
    "": "pass",
    "hide_render": "item.hide_render = True",
    "'Inner' is disabled in renders": "inner.collection.hide_render = True",
    "'Outer' is disabled in renders": "outer.collection.hide_render = True",
    "'Inner' is excluded": "outer.exclude = True",
    "'Inner' is a holdout": "inner.holdout = True",
    "   ": "outer.holdout = True",
    "Indirect Only": "inner.indirect_only = True",
    "not in this scene": "inner.collection.objects.unlink(item)",
    "ray visibility": "item.visible_camera = False",
    "it is a holdout": "item.is_holdout = True",
    "no faces": "item.data.clear_geometry()",
    " ": "item.hide_viewport = True",
    "  ": "outer.collection.hide_render = True; scene.collection.objects.link(item)",
}


@pytest.mark.parametrize("reason", HIDING)
def test_renders_is_true_only_for_what_a_render_shows(reason, tmp_path):
    scene, item = bpy.context.scene, bpy.data.objects["Cube"]
    scene.collection.children.link(first := bpy.data.collections.new("Outer"))
    first.children.link(second := bpy.data.collections.new("Inner"))
    awkward.moved_to(second, item)
    outer = bpy.context.view_layer.layer_collection.children["Outer"]
    exec(HIDING[reason], {"scene": scene, "item": item, "outer": outer, "inner": outer.children[0]})
    described = succeed("get_object", object_name="Cube")
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    scene.render.film_transparent, scene.render.resolution_percentage = True, 1
    scene.render.filepath = str(tmp_path / "render.png")
    bpy.ops.render.render(write_still=True)
    assert described["renders"] == any(bpy.data.images.load(scene.render.filepath).pixels[:][3::4])
    assert reason.strip() in described.get("not_rendered_because", "")


@pytest.mark.parametrize("reason", [reason for reason in HIDING if reason not in ("not in this scene", "no faces")])
def test_the_summary_totals_only_the_faces_that_render(reason):
    scene, item = bpy.context.scene, bpy.data.objects["Cube"]
    for number in range(20):
        linked_in(bpy.data.objects.new(f"Copy {number}", item.data))
    scene.collection.children.link(first := bpy.data.collections.new("Outer"))
    first.children.link(second := bpy.data.collections.new("Inner"))
    awkward.moved_to(second, item)
    outer = bpy.context.view_layer.layer_collection.children["Outer"]
    exec(HIDING[reason], {"scene": scene, "item": item, "outer": outer, "inner": outer.children[0]})
    counts = succeed("get_scene")["overview"].get("total_face_counts")
    assert counts == ({"viewport": 126, "render": 120} if reason.strip() else None)
