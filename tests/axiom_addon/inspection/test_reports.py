"""Blender's own log, and the button under the pointer. The window tests have the artist's operators."""

import ctypes
from contextlib import suppress
from types import SimpleNamespace

import bpy
import pytest
from axiom.axiom_addon.inspection.buttons import describe_button
from axiom.axiom_addon.inspection.report_memory import copy_of
from axiom.axiom_addon.inspection.reports import as_axioms_own
from support.steps import run, succeed

KEY = "sk-" + "abc123" * 4


def fail_to_write(path):
    """One of the few things that reach the log when there is no window."""
    with suppress(RuntimeError):
        bpy.ops.wm.alembic_export(filepath=str(path), as_background_job=False)


def test_the_log_has_the_artists_errors_and_neither_axioms_nor_any_key(scene, tmp_path):
    logged = "my_api_key = '{0}' key_openai='{0}' api_keys='{0}' my_keyframe='{0}' keyframe_type='JITTER' a='{1}'"
    (blocked := tmp_path / "a file").touch()
    fail_to_write(blocked / "木.abc")
    with as_axioms_own():
        fail_to_write(blocked / "own.abc")
    fail_to_write(blocked / f"{logged.format('sk-123', KEY)}.abc")
    newest, older = succeed("get_scene", detail="reports", name_contains=tmp_path.name)["newest_first"]
    assert run("result = tools.get_scene(detail='reports')")["result"]["newest_first"][0] == newest
    assert older["error"].endswith("木.abc")
    assert newest["error"].endswith(f"{logged.format('...', '[key]')}.abc")


def test_a_bad_address_is_no_crash():
    assert copy_of(ctypes.c_int, 64) is None
    assert copy_of(ctypes.c_int, ctypes.addressof(number := ctypes.c_int(7))).value == number.value


def pointing_at(owner, name):
    return SimpleNamespace(button_pointer=owner, button_prop=owner.bl_rna.properties[name], area=None, space_data=None)


def test_a_setting_is_described_with_its_value_and_choices(scene):
    modifier = bpy.data.objects["Cube"].modifiers.new("Edges", "BEVEL")
    label, details = describe_button(pointing_at(modifier, "limit_method"))
    assert (label, details["value"], "WEIGHT" in details["choices"]) == ("Limit Method", "ANGLE", True)
    assert eval(details["owner"]) == modifier


@pytest.mark.parametrize(
    ("owner", "name", "options"),
    [
        ("Scene", "shop_login", {"subtype": "PASSWORD"}),
        ("WindowManager", "shop", {}),
        ("Scene", "shop", {"default": KEY}),
        *(("Scene", name, {}) for name in ("shop_token", "api_key_openai", "license_key_value", "api_keys")),
    ],
)
def test_text_that_may_be_a_key_is_not_described(scene, owner, name, options):
    setattr(getattr(bpy.types, owner), name, bpy.props.StringProperty(**{"default": "sk-123"} | options))
    try:
        holder = bpy.context.scene if owner == "Scene" else bpy.context.window_manager
        assert "sk-" not in str(describe_button(pointing_at(holder, name)))
    finally:
        delattr(getattr(bpy.types, owner), name)
