"""The model gets a chance to mend warnings, and hears what the user did in between."""

import json

import bpy
import pytest
from axiom.axiom_addon.session import headless
from support.commands import red_share
from support.conversation import chat_with
from support.model_server import Reply, calling
from support.steps import undo
from support.vendors import PROVIDERS

pytestmark = pytest.mark.usefixtures("scene", "built_docs")

VIEWPORT_RED = """
bpy.data.objects.remove(bpy.data.objects['Cube'])
bpy.ops.mesh.primitive_uv_sphere_add(radius=1.9)
material = bpy.data.materials.new('Red')
material.use_nodes = True
material.diffuse_color = (1, 0, 0, 1)
bpy.context.object.data.materials.append(material)
"""


def script(code):
    return calling("execute_code", code=code)


def mend_what_was_said(seen):
    assert "viewport_only_color" in seen.texts[-1]
    return calling("set_color", object_name="Sphere", color="red")


def news_in(seen):
    lines = [line for line in seen.texts[-1].splitlines() if line.startswith("Since your last reply")]
    return json.loads(lines[0].partition(": ")[2]) if lines else None


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.full(keep_one_in=2)
def test_viewport_only_red_is_corrected(server, provider, tmp_path):
    server.script = [script(VIEWPORT_RED), Reply("It is red."), mend_what_was_said, Reply("Now it renders red.")]
    done = chat_with(server, provider).ask("a red ball")
    assert (done["status"], done["warnings"], server.script, server.rejections) == ("ok", [], [], [])
    if provider == "compatible":
        headless.render_preview(tmp_path / "ball.png")
        assert red_share(tmp_path / "ball.png") > 0.05


def test_a_warning_that_remains_reaches_the_user_whatever_the_model_claims(server):
    server.script = [script(VIEWPORT_RED), Reply("It is red."), Reply("It is perfect.")]
    done = chat_with(server).ask("a red ball")
    assert (done["status"], len(server.seen)) == ("ok", 3)
    assert [(finding["code"], finding["subject"]) for finding in done["warnings"]] == [("viewport_only_color", "Red")]


def test_repairs_are_bounded(server):
    server.script = [reply for n in range(5) for reply in (script(f"bpy.data.materials.new('M{n}')"), Reply("Done."))]
    done = chat_with(server).ask("some materials")
    assert (len(server.seen), '3 like this, for "M0", "M1", "M2"' in done["warnings"][0]["message"]) == (6, True)


def test_a_warning_that_a_later_step_mends_is_not_raised_again(server):
    assign = "bpy.data.objects['Cube'].active_material = bpy.data.materials['Oak']"
    server.script = [script("bpy.data.materials.new('Oak')"), script(assign), Reply("Done.")]
    done = chat_with(server).ask("oak")
    assert (done["status"], done["warnings"], len(server.seen)) == ("ok", [], 3)


def test_a_repair_never_runs_into_the_step_limit(server):
    server.script = [script(VIEWPORT_RED), Reply("It is red.")]
    done = chat_with(server, step_limit=3).ask("a red ball")
    assert (done["status"], len(done["warnings"])) == ("ok", 1)


def test_the_model_learns_what_the_user_changed_or_undid(server):
    cones = [calling("create_object", type="CONE", name=name, location=[x, 3, 0]) for name, x in (("A", 0), ("B", 3))]
    server.script = [*cones, *[Reply("Done.")] * 5]
    chat = chat_with(server)
    chat.ask("two cones")
    bpy.ops.object.mode_set(mode="EDIT")
    chat.ask("hello")
    assert news_in(server.seen[-1]) is None
    bpy.ops.object.mode_set(mode="OBJECT")

    undo()
    bpy.data.objects["Cube"].location.z = 2
    chat.ask("and now?")
    expected = {"undid_your_steps": ["Axiom: added B"], "removed": ["B"], "modified": {"Cube": ["location"]}}
    assert news_in(server.seen[-1]) == expected

    chat.ask("again")
    assert news_in(server.seen[-1]) is None
    bpy.ops.wm.read_factory_settings()
    chat.ask("once more")
    assert news_in(server.seen[-1]) == {"opened_a_file": True}


@pytest.mark.parametrize("can_see", [True, False])
@pytest.mark.full
def test_a_model_that_cannot_see_gets_only_the_measurements(server, can_see):
    server.can_see, server.script = can_see, [calling("look", view="CAMERA"), Reply("Done.")]
    bpy.context.scene.render.resolution_y = 200
    assert chat_with(server, "ollama").ask("what is there?")["status"] == "ok"
    seen = server.seen[-1]
    assert '"name":"Cube"' in seen.results[-1]
    assert (len(seen.pictures), "cannot see pictures" in seen.results[-1]) == (can_see, not can_see)


def test_stop_ends_a_look_that_is_under_way(server):
    server.script = [calling("look")]
    chat = chat_with(server)
    chat.start("look")
    chat.tick_until(lambda: chat.session._pending and chat.session._pending.started)
    job = chat.session._pending.started._job
    chat.session.stop()
    assert (job.is_done(), job.folder.exists(), chat.of_type("step")) == (True, False, [])


def test_a_long_result_is_cut_for_the_model_which_can_page_through_it(server):
    page = {"tool": "get_cut_result", "args": {"offset": 4000}}
    server.script = [script("result = list(range(9000))"), calling("run_batch", steps=[page]), Reply("Done.")]
    chat_with(server).ask("count")
    cut, paged = map(json.loads, server.seen[-1].results)
    assert len(json.dumps(cut)) < 25_000
    assert "get_cut_result" in cut["hints"][0]
    assert paged["result"]["steps"][0]["text"] == json.dumps(list(range(9000)))[4000:8000]
