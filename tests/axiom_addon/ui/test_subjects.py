"""What "this" means in each editor."""

import json

import bpy
import pytest
from axiom.axiom_addon.ui import subjects
from axiom.axiom_addon.ui.chat import chat
from support.editors import inside, main_area, open_editor, select_nodes
from support.model_server import Reply, calling
from support.steps import user_selects


@pytest.fixture(autouse=True)
def _back_to_the_3d_view(panel):
    yield
    main_area().ui_type = "VIEW_3D"


def line():
    with inside():
        return subjects.line_here()[0]


def send(panel, *replies):
    """The lines that go before the artist's words."""
    panel.server.script = [*replies, Reply("Done.")]
    asked = len(panel.server.requests)
    chat.write("what is this?")
    with inside():
        bpy.ops.axiom.send()
    assert panel.finish().status == "ok"
    return panel.server.requests[asked]["messages"][-1]["content"].splitlines()


def subject_in(lines):
    return next(json.loads(text.partition("objects: ")[2]) for text in lines if text.startswith('"This"'))


def test_the_selected_nodes_go_with_their_settings_links_and_the_arguments_that_edit_them(panel):
    open_editor("GeometryNodeTree")
    select_nodes(bpy.data.node_groups["Scatter"], "Second", "Out")
    assert line() == "2 nodes of Scatter"
    subject = subject_in(send(panel))
    assert (subject["selected_nodes"], subject["active_node"]) == (["Second", "Out"], "Second")
    assert subject["settings"][0]["inputs"]["Level"] == 1
    assert len(subject["links"]) == 2
    send(panel, calling("get_node_tree", **subject["for_node_tools"]))
    assert panel.server.last_report()["result"]["node_count"] == 4
    assert str(panel.server.requests[-1]["messages"]).count("Tools for this") == 1


@pytest.mark.parametrize(
    ("editor", "expected", "facts"),
    [
        ("IMAGE_EDITOR", "Decal", {"image": "Decal", "size": [64, 32]}),
        ("SEQUENCE_EDITOR", "The strip Title", {"selected_strips": ["Title"]}),
        (
            "TEXT_EDITOR",
            "2 lines of tidy.py",
            {"selected_lines": [3, 4], "content": "for item in bpy.data.objects:\n    print(item.nme)"},
        ),
    ],
)
def test_each_editor_gives_its_own_selection(panel, editor, expected, facts):
    open_editor(editor)
    assert line() == expected
    subject = subject_in(send(panel))
    assert {key: subject[key] for key in facts} == facts
    send(panel, calling("get_scene", detail="editors"))
    assert subject in panel.server.last_report()["result"]["editors"]


@pytest.mark.parametrize("editor", ["FCURVES", "DOPESHEET"])
def test_only_the_selected_keyframes_are_meant(panel, editor):
    open_editor(editor)
    assert line() == "2 keyframes of CubeAction"
    (curve,) = subject_in(send(panel))["curves"]
    assert (curve["object"], curve["data_path"], curve["index"]) == ("Cube", "location", 2)
    assert (curve["selected_frames"], curve["values"]) == ([10, 20], [2, 0])


def test_the_selected_uvs_are_those_of_the_shown_faces(panel):
    open_editor("UV")
    (found,) = subject_in(send(panel))["uvs"]
    assert (found["selected_corners"], found["whole_faces"]) == (4, [0])


def test_the_3d_view_names_objects_faces_and_bones(panel):
    user_selects("Light", "Cube")
    bpy.context.view_layer.objects.active = bpy.data.objects["Cube"]
    assert line() == "Cube and 1 more"
    bpy.ops.object.mode_set(mode="EDIT")
    assert line() == "6 faces of Cube"
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.ops.object.armature_add()
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    assert line() == "The bone Bone"


def test_what_is_left_out_does_not_reach_the_model_and_counts_again_for_the_next_prompt(panel):
    open_editor("TEXT_EDITOR")
    bpy.ops.axiom.leave_out(label=line())
    lines = send(panel)
    assert "item.nme" not in str(lines)
    assert '"selected":[]' in lines[0]
    assert "item.nme" in str(send(panel))
