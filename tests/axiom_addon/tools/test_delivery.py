"""check_delivery: each rule names its fault in a spoilt model and nothing in the sound one, and each fix mends it."""

import shutil
from dataclasses import dataclass, field
from typing import get_args

import bmesh
import bpy
import pytest
from axiom.axiom_addon.tools.delivery.rules import RULES
from axiom.core.delivery_targets import TARGET_NAMES, Target
from axiom.core.home import PACKAGE_ROOT
from mathutils import Matrix
from support import awkward
from support import web_models as models
from support.deliveries import assert_fix_works, problems, warnings, write_limits
from support.export_scenes import add
from support.fingerprint import fingerprint
from support.steps import refused, succeed
from support.web_models import MODELS, empty_scene, node, picture, put, sound, textured

pytestmark = pytest.mark.usefixtures("own_home")


def start(target, folder):
    """A saved scene with nothing to say about it, for this target."""
    empty_scene()
    item = sound(size=0.1 if target == "PRINTER" else 2)
    if target in ("UNITY", "UNREAL", "GODOT"):
        names = {"UNITY": "Crate_Collider", "UNREAL": "UCX_Crate", "GODOT": "Crate-convcolonly"}
        add(names[target], item.data.copy(), parent=item, hide_render=True)
    scene = bpy.context.scene
    scene.camera, scene.render.filepath = add("Eye", bpy.data.cameras.new("Eye")), "//frames/"
    (project := folder / "project").mkdir()
    bpy.ops.wm.save_as_mainfile(filepath=str(project / "crate.blend"))
    return item, project


def edited(item, change):
    bm = bmesh.new()
    bm.from_mesh(item.data)
    bm.faces.ensure_lookup_table()
    change(bm)
    bm.to_mesh(item.data)
    bm.free()


def opened(item, faces=1):
    edited(item, lambda bm: bmesh.ops.delete(bm, geom=bm.faces[:faces], context="FACES"))


def with_second_cube(item, shift, size=0.1):
    edited(item, lambda bm: bmesh.ops.create_cube(bm, size=size, matrix=Matrix.Translation(shift)))


def sharing_an_edge(item, thickness):
    beside = Matrix.Translation((0.1, 0.05 + thickness / 2, 0)) @ Matrix.Diagonal((0.1, thickness, 0.1, 1))
    edited(item, lambda bm: bmesh.ops.create_cube(bm, size=1, matrix=beside))
    edited(item, lambda bm: bmesh.ops.remove_doubles(bm, verts=bm.verts, dist=1e-6))


def subdivided(item, levels):
    item.modifiers.new("Smooth", "SUBSURF").levels = levels


def dense(item):
    edited(item, lambda bm: bmesh.ops.subdivide_edges(bm, edges=bm.edges, cuts=9, use_grid_fill=True))


def mushroom(item):
    """A wide top on a narrow foot, with walls that lean 76 degrees."""
    for vertex in item.data.vertices:
        vertex.co.xy *= 2 if vertex.co.z > 0 else 0.4
        vertex.co.z *= 0.2


def from_outside(item, project, *, relative=False):
    image = textured(item, picture(project.parent / "wood.png")).image
    image.filepath = "//../wood.png" if relative else image.filepath


def moved_picture(item, project):
    textured(item, picture(project / "wood.png"))
    (project / "maps").mkdir()
    shutil.move(project / "wood.png", project / "maps")
    bpy.data.images["wood.png"].reload()


def linked(project, *, relative=True):
    awkward.from_a_library(project)
    bpy.data.libraries[0].filepath = "//library.blend" if relative else str(project / "library.blend")


def lost_library(project):
    linked(project)
    (project / "library.blend").unlink()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()


def painted(item):
    textured(item, image := bpy.data.images.new("Paint", 4, 4))
    image.pixels[0] = 0.5


def as_video():
    settings = bpy.context.scene.render.image_settings
    put(settings, **({"media_type": "VIDEO"} if hasattr(settings, "media_type") else {"file_format": "FFMPEG"}))


