"""Opt-in, and it costs a few cents. With the keys in their usual variables:

AXIOM_LIVE_MODELS="anthropic=NAME,openai=NAME" uv run -p 3.13 pytest -m live
"""

import os

import bpy
import pytest
from support.conversation import Chat

CHOSEN = [entry.strip().split("=", 1) for entry in os.environ.get("AXIOM_LIVE_MODELS", "").split(",") if entry]
# Read now, since the other tests' isolation takes these away.
KEYS = {name: value for name, value in os.environ.items() if name.endswith("_API_KEY")}

pytestmark = [pytest.mark.live, pytest.mark.skipif(not CHOSEN, reason="AXIOM_LIVE_MODELS names no hosted model")]


def test_each_model_works_and_takes_over_from_the_one_before(scene, built_docs, new_worker, monkeypatch, reference):
    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    chat = Chat("", "", spending_limit_usd=1)
    for number, (provider, model) in enumerate(CHOSEN):
        chat.settings.provider, chat.settings.models[provider] = provider, model
        prompt = (
            f"Add a cone named Cone{number} at x = {number + 3}, coloured like the picture (or red). Then measure it."
        )
        done = chat.ask(prompt, pictures=[reference])
        assert done["status"] == "ok", (provider, done)
        assert bpy.data.objects[f"Cone{number}"].location.x == pytest.approx(number + 3)
        assert done["usage"]["output_tokens"]
