import base64
import io
import json
import shutil

import bpy
import pytest
from axiom.core.settings import Settings, save_settings
from PIL import Image
from support.commands import axiom, json_lines
from support.model_server import Fault, Reply, calling
from support.network import closed_port
from support.red_ball import check_repair_to_red_ball
from support.steps import names

REPORT_FIELDS = ["status", "result", "stdout", "traceback", "hints", "rolled_back", "changes", "findings", "audit"]


def test_chat_repairs_a_script_from_its_traceback(built_docs, server, tmp_path):
    events = json_lines(check_repair_to_red_ball(server, tmp_path, "--json"))
    assert [event["status"] for event in events if "status" in event] == ["error", "ok", "ok"]


@pytest.mark.full
def test_yes_does_not_approve_a_script(built_docs, server, tmp_path):
    server.script = [calling("execute_code", code="open('new', 'w')", needs_files=True)]
    done = axiom("chat", "go", "--yes", *server.flags(), cwd=tmp_path)
    assert "nobody to ask" in done.stderr
    assert (done.returncode, server.last_report()["status"], list(tmp_path.iterdir())) == (1, "blocked", [])


@pytest.mark.full
def test_run_saves_the_scene_whatever_the_status(tmp_path):
    first, second = tmp_path / "my 椅子.blend", tmp_path / "new folder/second.blend"
    assert axiom("run", "-", "--save", first, input="tools.create_object('CONE')").returncode == 0

    done = axiom("run", "-", "--json", "--blend", first, "--save", second, input="tools.delete_objects('Cone'); 1/0")

    (report,) = json_lines(done)  # Blender's own "Saved" line would be a second.
    assert (done.returncode, list(report), report["rolled_back"]) == (1, REPORT_FIELDS, True)
    bpy.ops.wm.open_mainfile(filepath=str(second))
    assert "Cone" in names()


def test_run_takes_a_time_limit():
    done = axiom("run", "-", "--json", "--timeout", 0.2, input="while True: pass")
    assert (done.returncode, json_lines(done)[0]["status"]) == (1, "timeout")


def test_check_reads_scripts_as_people_save_them(tmp_path):
    source = "# 椅子 é\nimport os\nos.remove('x')\n"
    files = {
        "plain.py": source.encode(),
        "with bom 椅子.py": source.encode("utf-8-sig"),
        "crlf.py": source.replace("\n", "\r\n").encode(),
        "coding.py": b"# coding: latin-1\nimport os  # \xe9\nos.remove(1)",
        "utf16.py": source.encode("utf-16"),
        "broken.py": b"x = (\n",
        "fine.py": b"print(1)",
        "copies.py": b"bpy.context.window_manager.clipboard = str(1)",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    done = axiom("check", "--json", *files, "missing.py", cwd=tmp_path)
    found = {line["file"]: [(p["kind"], p["line"]) for p in line["problems"]] for line in json_lines(done)}
    assert list(found.values()) == [
        *[[("safety", 3)]] * 4,
        [("api", None)],
        [("api", 1)],
        [],
        [("safety", 1)],
        [("api", None)],
    ]
    assert "Save it as UTF-8" in done.stdout
    assert done.returncode == 1


def test_search_reads_a_query_a_line(built_docs):
    done = axiom("search", "-", "-k", 2, "--json", input="\ufeffbpy.types.Object.location\r\n\nbevel modifier\n")
    first, second = json_lines(done)
    assert (list(first), first["hits"][0]["symbol"]) == (["query", "ms", "hits"], "bpy.types.Object.location")
    assert [list(hit) for hit in second["hits"]] == [["symbol", "covers", "text"]] * 2


def test_tools_lists_the_catalog():
    tools = {tool["name"]: tool for tool in json_lines(axiom("tools", "--json"))}
    assert tools["set_color"]["domain"] == "materials"
    assert tools["set_color"]["schema"]["required"] == ["object_name", "color"]


def test_a_path_in_calls_arguments_is_named_by_the_user_but_not_overwritten(tmp_path):
    arguments = ("call", "save_file", json.dumps({"path": "copy.blend"}), "--json")
    statuses = [json_lines(axiom(*arguments, cwd=tmp_path))[0]["status"] for _ in range(2)]
    assert (statuses, [path.name for path in tmp_path.iterdir()]) == (["ok", "blocked"], ["copy.blend"])


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["call", "get_scene", "--blend", "missing.blend"], 1, "There is no file"),
        (["call", "get_scene", "--blend", __file__], 1, "cannot open"),
        (["call", "get_scene", "--save", "."], 1, "is a folder"),
        (["call", "get_scene", "{oops"], 2, "not valid JSON"),
        (["call", "get_seen"], 1, "The nearest: get_scene"),
        (["run", "missing.py"], 1, "Cannot read missing.py"),
        (["run", "-", "--timeout", "-1"], 2, "positive number"),
        (["chat", " "], 2, "The prompt is empty"),
        (["open", "missing.blend"], 1, "There is no file"),
        (["tools", "--blender", "missing"], 1, "is not a program"),
        (["tools", "--blender", shutil.which("git")], 1, "does not run as Blender"),
    ],
)
@pytest.mark.full(keep_one_in=4)
def test_bad_input_gets_one_clear_message(tmp_path, arguments, status, words):
    done = axiom(*arguments, cwd=tmp_path)
    assert (done.returncode, (done.stdout + done.stderr).count(words)) == (status, 1), done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.full
