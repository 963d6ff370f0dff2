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

from support.model_server import MODEL, ModelServer, Reply
from support.window import PACKAGE, Window

REPEATS = 7
SDKS = ("openai", "anthropic", "litellm", "tiktoken", "httpx2", "docutils", "rank_bm25", "huggingface_hub", "keyring")
LONG_REPLY = Reply("A table stands on four legs, and two chairs face it. " * 100, seconds_per_piece=0.01)


def show(name: str, milliseconds: list[float]) -> None:
    figures = f"median {statistics.median(milliseconds):6.1f} ms, longest {max(milliseconds):6.1f} ms"
    print(f"{name:<44} {figures} ({len(milliseconds)} times)", flush=True)


def enable(window: Window) -> float:
    """With Axiom's modules forgotten, as at Blender's start."""
    return window.do(f"""
        import addon_utils, time
        addon_utils.disable('{PACKAGE}')
        for name in [name for name in sys.modules if name.startswith('{PACKAGE}')]:
            del sys.modules[name]
        started = time.perf_counter()
        addon_utils.enable('{PACKAGE}')
        result = (time.perf_counter() - started) * 1000
        ui = sys.modules['{PACKAGE}.axiom_addon.ui.chat']
    """)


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


def main(folder: Path) -> None:
    with ModelServer() as server, Window(folder, AXIOM_HOME=str(folder / "home")) as window:
        print(f"Blender {window.get('bpy.app.version_string')}, {os.cpu_count()} cores")
        show("Enabling the add-on", [enable(window) for _ in range(REPEATS)])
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
        print("SDKs imported into Blender:", window.get(f"[name for name in {SDKS} if name in sys.modules]") or "none")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
