"""What Axiom 0.1.0 stored still works. released_0_1_0/README.md says how the files were made."""

import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import pytest
from axiom.axiom_addon import ui
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.undo_state import steps_in_scene
from axiom.axiom_addon.worker_link.connection import worker
from axiom.core.settings import Settings, load_settings, save_settings
from axiom.storage import error_journal
from axiom.storage.buttons import load_buttons
from axiom.storage.conversations import folder_for, stored_for
from axiom.storage.repairs import Failure
from axiom.storage.scores import Results
from support.commands import wait_until
from support.model_server import Reply, calling
from support.steps import names, refused, succeed, user_selects

RELEASED = Path(__file__).parent / "released_0_1_0"
OBJECTS = ["Brick", "Camera", "Cube", "Light", "Sail", "Épicéa"]


@pytest.fixture(scope="module")
def shared_folder(built_docs, tmp_path_factory):
    """The tests share one home, and so one worker, which takes seconds to start."""
    folder = tmp_path_factory.mktemp("artist")
    shutil.copytree(built_docs, folder / "home/cache/api" / Path(built_docs).name)
    worker.close()
    yield folder
    worker.close()


@pytest.fixture
def stored(scene, shared_folder, monkeypatch):
    """A fresh copy of the artist's folder. Its `home` is Axiom's."""
    monkeypatch.setenv("AXIOM_HOME", str(shared_folder / "home"))
    for changed in ("home/conversations", "home/knowledge", "wall"):
        shutil.rmtree(shared_folder / changed, ignore_errors=True)
    return shutil.copytree(RELEASED, shared_folder, dirs_exist_ok=True)


@pytest.fixture
def garden(stored, server):
    """The artist's file, open in the panel, with the address of the model's server brought up to date."""
    blend = stored / "garden.blend"
    (conversations,) = (stored / "home/conversations").iterdir()
    conversations.rename(folder_for(str(blend)))  # The folder is named after the path, which the copy changes.
    save_settings(replace(load_settings(), addresses={"compatible": server.address_for("compatible")}))
    chat.__init__()
    ui.register()
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    yield str(blend)
    chat.stop()
    chat.session = None  # Otherwise disabling ends the worker.
    ui.unregister()


def finish():
    """Runs the panel's request to its end, approving each step. Returns the exchange and the number of questions."""
    questions = []

    def is_done():
        chat.session.tick(0.01)
        if chat.session.question:
            questions.append(chat.session.question)
            chat.session.answer(True)
        return not chat.is_busy

    assert not chat.problem
    wait_until(is_done)
    return chat.exchanges[-1], len(questions)


def send(prompt):
    chat.draft = prompt
    chat.send()
    return finish()


def test_the_settings_open_whole(stored):
    assert load_settings() == Settings(
        provider="compatible",
        models={"compatible": "scripted", "ollama": "qwen3.5:2b"},
        addresses=json.loads((RELEASED / "home/settings.json").read_bytes())["addresses"],
        step_limit=4,
        timeout_seconds=45,
        spending_limit_usd=2.5,
        mode="REVIEW",
        is_set_up=True,
    )


def test_the_model_key_mode_and_step_limit_govern_a_request(garden, server):
    server.script = [calling("set_color", object_name="Cube", color=color) for color in ("red", "tan", "blue", "lime")]
    exchange, questions = send("try some colours on the cube")
    assert (server.requests[0]["model"], server.headers[-1][1]["authorization"]) == (
        "scripted",
        "Bearer not-a-real-key",
    )
    assert questions == 4
    assert "the limit of 4 steps" in exchange.entries[-1].text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems resolve /home/artist to another path")
def test_the_conversation_is_found_by_the_path_that_its_file_had(stored):
    assert [listing.title for listing in stored_for("/home/artist/garden.blend")] == ["Add a cone named Épicéa"]