def test_doctor_names_what_is_wrong(own_home):
    address = f"http://127.0.0.1:{closed_port()}/v1"
    save_settings(Settings("compatible", addresses={"compatible": address}))
    done = axiom("doctor", "--json")
    problems = {line["check"]: line["message"] for line in json_lines(done) if line["status"] == "error"}
    assert (done.returncode, list(problems)) == (1, ["model"])
    assert address in problems["model"]


@pytest.mark.full
def test_a_picture_reaches_the_model_as_a_small_png(server, own_home_with_docs, tmp_path):
    Image.new("RGB", (3000, 1500), "red").save(photo := tmp_path / "my 椅子.JPG")
    server.script = [Reply("A red wall.")]
    assert axiom("chat", "what is this?", "--image", photo, *server.flags("openai")).returncode == 0
    (sent,) = (Image.open(io.BytesIO(base64.b64decode(picture))) for picture in server.seen[0].pictures)
    assert (sent.format, sent.size) == ("PNG", (1024, 512))
    assert sent.convert("RGB").getpixel((9, 9)) == pytest.approx((255, 0, 0), abs=3)
    assert "cannot read" in axiom("chat", "and this?", "--image", __file__, *server.flags()).stderr


@pytest.mark.full
def test_chat_without_a_prompt_is_a_conversation_that_goes_on_with_its_file(server, tmp_path):
    server.script = [
        reply for kind in ("CONE", "TORUS") for reply in (calling("create_object", type=kind), Reply("Done."))
    ]
    typed = "\ufeffa cone\r\n\n/what\nトーラス\n/revert\n/export notes.md\n/quit\nnever sent\n"
    done = axiom("chat", *server.flags(), "--save", "a.blend", input=typed, cwd=tmp_path)
    assert (done.returncode, done.stdout.count("Done."), "/revert takes" in done.stderr) == (0, 2, True), done.stderr
    assert "## You (reverted)\n\n> トーラス" in (tmp_path / "notes.md").read_text(encoding="utf-8")

    server.script = [Reply("A cone.")]
    assert axiom("chat", *server.flags(), "--blend", "a.blend", input="what now?", cwd=tmp_path).returncode == 0
    *earlier, latest = server.requests[-1]["messages"]
    scene = latest["content"].splitlines()[0]
    assert ("トーラス" in str(earlier), "Cone" in scene, "Torus" in scene) == (True, True, False)


@pytest.mark.full
def test_save_keeps_new_pixels(tmp_path):
    script = "bpy.data.images.new('Paint', 4, 4).pixels = [1, 0, 0, 1] * 16"
    assert axiom("run", "-", "--save", tmp_path / "a.blend", input=script).returncode == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert bpy.data.images["Paint"].pixels[:4] == (1, 0, 0, 1)


@pytest.mark.full
def test_render_replaces_only_a_picture(tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(old := tmp_path / "a.blend"), copy=True)
    before = (old := old.rename(tmp_path / "a.blend1")).read_bytes()
    assert (axiom("call", "get_scene", "--render", old).returncode, old.read_bytes() == before) == (1, True)
    assert axiom("call", "get_scene", "--save", "b.blend", "--render", "b.blend", cwd=tmp_path).returncode == 1
    Image.new("RGB", (4, 4)).save(picture := tmp_path / "a.png")
    assert (axiom("call", "get_scene", "--render", picture).returncode, Image.open(picture).width) == (0, 640)


@pytest.mark.full
def test_a_failure_replaces_a_file_only_if_there_is_work_to_save(server, tmp_path):
    (old := tmp_path / "a.blend").write_text("the artist's")
    done = axiom("run", "-", "--save", old, input="tools.create_object('CONE'); 1/0")
    assert (done.returncode, old.read_bytes(), "Saved" in done.stderr) == (1, b"the artist's", False)
    server.script = [calling("create_object", type="CONE"), Fault("bad key")]
    assert axiom("chat", "go", *server.flags(), "--save", old).returncode == 1
    bpy.ops.wm.open_mainfile(filepath=str(old))
    assert "Cone" in names()


@pytest.mark.full
def test_revert_takes_back_a_long_request_whole(server, tmp_path):
    many = [("execute_code", {"code": f"bpy.data.objects['Cube']['n{number}'] = 1"}) for number in range(51)]
    server.script = [calling("create_object", type="CONE"), Reply("Done."), Reply(calls=many), Reply("Done.")]
    server.script += [calling("create_object", type="TORUS"), Reply("Done."), calling("undo_step"), Reply("Done.")]
    typed = "a cone\nmany\na torus\nundo it\n" + "/revert\n" * 4
    done = axiom("chat", *server.flags(), "--save", "a.blend", input=typed, cwd=tmp_path)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "a.blend"))
    assert (names(), "n0" in bpy.data.objects["Cube"]) == (["Camera", "Cube", "Light"], False), done.stderr
    assert (done.stdout.count("[execute_code]"), done.stderr.count("stay taken back")) == (51, 1)