def with_a_strip():
    editor = bpy.context.scene.sequence_editor_create()
    strips = editor.strips if hasattr(editor, "strips") else editor.sequences
    end = "length" if bpy.app.version >= (5, 0, 0) else "frame_end"
    strips.new_effect("Slate", "COLOR", 1, 1, **{end: 50})


class OtherEngine(bpy.types.RenderEngine):
    bl_idname = bl_label = "OTHER"


@pytest.fixture(autouse=True)
def _engine_unregistered_afterwards():
    yield
    if OtherEngine.is_registered:
        bpy.utils.unregister_class(OtherEngine)


def with_an_engine():
    bpy.utils.register_class(OtherEngine)
    bpy.context.scene.render.engine = "OTHER"


def slanted(item):
    item.parent, item.rotation_euler.z = add("Holder", scale=(3, 1, 1)), 0.5


def scene():
    return bpy.context.scene


@dataclass
class Case:
    code: str
    target: str
    # Takes the sound model and the project's folder.
    spoil: object
    has_fix: bool = True
    limits: dict = field(default_factory=dict)


def required(code, target, spoil):
    return Case(code, target, spoil, limits={"require": [code]})


CASES = {
    "flat": Case("zero_scale", "UNITY", MODELS["zero scale"]),
    "uneven scale": Case("unapplied_scale", "UNITY", lambda item, _: put(item, scale=(2, 1, 1))),
    "mirrored": Case("unapplied_scale", "GODOT", MODELS["negative scale"]),
    "scaled rig": Case("unapplied_scale", "UNREAL", lambda item, _: put(models.rigged(item, [1]), scale=[0.01] * 3)),
    "scale under a bevel": Case(
        "unapplied_scale",
        "UNITY",
        lambda item, _: (put(item, scale=(2, 1, 1)), item.modifiers.new("B", "BEVEL")),
        False,
    ),
    "scale under a texture": Case(
        "unapplied_scale",
        "UNITY",
        lambda item, _: (put(item, scale=(2, 2, 2)), node(item, "TexCoord", "Base Color", "Object")),
        False,
    ),
    "turn under a texture": Case(
        "unapplied_rotation",
        "UNITY",
        lambda item, _: (put(item, rotation_euler=(1, 0, 0)), node(item, "TexNoise", "Base Color")),
        False,
    ),
    "slanted": Case("sheared", "WEB", lambda item, _: slanted(item), False),
    "turned": Case("unapplied_rotation", "UNITY", lambda item, _: put(item, rotation_euler=(1.57, 0, 0))),
    "aside": Case("off_centre", "UNREAL", lambda item, _: put(item, location=(5, 0, 0))),
    "origin far off": Case("far_origin", "UNITY", lambda item, _: item.data.transform(Matrix.Translation((9, 0, 0)))),
    "kilometres": Case("size", "UNITY", lambda item, _: item.data.transform(Matrix.Scale(5_000, 4)), False),
    "centimetre units": Case("unit_scale", "UNREAL", lambda *_: put(scene().unit_settings, scale_length=0.01), False),
    "colon": Case("unsafe_name", "UNITY", lambda item, _: put(item, name="kit:Crate")),
    "a hint to Godot": Case("unsafe_name", "GODOT", lambda item, _: put(item, name="Front_wheel")),
    "no prefix": Case("naming_convention", "UNITY", lambda *_: None, limits={"mesh_prefix": "SM_"}),
    "name taken": Case("naming_convention", "WEB", lambda *_: sound("Crate_geo"), limits={"mesh_suffix": "_geo"}),
    "default name": Case("default_name", "UNITY", lambda item, _: put(item, name="Cube.003"), False),
    "all hidden": Case("nothing_to_deliver", "WEB", lambda item, _: put(item, hide_render=True), False),
    "NaN": Case("invalid_numbers", "UNITY", MODELS["vertex at NaN"], False),
    "only edges": Case("no_surface", "WEB", lambda *_: models.reshaped(sound("Wire"), models.LINE, [(0, 1)])),
    "inside out": Case("flipped_faces", "UNITY", MODELS["inside out"]),
    "one flipped": Case("flipped_faces", "WEB", lambda item, _: item.data.polygons[0].flip()),
    "loose parts": Case("loose_geometry", "WEB", MODELS["loose parts"]),
    "no area": Case("degenerate_faces", "UNREAL", MODELS["face with no area"]),
    "ngon": required("ngons", "UNITY", lambda *_: sound("Tin", "cylinder")),
    "render only": Case(
        "modifier_left_out", "WEB", lambda item, _: put(item.modifiers.new("B", "BEVEL"), show_viewport=False)
    ),
    "decimated keys": Case(
        "shape_keys_lost", "WEB", lambda item, _: (models.with_key(item), item.modifiers.new("D", "DECIMATE")), False
    ),
    "cloth": Case("simulation", "WEB", lambda item, _: item.modifiers.new("Cloth", "CLOTH"), False),
    "texture without UVs": Case("no_uvs", "WEB", MODELS["texture without UVs"]),
    "shared without UVs": Case("no_uvs", "UNITY", lambda item, _: add("Twin", models.without_uvs(item).data)),
    "unknown UV map": Case("unknown_uv_map", "WEB", MODELS["unknown UV map"]),
    "UVs at 0": Case(
        "collapsed_uvs",
        "WEB",
        lambda item, folder: (
            MODELS["textured"](item, folder),
            item.data.attributes["UVMap"].data.foreach_set("vector", [0] * 48),
        ),
    ),
    "no lightmap": required("lightmap_uvs", "UNREAL", lambda *_: None),
    "blurry": Case("texel_density", "UNITY", MODELS["textured"], False, {"min_texel_density": 100}),
    "no material": Case("no_material", "WEB", MODELS["no material"]),
    "procedural": Case("nodes_not_exported", "WEB", MODELS["procedural"], limits={"max_texture_size": 32}),
    "toon": Case(
        "shader_not_exported",
        "UNITY",
        lambda item, _: node(item, "BsdfToon", item.active_material.node_tree.get_output_node("ALL").inputs[0]),
        False,
    ),
    "metallic over 1": Case("value_out_of_range", "WEB", MODELS["metallic over 1"]),
    "value from a node": Case("value_out_of_range", "GODOT", MODELS["roughness from a node"]),
    "UDIM": Case("unusable_texture", "WEB", MODELS["UDIM"], False),
    "roughness as colour": Case(
        "color_space", "UNITY", lambda item, folder: textured(item, picture(folder / "rough.png"), "Roughness")
    ),
    "large texture": Case("texture_size", "WEB", MODELS["textured"], limits={"max_texture_size": 4}),
    "many textures": Case("texture_memory", "WEB", MODELS["textured"], False, {"max_texture_mb": 1e-4}),
    "odd size": required("power_of_two", "UNREAL", MODELS["odd size"]),
    "six influences": Case("bone_influences", "WEB", MODELS["six influences"]),
    "unweighted": Case("unweighted_vertices", "UNITY", MODELS["some without weights"]),
    "many bones": Case("bone_count", "UNITY", MODELS["skinned"], False, {"max_bones": 5}),
    "bendy": Case(
        "deformation_lost", "WEB", lambda item, _: put(models.rigged(item, [1]).data.bones[0], bbone_segments=4), False
    ),
    "dense": Case("triangles", "WEB", lambda item, _: dense(item), limits={"max_triangles": 500}),
    "subdivided": Case("triangles", "WEB", lambda item, _: subdivided(item, 3), limits={"max_triangles": 500}),
    "scattered": Case(
        "total_triangles", "WEB", lambda item, _: awkward.instance_on_vertices(item), False, {"max_total_triangles": 99}
    ),
    "two materials": Case(
        "materials",
        "UNITY",
        lambda item, _: (item.data.materials.append(None), put(item.data.polygons[0], material_index=1)),
        False,
        {"max_materials": 1},
    ),
    "copies": Case("draw_calls", "WEB", lambda item, _: add("Twin", item.data), False, {"max_draw_calls": 1}),
    "no collider": Case("no_collider", "GODOT", lambda item, _: bpy.data.objects.remove(item.children[0])),
    "no levels": Case(
        "no_levels_of_detail", "UNITY", lambda item, _: dense(item), limits={"levels_above_triangles": 99}
    ),
    "for another engine": Case("collider_name", "GODOT", lambda item, _: put(item.children[0], name="UCX_Crate")),
    "stray collider": Case("collider_name", "UNREAL", lambda item, _: add("UCX_Gone", item.data.copy()), False),
    "hollow collider": Case(
        "concave_collider", "UNREAL", lambda item, _: put(sound("UCX_Crate_01", "torus"), parent=item), False
    ),
    "hole": Case("holes", "PRINTER", lambda item, _: opened(item)),
    "sheet": Case("holes", "PRINTER", lambda item, _: opened(item, 5)),
    "print inside out": Case("flipped_faces", "PRINTER", MODELS["inside out"]),
    "crossing parts": Case("not_one_solid", "PRINTER", lambda item, _: with_second_cube(item, (0.03, 0.02, 0.04))),
    "shared edge": Case("not_one_solid", "PRINTER", lambda item, _: sharing_an_edge(item, 0.1)),
    "fin on an edge": Case("not_one_solid", "PRINTER", lambda item, _: sharing_an_edge(item, 0.001), False),
    "foil": Case("thin_wall", "PRINTER", lambda item, _: put(item, scale=(1, 1, 0.004)), False),
    "foil as an instance": Case(
        "thin_wall", "PRINTER", lambda item, _: models.instanced(item, lambda it: put(it, scale=(1, 1, 0.004))), False
    ),
    "too large": Case("size", "PRINTER", lambda item, _: put(item, scale=(3, 1, 1))),
    "parts too large": Case("size", "PRINTER", lambda *_: sound("Lid", location=(3, 0, 0))),
    "in millimetres": Case("size", "PRINTER", lambda item, _: item.data.transform(Matrix.Scale(1_000, 4))),
    "mushroom": Case("overhang", "PRINTER", lambda item, _: mushroom(item)),
    "missing picture": Case("missing_file", "UNITY", MODELS["missing picture"], False),
    "moved picture": Case("missing_file", "WEB", moved_picture),
    "lost library": Case("missing_file", "UNREAL", lambda _, folder: lost_library(folder), False),
    "lost library on a farm": Case("missing_file", "RENDER_FARM", lambda _, folder: lost_library(folder), False),
    "absolute path": Case("absolute_path", "RENDER_FARM", MODELS["textured"]),
    "absolute path outside": Case("absolute_path", "RENDER_FARM", from_outside),
    "absolute library": Case("absolute_path", "RENDER_FARM", lambda _, folder: linked(folder, relative=False), False),
    "outside": Case("outside_project", "RENDER_FARM", lambda item, folder: from_outside(item, folder, relative=True)),
    "unsaved paint": Case("unsaved", "RENDER_FARM", lambda item, _: painted(item), False),
    "no camera": Case("no_camera", "RENDER_FARM", lambda *_: put(scene(), camera=None)),
    "no view layer": Case("no_view_layer", "RENDER_FARM", lambda *_: put(scene().view_layers[0], use=False)),
    "strip": Case("sequencer", "RENDER_FARM", lambda *_: with_a_strip()),
    "to /tmp": Case("output_path", "RENDER_FARM", lambda *_: put(scene().render, filepath="/tmp/")),
    "video": Case("video_output", "RENDER_FARM", lambda *_: as_video()),
    "half size": Case("draft_settings", "RENDER_FARM", lambda *_: put(scene().render, resolution_percentage=50)),
    "region": Case("draft_settings", "RENDER_FARM", lambda *_: put(scene().render, use_border=True, border_max_x=0.5)),
    "on twos": Case("draft_settings", "RENDER_FARM", lambda *_: put(scene(), frame_step=2)),
    "frame rate": Case("frame_rate", "RENDER_FARM", lambda *_: None, limits={"fps": 29.97}),
    "resolution": Case("resolution", "RENDER_FARM", lambda *_: None, limits={"resolution": [2048, 858]}),
    "other engine": Case("render_engine", "RENDER_FARM", lambda *_: with_an_engine(), False),
    "unbaked cloth": Case("unbaked_simulation", "RENDER_FARM", lambda item, _: item.modifiers.new("C", "CLOTH"), False),
    "Python driver": Case(
        "needs_python",
        "RENDER_FARM",
        lambda item, _: put(item.driver_add("location", 0).driver, expression="noise.random()"),
        False,
    ),
}


