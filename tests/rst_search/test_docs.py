import bpy
import pytest
from axiom.axiom_addon.execution.call import Request
from axiom.axiom_addon.reference.entries import _directive
from axiom.axiom_addon.session.docs import docs
from axiom.rst_search.index import GUIDES
from axiom.rst_search.parsing import parse, parse_guides
from docutils import nodes
from docutils.core import publish_doctree
from hypothesis import given
from hypothesis import strategies as st
from support.steps import call, run, succeed

RECIPES = [
    block.astext()
    for page in sorted(GUIDES.glob("*.rst"))
    for block in publish_doctree(page.read_text(), settings_overrides={"syntax_highlight": "none"}).findall(
        nodes.literal_block
    )
]


@pytest.mark.parametrize(
    ("query", "symbol"),
    [
        ("add a uv sphere", "bpy.ops.mesh.primitive_uv_sphere_add"),
        ("bevel modifier segments", "bpy.types.BevelModifier.segments"),
        ("a wooden table", "bpy.types.ShaderNodeTexWave"),
        ("bmesh.ops.spin", "bmesh.ops.spin"),
    ],
)
def test_search_finds_it(built_docs, query, symbol):
    assert symbol in [hit["symbol"] for hit in succeed("search_api_docs", query=query)["hits"]]


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        ("Object.location", "bpy.types.Object.location"),
        ("bpy.types.BevelModifier.show_render", "bpy.types.Modifier.show_render"),
        ("bpy.data.meshes.new()", "bpy.types.BlendDataMeshes.new"),
        ("bpy.context.scene.render.fps", "bpy.types.RenderSettings.fps"),
        ("bpy.types.Object.keyframe_insert", "bpy.types.bpy_struct.keyframe_insert"),
    ],
)
def test_a_symbol_is_found_however_it_is_reached(built_docs, asked, found):
    assert succeed("get_api_doc", symbol=asked)["symbol"] == found


def test_the_reference_is_of_the_running_version(built_docs):
    entry = succeed("get_api_doc", symbol="bpy.types.Scene.compositing_node_group")
    assert entry["exists"] == (bpy.app.version >= (5, 0))


def test_a_missing_symbol_gets_the_nearest(built_docs):
    entry = succeed("get_api_doc", symbol="bpy.ops.mesh.primitive_sphere_add")
    assert not entry["exists"]
    assert "bpy.ops.mesh.primitive_uv_sphere_add" in entry["instead"]


def test_a_window_is_not_kept_waiting_for_the_reference(own_home):
    report = call("search_api_docs", request=Request("panel"), query="spin")
    docs.cancel()
    assert "still building" in report["result"]["note"]
    assert report["result"]["hits"][0]["covers"]


def test_a_damaged_index_is_parsed_again(own_home_with_docs):
    next(own_home_with_docs.glob("cache/api/*/parsed.json")).write_text('[["cut')
    assert succeed("get_api_doc", symbol="Object.location")["exists"]


def test_find_tools_gives_schemas():
    first = succeed("find_tools", query="save the file")["tools"][0]
    assert (first["name"], first["schema"]["required"]) == ("save_file", ["path"])


@pytest.mark.parametrize("code", RECIPES, ids=lambda code: code.splitlines()[-1][:40])
def test_every_recipe_runs_and_changes_the_scene(scene, code):
    report = run(code)
    assert (report["status"], bool(report["audit"]["undo_step"])) == ("ok", True), report


def test_recipes_cover_real_symbols(built_docs):
    newer = {"bpy.types.ActionChannelbag.fcurves"} if bpy.app.version < (4, 4) else set()
    for symbol in {symbol for entry in parse_guides(GUIDES) for symbol in entry.covers} - newer:
        assert succeed("get_api_doc", symbol=symbol)["exists"], symbol


@given(st.lists(st.text(st.characters(min_codepoint=33, max_codepoint=0x2000).filter(str.isprintable), min_size=1)))
def test_any_description_survives_being_written_and_parsed(lines):
    (entry,) = parse(_directive("attribute", "bpy.types.A.b", *lines))
    assert (entry.symbol, entry.text) == ("bpy.types.A.b", "\n".join(lines))


def test_a_page_cannot_include_other_files(tmp_path):
    (tmp_path / "secret").write_text("private words")
    (entry,) = parse(f"Title\n=====\n\n:covers: a.b\n\n.. include:: {tmp_path / 'secret'}\n")
    assert "private words" not in entry.text
