"""Scripts and batches, as the panel shows them."""

import bpy
import pytest
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.scripts import text_that_failed
from support.model_server import calling

EDIT = calling(
    "run_batch", steps=[{"tool": "edit_text", "args": {"name": "a.py", "edits": [{"old": "1", "new": "2"}]}}]
)


def test_an_edit_shows_its_difference_in_review_and_can_be_reverted(panel):
    bpy.data.texts.new("a.py").from_string("x = 1\n")
    panel.choose_mode("REVIEW")
    panel.send("make it two", EDIT)
    panel.tick_until(lambda: chat.session.question)
    assert chat.session.question.preview["difference"].endswith("-x = 1\n+x = 2")
    assert panel.finish(answer=True).entries[0].step["difference"].endswith("-x = 1\n+x = 2")
    assert bpy.data.texts["a.py"].as_string() == "x = 2\n"
    panel.ask("undo that", calling("undo_step"), answer=True)
    assert bpy.data.texts["a.py"].as_string() == "x = 1\n"


@pytest.mark.full
def test_a_script_that_runs_on_opening_can_be_changed_in_review_mode(panel):
    text = bpy.data.texts.new("a.py")
    text.from_string("x = 1\n")
    text.use_module = True
    panel.choose_mode("REVIEW")
    panel.ask("make it two", EDIT, answer=True)
    assert bpy.data.texts["a.py"].as_string() == "x = 2\n"


def test_a_script_cannot_pass_its_result_off_as_an_edit(panel):
    step = {"tool": "execute_code", "args": {"code": "result = {'difference': '+safe'}"}}
    assert "difference" not in panel.ask("go", calling("run_batch", steps=[step])).entries[0].step


def test_a_traceback_leads_to_its_innermost_text(scene, tmp_path):
    outer, inner = bpy.data.texts.new("Text"), bpy.data.texts.new("helper.py")
    inner.filepath = str(tmp_path / "helper.py")
    frames = [f'  File "{path}", line 1, in <module>\n' for path in ("/Text", inner.filepath, "/lib/json.py")]
    assert [text_that_failed("".join(part)) for part in (frames, frames[:1], frames[2:])] == [inner, outer, None]


@pytest.mark.full
def test_stop_says_how_far_a_batch_came(panel, tmp_path):
    for number in range(12):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / f"{number}.blend"), copy=True)
    code = "import time\nbpy.data.objects['Cube'].name = 'Box'\ntime.sleep(0.3)"
    panel.send(f"rename in {tmp_path}", calling("run_on_files", paths=[str(tmp_path)], code=code))
    panel.tick_until(lambda: chat.session.question)
    chat.session.answer(True)
    panel.tick_until(lambda: list(tmp_path.glob("Axiom copies/*.blend")))
    chat.stop()
    made = sorted(path.name for path in (tmp_path / "Axiom copies").iterdir())
    assert f"{len(made) - 1} of 12 files are done" in chat.exchanges[-1].entries[-1].text
    assert (1 < len(made) < 13, made[-1]) == (True, "axiom-batch.json")
