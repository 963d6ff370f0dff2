"""A file whose header names a later version stands in for one that a newer Blender saved."""

import gzip
import re
import sys

import bpy
import pytest
import zstandard
from axiom.axiom_addon.execution.newer_files import newer_blender_of
from axiom.axiom_addon.execution.pipeline import call_tool
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.cli.main import make_parser
from axiom.cli.output import Output
from axiom.cli.scene_commands import opened_scene
from axiom.core.errors import AxiomError
from axiom.core.settings import Settings
from axiom.safety.approval import NeedsApproval
from hypothesis import given
from hypothesis import strategies as st
from support.commands import axiom, json_lines
from support.model_server import MODEL, Reply
from support.steps import call, names, succeed

pytestmark = pytest.mark.usefixtures("scene")
PACKERS = {"plain": bytes, "gzip": gzip.compress, "zstandard": zstandard.compress}


def make_newer(path):
    content = path.read_bytes()
    path.write_bytes(re.sub(rb"(?<=v)(0?)\d{3}", rb"\g<1>909", content[:17], count=1) + content[17:])
    return path.read_bytes()


@pytest.fixture
def newer(scene, tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "newer.blend"), copy=True, compress=False)
    make_newer(path)
    return path


def warned(report):
    return [finding["subject"] for finding in report["findings"] if finding["code"] == "newer_file"]


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_both_forms_of_header_are_read_however_packed(tmp_path, pack):
    major, minor, _ = bpy.app.version_file
    for header, expected in {
        "BLENDER-v279REND": None,
        f"BLENDER-v{major}{minor:02}REND": None,
        f"BLENDER17-01v{major:02}{minor:02}": None,
        f"BLENDER-v{major}{minor + 1:02}REND": f"Blender {major}.{minor + 1}",
        "BLENDER17-01v1203": "Blender 12.3",
        "BLENDER99 to come": "an unknown Blender",
        "": None,
    }.items():
        (path := tmp_path / "file").write_bytes(pack(header.encode()))
        assert newer_blender_of(path) == expected, header


@given(st.sampled_from([b"", b"BLENDER", b"\x1f\x8b", b"\x28\xb5\x2f\xfd"]), st.binary(max_size=40))
def test_a_damaged_header_is_survived(tmp_path, start, rest):
    (path := tmp_path / "file").write_bytes(start + rest)
    assert re.fullmatch(r"None|an unknown Blender|Blender \d+\.\d+", str(newer_blender_of(path)))


@pytest.mark.full
def test_a_blender_without_zstandard_asks_a_second_one(newer, tmp_path, monkeypatch):
    newer.write_bytes(zstandard.compress(newer.read_bytes()))
    bpy.ops.wm.save_as_mainfile(filepath=str(own := tmp_path / "own.blend"), copy=True, compress=True)
    monkeypatch.setitem(sys.modules, "zstandard", None)
    assert (newer_blender_of(newer), newer_blender_of(own)) == ("Blender 9.9", None)


@pytest.mark.parametrize(
    "command", [["call", "get_scene"], ["run", "-"], ["chat", "hello", "--yes"], ["mcp", "--headless"]], ids=str
)
@pytest.mark.full(keep_one_in=3)
def test_no_command_starts_if_it_would_save_over_one(newer, command):
    before = newer.read_bytes()
    done = axiom(*command, "--save", newer, input="print('ran')" if "run" in command else "")
    assert (done.returncode, done.stdout, newer.read_bytes() == before) == (1, "", True)
    assert "is from Blender 9.9" in done.stderr


def test_a_command_warns_on_opening_one_and_replaces_it_when_told_to(newer):
    done = axiom("call", "get_scene", "--blend", newer, "--save", newer, "--overwrite-newer", "--json")
    assert (done.returncode, warned(*json_lines(done)), newer_blender_of(newer)) == (0, ["newer.blend"], None)