@pytest.mark.parametrize("target", get_args(Target))
def test_a_sound_model_has_no_problem(target, tmp_path):
    start(target, tmp_path)
    result = succeed("check_delivery", target=target)
    assert (result["passes"], result["problems"], target in TARGET_NAMES) == (True, [], True)


SLOW = ("procedural", "crossing parts", "shared edge")


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.full) if name in SLOW else name for name in CASES]
)
def test_a_fault_is_named_and_its_fix_mends_it(name, tmp_path):
    case = CASES[name]
    item, project = start(case.target, tmp_path)
    write_limits(project, all=case.limits)
    case.spoil(item, project)
    bpy.context.view_layer.update()
    before = repr(fingerprint())  # NaN differs from itself, and its text does not.
    found = problems(case.target, case.code)
    assert repr(fingerprint()) == before
    assert [bool(problem["fix"]) for problem in found] == [case.has_fix], found
    assert set(found[0]["objects"]) <= set(scene().objects.keys())
    if case.has_fix:
        assert_fix_works(case.target, found[0])


def test_every_rule_has_a_case_and_is_documented():
    codes, manual = {rule.code for rule in RULES}, (PACKAGE_ROOT / "docs/delivery.md").read_text(encoding="utf-8")
    assert codes - {case.code for case in CASES.values()} == {"unchecked"}  # That takes 300,000 triangles.
    assert [code for code in codes if f"`{code}`" not in manual] == []