def test_the_conversation_is_listed_shown_and_continued(garden, server, tmp_path):
    assert [listing.title for listing in stored_for(garden)] == ["Add a cone named Épicéa"]
    cone, lift = chat.exchanges
    assert [entry.text for entry in cone.entries[1:]] == ["Added Épicéa", "The cone is behind the cube."]
    assert [entry.kind for entry in lift.entries] == ["notice", "failed_step", "step", "reply"]
    assert (cone.status, lift.status, chat.usage.tokens) == ("ok", "ok", 5_250)
    # Version 0.1.0 left no marks in the scene, and its steps must not be shown as missing from the file for that.
    assert [len(steps_in_scene(exchange)) for exchange in chat.exchanges] == [1, 1]
    bpy.ops.axiom.export_conversation(filepath=str(tmp_path / "shown.md"), form="MARKDOWN")
    shown = (tmp_path / "shown.md").read_text(encoding="utf-8")
    assert all(part in shown for part in ("> Lift the cube", "LIFT = 1.5", "The cube is 1.5 m higher."))

    server.script = [Reply("By 1.5 m.")]
    send("How far did it go?")
    history = json.dumps(server.requests[0]["messages"], ensure_ascii=False)
    assert all(part in history for part in ("Add a cone named Épicéa", "LIFT = 1.5", "The cube is 1.5 m higher."))
    assert len(server.seen[0].results) == 3

    bpy.ops.wm.read_homefile()
    bpy.ops.wm.open_mainfile(filepath=garden)
    replies = [entry.text for exchange in chat.exchanges for entry in exchange.entries if entry.kind == "reply"]
    assert replies == ["The cone is behind the cube.", "The cube is 1.5 m higher.", "By 1.5 m."]


def test_the_lesson_is_found_by_its_tag_and_by_its_text(stored):
    for query in ("topiary", "façade"):
        (lesson,) = succeed("search_lessons", query=query)["lessons"]
        assert lesson["title"] == "Hedges are 1.2 m high"
    assert succeed("read_lesson", id=lesson["id"])["text"] == "Make every hedge 1.2 m high, so that the façade shows."


def test_the_button_runs_on_the_selection(garden):
    buttons, problems = load_buttons()
    assert ([button.name for button in buttons.values()], problems) == (["Lift"], [])
    user_selects("Brick", "Épicéa")
    bpy.ops.axiom.run_button(file=next(iter(buttons)).name)
    finish()
    heights = {name: bpy.data.objects[name].location.z for name in ("Brick", "Épicéa", "Cube")}
    assert heights == {"Brick": 2.5, "Épicéa": 2.5, "Cube": 1.5}


@pytest.mark.parametrize("blend", ["garden.blend", "wall/checkpoints/latest.blend"])
def test_the_project_opens_and_its_last_stage_places_the_stored_component(stored, blend):
    bpy.ops.wm.open_mainfile(filepath=str(stored / blend))
    # A checkpoint finds the project around it. The artist's own file remembers where the project was before the copy.
    where = {"project_dir": str(stored / "wall"), "named_paths": [stored / "wall"]} if blend == "garden.blend" else {}
    stages = succeed("open_generation_project", **where)["stages"]
    assert {stage["id"]: stage["state"] for stage in stages} == {"brick": "done", "kit": "done", "stack": "pending"}
    result = succeed("run_generation_project", **where)
    assert (result["ran"], result["finished"], names()) == (1, True, sorted([*OBJECTS, "Top Brick"]))
    top = bpy.data.objects["Top Brick"]
    assert (top.location[:], top.data) == (pytest.approx((6, 0, 3)), bpy.data.objects["Brick"].data)


def test_the_scene_keeps_its_budget_and_its_assets_credit(stored):
    bpy.ops.wm.open_mainfile(filepath=str(stored / "garden.blend"))
    (credit,) = succeed("audit_scene_resources")["assets"]
    assert (credit["name"], credit["source"]) == ("sail", "Local file")
    for _ in range(8 - len(OBJECTS)):
        succeed("create_object", type="CUBE")
    assert "budget" in refused("create_object", type="CUBE")


def test_the_error_journal_counts_on_and_keeps_its_repairs_unconfirmed(stored):
    error = "AttributeError: 'ShaderNodeOutputMaterial' object has no attribute 'lable'"
    (record,) = error_journal.note_failure([Failure(1, error, "")], "node.lable = 'x'", "4.2", "caller")
    assert (record.count, record.repair, record.unconfirmed_repair) == (2, "", "- node.lable = 'x'\n+ node.label = 'x'")
    assert sorted(record.count for record in error_journal.records()) == [1, 2]


def test_the_evaluation_resumes_with_its_runs(stored):
    results = Results.resume(stored / "eval/results.json", {"model": "scripted", "step_limit": 4})
    assert [(run.prompt, run.right) for run in results.runs] == [("make the cube green", True), ("a green cube", False)]
    total = results.summary()["all"]
    assert (total["right"]["rate"], total["tokens"]) == (0.5, 3_150)
