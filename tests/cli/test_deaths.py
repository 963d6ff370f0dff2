"""A command still reports and saves when its Blender dies."""

import os

import bpy
import pytest
from support.commands import axiom, json_lines, wait_until
from support.fatal_scripts import CRASH, HANG
from support.model_server import MODEL, calling
from support.outside import over_stdio, report_of, run_code

pytestmark = pytest.mark.any_bpy
UNREHEARSED = "tools.get_console_log()\n"  # A second Blender cannot stand in for this call.


@pytest.fixture
def anyio_backend():
    return "asyncio"


def objects_in(path):
    with bpy.data.libraries.load(str(path)) as (saved, _):
        return sorted(saved.objects)


@pytest.mark.parametrize(
    ("code", "status", "line"),
    [pytest.param(CRASH, "error", 6, id="crash"), pytest.param(HANG, "timeout", 3, id="hang", marks=pytest.mark.full)],
)
def test_run_reports_the_fatal_line_and_saves_the_scene_as_it_was(tmp_path, code, status, line):
    options = ["--policy", "privileged", "--json", "--save", tmp_path / "a.blend"]
    done = axiom(
        *("run", "-", *options, "--timeout", 30 if status == "error" else 1),
        input=f"bpy.data.objects.remove(bpy.data.objects['Light'])\n{code}",
        env=os.environ | {"AXIOM_ALLOW_BYPASS": "1"},
    )
    (report,) = json_lines(done)
    assert (done.returncode, report["status"], f"line {line}," in report["traceback"]) == (1, status, True), report
    assert objects_in(tmp_path / "a.blend") == ["Camera", "Cube", "Light"]


@pytest.mark.full
def test_a_crash_in_the_first_step_replaces_no_file(tmp_path):
    (old := tmp_path / "a.blend").write_text("the artist's")
    environment = os.environ | {"AXIOM_ALLOW_BYPASS": "1"}
    done = axiom("run", "-", "--policy", "privileged", "--save", old, input=CRASH, env=environment)
    assert (done.returncode, old.read_bytes()) == (1, b"the artist's")


@pytest.mark.full
def test_chat_ends_with_a_report_and_keeps_the_earlier_steps(server, tmp_path):
    (tmp_path / "a.blend").write_text("an earlier result")
    server.script = [calling("create_object", type="CONE"), calling("execute_code", code=UNREHEARSED + CRASH)]
    model = ["--provider", "compatible", "--model", MODEL, "--base-url", server.address_for("compatible")]
    done = axiom("chat", "go", *model, "--json", "--save", tmp_path / "a.blend")
    *_, step, ending = json_lines(done)
    assert (done.returncode, ending["type"], ending["status"]) == (1, "done", "error")
    assert "Blender crashed at line 6" in step["hints"][0]
    assert "Cone" in objects_in(tmp_path / "a.blend")


@pytest.mark.full
@pytest.mark.anyio
@pytest.mark.parametrize("goes_on", [True, False])
async def test_a_headless_server_goes_on_from_its_last_good_step(tmp_path, goes_on):
    async with over_stdio("--headless", "--save", tmp_path / "a.blend") as client:
        await report_of(client, "create_object", type="CONE")
        await run_code(client, "bpy.data.images.new('Paint', 1, 1).pixels[:] = (0, 1, 0, 1)")
        report = await run_code(client, f"{UNREHEARSED}bpy.data.objects.new('Lost', None)\n{CRASH}")
        assert (report["rolled_back"], "crashed at line 7" in report["hints"][0]) == (True, True)
        if goes_on:
            found = await run_code(client, "result = bpy.data.objects.keys(), bpy.data.images['Paint'].pixels[:]")
            assert found["result"] == [["Camera", "Cone", "Cube", "Light"], [0, 1, 0, 1]]
    wait_until((tmp_path / "a.blend").exists)
    assert objects_in(tmp_path / "a.blend") == ["Camera", "Cone", "Cube", "Light"]
