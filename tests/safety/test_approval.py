import bpy
import pytest
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import Request
from axiom.safety.approval import NeedsApproval, PathPolicy
from support.steps import call, names


def ask(tool, **arguments):
    with pytest.raises(NeedsApproval) as need:
        call_tool(tool, arguments, Request("test"), can_ask=True)
    return need.value.approval


@pytest.mark.parametrize(
    ("given", "words", "is_free"),
    [
        ("a.blend", "", True),
        ("//deep/a.blend", "", True),
        ("{root}/output/a.blend", "", True),
        ("../a.blend", "", False),
        ("link/a.blend", "", False),
        ("{root}/project2/a.blend", "", False),
        ("{root}/my work/é.blend", "save it to {root}/my work/é.blend, please", True),
        ("{root}/my work/é.blend", 'put it in "{root}/my work".', True),
        ("{root}/elsewhere/a.blend", "save it to {root}/elsewhere/b.blend", False),
        ("{root}/elsewhere/a.blend", "width / height", False),
    ],
)
def test_which_paths_need_no_question(tmp_path, given, words, is_free):
    for name in ("project", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "project/link").symlink_to(tmp_path / "outside")
    policy = PathPolicy(tmp_path / "project", tmp_path / "output", (words.format(root=tmp_path),))
    assert (policy.approval_for(policy.resolve(given.format(root=tmp_path)), writing=True) is None) == is_free


def test_an_unsaved_file_saves_to_the_output_folder_and_an_overwrite_asks(scene, own_home):
    assert call("save_file", path="a.blend")["result"]["path"] == str(own_home / "output/a.blend")
    assert bpy.data.filepath == ""
    approval = ask("save_file", path="a.blend")
    assert (approval.question, approval.detail) == ("Overwrite this file?", str(own_home / "output/a.blend"))
    assert call_tool("save_file", {"path": "a.blend"}, Request("test"), approved=frozenset([approval])).status == "ok"


def test_with_nobody_to_ask_it_is_refused(scene, tmp_path):
    report = call("save_file", path=str(tmp_path / "a.blend"))
    assert (report["status"], report["audit"]["rules_hit"]) == ("blocked", ["approval"])
    assert not list(tmp_path.iterdir())


def test_a_question_in_mid_script_takes_the_script_back_even_if_it_is_caught(scene, tmp_path):
    code = f"tools.create_object('CONE')\ntry:\n    tools.save_file({str(tmp_path / 'a.blend')!r})\nexcept: pass"
    assert ask("execute_code", code=code).detail == str(tmp_path / "a.blend")
    assert "Cone" not in names()


def test_a_yes_covers_files_for_that_code_alone(scene, tmp_path):
    def attempt(code, approval):
        return call_tool("execute_code", {"code": code, "needs_files": True}, Request("test"), approved={approval})

    code = f"import pathlib\nwith open({str(tmp_path / 'a')!r}, 'w') as file: file.write(pathlib.Path('x').name)"
    approval = ask("execute_code", code=code, needs_files=True)
    assert approval.detail == code
    assert attempt(code + "\n", approval).status == "blocked"
    assert not (tmp_path / "a").exists()
    assert attempt(code, approval).status == "ok"
    assert (tmp_path / "a").read_text() == "x"
    assert attempt("import socket", approval).audit.rules_hit == ["network"]
