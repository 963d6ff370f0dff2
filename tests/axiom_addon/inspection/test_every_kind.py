"""Whatever the file holds, a change to it is listed, and is refused where changes are not allowed."""

import random

import bpy
import pytest
from axiom.axiom_addon.inspection.datablocks import KINDS_OUTSIDE_UNDO
from support import all_kinds
from support.random_edits import edits_of
from support.steps import call, run

# Blender cannot make one of these without a paint stroke.
KINDS = [kind for kind in all_kinds.kinds() if kind != "paint_curves"]
# Blender keeps these only while it runs.
NOT_IN_THE_FILE = {
    "images": {"file_format", "resolution"},
    "libraries": {"needs_liboverride_resync"},
}
# A change of type ends the life of the Python object, and the guard refuses the others.
LEFT_OUT = {"type", "use_module", "use_nodes"}


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("every kind")
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    all_kinds.furnish(folder)
    for kind in KINDS:
        for item in getattr(bpy.data, kind):
            if not item.users:  # So that the test's own file has them.
                item.use_extra_user = True
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "every kind.blend"))
    return bpy.data.filepath


def value_of(path, name):
    value = getattr(eval(path), name)
    return value if isinstance(value, str) or not hasattr(value, "__len__") else value[:]


def candidates(kind, seed):
    chance = random.Random(f"{kind} {seed}")
    path = f"bpy.data.{kind}[{chance.choice([i.name for i in getattr(bpy.data, kind) if not i.library])!r}]"
    edits = [edit for edit in edits_of(path) if edit[1] not in LEFT_OUT | NOT_IN_THE_FILE.get(kind, set())]
    if kind == "window_managers":  # Of these, the file holds nothing but the name.
        edits = [edit for edit in edits if edit[1] == "name"]
    chance.shuffle(edits)
    return edits


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.full(keep_one_in=10)
def test_a_random_edit_is_listed_and_is_refused_when_read_only(furnished, kind, seed):
    bpy.ops.wm.open_mainfile(filepath=furnished)
    for path, name, value in candidates(kind, seed):
        uid, code, before = eval(path).session_uid, f"{path}.{name} = {value!r}", value_of(path, name)
        assert run(code, "read-only")["status"] == "blocked"
        assert value_of(path, name) == before

        report = run(code)
        edited = next(item for item in getattr(bpy.data, kind) if item.session_uid == uid)
        path = f"bpy.data.{kind}[{edited.name!r}]"
        if report["status"] == "ok" and value_of(path, name) != before:  # Blender ignores some values.
            break
    else:
        pytest.fail(f"No property of {kind} could be edited")
    owners = [item.name for item in bpy.data.objects if item.data == edited]
    listed = [label.rpartition(": ")[2] for label in report["changes"]["modified"]]
    assert {edited.name, *owners, "Selection"} & set(listed), (code, report)
    assert report["audit"]["undo_step"]
    assert report["audit"]["recovery_copy"]
    assert "nothing_changed" not in str(report["findings"])


@pytest.mark.parametrize("rehearses", [True, False])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.full(keep_one_in=8)
def test_an_edit_that_the_guard_cannot_see_is_refused_when_read_only(furnished, kind, rehearses):
    """No attribute is set, so only the comparison can tell."""
    bpy.ops.wm.open_mainfile(filepath=furnished)
    if kind == "window_managers":
        pytest.skip("A file does not hold a window manager's custom properties")
    path = f"bpy.data.{kind}[{next(item.name for item in getattr(bpy.data, kind) if not item.library)!r}]"

    report = run(f"{path}['note'] = 1", "read-only", rehearses=rehearses)

    assert report["audit"]["rules_hit"] == ["read_only"], report
    assert report["rolled_back"] == ("note" not in eval(path)), report["changes"]
    assert report["rolled_back"] or not rehearses


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", sorted(set(KINDS) - set(KINDS_OUTSIDE_UNDO)))
@pytest.mark.full(keep_one_in=12)
def test_a_random_edit_is_taken_back(furnished, kind, seed):
    bpy.ops.wm.open_mainfile(filepath=furnished)
    for path, name, value in [edit for edit in candidates(kind, seed) if not edit[1].endswith(("name", "_slot"))][:3]:
        before = value_of(path, name)
        if run(f"{path}.{name} = {value!r}")["audit"]["undo_step"]:
            report = call("undo_step")
            left = [found["message"] for found in report["findings"] if found["code"] == "not_taken_back"]
            assert (report["hints"], left, value_of(path, name)) == ([], [], before), (path, name)
