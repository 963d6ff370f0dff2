import ast
import re
import textwrap
import tomllib
from pathlib import Path

import bpy
import pytest
from axiom.axiom_addon.bpy_api.check import find_mistakes
from axiom.axiom_addon.inspection.operators import operator_rna
from axiom.core.api_changes import changes
from hypothesis import given
from hypothesis import strategies as st
from support.steps import call, run

OLD = "bpy.context.object.data.use_auto_smooth = True"


def mistakes(code):
    return find_mistakes(ast.parse(textwrap.dedent(code)))


def test_all_mistakes_are_reported_at_once_before_anything_runs(scene):
    report = run("""\
        import bmesh
        from bpy import context as C, data as D
        print('started')
        bpy.ops.mesh.primitive_cone_add(radius=1, end_fill_type='TRIANGLES')
        bevel = C.object.modifiers.new('B', 'BEVEL')
        bevel.segmnts = 3
        for material in D.materials:
            material.node_tree.nodes.new('ShaderNodeNoiseTexture')
            material.node_tree.nodes['Principled BSDF'].inputs['Transmission'].default_value = 1
        def finish():
            C.object.modifiers.new('S', 'SUBDIVISION_SURFACE')
            bmesh.ops.create_uvsphere(bmesh.new(), diameter=1)
            bpy.ops.object.subdivide()
            C.object.mode = 'EDIT'
        if __name__ == '__main__':
            finish()
    """)
    assert (report["status"], report["stdout"], report["traceback"]) == ("error", "", None), report["traceback"]
    expected = [(4, "radius1"), (4, "TRIFAN"), (6, "segments"), (8, "ShaderNodeTexNoise"), (9, "Transmission Weight")]
    expected += [(11, "nearest: 'SUBSURF'"), (12, "radius"), (13, "bpy.ops.mesh.subdivide"), (14, "mode_set")]
    assert len(report["hints"]) == len(expected)
    for hint, (line, words) in zip(report["hints"], expected, strict=True):
        assert (hint.startswith(f"Line {line}:"), words in hint) == (True, True), hint


def test_old_syntax_is_a_mistake_too():
    code = "ob = bpy.context.object\nob.matrix_world * ob.location\nbpy.ops.object.delete({'object': ob})"
    product, override = mistakes(code + "\nob.matrix_world * 2")
    assert ("@" in product.remedy, "temp_override" in override.remedy) == (True, True)


def test_a_batch_names_the_step(scene):
    report = call("run_batch", steps=[{"tool": "get_scene"}, {"tool": "execute_code", "args": {"code": OLD}}])
    assert (report["hints"][0][:6], report["hints"][1][:6]) == ("Step 2", "Line 1")


@pytest.mark.parametrize(
    "code",
    [
        f"try:\n    {OLD}\nexcept AttributeError:\n    pass",
        f"if hasattr(bpy.context.object.data, 'use_auto_smooth'):\n    {OLD}",
        f"if bpy.app.version >= (4, 1):\n    pass\nelse:\n    {OLD}",
        f"is_old = bpy.app.version < (4, 1)\nif is_old:\n    {OLD}",
        f"major, minor, _ = bpy.app.version\nif major < 4:\n    {OLD}",
        f"def is_old(): return bpy.app.version[0] < 4\nif is_old():\n    {OLD}",
        f"def smooth():\n    if bpy.app.version >= (4, 1):\n        return\n    {OLD}\nsmooth()",
        f"def smooth():\n    {OLD}\ntry:\n    smooth()\nexcept AttributeError:\n    pass",
        f"def unused():\n    {OLD}",
        f"from contextlib import suppress\nwith suppress(AttributeError):\n    {OLD}",
        f"if 'use_auto_smooth' in dir(bpy.context.object.data):\n    {OLD}",
        "if bpy.app.version < (4, 0):\n    bpy.ops.import_scene.obj()",
        "bpy.context.scene.render.engine = 'BLENDER_EEVEE' if bpy.app.version >= (5, 0) else 'BLENDER_EEVEE_NEXT'",
        "bpy.context.scene.render.engine = 'CYCLES'; bpy.context.scene.view_settings.view_transform = 'Standard'",
        "thing = bpy.context.object\nthing = thing.data\nprint(thing.vertices)",
        "def count(scene): return scene.vertices\nscene = bpy.context.scene\ncount(bpy.data.meshes[0])",
        "bpy.data.lights['Light'].shadow_soft_size = 1; bpy.data.textures.new('T', 'NONE').type = 'WOOD'",
    ],
)
def test_code_that_guards_itself_or_works_is_not_refused(scene, code):
    assert run(code)["status"] == "ok"


def test_what_a_script_registers_is_not_missing():
    assert not mistakes("""
        import bpy
        class Mine(bpy.types.Operator):
            bl_idname = 'object.mine'
        bpy.types.Scene.my_size = bpy.props.FloatProperty()
        bpy.ops.object.mine(size=bpy.context.scene.my_size)
    """)


def test_there_is_no_false_alarm_on_blenders_own_templates_and_operators(scene):
    scripts = Path(bpy.utils.system_resource("SCRIPTS"))
    paths = [*scripts.glob("templates_py/**/*.py"), *scripts.glob("startup/bl_operators/**/*.py")]
    assert len(paths) > 50
    found = [f"{path.name}: {mistake}" for path in paths for mistake in mistakes(path.read_text(encoding="utf-8"))]
    assert found == []


def test_there_is_no_false_alarm_on_ordinary_scripts(scene):
    pages = (Path(__file__).parents[2] / "safety/ordinary_scripts").glob("*.toml")
    scripts = [script for page in pages for script in tomllib.loads(page.read_text(encoding="utf-8"))["script"]]
    assert len(scripts) > 200
    assert [(script["id"], str(found)) for script in scripts for found in mistakes(script["code"])] == []


def test_the_table_of_changes_names_real_types_and_operators():
    gone = {old for old in changes() if old.isidentifier()} | {"CyclesRenderSettings", "CyclesObjectSettings"}
    for old in changes():
        if owner := re.match(r"([A-Z][a-z]\w+)[.\[]", old):
            assert hasattr(bpy.types, owner[1]) or owner[1] in gone, old
        elif old.startswith("bpy.ops.") and "(" in old:
            assert operator_rna(old.partition("(")[0]), old


paths = st.lists(
    st.sampled_from(["context", "data", "ops", "object", "objects", "new", "mesh", "types", "x"]), max_size=6
)
endings = st.sampled_from(["", "()", "('a', type='b')", "['a']", "[0].x", " = (1, 2)", " = 'A'", "(*a, **b)", ".get()"])


@given(st.lists(st.tuples(st.sampled_from(["bpy", "a", "b"]), paths, endings, st.sampled_from("ab")), max_size=6))
def test_any_script_is_checked_without_a_crash(statements):
    lines = [f"{name} = {'.'.join([root, *path])}{ending}" for root, path, ending, name in statements]
    assert all(1 <= mistake.line <= len(lines) for mistake in mistakes("\n".join(lines)))
