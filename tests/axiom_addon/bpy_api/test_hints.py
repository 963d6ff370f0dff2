import re
import tomllib
from pathlib import Path

import bpy
import pytest
from support.fingerprint import fingerprint
from support.steps import names, run

CASES = {
    case["id"]: case
    for case in tomllib.loads(Path(__file__).with_name("errors.toml").read_text(encoding="utf-8"))["case"]
    if bpy.app.version >= tuple(map(int, case.get("since", "0").split(".")))
}

pytestmark = pytest.mark.usefixtures("scene")


@pytest.mark.parametrize("name", CASES)
def test_the_report_says_how_to_repair_it(name):
    before, report = fingerprint(), run(CASES[name]["code"], rehearses=True)
    # A script that also reaches for files or a foreign module is refused, and hears of its mistake as well.
    assert report["status"] == ("blocked" if name in ("obj-exporter", "bgl-module") else "error"), report
    assert re.search(CASES[name]["mentions"], " ".join(report["hints"])), report
    assert fingerprint() == before


def test_finding_the_owner_runs_nothing_twice():
    report = run("def make():\n    print('made')\n    return bpy.data.objects['Light']\nmake().energy")
    assert (report["stdout"], "obj.data.energy" in report["hints"][0]) == ("made\n", True)


def test_the_owner_is_found_on_a_line_of_its_own_and_after_other_scripts():
    report = run("items = ['椅子', bpy.data.objects['Cube']]\nx = ['椅子', (items[1]\n    .locaton)]")
    assert "location" in report["hints"][0]


def test_trying_modes_leaves_the_mode_and_the_scene_as_they_were():
    report = run("bpy.ops.mesh.primitive_cone_add(); bpy.ops.mesh.inset()")
    assert ("mode='EDIT'" in report["hints"][0], report["rolled_back"]) == (True, True)
    assert (bpy.context.mode, names()) == ("OBJECT", ["Camera", "Cube", "Light"])


def test_an_object_that_misbehaves_cannot_hide_the_error():
    report = run("class Odd:\n    def __dir__(self): raise KeyboardInterrupt\nOdd().missing")
    assert (report["status"], "AttributeError" in report["traceback"]) == ("error", True)


def test_a_hint_shows_nothing_that_the_guard_hides():
    report = run("import os\nos.path.jion('a')")
    assert "environ" not in str(report["hints"])


def test_a_layer_that_reads_as_empty_in_edit_mode_is_explained():
    code = "bpy.ops.object.mode_set(mode='EDIT')\nresult = bpy.context.object.data.uv_layers[0].data[0]"
    assert "in Edit Mode" in run(code)["hints"][0]