# Beside a mesh with an Armature modifier and no vertex group, the pipeline's test of undo refuses every step.
REFUSING_STEPS = ("no weights", "rig without bones")
FIXABLE = [name for name in MODELS if "NaN" not in name and "infinit" not in name and name not in REFUSING_STEPS]


@pytest.mark.full(keep_one_in=40)
@pytest.mark.parametrize("target", ["UNREAL", "PRINTER"])
@pytest.mark.parametrize("name", FIXABLE)
def test_every_fix_for_an_awkward_model_works(name, target, tmp_path):
    item, project = start("WEB", tmp_path)
    write_limits(project, all={"max_texture_size": 16})
    MODELS[name](item, project)
    scene().frame_set(5)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.revert_mainfile()
    result = succeed("check_delivery", target=target)
    assert result["passes"] == all(problem["severity"] == "info" for problem in result["problems"])
    for problem in result["problems"]:
        if problem["fix"]:
            assert_fix_works(target, problem)


def test_copies_may_be_scaled_and_a_level_may_be_anywhere(tmp_path):
    item, _ = start("WEB", tmp_path)
    add("Twin", item.data, location=(9, 0, 0), scale=(2, 2, 2), rotation_euler=(0, 0, 1))
    assert {problem["code"] for problem in problems("UNREAL")} == {"no_collider"}


