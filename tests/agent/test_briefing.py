"""What goes with a request so that the model's first reply can act, as the model's server receives it."""

import json

import bpy
import pytest
from axiom.axiom_addon.evaluation.task import all_tasks
from axiom.axiom_addon.inspection.named import NamesInWords
from axiom.transcript.entries import Subject
from support.conversation import chat_with
from support.model_server import Fault, Reply, calling


def sent(server, start):
    lines = server.requests[-1]["messages"][-1]["content"].split("\n")
    return next((json.loads(line.partition(": ")[2]) for line in lines if line.startswith(start)), {})


def ask(chat, server, prompt):
    server.script = [Reply("Done.")]
    chat.ask(prompt)
    return sent(server, "Read for you"), {tool["name"] for tool in sent(server, "Tools for this")}


@pytest.mark.parametrize(
    ("words", "found"),
    [
        ("raise the chairs", {"Chair 1": 1, "Chair Back": 0.5}),
        ("raise chair 2", {"Chair 2": 1, "Chair Back": 0.5}),
        ("the OLD armchair", {"SM_oldArmchair": 2 / 3}),
        ("an old car", {}),
        ("椅子を高くして", {"椅子.001": 1}),
        ("подними СТУЛ", {"Стул": 1}),
    ],
)
def test_names_are_found_as_people_say_them(words, found):
    names = ["Chair 1", "Chair 2", "Chair Back", "SM_oldArmchair", "Carpet", "椅子.001", "Стул", "123"]
    assert NamesInWords(words).among(names) == found


def test_named_nodes_come_with_their_tools_and_again_only_once_they_have_changed(scene, server, tmp_path):
    all_tasks()["mend_the_fence_tree"].prepare(tmp_path)
    chat = chat_with(server)

    read, tools = ask(chat, server, "the yard fence has lost its rails")
    assert read["object Yard Fence"]["modifiers"][0]["inputs"] == {"Spacing": 0.5, "Height": 0.9}
    assert [node["name"] for node in read["nodes Fence"]["nodes"] if node.get("muted")] == ["Curve to Mesh"]
    assert ("edit_node_tree" in tools, "object Meadow" in read) == (True, False)

    bpy.data.node_groups["Fence"].nodes["Cube"].label = "Post"
    read, tools = ask(chat, server, "the yard fence has lost its rails!")
    assert (list(read), tools) == (["nodes Fence"], set())


@pytest.mark.full
def test_a_character_is_read_without_being_named_but_not_for_a_small_context(scene, server, tmp_path):
    all_tasks()["no_blink_key"].prepare(tmp_path)
    read, _ = ask(chat_with(server), server, "彼女にまばたきさせて")
    assert list(read["object Body"]["shape_keys"]) == ["Smile", "Frown", "Breath"]
    smile = read["object Body"]["channels"][0]
    assert (smile["values_by_frame"], smile["interpolation"]) == ({"5": [0], "21": [1], "37": [0.2]}, ["BEZIER"])
    assert "Idle" in [action["name"] for action in read["actions"]["actions"]]

    assert ask(chat_with(server, context_tokens=16_000), server, "make her blink") == ({}, set())


@pytest.mark.full
def test_only_a_named_script_without_a_key_is_sent(scene, server):
    bpy.data.texts.new("tidy.py").write("import bpy  # Tidies.")
    bpy.data.texts.new("upload.py").write(f"import bpy\nKEY = 'sk-{'a1' * 20}'")
    bpy.data.texts.new("diary").write("Dear diary")
    for name in ("diary.py", "untidy.py", "tidy2.py"):
        bpy.data.texts.new(name).write("import bpy")

    read, tools = ask(chat_with(server), server, "fix tidy.py and upload.py, as my diary says")

    assert (list(read), read["text tidy.py"]["content"]) == (["text tidy.py"], "import bpy  # Tidies.")
    assert ("edit_text" in tools, "a1a1" in str(server.requests)) == (True, False)


@pytest.mark.full
def test_the_summary_tells_what_is_shared_and_what_renders_unseen(scene, server, tmp_path):
    all_tasks()["no_daylight"].prepare(tmp_path)
    bpy.data.objects["Floor"].hide_render = True
    ask(chat_with(server), server, "why is the floor missing?")
    summary = sent(server, "The scene now")
    listed = {entry["name"]: entry for entry in summary["objects"]}
    assert (listed["Cube.014"]["renders_all_the_same"], listed["Book"]["shares_data"]) == (True, True)
    assert "hide_render" in listed["Floor"]["not_rendered_because"]
    assert listed["Shelf"].keys().isdisjoint(["shares_data", "has", "not_rendered_because"])


@pytest.mark.full
def test_a_reading_inside_a_step_says_why_it_is_not_in_edit_mode(scene, server):
    bpy.ops.object.mode_set(mode="EDIT")
    steps = [{"tool": "set_color", "args": {"object_name": "Cube", "color": "red"}}, {"tool": "get_scene"}]
    server.script = [calling("run_batch", steps=steps), Reply("Done.")]
    chat_with(server).ask("red")
    assert ("mode comes back" in server.seen[-1].results[0], bpy.context.mode) == (True, "EDIT_MESH")


@pytest.mark.full
def test_a_materials_users_include_instances_and_nodes(scene, server, tmp_path):
    all_tasks()["no_piano"].prepare(tmp_path)
    users = ask(chat_with(server), server, "what uses Oak?")[0]["material Oak"]["used_by"]
    assert users == ["Chair Seat", "Shelf", "Table", *(f"Chair {n} (an instance)" for n in (1, 2, 3, 4))]
    listed = [entry["name"] for entry in sent(server, "The scene now")["objects"]] + sent(server, "The other objects")
    assert sorted(listed) == sorted(bpy.data.objects.keys())

    all_tasks()["mend_the_fence_tree"].prepare(tmp_path)
    read, _ = ask(chat_with(server), server, "darken the weathered wood")
    assert read["material Weathered Wood"]["used_by"] == ["Garden Fence", "Gate", "Yard Fence"]


@pytest.mark.full
def test_a_missing_image_comes_with_the_tool_that_finds_it(scene, server, tmp_path):
    all_tasks()["pink_label"].prepare(tmp_path)
    read, tools = ask(chat_with(server), server, "something is off with the label, and with Hero")
    assert (read["missing images"], "relink_file" in tools) == ({"label.png": "//textures/label.png"}, True)
    assert read["object Hero"]["camera"]["depth_of_field"] == {"focus": "Focus", "f_stop": 1.4}


@pytest.mark.full
def test_what_is_left_out_is_not_read_and_a_retry_is_briefed_again(scene, server, tmp_path):
    all_tasks()["no_blink_key"].prepare(tmp_path)
    bpy.data.objects["Body"].select_set(True)
    chat, server.script = chat_with(server), [Fault("bad key"), Reply("Done.")]
    for _ in range(2):
        chat.start("wave", subject=Subject(is_left_out=True))
        chat.finish()
        read = sent(server, "Read for you")
        assert ("object Rig" in read, "object Body" in read) == (True, False)
