"""A real model's first request through a real Ollama, with and without the server reading ahead.

uv run -p 3.13 python benchmarks/local_model.py [MODEL]

It agrees to the downloads, which are 3.4 GB, and keeps them in Axiom's folder. No other Ollama may be running.
"""

import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import bpy
from axiom.axiom_addon.session import headless
from axiom.axiom_addon.worker_link.connection import worker
from axiom.core.services import Services
from axiom.core.wire import ModelChoice
from support.conversation import Chat

MODEL = sys.argv[1] if sys.argv[1:] else "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"


def first_request(*, reads_ahead: bool) -> None:
    worker.close_and_wait()  # Ollama ends with it, and forgets what it has read.
    bpy.ops.wm.read_factory_settings()
    chat, started = Chat("ollama", "", MODEL), time.monotonic()
    if reads_ahead:
        choice = vars(ModelChoice.of(chat.settings, online=True))
        task = worker.ask_later(Services.preload_model, choice=choice, instructions={}, history=[])
        while not task.is_done():
            worker.poll(0.1)
        print(f"Reading ahead takes {time.monotonic() - started:.0f} s")
    started = time.monotonic()
    chat.start("Add a red sphere at 0, 3, 0")
    chat.tick_until(lambda: chat.of_type("step") or not chat.session.request, 900)
    print(f"From Send to the first step: {time.monotonic() - started:.0f} s")
    done = chat.finish()
    calls = [(call["name"], call["is_native"]) for message in chat.session.history for call in message["calls"]]
    spheres = [tuple(item.location) for item in bpy.data.objects if item.name not in ("Cube", "Camera", "Light")]
    print(f"    {done['status']}; calls, and whether each is native: {calls}; new objects at {spheres}")
    print(f"    The first reply read {chat.of_type('usage')[0]['request']['input_tokens']:,} tokens: {chat.text()!r}")


if __name__ == "__main__":
    preparing = Chat("ollama", "", MODEL)
    preparing.session.try_model(preparing.settings, online=True)
    print(preparing.finish(answer=True)["message"], preparing.text("notice"))
    first_request(reads_ahead=False)
    first_request(reads_ahead=True)
    headless.exit_process(0)
