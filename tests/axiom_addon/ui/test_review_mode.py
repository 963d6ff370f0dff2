import bpy
import pytest
from axiom.axiom_addon.ui.chat import chat
from axiom.transcript.entries import in_plain_words
from support.commands import red_share
from support.model_server import calling
from support.steps import names

BALL = calling("create_object", type="SPHERE", name="Ball", radius=2, color="red")
CONE = calling("create_object", type="CONE")


@pytest.fixture(autouse=True)
def review(panel):
    panel.choose_mode("REVIEW")


def test_the_question_shows_the_changes_and_pictures_of_before_and_after(panel):
    panel.send("add a ball", BALL)
    panel.tick_until(lambda: chat.session.question)
    preview = chat.session.question.preview
    assert in_plain_words(preview["changes"]) == ["Adds Ball", "Adds Material: Ball"]
    before, after = (red_share(preview["picture_files"][moment]) for moment in ("before", "after"))
    assert (before, after > 0.03, "Ball" in names()) == (0, True, False)

    bpy.context.window_manager.axiom_reply = "青くして"
    bpy.ops.axiom.answer(yes=False)
    panel.finish()
    assert "replied: 青くして" in " ".join(panel.server.last_report()["hints"])
    assert ("Ball" in names(), bpy.context.window_manager.axiom_reply) == (False, "")


@pytest.mark.full
def test_allow_the_rest_holds_for_this_request_only(panel):
    panel.send("add two", BALL, CONE)
    panel.tick_until(lambda: chat.session.question)
    bpy.ops.axiom.answer(yes=True, to_the_rest=True)
    panel.finish(answer=False)
    assert {"Ball", "Cone"} <= set(names())

    panel.ask("another", CONE, answer=False)
    assert "Cone.001" not in names()


def test_the_artist_is_not_asked_about_a_step_that_would_fail(panel):
    panel.ask("break", calling("execute_code", code="bpy.data.objects['Cube'].location.x = 1; 1 / 0"))
    assert "ZeroDivisionError" in panel.server.last_report()["traceback"]


def test_things_that_change_alike_share_a_line_and_removals_come_first():
    details = {"Leg": ["location"], "Leg.001": ["location"], "Material: Oak": ["nodes", "diffuse_color"]}
    changes = {"added": ["Top"], "removed": ["Cube"], "modified": list(details), "details": details}
    assert in_plain_words(changes) == [
        "Removes Cube",
        "Adds Top",
        "Changes 2 \N{MULTIPLICATION SIGN} Leg: location",
        "Changes Material: Oak: nodes, diffuse color",
    ]
