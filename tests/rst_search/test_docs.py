import json

import bpy
import pytest
from axiom.axiom_addon.bpy_api.reference.entries import _directive
from axiom.axiom_addon.bpy_api.reference.writer import is_written, reference_folder, write_reference
from axiom.axiom_addon.execution.request import Request
from axiom.axiom_addon.inspection.changes import compare
from axiom.axiom_addon.inspection.snapshot import take_snapshot
from axiom.axiom_addon.worker_link.docs import docs
from axiom.core.api_changes import changes
from axiom.core.report import Changes
from axiom.core.settings import Settings, save_settings
from axiom.rst_search.index import glosses
from axiom.rst_search.parsing import parse
from hypothesis import given
from hypothesis import strategies as st
from support.conversation import chat_with
from support.search_quality import GOLD, contexts_from, gold, request_scores, score
from support.steps import call, succeed


@pytest.mark.parametrize(
    ("query", "symbol"),
    [
        ("add a uv sphere", "bpy.ops.mesh.primitive_uv_sphere_add"),
        ("bevel modifier segments", "bpy.types.BevelModifier.segments"),
        ("a wooden table", "bpy.types.ShaderNodeTexWave"),
        ("bobbing up and down for ever", "bpy.types.FModifierCycles"),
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


@pytest.mark.parametrize("damaged", ["index.npz", "bpy.types.rst"])
@pytest.mark.full
def test_what_is_damaged_is_built_again(own_home_with_docs, damaged):
    path = next(own_home_with_docs.glob(f"cache/api/*/{damaged}"))
    path.write_bytes(path.read_bytes()[:5000])
    assert succeed("get_api_doc", symbol="Object.location")["exists"]
    assert path.stat().st_size > 1_000_000


def test_one_blender_writes_while_another_waits(own_home):
    first, second = write_reference(), write_reference()
    assert (next(first), next(second), next(second), is_written()) == (0, None, None, False)
    first.close()
    assert next(second) == 0
    second.close()
    assert list((own_home / "cache/api").iterdir()) == []


def test_writing_the_reference_leaves_the_scene_alone(scene, own_home):
    before = take_snapshot()
    assert len(list(write_reference())) > 10_000
    assert (compare(before, take_snapshot()), is_written()) == (Changes(), True)


@pytest.mark.full
def test_an_enabled_addons_operators_are_in_it(scene, own_home):
    class OBJECT_OT_knit(bpy.types.Operator):
        """Knit a jumper"""

        bl_idname, bl_label = "object.knit", "Knit"

    plain = reference_folder()
    bpy.utils.register_class(OBJECT_OT_knit)
    (addon := bpy.context.preferences.addons.new()).module = "knitting"
    try:
        assert reference_folder() != plain
        assert succeed("search_api_docs", query="a jumper")["hits"][0]["symbol"] == "bpy.ops.object.knit"
    finally:
        bpy.context.preferences.addons.remove(addon)
        bpy.utils.unregister_class(OBJECT_OT_knit)


@pytest.mark.parametrize(
    ("symbol", "words"),
    [
        ("ShaderNodeBsdfPrincipled", "'Specular IOR Level' value 0.5"),
        ("GeometryNodeDistributePointsOnFaces", "in other modes 'Distance Min'"),
        ("bpy.context.selected_objects", "list of Object"),
        ("bpy.context.scene.cycles.samples", "int, default"),
        ("bpy.ops.mesh.bevel", "EDGES; default EDGES"),
        ("Object.scale", "default (1, 1, 1)"),
        ("bpy.app.version", "version"),
        ("bpy.app.handlers.load_post", "loading"),
        ("bpy.app.timers.register", "first_interval"),
        ("bpy.props.FloatProperty", "soft_min"),
        ("bpy.path.abspath", "abspath(path"),
        ("bpy.utils.register_class", "register_class"),
        ("bpy_extras.object_utils.world_to_camera_view", "scene, obj, coord"),
        ("mathutils.kdtree.KDTree.find_n", "nearest"),
        ("bpy.data.objects.foreach_get", "foreach_get"),
        ("bpy.types.Mesh.use_auto_smooth", "set_sharp_from_angle"),
    ],
)
def test_the_reference_says(built_docs, symbol, words):
    assert words in succeed("get_api_doc", symbol=symbol)["text"]


def test_search_is_no_worse_than_its_baseline(built_docs):
    baseline = json.loads((GOLD / "baseline.json").read_text())
    for part, floors in baseline.items():
        found = score(gold(part), lambda query: docs.search(query, 10, wait=True)["hits"])
        assert all(found[measure] >= floor for measure, floor in floors.items()), (part, found)


def test_a_search_for_something_else_says_that_nothing_fits(built_docs):
    queries = [case["query"] for case in gold("unrelated")]
    for tool, field in (("search_api_docs", "hits"), ("find_tools", "tools")):
        empty = [found for query in queries if not (found := succeed(tool, query=query))[field]]
        assert (len(empty) >= 20, all(" fits that" in found["note"] for found in empty)) == (True, True)


@pytest.mark.any_bpy
def test_most_of_what_goes_with_a_request_helps(scene, built_docs, server):
    if bpy.app.version < (5, 2):
        pytest.skip("The labels are for the newest Blender's passages")
    context_of = contexts_from(server, chat_with(server, "openai"))
    scores = request_scores(gold("requests_tuning"), context_of)
    assert all(found["precision"] >= 0.55 for found in scores.values()), scores
    assert min(scores["passages"]["recall"], scores["tools"]["recall"]) >= 0.4, scores
    assert len(context_of("Make the cube a red dice").partition("The artist's request")[0].splitlines()) == 1


def test_the_glosses_and_the_replacements_name_real_symbols(built_docs):
    if bpy.app.version < (5, 2):
        pytest.skip("They are written for the newest Blender")
    older = {"bpy.types.Action.fcurves", "bpy.types.Scene.node_tree"}
    wanted = {*glosses(), *(now for change in changes().values() for now in change.now)} - older
    found = {symbol: docs.lookup(symbol, wait=True) for symbol in wanted}
    assert [symbol for symbol, entry in found.items() if (entry["symbol"], entry["exists"]) != (symbol, True)] == []


def test_a_request_that_enters_a_domain_brings_up_its_order_of_work(built_docs):
    assert succeed("search_api_docs", query="rig this character's arm")["workflow"]["domain"] == "rigging"
    assert "workflow" not in succeed("search_api_docs", query="hello")


def test_only_the_recipe_for_this_version_is_found(built_docs):
    texts = " ".join(
        hit["text"] for hit in succeed("search_api_docs", query="compositor glare", limit=20)["hits"] if hit["covers"]
    )
    assert ("scene.compositing_node_group =" in texts) == (bpy.app.version >= (5, 0))


@pytest.mark.full
def test_the_users_own_pages_are_searched(own_home_with_docs, tmp_path):
    (studio := tmp_path / "studio docs/規則").mkdir(parents=True)
    page = ".. _ref:\n\nNaming\n======\n\nEvery :term:`zorblat` ends in _GEO.\n\n.. odd-directive:: x\n"
    (studio / "naming.RST").write_bytes(page.replace("\n", "\r\n").encode("utf-8-sig"))
    (studio / "binary.rst").write_bytes(bytes(range(256)))
    save_settings(Settings(docs_folders=[str(studio.parent), str(tmp_path / "gone")]))
    found = succeed("search_api_docs", query="zorblat")
    assert found["hits"][0] == {
        "symbol": "規則/naming.RST#Naming",
        "covers": [],
        "text": "Naming\nEvery zorblat ends in _GEO.",
    }
    assert "gone is left out" in found["warnings"][0]


@given(st.text() | st.text("bpy.ops_Object['\"(a ", max_size=60))
def test_any_query_is_answered(built_docs, query):
    assert len(docs.search(f"{query}x", 3, wait=True)["hits"]) <= 3
    assert "exists" in docs.lookup(query, wait=True)


def test_find_tools_gives_schemas():
    spelt_out = succeed("find_tools", query="edit_text, read a text block, try a script, run it", limit=1)["tools"]
    assert spelt_out[0]["name"] == "edit_text"
    first = succeed("find_tools", query="save the file")["tools"][0]
    assert (first["name"], first["schema"]["required"]) == ("save_file", ["path"])


@given(st.lists(st.text(st.characters(min_codepoint=33, max_codepoint=0x2000).filter(str.isprintable), min_size=1)))
def test_any_description_survives_being_written_and_parsed(lines):
    (entry,) = parse(_directive("attribute", "bpy.types.A.b", *lines))
    assert (entry.symbol, entry.text) == ("bpy.types.A.b", "\n".join(lines))


def test_a_page_cannot_include_other_files(tmp_path):
    (tmp_path / "secret").write_text("private words")
    (entry,) = parse(f"Title\n=====\n\n:covers: a.b\n\nWords.\n\n.. include:: {tmp_path / 'secret'}\n")
    assert "private words" not in entry.text
