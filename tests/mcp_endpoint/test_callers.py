"""Callers share the scene, and nothing else."""

import json

import pytest
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.core.usage import Usage
from support.conversation import chat_with
from support.model_server import Reply, calling
from support.outside import ask_bridge, over_http, report_of, run_code
from support.steps import call, succeed, user_adds

LONG = "print('mine')\nresult = list(range(9000))"


@pytest.mark.anyio
@pytest.mark.full
async def test_a_client_reads_only_its_own_cut_result_and_console(blender):
    async with over_http(blender.url, mode="legacy") as first, over_http(blender.url, mode="legacy") as second:
        await run_code(first, LONG)
        assert (await report_of(second, "get_cut_result"))["hints"] == ["No result has been cut."]
        assert ask_bridge(blender.bridge_port, {"type": "get_cut_result"})[0]["status"] == "error"
        assert "mine" not in str(await report_of(second, "get_console_log"))
        await run_code(second, "result = ['other'] * 9000")
        await report_of(second, "clear_console_log")
        assert (await report_of(first, "get_cut_result"))["result"]["text"].startswith("[0, 1, 2")
        assert (await report_of(first, "get_console_log"))["result"]["lines"][0]["text"] == "mine"


@pytest.mark.full
def test_a_cut_result_lasts_as_long_as_its_conversation(scene, server):
    def page():
        server.script = [calling("get_cut_result"), Reply("Done.")]
        chat.ask("read on")
        return json.dumps(chat.of_type("step")[0])

    chat = chat_with(server)
    server.script = [calling("execute_code", code=LONG), Reply("Done.")]
    chat.ask("count")
    assert "[0, 1, 2" in page()
    chat.session.switch_to([], Usage())
    assert "No result has been cut" in page()


def test_another_caller_does_not_use_up_a_diff_or_stop_a_render(scene, tmp_path):
    other = Request("other", Permissions(named_paths=(tmp_path,)))
    succeed("get_scene_diff")
    user_adds("New")
    for request in (other, None):
        assert call("get_scene_diff", request=request, since="LAST_DIFF")["result"]["added"] == ["New"]

    job = call("start_render", request=other, output_path=str(tmp_path / "a.png"))["result"]["job_id"]
    assert job in call("cancel_render")["hints"][0]
    assert call("cancel_render", request=other)["result"]["status"] == "cancelled"


@pytest.mark.anyio
@pytest.mark.full
async def test_a_client_may_replace_only_the_files_that_it_wrote(blender):
    async with over_http(blender.url, mode="legacy") as first, over_http(blender.url, mode="legacy") as second:
        reports = [await report_of(client, "save_file", path="own.blend") for client in (first, first, second)]
    assert [report["status"] for report in reports] == ["ok", "ok", "blocked"]
