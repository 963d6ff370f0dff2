"""The time of a trivial MCP call, the size of the tool list, and 8 clients making 2,000 calls.

uv run -p 3.11 python benchmarks/mcp_calls.py [--crowd-window]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.outside import TOKEN, Headless, over_http, over_sse, over_stdio, report_of, run_code
from support.window import PACKAGE, Window, missing_for_windows

CLIENTS, CALLS_EACH = 8, 250
COUNTING = "scene = bpy.context.scene; scene['calls'] = scene.get('calls', 0) + 1; result = [{!r}, scene['calls']]"


async def time_calls(name, connection):
    async with connection as client:
        listed = (await client.list_tools()).model_dump_json(by_alias=True, exclude_none=True)
        medians = []
        for tool, arguments in (
            ("get_object", {"object_name": "Cube"}),
            ("execute_code", {"code": "result = len(bpy.data.objects)"}),
        ):
            times = []
            for _ in range(200):
                started = time.perf_counter()
                assert (await report_of(client, tool, **arguments))["status"] == "ok"
                times.append((time.perf_counter() - started) * 1000)
            medians.append(f"{tool} {statistics.median(times):.1f} ms")
    print(f"{name}: {', '.join(medians)}; the list has {len(listed):,} bytes", flush=True)


async def crowd(url, process, rounds=2):
    transports = (over_http, lambda url: over_http(url, mode="legacy"), over_sse)

    async def work(number):
        async with transports[number % 3](url) as client:
            return [(await run_code(client, COUNTING.format(f"{number}/{n}")))["result"] for n in range(CALLS_EACH)]

    for done in range(rounds):
        started, total = time.perf_counter(), CLIENTS * CALLS_EACH
        answers = await asyncio.gather(*map(work, range(CLIENTS)))
        assert all(mark == f"{c}/{n}" for c, own in enumerate(answers) for n, (mark, _) in enumerate(own))
        assert sorted(count - done * total for own in answers for _, count in own) == list(range(1, total + 1))
        memory = sum(p.memory_info().rss for p in psutil.Process(process.pid).children(recursive=True)) / 1e6
        print(
            f"{total:,} changing calls, each run once: {time.perf_counter() - started:.0f} s, then {memory:.1f} MB",
            flush=True,
        )


async def main(folder):
    await time_calls("Headless, stdio", over_stdio("--headless"))
    with Headless() as blender:
        await time_calls("Headless, HTTP", over_http(blender.url))
        await time_calls("Headless, HTTP with a session", over_http(blender.url, mode="legacy"))
        await crowd(blender.url, blender.process)
    if missing := missing_for_windows():
        sys.exit(missing)
    with Window(folder, AXIOM_HOME=str(folder), AXIOM_MCP_TOKEN=TOKEN) as window:
        url = window.get(f"sys.modules['{PACKAGE}'].start_server(0)")["url"]
        await time_calls("Window, stdio", over_stdio())
        await time_calls("Window, HTTP", over_http(url))
        await crowd(url, window.process, rounds=int("--crowd-window" in sys.argv) * 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        asyncio.run(main(Path(home)))
