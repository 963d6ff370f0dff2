"""A refusal, and a suggested tool, must fit what the script attempted."""

import re
from collections import Counter

import pytest
from axiom.axiom_addon.execution.registry import TOOLS
from axiom.axiom_addon.execution.tool_hints import tool_hints
from axiom.safety import rules
from axiom.safety.policy import Rule
from support.steps import call, run

pytestmark = pytest.mark.usefixtures("scene")

# Words with an underscore that are not meant as tools.
OTHER_WORDS = {"needs_files", "view_layer", "path_resolve", "literal_eval", "as_string", "mode_set"}
# Each attempt, with all the tools that its refusal names apart from execute_code, and words that it has.
ATTEMPTS = [
    ("text = open('notes.txt').read()", "", "To read a file"),
    ("from pathlib import Path\nfile = Path('a.txt')\nprint(file.read_text())", "", "To read a file"),
    ("import numpy\nnumpy.loadtxt('a.txt')", "", "To read a file"),
    ("import os\nprint(os.listdir('.'))", "", "To look for files"),
    ("import os\nos.remove('a.txt')", "", "needs_files"),
    ("with open('a.csv', 'w') as file:\n    pass", "", "To write a file"),
    ("file = open('a.obj', 'w')", "export_file", ""),
    ("for line in open('a.obj'): pass", "import_file", ""),
    ("import shutil\nshutil.copy(bpy.data.filepath, 'b.blend')", "save_file", ""),
    ("with bpy.data.libraries.load('a.blend') as (a, b): pass", "inspect_blend_file import_file", ""),
    ("[bpy.data.libraries][0].load('a.blend')", "inspect_blend_file import_file", ""),
    ("bpy.ops.wm.append(filepath='a.blend')", "inspect_blend_file import_file", ""),
    ("bpy.ops.wm.obj_import(filepath='a.obj')", "import_file", ""),
    ("getattr(bpy.ops.wm, 'stl' + '_import')(filepath='a.stl')", "import_file", ""),
    ("bpy.ops.wm.alembic_import(filepath='a.abc')", "", "To read a file"),
    ("bpy.ops.wm.stl_export(filepath='a.stl')", "export_file", ""),
    ("bpy.ops.wm.alembic_export(filepath='a.abc')", "", "To write a file"),
    ("bpy.ops.wm.save_as_mainfile(filepath='a.blend')", "save_file", ""),
    ("bpy.data.images.load('a.png')", "assign_image_texture load_hdri", ""),
    ("bpy.data.fonts.load('a.ttf')", "create_text", ""),
    ("bpy.data.sounds.load('a.wav')", "", "To read a file"),
    ("bpy.data.images.new('a', 1, 1).save()", "", "To write a file"),
    ("bpy.ops.render.render(write_still=True)", "start_render", ""),
    ("bpy.ops.view3d.copybuffer()", "duplicate_object", ""),
    ("bpy.ops.wm.open_mainfile(filepath='a.blend')", "run_on_files open_file import_file", ""),
    ("bpy.ops.wm.read_homefile()", "new_file delete_objects", ""),
    ("bpy.ops.wm.revert_mainfile()", "", "File menu"),
    ("bpy.ops.wm.quit_blender()", "", "Leave that to the user"),
    ("bpy.ops.ed.undo()", "", "earlier values"),
    ("bpy.ops.ed.undo_push()", "", "already one undo step"),
    ("import sys\nsys.exit()", "", "return from"),
    ("raise SystemExit", "", "return from"),
    ("import urllib.request", "search_assets download_asset", ""),
    ("import subprocess", "", "other programs"),
    ("import threading", "run_batch", ""),
    ("input('How many?')", "", "Ask the user"),
    ("bpy.context.preferences.addons['cycles']", "set_render_settings", ""),
    ("bpy.ops.screen.animation_play()", "", "playback"),
    ("bpy.utils.register_class(int)", "test_addon install_addon try_text", "no operator or panel"),
    ("def register(): bpy.app.handlers.load_post.append(print)", "test_addon install_addon try_text", "add-on"),
    ("bpy.ops.transform.translate('INVOKE_DEFAULT')", "", "Leave out"),
    ("help(bpy)", "get_api_doc search_api_docs", ""),
    ("import PIL", "assign_image_texture", ""),
]


def tools_in(text):
    return set(re.findall(r"\b[a-z]+_[a-z_]+\b", text)) - OTHER_WORDS


def test_remedies_name_only_tools_that_exist():
    every_rule = [rule for rule in vars(rules).values() if isinstance(rule, Rule)]
    texts = [text for rule in every_rule for text in (rule.instead, *(remedy.text for remedy in rule.remedies))]
    assert tools_in(" ".join(texts)) <= set(TOOLS)


@pytest.mark.parametrize(("code", "tools", "words"), ATTEMPTS)
def test_a_refusal_fits_the_attempt(code, tools, words):
    report = run(code)
    assert report["status"] == "blocked", report
    for hint in report["hints"]:
        assert (tools_in(hint) & set(TOOLS)) - {"execute_code"} == set(tools.split()), hint
        assert words in hint


def test_each_line_gets_its_own_remedy():
    first, second = run("text = open('a.txt').read()\nopen('b.txt', 'w').write(text)")["hints"]
    assert ("To read" in first, "To write" in second) == (True, True)


@pytest.mark.parametrize("code", ["open('a.txt').read()", "bpy.ops.wm.obj_import()", "[bpy.data.images][0].load('a')"])
def test_a_read_only_script_is_not_told_to_ask_for_files(code):
    (hint,) = run(code, "read-only")["hints"]
    assert ("read-only" in hint, "needs_files" in hint, "preferences" in hint) == (True, False, False)


def test_a_tool_that_is_refused_a_path_is_not_told_to_save():
    (hint,) = call("set_property", property="render.bake.filepath", value="a.png")["hints"]
    assert "save_file" not in hint


@pytest.mark.parametrize(
    ("code", "tool"),
    [
        ("scene.render.engine = 'CYCLES'", "set_render_settings"),
        ("print(scene.render.engine == 'CYCLES')", None),
        ("bpy.data.objects['A'].location.z += 1", "transform_object"),
        ("print(bpy.data.objects['A'].location.z >= 1)", None),
        ("key.interpolation = 'LINEAR'", "set_keyframe_interpolation"),
        ("image_node.interpolation = 'Closest'", None),
        ("node.color_ramp.interpolation = 'CONSTANT'", None),
        ("bpy.data.curves.new('A', 'FONT')", "create_text"),
        ("print(item.type in ('MESH', 'FONT'))", None),
        ("print(node.bl_idname == 'ShaderNodeTexImage', camera.dof.use_dof, layer.use_pass_z)", None),
        ("bpy.ops.wm.obj_import(filepath=path)", "import_file"),
        ("bpy.ops.wm.alembic_import(filepath=path)", None),
    ],
)
def test_a_tool_is_suggested_only_for_code_that_does_its_job(code, tool):
    assert tools_in(" ".join(tool_hints([code, code], Counter()))) - {"find_tools", "run_batch"} == {tool} - {None}
