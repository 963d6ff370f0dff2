import json
import subprocess
import sys

import bpy
from axiom.axiom_addon.ui import conversations
from axiom.axiom_addon.ui.chat import chat
from axiom.storage.conversations import stored_for
from support.model_server import Reply, calling
from support.steps import names, undo


def prompts():
    return [exchange.prompt for exchange in chat.exchanges]


def save_as(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)


def test_each_file_has_its_conversations_and_save_as_gives_both_files_all_of_them(panel, tmp_path):
    first, second = tmp_path / "une scène.blend", tmp_path / "二.blend"
    panel.ask("a secret plan", calling("create_object", type="CONE"))
    undo()
    save_as(first)
    bpy.ops.axiom.new_conversation()
    panel.ask("two")
    save_as(second)
    panel.ask("three")
    assert (prompts(), len(stored_for(str(second))), stored_for("")) == (["two", "three"], 2, [])

    bpy.ops.wm.open_mainfile(filepath=str(first))
    assert prompts() == ["two"]
    bpy.ops.axiom.open_conversation(path=str(stored_for(str(first))[1].path))
    panel.ask("go on")
    assert "a secret plan" in str(panel.server.requests[-1]["messages"])
    assert b"a secret plan" not in first.read_bytes()

    bpy.ops.axiom.delete_conversation()
    chat.confirmation.choices["Delete"]()
    assert (prompts(), [listing.title for listing in stored_for(str(first))]) == ([], ["two"])
    bpy.ops.wm.read_homefile()
    assert prompts() == []


def test_a_conversation_keeps_its_name_and_is_found_by_that_or_by_what_was_said(panel, tmp_path):
    def found(query):
        bpy.context.window_manager.axiom_search = query
        return [(match.listing.title, match.exchange) for match in conversations._matches]

    save_as(blend := tmp_path / "a.blend")
    panel.ask("one", Reply("Use a Shrinkwrap on the 屋根."))
    panel.ask("two")
    bpy.ops.axiom.rename_conversation(title="Roof décals")
    panel.ask("three")
    bpy.ops.axiom.new_conversation()
    panel.ask("a roof")
    assert found("ROOF") == [("a roof", -1), ("Roof décals", -1)]
    assert found("roof shrinkwrap") == found("屋根") == [("Roof décals", 0)]
    assert found("chimney") == []
    bpy.ops.axiom.open_conversation(path=str(stored_for(str(blend))[1].path), exchange=1)
    panel.ask("four")
    assert (prompts(), "0" in chat.unfolded) == (["one", "two", "three", "four"], True)
    assert [listing.title for listing in stored_for(str(blend))] == ["Roof décals", "a roof"]


def test_the_context_is_that_of_the_last_reply_and_not_the_total(panel):
    exchange = panel.ask("a cone", calling("create_object", type="CONE"))
    assert exchange.context == {"used": exchange.usage.tokens / 2, "limit": exchange.context["limit"]}
    assert exchange.context["limit"] > exchange.context["used"] > 0


def test_a_damaged_conversation_is_named_and_left_alone(panel, tmp_path):
    save_as(blend := tmp_path / "a.blend")
    panel.ask("one")
    (path := chat.conversation.path).write_text("not JSON\n")
    bpy.ops.wm.read_homefile()
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    assert (prompts(), str(path) in chat.problem) == ([], True)
    panel.ask("two")
    assert path.read_text() == "not JSON\n"


def test_the_exported_script_builds_the_scene_without_axiom(panel, tmp_path):
    posts = "POST_COUNT = 3\nfor x in range(POST_COUNT):\n    bpy.ops.mesh.primitive_cylinder_add(location=(x, 4, 0))"
    panel.ask("a fence\nimport os", calling("execute_code", code="1 / 0"), calling("execute_code", code=posts))
    panel.ask("a cone", calling("create_object", type="CONE", name="It's '''odd'''"))
    for form in ("SCRIPT", "MARKDOWN"):
        bpy.ops.axiom.export_conversation(filepath=str(tmp_path / "my export"), form=form)
    runner = (
        "import bpy, json, os, runpy, sys; sys.modules['axiom'] = None; runpy.run_path(sys.argv[1]); "
        "print(json.dumps(sorted(bpy.data.objects.keys())), flush=True); os._exit(0)"
    )
    done = subprocess.run([sys.executable, "-c", runner, tmp_path / "my export.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == names()
    document = (tmp_path / "my export.md").read_text(encoding="utf-8")
    assert all(part in document for part in ("> a fence", "ZeroDivisionError", "POST_COUNT = 3", "Done."))
