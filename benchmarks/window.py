"""How responsive a real window stays. It needs what the window tests need.

uv run -p 3.11 python benchmarks/window.py
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import psutil
from support.fence import POSTS
from support.furniture import CHAIR
from support.model_server import MODEL, ModelServer, Reply, calling
from support.window import LOAD_UI, PACKAGE, Window

REPEATS, REDRAWS, IDLE_SECONDS = 7, 50, 30
SDKS = ("openai", "anthropic", "litellm", "tiktoken", "httpx2", "docutils", "rank_bm25", "huggingface_hub", "keyring")
COUNT_CALLS = f"sys.setprofile(lambda at, *_: '{PACKAGE}' in at.f_globals.get('__name__', '') and calls.append(1))"
LONG_REPLY = Reply("A table stands on four legs, and two chairs face it. " * 100, seconds_per_piece=0.01)


def show(name: str, milliseconds: list[float]) -> None:
    figures = f"median {statistics.median(milliseconds):6.1f} ms, longest {max(milliseconds):6.1f} ms"
    print(f"{name:<44} {figures} ({len(milliseconds)} times)", flush=True)


def enable(window: Window) -> float:
    """With Axiom's modules forgotten, as at Blender's start."""
    milliseconds = window.do(f"""
        import addon_utils, time
        addon_utils.disable('{PACKAGE}')
        for name in [name for name in sys.modules if name.startswith('{PACKAGE}')]:
            del sys.modules[name]
        started = time.perf_counter()
        addon_utils.enable('{PACKAGE}')
        result = (time.perf_counter() - started) * 1000
    """)
    window.do(LOAD_UI)
    return milliseconds


def time_ticks(window: Window) -> None:
    window.do("""
        ticks, plain_tick = [], ui.chat.tick
        def timed_tick():
            started = time.perf_counter()
            has_more = plain_tick()
            ticks.append((time.perf_counter() - started) * 1000)
            return has_more
        ui.chat.tick = timed_tick
    """)


def stream(window: Window, server: ModelServer) -> list[float]:
    server.script = [LONG_REPLY]
    window.do("ticks.clear(); ui.chat.draft = 'describe a table'; ui.chat.send()")
    while window.get("ui.chat.is_busy or bool(ui.chat.docs_progress)"):
        time.sleep(0.5)
    assert window.entries() == [["reply", LONG_REPLY.text]]
    return window.get("ticks")


def stop(window: Window, server: ModelServer) -> float:
    """Until the model's server sees the connection close. The panel is free before that."""
    server.script = [Reply("Let me see", ending="hang")]
    server.client_left.clear()
    window.do("ui.chat.draft = 'add a cone'; ui.chat.send()")
    window.wait_for("ui.chat.exchanges[-1].entries")
    window.do("stopped_at = time.time(); bpy.ops.axiom.stop(); assert not ui.chat.is_busy")
    assert server.client_left.wait(30)
    return (server.client_left_at - window.get("stopped_at")) * 1000


def delays(window: Window, server: ModelServer) -> tuple[float, float]:
    """From Send until the server has the request, and from the server's writing a token until the panel has it."""
    server.script = [Reply("Hello.", ending="hang", seconds_per_piece=0.1)]
    window.do("""
        def on_event(event):
            global shown_at
            shown_at = time.time() if event['type'] == 'text' else shown_at
            ui.chat._on_event(event)
        shown_at, ui.chat.session.emit, ui.chat.draft = 0, on_event, 'bevel the cube and make it look like old brass'
        sent_at = time.time()
        ui.chat.send()
    """)
    window.wait_for("shown_at")
    sent_at, shown_at = window.do("ui.chat.start_afresh(); result = sent_at, shown_at")
    return (server.request_at - sent_at) * 1000, (shown_at - server.text_at) * 1000


def redraws(window: Window, server: ModelServer) -> tuple[list[float], list[float]]:
    """With 1,000 messages: the time in Axiom's panels, and Blender's in painting them."""
    reply = "I built a **fence**:\n\n" + "- Its posts stand a metre apart, on the ground beside the cube.\n" * 6
    server.script = [calling("execute_code", code=POSTS), Reply(reply)]
    window.do("ui.chat.start_afresh(); ui.chat.draft = 'build a fence'; ui.chat.send()")
    window.wait_for("not ui.chat.is_busy")
    window.do("""
        import copy
        ui.chat.exchanges.extend(copy.deepcopy(ui.chat.exchanges[0]) for _ in range(499))
        spent = []
        def timed(draw):
            def timed_draw(self, context):
                started = time.perf_counter()
                draw(self, context)
                spent.append((time.perf_counter() - started) * 1000)
            return timed_draw
        for panel in (bpy.types.AXIOM_PT_chat, bpy.types.AXIOM_PT_earlier):
            panel.draw = timed(getattr(panel.draw, 'plain', panel.draw))
        screen_window = bpy.data.window_managers[0].windows[0]
        area = next(area for area in screen_window.screen.areas if area.type == 'VIEW_3D')
    """)
    layouts, paintings = [], []
    for _ in range(REDRAWS):
        window.do("spent.clear(); ui.redraw()")
        window.wait_for("len(spent) >= 2")
        layouts.append(window.get("sum(spent[:2])"))
        paintings.append(
            window.do("""
            with bpy.context.temp_override(window=screen_window, area=area, region=ui.sidebars()[0]):
                started = time.perf_counter()
                bpy.ops.wm.redraw_timer(type='DRAW', iterations=1)
                result = (time.perf_counter() - started) * 1000
        """)
        )
    return layouts, paintings


