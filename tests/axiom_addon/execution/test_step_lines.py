"""A step's line says what happened, and names no deed that changed nothing."""

import json

import bpy
import pytest
from axiom.axiom_addon.execution.deeds.details import READERS
from axiom.axiom_addon.execution.pipeline import StartedCall, end_request
from axiom.axiom_addon.execution.registry import TOOLS
from axiom.axiom_addon.execution.request import CallerOptions, Request
from axiom.axiom_addon.session.tweak import Tweak
from axiom.storage.fields import AdjustableStep
from axiom.transcript.headlines import headlines
from axiom.transcript.step_words import progress_words, row_for, table
from support import editors, steps


def step_of(tool, rehearses=False, **arguments):
    request = Request("test", options=CallerOptions(rehearses=rehearses), memory=steps.memory)
    started = StartedCall(tool, arguments, request)
    report = started.result().to_json()
    end_request(request)
    assert (report["status"], "deeds" in report) == ("ok", False), report
    return json.loads(json.dumps({"tool": tool, "args": arguments, **report, **started.for_panel()}))


def line_of(tool, **arguments):
    return next(headlines(step_of(tool, **arguments)))


START = "import bmesh\ncube = bpy.data.objects['Cube']; nodes = bpy.data.materials['Material'].node_tree.nodes\n"
EDITING = (
    "bpy.ops.object.mode_set(mode='EDIT'); bpy.ops.mesh.select_all(action='SELECT'); {}; bpy.ops.object.mode_set()"
)
BMESH = "bm = bmesh.new(); bm.from_mesh(cube.data); bmesh.ops.bevel(bm, geom=bm.edges[:], offset=0.1, affect='EDGES'); "
SCRIPTS = {
    EDITING.format("bpy.ops.mesh.bevel(offset=0.1)"): "Bevelled 12 edges of Cube",
    BMESH + "bm.to_mesh(cube.data); bm.free()": "Bevelled 12 edges of Cube",
    EDITING.format(
        "bm = bmesh.from_edit_mesh(cube.data); bmesh.ops.bevel(bm, geom=bm.edges[:1], offset=0.1, affect='EDGES')"
    ): "Bevelled 1 edge of Cube",
    # These three bevel nothing that lasts.
    EDITING.format("bpy.ops.mesh.bevel(offset=0); bpy.ops.mesh.subdivide()"): "Subdivided Cube",
    BMESH + "cube.data.vertices[0].co.x = 3": "Moved vertices of Cube",
    "# Bevels the cube\ncube.location.x = 1": "Moved Cube",
    "bpy.ops.object.transform_apply(); cube.scale.x = 2": "Scaled Cube",
    "bpy.ops.object.shade_flat(); bpy.ops.object.shade_smooth()": "Shaded Cube smooth",
    "cube.name = 'Box'; cube.data.name = 'Box'": "Renamed Cube to Box",
    "cube.modifiers.new('Bevel', 'ARRAY')": "Added an Array modifier to Cube",
    "nodes.new('ShaderNodeMath'); nodes.new('ShaderNodeMath')": "Added 2 nodes to Material",
    "nodes['Principled BSDF'].name = 'Main'": "Edited the nodes of Material",
    "nodes['Principled BSDF'].inputs['Roughness'].default_value = 0.1": "Set Roughness of Material",
    "cube.location.z = 2; cube.keyframe_insert('location')": "Keyed Cube",
    "cube.driver_add('location', 0)": "Added a driver to Cube",
    "cube.data.materials[0] = bpy.data.materials.new('{Red}')": "Gave Cube the material {Red}",
    "cube.parent = bpy.data.objects['Light']": "Parented Cube to Light",
    "cube.hide_set(True)": "Hid Cube",
    "cube.data.uv_layers.new(name='Lightmap')": "Changed the UVs of Cube",
    "cube.shape_key_add(); cube.shape_key_add(name='Smile')": "Added the shape key Smile to Cube",
    "bpy.data.lights['Light'].energy = 5": "Set Power of Light",
    "bpy.data.objects.remove(cube); bpy.ops.mesh.primitive_cone_add()": "Added Cone; removed Cube",
    "c = bpy.context.scene.camera; m = c.matrix_world.copy(); m[0][3] += 1; c.matrix_world = m": "Moved Camera",
    "cube.location.x = 0": "Changed nothing",
    "tools.bevel_edges('Cube', 0.1)": "Bevelled 12 edges of Cube",
    "try: tools.export_file('/nowhere.unknown')\nexcept Exception: cube.location.x = 1": "Moved Cube",
}


def test_a_text_and_a_strip(scene):
    editors.strips(None)
    bpy.data.texts.new("tidy.py").write("x = 1")
    assert line_of("execute_code", code="bpy.data.texts[0].lines[0].body = 'x = 2'") == "Edited the text tidy.py"
    strips = "strips" if bpy.app.version >= (4, 4) else "sequences"
    code = f"bpy.context.scene.sequence_editor.{strips}['Title'].blend_alpha = 0.5"
    assert line_of("execute_code", code=code) == "Edited the strips of Scene"


