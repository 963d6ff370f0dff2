"""Data that Blender's undo or its files leave out. These steps run directly, so the rollback is the real one."""

import bpy
import pytest
from axiom.axiom_addon.inspection import blend_copy
from PIL import Image
from support.steps import run, undo

pytestmark = pytest.mark.usefixtures("scene")
FAIL = "\n1 / 0"
both_ways = pytest.mark.parametrize("rehearses", [False, True])


@both_ways
def test_a_packed_image_keeps_its_pixels_when_read_only(rehearses):
    image = bpy.data.images.new("Paint", 16, 16)
    image.pixels[0] = 1
    image.pack()
    report = run("image = bpy.data.images['Paint']; image.scale(2, 2); image.pack()", "read-only", rehearses=rehearses)
    image = bpy.data.images["Paint"]
    assert (report["status"], report["rolled_back"], image.size[:], image.pixels[0]) == ("blocked", True, (16, 16), 1)


def test_the_last_of_many_materials_is_compared():
    for number in range(520):
        bpy.data.materials.new(f"Paint {number:03}")
    last = bpy.data.materials["Material"].copy()
    last.name = "Zinc"
    code = "for m in bpy.data.materials: m.name == 'Zinc' and m.node_tree.nodes.clear()"
    assert run(code, "read-only")["status"] == "blocked"
    assert len(bpy.data.materials["Zinc"].node_tree.nodes) == 2
    assert run(code)["changes"]["details"] == {"Material: Zinc": ["nodes"]}


def test_a_moved_grease_pencil_point_is_listed():
    is_old = bpy.app.version < (4, 3)
    (bpy.ops.object.gpencil_add if is_old else bpy.ops.object.grease_pencil_add)(type="STROKE")
    frame = "next(f for layer in bpy.context.object.data.layers for f in layer.frames if len({}))"
    strokes = "f.strokes" if is_old else "f.drawing.strokes"
    point = ".strokes[0].points[3].co" if is_old else ".drawing.strokes[0].points[3].position"
    report = run(f"{frame.format(strokes)}{point} = (0, 0, 9)")
    assert (report["changes"]["modified"], bool(report["audit"]["undo_step"])) == (["Stroke"], True), report


@both_ways
def test_a_rollback_is_claimed_for_brushes_and_palettes_only_if_they_are_whole(rehearses):
    bpy.data.palettes.new("Brand").colors.new()
    bpy.data.brushes.new("Mine")
    code = "bpy.data.brushes.remove(bpy.data.brushes['Mine']); bpy.data.palettes['Brand'].colors.clear()"
    report = run(code + FAIL, rehearses=rehearses)
    is_whole = "Mine" in bpy.data.brushes and len(bpy.data.palettes["Brand"].colors) == 1
    assert report["rolled_back"] == is_whole
    assert is_whole or (not rehearses and report["audit"]["recovery_copy"])


def test_a_failed_step_puts_back_the_settings_of_a_brush():
    bpy.data.brushes.new("Mine").strength = 0.25
    assert run("bpy.data.brushes['Mine'].strength = 1" + FAIL)["rolled_back"]
    assert bpy.data.brushes["Mine"].strength == 0.25


@pytest.fixture
def linked(tmp_path):
    chair = bpy.data.objects.new("Chair", bpy.data.meshes["Cube"].copy())
    bpy.data.libraries.write(path := str(tmp_path / "library.blend"), {chair})
    bpy.data.batch_remove([chair, chair.data])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Chair"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])


@pytest.mark.parametrize(
    "edit",
    [
        "bpy.data.objects.remove(chair)",
        "bpy.data.libraries.remove(chair.library)",
        "bpy.data.materials.remove(chair.data.materials[0])",
        "chair.make_local()",
        "chair.location.x = 3",
        "chair.location[0] = 3",
        "chair.data.vertices[0].co.x = 9",
        "chair.data.materials[0].node_tree.nodes.clear()",
    ],
)
def test_a_failed_step_keeps_linked_data(linked, edit):
    assert run(f"chair = bpy.data.objects['Chair']\n{edit}{FAIL}")["rolled_back"]
    chair = bpy.context.scene.objects["Chair"]
    assert (bool(chair.library), chair.location.x, chair.data.vertices[0].co.x) == (True, 0, 1)
    assert len(chair.data.materials[0].node_tree.nodes) == 2


@both_ways
def test_an_edit_to_linked_data_is_listed_with_a_warning_that_it_will_not_last(linked, rehearses):
    report = run("bpy.data.objects['Chair'].location.x = 3", rehearses=rehearses)
    assert report["changes"]["details"] == {"Chair": ["location"]}
    assert "will not be saved" in report["findings"][-1]["message"]


def height():
    return bpy.data.objects["Cube"].evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world.translation.z


@pytest.mark.parametrize(
    "code",
    [
        "bpy.data.objects['Light'].location.x = 1",
        "bpy.data.objects.remove(bpy.data.objects['Light'])" + FAIL,
        "bpy.context.scene.frame_set(1)" + FAIL,
    ],
)
def test_a_step_keeps_a_played_simulation(code):
    bpy.ops.rigidbody.object_add()
    bpy.ops.ed.undo_push(message="Rigid body")
    for frame in range(1, 20):
        bpy.context.scene.frame_set(frame)
    fallen = height()
    assert run(code)["rolled_back"] == code.endswith(FAIL)
    assert height() == pytest.approx(fallen) != 0


def test_undoing_a_removal_leaves_the_3d_cursor():
    run("bpy.data.objects.remove(bpy.data.objects['Light'])")
    bpy.context.scene.cursor.location = (1, 2, 3)
    assert undo()
    cursor = bpy.context.scene.cursor
    assert ("Light" in bpy.data.objects, cursor.location[:], cursor.rotation_mode) == (True, (1, 2, 3), "XYZ")


def test_other_add_ons_do_not_hear_of_axioms_copies(request):
    saves = []
    bpy.app.handlers.save_post.append(saves.append)
    request.addfinalizer(lambda: bpy.app.handlers.save_post.remove(saves.append))
    assert run("bpy.data.objects['Cube'].location.x = 1")["audit"]["recovery_copy"]
    assert (saves, saves.append in bpy.app.handlers.save_post) == ([], True)


def test_a_step_is_undone_even_if_the_disk_fills_up_meanwhile(monkeypatch):
    save = blend_copy.save_own_copy

    def save_unless_full(path, **options):
        if "Filler" in bpy.data.objects or filled:
            filled.append(path)
            raise RuntimeError("No space left on device")
        save(path, **options)

    filled = []
    monkeypatch.setattr(blend_copy, "save_own_copy", save_unless_full)
    report = run("bpy.data.objects.new('Filler', None)")
    assert ("No space left" in report["hints"][0], "Filler" in bpy.data.objects) == (True, False)
    assert not report["rolled_back"]  # It could not be checked.


def test_axioms_copies_pack_nothing_and_keep_the_setting_that_would(tmp_path):
    Image.new("RGB", (1, 1)).save(tmp_path / "wood.png")
    bpy.data.images.load(str(tmp_path / "wood.png")).use_fake_user = True
    bpy.data.use_autopack = True
    report = run("bpy.data.objects['Cube'].location.x = 1")
    assert (report["changes"]["modified"], bpy.data.images["wood.png"].packed_file) == (["Cube"], None)
    bpy.ops.wm.open_mainfile(filepath=report["audit"]["recovery_copy"])
    assert bpy.data.use_autopack
    bpy.data.use_autopack = False