def build_redraws(window: Window) -> None:
    """The main panel with 100 builds in the file, and with the same objects made permanent."""

    def measure(name: str) -> None:
        times = []
        for _ in range(REDRAWS):
            window.do("spent.clear(); ui.redraw()")
            window.wait_for("spent")
            times.append(window.get("spent[0]"))
        # The times are too close for the clock to tell them apart, so the profiler's events are counted too.
        window.do(f"calls = []; spent.clear(); ui.redraw(); {COUNT_CALLS}")
        window.wait_for("spent")
        calls = window.do("sys.setprofile(None); result = len(calls) // len(spent)")
        show(f"Redraw, {name} ({calls} events)", times)

    window.do("ui.chat.start_afresh(); bpy.ops.wm.read_homefile(load_ui=False)")
    window.do(f"ui.chat.run_step('A chair', 'execute_code', {{'code': {CHAIR!r}}})")
    window.wait_for("not ui.chat.is_busy")
    window.do("""
        from support.furniture import CHAIR_PARTS, select
        ui.chat.start_afresh()
        select(*CHAIR_PARTS)
        for _ in range(99):
            bpy.ops.object.duplicate()
        select('Cube')
    """)
    measure("no build selected")
    window.do("select('Seat'); bpy.data.objects['Seat'].location.x += 1")
    measure("a build selected")
    window.do("""
        for item in bpy.data.objects:
            item.pop('axiom_build', None)
        bpy.data.batch_remove(list(bpy.data.texts))
        select('Cube')
    """)
    measure("no build in the file")


def idle(window: Window) -> str:
    """Blender's own use of the processor drowns a small share, so inside it the calls into Axiom are counted."""
    time.sleep(3)
    worker = psutil.Process(
        window.get(f"sys.modules['{PACKAGE}.axiom_addon.worker_link.connection'].worker.process.pid")
    )
    window.do(f"""
        spent.clear()
        calls = []
        {COUNT_CALLS}
    """)
    before = sum(worker.cpu_times()[:2])
    time.sleep(IDLE_SECONDS)
    share = (sum(worker.cpu_times()[:2]) - before) / IDLE_SECONDS
    drawings, calls = window.do("sys.setprofile(None); result = len(spent), len(calls)")
    return f"{drawings} redraws, {calls} calls into Axiom's code, and the worker uses {share:.2%} of a core"


def main(folder: Path) -> None:
    with ModelServer() as server, Window(folder) as window:
        print(f"Blender {window.get('bpy.app.version_string')}, {os.cpu_count()} cores")
        show("Enabling the add-on", [enable(window) for _ in range(REPEATS)])
        window.do("import gc; gc.collect()")  # The forgotten modules would otherwise be collected during a tick.
        window.choose_model("compatible", MODEL, server.address_for("compatible"))
        time_ticks(window)
        show("Tick, first reply, while the docs are built", stream(window, server))
        show("Tick, later replies", stream(window, server))
        show("Stop", [stop(window, server) for _ in range(REPEATS)])
        for provider in ("ollama", "compatible", "openai", "anthropic", "google"):
            window.choose_model(provider, server.vendors[provider].model, server.address_for(provider))
            (first, _), *warm = [delays(window, server) for _ in range(REPEATS + 1)]
            show(f"{provider}: first Send to request", [first])
            show(f"{provider}: Send to request", [sending for sending, _ in warm])
            show(f"{provider}: token to panel", [showing for _, showing in warm])
        layouts, paintings = redraws(window, server)
        show("Redraw, 1,000 messages: Axiom's panels", layouts)
        show("Redraw, 1,000 messages: Blender's painting", paintings)
        build_redraws(window)
        print(f"Idle for {IDLE_SECONDS} s:", idle(window))
        print("SDKs imported into Blender:", window.get(f"[name for name in {SDKS} if name in sys.modules]") or "none")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