def test_many_problems_of_one_kind_are_folded_and_can_be_listed_apart(tmp_path):
    start("WEB", tmp_path)
    for number in range(22):
        sound(f"Box{number}", location=(3 * number, 5, 0)).scale.x = 2
    (folded,) = problems("UNITY", "unapplied_scale")
    assert (len(folded["objects"]), folded["fix"]["tool"]) == (22, "apply_transforms")
    pages = [succeed("check_delivery", target="UNITY", code="unapplied_scale", offset=at) for at in (0, 20)]
    assert [len(page["problems"]) for page in pages] == [20, 2]
    assert_fix_works("UNITY", folded)


def test_only_the_named_objects_are_checked_even_if_hidden(tmp_path):
    item, _ = start("WEB", tmp_path)
    (other := sound("Other")).data.flip_normals()
    other.modifiers.new("Smooth", "SUBSURF").levels, other.hide_viewport = 1, True
    assert warnings("WEB") == set()
    result = succeed("check_delivery", target="WEB", object_names=["Other"])
    assert (result["counts"], result["triangles"], other.hide_viewport) == ({"flipped_faces": 1}, 48, True)
    assert result["export"]["arguments"] == {"path": "crate.glb", "object_names": ["Other"]}
    assert succeed("check_delivery", target="WEB", object_names=[item.name])["passes"]


