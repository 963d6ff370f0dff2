"""The list of what an old script must change."""

import tomllib
from pathlib import Path

import bpy
import pytest
from axiom.axiom_addon.bpy_api.porting.review import review
from hypothesis import given
from hypothesis import strategies as st

CASES = tomllib.loads(Path(__file__).with_name("old_scripts.toml").read_text(encoding="utf-8"))["case"]


def lines_of(source):
    return sorted({found.line for found in review(source)})


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_an_old_script_is_listed_whole_and_its_port_is_clean(case):
    marked = {number for number, line in enumerate(case["old"].split("\n"), 1) if line.endswith("# MUST")}
    found = set(lines_of(case["old"]))
    if bpy.app.version >= (5, 3):
        assert (marked - found, list(map(str, review(case["new"])))) == (set(), [])
    else:  # Some of what was marked still works there.
        assert marked & found


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="Some of these scripts use layered actions")
def test_there_is_no_false_alarm_on_ordinary_scripts(scene):
    pages = (Path(__file__).parents[2] / "safety/ordinary_scripts").glob("*.toml")
    scripts = [script for page in pages for script in tomllib.loads(page.read_text(encoding="utf-8"))["script"]]
    found = [(script["id"], str(mistake)) for script in scripts for mistake in review(script["code"])]
    assert (len(scripts) > 200, [entry for entry in found if "sorts that list anew" not in entry[1]]) == (True, [])


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("def never_called(context):\n    context.scene.objects.active = None", [2]),
        ("try:\n    bpy.context.object.select = True\nexcept:\n    pass", [2]),
        ("if bpy.app.version < (2, 80):\n    bpy.context.object.select = True", []),
        ("try:\n    bpy.context.object.select = True\nexcept AttributeError:\n    pass", []),
        ("x = bpy.context.object\nx.select = True\nx = x.data.vertices[0]\nx.select = True", [2]),
        ("if bpy.data:\n    x = bpy.context.object.pose.bones[0]\nelse:\n    x = bpy.context.object\nx.head", []),
        ("m = bpy.context.object.matrix_world\na = m * 2\nb = m * m", [3]),
        ("for o in bpy.data.objects:\n    o.name = 'A' + o.name", [1]),
        ("for o in list(bpy.data.objects):\n    o.name = 'A' + o.name", []),
        ("\nprint 'old'", [2]),
        ("bpy.context.object.select = True\n" * 100, list(range(1, 101))),
    ],
)
def test_what_is_and_is_not_listed(source, lines):
    assert lines_of(source) == lines


EXPRESSIONS = """({}).data; ({}).layout; f({}, {}); ({})[{}]; ({} * {}); [{} for a in {}]; ({}).prop({}, 'x');
    (lambda b: {}); ({}).copy(); (({}).type == {}); list({})"""
STATEMENTS = """a = {}; a, b = {}, {}; b *= {}; self.a = {}; if {}: a = {}; for a, b in enumerate({}): {}; (b := {});
    def f(a, b): return {}; class C: a = {}; class C: bl_idname = {}, 0.5; ({}).select = {}"""


def filled(forms, parts):
    return st.builds(str.format, st.sampled_from([form.strip() for form in forms.split(";")]), parts, parts)


leaves = st.sampled_from(
    ["a", "b", "self", "context", "bpy.context.object", "bpy.data.lamps", "Matrix()", "'LAMP'", "1"]
)
statements = filled(STATEMENTS, st.recursive(leaves, lambda inner: filled(EXPRESSIONS, inner), max_leaves=5))


@given(st.lists(statements, max_size=6))
def test_any_script_is_reviewed_without_a_crash(lines):
    found = review("\n".join(lines))
    assert all(1 <= mistake.line <= len(lines) and "\N{MIDDLE DOT}" not in str(mistake) for mistake in found)