@pytest.mark.full
def test_a_chat_with_no_step_warns_too(newer, server, built_docs):
    server.script = [Reply("Hello.")]
    model = ["--provider", "compatible", "--base-url", server.address_for("compatible"), "--model", MODEL]
    notice, *_ = json_lines(axiom("chat", "hello", "--blend", newer, "--json", *model))
    assert (notice["type"], "is from Blender 9.9" in notice["text"]) == ("notice", True)
    assert "is from Blender 9.9" in server.seen[0].texts[-1]


def test_one_that_appears_while_a_command_runs_stays_and_so_does_the_work(newer, tmp_path):
    options = make_parser().parse_args(["run", "-", "--save", str(target := tmp_path / "shot.blend")])
    with pytest.raises(AxiomError, match="meanwhile") as error, opened_scene(options, Output(print), Settings()):
        newer.rename(target)
    (beside,) = tmp_path.glob("shot *.blend")
    assert (newer_blender_of(target), str(beside) in str(error.value)) == ("Blender 9.9", True)


def test_a_tool_asks_by_version_even_where_it_may_replace_files(newer):
    request, arguments = Request("test", Permissions(replaceable_folder=newer.parent)), {"path": str(newer)}
    with pytest.raises(NeedsApproval, match=r"from Blender 9\.9") as need:
        call_tool("save_file", arguments, request, can_ask=True)
    assert newer_blender_of(newer)
    assert call_tool("save_file", arguments, request, approved=frozenset([need.value.approval])).status == "ok"
    assert not newer_blender_of(newer)


@pytest.mark.parametrize(
    "code",
    [
        "bpy.ops.wm.save_as_mainfile(filepath={path!r})",
        "bpy.ops.wm.save_mainfile(filepath={path!r})",
        "bpy.data.libraries.write({path!r}, set(bpy.data.meshes))",
    ],
)
def test_a_script_that_may_use_files_saves_anywhere_but_over_one(newer, code):
    def save_to(path):
        arguments, request = {"code": code.format(path=str(path)), "needs_files": True}, Request("test")
        with pytest.raises(NeedsApproval) as need:
            call_tool("execute_code", arguments, request, can_ask=True)
        return call_tool("execute_code", arguments, request, approved=frozenset([need.value.approval]))

    before = newer.read_bytes()
    assert (save_to(newer).audit.rules_hit, newer.read_bytes() == before) == (["newer_file"], True)
    assert (save_to(other := newer.with_name("other.blend")).status, other.exists()) == ("ok", True)


def test_each_way_of_reading_one_warns(newer, monkeypatch):
    monkeypatch.setenv("AXIOM_ALLOW_OPENING_FILES", "1")
    with bpy.data.libraries.load(str(newer), link=True) as (_, wanted):
        wanted.meshes = ["Cube"]
    assert [warned(call("get_scene")) for _ in range(2)] == [["newer.blend"], []]
    for tool in ("inspect_blend_file", "import_file"):
        report = call(tool, path=str(newer), named_paths=[newer])
        assert (report["status"], warned(report)) == ("ok", ["newer.blend"])
    assert warned(call("open_file", path=str(newer), request=Request("other", Permissions(named_paths=(newer,))))) == [
        "newer.blend"
    ]


def test_a_project_asks_before_it_does_any_work(tmp_path):
    succeed("create_generation_project", project_dir=str(tmp_path), named_paths=[tmp_path])
    succeed("create_checkpoint", name="Start")
    succeed("add_generation_stages", stages=[{"id": "cone", "op": "create_object", "params": {"type": "CONE"}}])
    before = make_newer(latest := tmp_path / "checkpoints/latest.blend")
    for report in (
        call("run_generation_project"),
        call("rollback_checkpoint", checkpoint="Start", confirm_restore=True),
    ):
        assert (report["status"], "from Blender 9.9" in report["hints"][0]) == ("blocked", True)
    assert (latest.read_bytes() == before, "Cone" in names()) == (True, False)