def test_what_is_being_edited_is_checked(tmp_path):
    start("WEB", tmp_path)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.flip_normals()
    assert (warnings("WEB"), bpy.context.mode) == ({"flipped_faces"}, "EDIT_MESH")


def test_a_linked_model_is_to_be_mended_in_its_library(tmp_path):
    _, project = start("WEB", tmp_path)
    awkward.from_a_library(project)
    write_limits(project, all={"require": ["lightmap_uvs"]})
    problem = next(problem for problem in problems("UNITY", "lightmap_uvs") if problem["subject"] == awkward.NAME)
    assert (problem["fix"], "library.blend" in problem["message"]) == (None, True)


def test_a_baked_material_keeps_its_colours(tmp_path):
    item, project = start("WEB", tmp_path)
    write_limits(project, WEB={"max_texture_size": 64})
    checker = node(models.without_uvs(item), "TexChecker", "Base Color")
    checker.inputs[1].default_value, checker.inputs[2].default_value = (1, 0, 0, 1), (0, 0, 1, 1)
    fix = problems("WEB", "nodes_not_exported")[0]["fix"]
    succeed(fix["tool"], **fix["arguments"])
    pixels = models.shader(bpy.data.objects["Crate"]).inputs["Base Color"].links[0].from_node.image.pixels[:]
    red, green, blue = (sum(pixels[channel::4]) / 64**2 for channel in range(3))
    assert (min(red, blue) > 0.25, green, warnings("WEB")) == (True, 0, set())


@pytest.mark.full
def test_a_bake_replaces_only_what_would_be_lost(tmp_path):
    item, project = start("WEB", tmp_path)
    write_limits(project, WEB={"max_texture_size": 16})
    textured(item, picture(project / "wood.png"))
    item.data.materials.append(item.active_material.copy())
    item.data.polygons[0].material_index = 1
    node(item, "TexNoise", "Roughness")
    item.active_material_index = 1
    node(item, "TexChecker", "Base Color")
    fix = problems("WEB", "nodes_not_exported")[0]["fix"]
    succeed(fix["tool"], **fix["arguments"])
    trees = (slot.material.node_tree for slot in bpy.data.objects["Crate"].material_slots)
    used = [{link.from_node.image.name for link in tree.links if link.from_node.type == "TEX_IMAGE"} for tree in trees]
    assert used == [{"wood.png", "Crate_roughness.png"}, {"Crate_base_color.png"}]
    assert "no material slot 2" in refused("assign_image_texture", object_name="Crate", path="wood.png", slot=2)


@pytest.mark.full
def test_fusing_a_print_keeps_a_thin_fin(tmp_path):
    item, _ = start("PRINTER", tmp_path)
    fin = Matrix.Translation((0.0003, 0.0003, 0.07)) @ Matrix.Diagonal((0.04, 0.0002, 0.08, 1))
    edited(item, lambda bm: bmesh.ops.create_cube(bm, size=1, matrix=fin))
    fix = problems("PRINTER", "not_one_solid")[0]["fix"]
    succeed(fix["tool"], **fix["arguments"])
    fused = bpy.data.objects["Crate"].evaluated_get(bpy.context.evaluated_depsgraph_get()).data
    assert max(vertex.co.z for vertex in fused.vertices) == pytest.approx(0.11)
    assert warnings("PRINTER") == {"thin_wall"}