@pytest.mark.parametrize("code", SCRIPTS)
def test_a_script(scene, code):
    assert line_of("execute_code", code=START + code) == SCRIPTS[code]


@pytest.mark.parametrize(
    ("tool", "arguments", "line"),
    [
        ("bevel_edges", {"object_name": "Cube", "width": 0.1}, "Bevelled 12 edges of Cube"),
        ("add_modifier", {"object_name": "Cube", "type": "BEVEL"}, "Added a Bevel modifier to Cube"),
        ("move_to_collection", {"collection_name": "Props", "object_names": ["Cube"]}, "Put Cube in Props"),
        ("apply_transforms", {"object_names": ["Cube"]}, "Changed nothing"),
        ("get_scene", {}, "Looked at the scene"),
        ("measure", {"object_names": ["Cube"]}, "Measured Cube"),
        ("execute_code", {"code": "result = len(bpy.data.objects)"}, "Looked at the scene with a script"),
        ("execute_code", {"code": "result = 1 + 1"}, "Ran a script"),
    ],
)
def test_a_tool(scene, tool, arguments, line):
    assert line_of(tool, **arguments) == line


def test_a_batch_names_what_had_an_effect_and_shortens(scene):
    calls = {
        "get_scene": {},
        "clean_mesh": {"object_names": ["Cube"]},
        "bevel_edges": {"object_name": "Cube", "width": 0.1},
        "transform_object": {"object_name": "Light", "location": [0, 0, 9]},
    }
    step = step_of("run_batch", steps=[{"tool": name, "args": given} for name, given in calls.items()])
    assert list(headlines(step)) == ["Bevelled 12 edges of Cube; moved Light", "Bevelled 12 edges of Cube; …"]


def test_another_frame_moves_nothing_and_more_keys_are_keying(scene):
    for frame in (1, 9):
        bpy.data.objects["Cube"].location.x = frame
        bpy.data.objects["Cube"].keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(1)
    assert line_of("execute_code", code="bpy.context.scene.frame_set(5)") == "Went to frame 5"
    assert line_of("execute_code", code=START + "cube.keyframe_insert('location')") == "Keyed Cube"
    assert line_of("execute_code", code=START + "cube.keyframe_delete('location')") == "Edited the keyframes of Cube"


@pytest.mark.full
def test_a_dry_run_has_its_line(scene):
    line = line_of("execute_code", rehearses=True, code=START + next(iter(SCRIPTS)), dry_run=True)
    assert line == "Only tried: Bevelled 12 edges of Cube"


def test_a_step_that_an_older_version_stored_still_has_a_line(scene):
    moved = step_of("transform_object", object_name="Cube", location=[1, 0, 0])
    searched = step_of("get_scene") | {"tool": "search_api_docs", "args": {"query": "bevel"}}
    lines = [next(headlines({key: step[key] for key in step.keys() - {"deeds"}})) for step in (moved, searched)]
    assert lines == ["Changed Cube", "Searched the docs for 'bevel'"]


def test_every_tool_has_words():
    did, doing = table()["did"], table()["doing"]
    assert TOOLS.keys() - doing.keys() == set()
    assert {name for name, tool in TOOLS.items() if not tool.changes_scene} - did.keys() == set()
    assert {name for name in (*did, *doing) if "." not in name} - TOOLS.keys() <= {"find_in_interface"}
    for name, tool in TOOLS.items():
        required = dict.fromkeys(tool.description["schema"].get("required", ()), "given")
        assert name not in did or row_for(name, required), name
        rows = did.get(name, [])
        for row in (row for row in (rows if isinstance(rows, list) else [rows]) if isinstance(row, dict)):
            assert all(map(tool.takes, (*row.get("what", "").split(), *row.get("when", ())))), name
    assert {rule["what"] for rule in table()["measured"] if "what" in rule} == READERS.keys()


def test_progress_is_in_an_artists_words_whatever_the_model_sent():
    assert progress_words("run_batch", {"steps": [{"tool": "bevel_edges"}]}) == "Bevelling edges"
    assert progress_words("run_batch", {"steps": [{"tool": "look"}, {"tool": "boolean"}, 3]}) == "Taking several steps"
    assert (progress_words("run_batch", "nonsense"), progress_words("unknown", {})) == (
        "Taking several steps",
        "Working",
    )


def test_a_tweaked_step_has_its_new_line(scene):
    request, arguments = Request("test", options=CallerOptions(rehearses=False)), {"object_name": "Cube"}
    steps.call("add_modifier", request=request, type="BEVEL", **arguments)
    tweak = Tweak(request, AdjustableStep("add_modifier", arguments))
    step, _ = tweak.redo(AdjustableStep("add_modifier", arguments | {"type": "MIRROR"}))
    end_request(request)
    assert next(headlines(step)) == "Added a Mirror modifier to Cube"
