import json
import re

import bpy
import numpy as np
import pytest
from axiom.core.report import Changes, Finding, Report
from axiom.mcp_endpoint.result_size import fitted
from support.outside import over_http, over_stdio, run_code

pytestmark = pytest.mark.anyio
LIMIT = 900_000
# Each emoji takes 12 bytes where all that is not ASCII is escaped.
ADD = "for n in range({}, {}): bpy.data.objects.new(str(n) + '🎨' * 62, None).use_fake_user = True\n"
PAINTED = "painted = [found for found in bpy.data.objects if '🎨' in found.name]\n"
WIDE = '円🎨"\\\x01'


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="Names are too short to make so large a report.")
async def test_a_long_list_of_changes_is_cut_on_the_wire(blender):
    code = PAINTED + "bpy.data.batch_remove(painted[:200])\nfor found in painted[200:]: found.location.x = 1\n"
    sizes = []

    async def measure(response):
        if b"location.x" in response.request.content:
            sizes.append(len(await response.aread()))

    async with over_http(blender.url, event_hooks={"response": [measure]}) as client:
        await run_code(client, ADD.format(0, 400))
        report = await run_code(client, code + ADD.format(400, 600))
        left = await run_code(client, PAINTED + "result = len(painted); bpy.data.batch_remove(painted)")
    assert LIMIT / 4 < sizes[0] < LIMIT
    assert (report["status"], left["result"], "marked: changes." in report["hints"][-1]) == ("ok", 400, True)
    *named, mark = report["changes"]["added"]
    assert mark == f"[... {200 - len(named)} more items]"


@pytest.mark.full
async def test_pictures_that_do_not_fit_are_counted(tmp_path, own_home):
    noise = bpy.data.images.new("Noise", 512, 512)
    noise.pixels = np.random.default_rng(1).random(512 * 512 * 4)
    noise.save(filepath=(path := str(tmp_path / "noise.png")))
    bpy.data.images.remove(noise)
    steps = [{"tool": "look", "args": {"path": path, "size": size}} for size in range(300, 308)]
    async with over_stdio("--headless", "--allow-path", tmp_path) as client:
        result = await client.call_tool("blender_run_batch", {"steps": steps})
    text, *pictures = result.content
    missing = "".join(re.findall(r"left out: number ([\d, ]+)", text.text)).split()
    assert len(result.model_dump_json(by_alias=True)) < LIMIT
    assert (result.is_error, bool(pictures), len(pictures) + len(missing)) == (False, True, 8)


@pytest.mark.parametrize(
    "parts",
    [
        {"traceback": WIDE * 200_000 + "The cause"},
        {"stdout": "🎨" * 300_000 + "a" * 3_000_000 + "🎨" * 300_000},
        {"hints": [WIDE * 50] * 1_000},
        {"result": {"k" * 2_000_000: 1}},
        {"findings": [Finding("code", "warning", "Cube", WIDE * 20)] * 2_000},
        {"changes": Changes(modified={str(number): [WIDE * 90] * 4 for number in range(200)})},
    ],
    ids=lambda parts: next(iter(parts)),
)
@pytest.mark.parametrize("pictures", [[], ["a" * 500_000, "b" * 500_000, "c" * 200_000]], ids=len)
def test_whatever_made_a_report_large_is_cut_and_named(parts, pictures):
    report = Report("error", pictures=pictures, **parts).to_json()
    before, cut = json.dumps(report), fitted(report)
    kept = cut.pop("pictures")
    assert len(json.dumps(json.dumps(cut, ensure_ascii=False))) + sum(map(len, kept)) < LIMIT - 2_000
    assert (cut["status"], cut["audit"], kept, json.dumps(report)) == ("error", report["audit"], pictures[::2], before)
    assert f"cut where marked: {next(iter(parts))}." in cut["hints"][-1]
    assert not pictures or "left out: number 2." in cut["hints"][-2]
    assert "traceback" not in parts or cut["traceback"].endswith("The cause")


def test_a_report_that_fits_is_unchanged():
    report = Report(result="円" * 8_000, pictures=["a" * 100_000] * 8).to_json()
    assert fitted(report) == report