def test_a_farm_needs_each_frame_of_a_sequence_that_is_shown(tmp_path):
    item, project = start("RENDER_FARM", tmp_path)
    texture = textured(item, picture(project / "take2_0001.png"))
    put(texture.image, source="SEQUENCE", filepath="//take2_0001.png")
    put(texture.image_user, frame_duration=100, frame_offset=8)
    scene().frame_end = 2
    shutil.copy(project / "take2_0001.png", project / "take2_0009.png")
    assert "take2_0010.png" in problems("RENDER_FARM", "missing_file")[0]["message"]
    shutil.copy(project / "take2_0001.png", project / "take2_0010.png")
    assert problems("RENDER_FARM") == []


def test_bad_arguments_are_explained(tmp_path):
    start("WEB", tmp_path)
    assert "UNREAL" in refused("check_delivery", target="UE5")
    assert "'Crate'" in refused("check_delivery", target="WEB", object_names=["Crat"])
    assert "'no_uvs'" in refused("check_delivery", target="WEB", code="no_uv")
    assert "whole file" in refused("check_delivery", target="RENDER_FARM", object_names=["Crate"])


def test_a_targets_limits_win_and_the_nearest_file_counts(tmp_path, own_home, monkeypatch):
    start("WEB", tmp_path)
    write_limits(own_home, all={"max_triangles": 5})
    assert warnings("WEB") == {"triangles"}
    path = write_limits(tmp_path, all={"max_triangles": 5, "require": ["no_collider"]}, WEB={"max_triangles": 12})
    assert (warnings("WEB"), warnings("UNITY")) == (set(), {"triangles", "no_collider"})
    assert succeed("check_delivery", target="WEB")["limits_file"] == str(path)
    named = write_limits(tmp_path / "studio", all={"max_triangles": 5, "max_draw_calls": 1, "ignore": ["triangles"]})
    monkeypatch.setenv("AXIOM_DELIVERY_FILE", str(named))
    assert warnings("UNITY") == set()
    named.unlink()
    assert str(named) in refused("check_delivery", target="WEB")


def test_a_farm_may_share_folders(tmp_path):
    item, project = start("RENDER_FARM", tmp_path)
    from_outside(item, project)
    scene().render.filepath = "R:\\Shots\\010\\"
    write_limits(project, RENDER_FARM={"shared_folders": [str(tmp_path)[:-1], "r:/sho"]})
    assert warnings("RENDER_FARM") == {"absolute_path", "output_path"}
    write_limits(project, RENDER_FARM={"shared_folders": [str(tmp_path), "r:/shots"]})
    assert warnings("RENDER_FARM") == set()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"version": 2}', "newer Axiom"),
        ('{"all": {}}', "version is missing"),
        ('{"version": 1,\n"all": {},}', "line 2"),
        ('{"version": 1, "UNREL": {}}', "UNREAL"),
        ('{"version": 1, "max_triangles": 5}', '"all"'),
        ('{"version": 1, "all": []}', "all"),
        ('{"version": 1, "GODOT": {"max_triangle": 5}}', "max_triangles"),
        ('{"version": 1, "all": {"max_triangles": "many"}}', "all.max_triangles"),
        ('{"version": 1, "all": {"max_triangles": -1}}', "all.max_triangles"),
        ('{"version": 1, "all": {"min_wall_mm": NaN}}', "all.min_wall_mm"),
        ('{"version": 1, "all": {"bed_mm": [200, 200]}}', "all.bed_mm"),
        ('{"version": 1, "all": {"ignore": ["ngon"]}}', "ngons"),
        ('{"version": 1, "all": {"fps": 24, "fps": 25}}', "twice"),
    ],
)
def test_a_wrong_limits_file_is_refused_with_its_cause(text, said, tmp_path):
    _, project = start("WEB", tmp_path)
    (project / "delivery.json").write_text(text)
    message = refused("check_delivery", target="WEB")
    assert (said in message, "delivery.json" in message) == (True, True), message
