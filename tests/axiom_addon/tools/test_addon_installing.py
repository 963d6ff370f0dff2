"""Installing, updating, removing and sharing an add-on. test_window_scripts.py enables one in a real Blender."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import bpy
import pytest
from axiom.axiom_addon.execution.approval_flow import call_with_approvals
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.axiom_addon.inspection.context import borrowed
from axiom.safety.policy import Policy
from axiom.storage.addons import drafts_folder
from support.addons import AT_TOP, IN_REGISTER, PREFIXER, tried, with_code
from support.steps import agreeing, call, refused, run, succeed

SOURCE = with_code(AT_TOP, "import subprocess  # \u202egnidih")


@pytest.fixture(scope="module")
def tested_once(tmp_path_factory):
    return tmp_path_factory.mktemp("drafts") / "kept"


@pytest.fixture
def installed(scene, tmp_path, tested_once):
    """Where the add-on goes. It has been tested, and is not installed yet."""
    shutil.rmtree(drafts_folder(), ignore_errors=True)
    repository = next(item for item in bpy.context.preferences.extensions.repos if item.module == "user_default")
    with borrowed(repository, custom_directory=str(tmp_path / "拡張 機能"), use_custom_directory=True):
        if not tested_once.exists():
            assert tried(SOURCE)["passes"]
            shutil.copytree(drafts_folder(), tested_once)
        shutil.copytree(tested_once, drafts_folder(), dirs_exist_ok=True)
        yield tmp_path / "拡張 機能/prefixer"


@pytest.mark.parametrize(
    "permissions",
    [Permissions(), Permissions(needs_review=True), Permissions(Policy.PRIVILEGED)],
    ids=["auto", "review", "privileged"],
)
def test_the_user_is_asked_once_in_every_mode_and_sees_the_code(installed, permissions, monkeypatch):
    monkeypatch.setenv("AXIOM_ALLOW_BYPASS", "1")
    for is_yes in (False, True):
        asked, request = [], Request("test", permissions)
        request.memory.allowed_until = 0 if is_yes else float("inf")  # Allow the Rest does not cover it.
        steps = {"steps": [{"tool": "install_addon", "args": {"name": "prefixer"}}]}
        report = call_with_approvals("run_batch", steps, request, lambda need: asked.append(need) or is_yes)  # noqa: B023
        assert (report.status, len(asked), installed.exists()) == ("ok" if is_yes else "blocked", 1, is_yes)
    assert "unguarded" in asked[0].question
    assert "- other programs or threads: subprocess in __init__.py, line 5" in asked[0].detail
    assert SOURCE.replace("\u202e", "\\u202e").strip() in asked[0].detail
    assert (installed / "__init__.py").read_text(encoding="utf-8") == SOURCE


def test_it_cannot_be_installed_from_a_script_or_in_ask_mode(installed):
    assert "a part of a script" in run("tools.install_addon('prefixer')")["traceback"]
    report = call("install_addon", request=Request("test", Permissions(Policy.READ_ONLY)), name="prefixer")
    assert (report["audit"]["rules_hit"], installed.exists()) == (["read_only"], False)


def test_a_yes_does_not_cover_files_that_have_changed_since(installed):
    def swap_and_agree(approval):
        (drafts_folder() / "prefixer/files/__init__.py").write_text(PREFIXER + "print('other')")
        return True

    report = call_with_approvals("install_addon", {"name": "prefixer"}, Request("test"), swap_and_agree)
    assert ("has not been tested as it is now" in report.hints[0], installed.exists()) == (True, False)


def test_an_addon_that_axiom_did_not_make_is_neither_replaced_nor_removed(installed):
    installed.mkdir(parents=True)
    (installed / "__init__.py").write_text("theirs")
    for tool, words in (("install_addon", "Axiom did not make"), ("remove_addon", "has installed no add-on")):
        report, asked = agreeing(tool, name="prefixer")
        assert (words in report["hints"][0], asked, (installed / "__init__.py").read_text()) == (True, [], "theirs")


def test_it_does_not_take_the_place_of_another_addons_operator(installed):
    members = {"bl_idname": "object.add_prefix", "bl_label": "Theirs", "__module__": "bl_ext.studio.tools"}
    bpy.utils.register_class(theirs := type("OBJECT_OT_add_prefix", (bpy.types.Operator,), members))
    try:
        assert "would replace that of bl_ext.studio.tools" in refused("install_addon", name="prefixer")
    finally:
        bpy.utils.unregister_class(theirs)


@pytest.mark.full
def test_an_update_keeps_what_the_user_changed_by_hand(installed):
    agreeing("install_addon", name="prefixer")
    (installed / "__init__.py").write_text(SOURCE + "# Mine.\n", encoding="utf-8")
    edits = [{"path": "__init__.py", "old": '"SM_"', "new": '"GEO_"'}]
    succeed("test_addon", name="prefixer", edits=edits)
    assert "has been changed since Axiom installed it" in refused("install_addon", name="prefixer")
    succeed("test_addon", name="prefixer", folder=str(installed), edits=edits, named_paths=[installed])
    assert "in place of its earlier version" in agreeing("install_addon", name="prefixer")[1][0]
    assert (installed / "__init__.py").read_text(encoding="utf-8") == SOURCE.replace("SM_", "GEO_") + "# Mine.\n"


def test_removing_asks_and_keeps_a_copy(installed):
    agreeing("install_addon", name="prefixer")
    (installed / "presets.txt").write_text("mine")
    assert succeed("read_addon") == {"addons": [{"name": "prefixer", "installed": True}]}
    assert "Remove this add-on?" in refused("remove_addon", name="prefixer")
    copy = Path(agreeing("remove_addon", name="prefixer")[0]["result"]["copy"])
    assert (installed.exists(), (copy / "presets.txt").read_text()) == (False, "mine")


def test_one_that_fails_to_register_is_not_offered(installed):
    tried(with_code(IN_REGISTER, "1 / 0"))
    assert "It FAILED its test while registering it" in refused("install_addon", name="prefixer")


def test_blender_accepts_the_zip(installed, tmp_path):
    succeed("save_addon", name="prefixer", path=str(path := tmp_path / "共有.zip"), named_paths=[tmp_path])
    assert zipfile.ZipFile(path).namelist() == ["__init__.py", "blender_manifest.toml"]
    tool = Path(bpy.utils.system_resource("SCRIPTS"), "addons_core/bl_pkg/cli/blender_ext.py")
    done = subprocess.run([sys.executable, tool, "validate", path], capture_output=True, text=True)
    assert (done.returncode, "Success" in done.stdout) == (0, True), done
