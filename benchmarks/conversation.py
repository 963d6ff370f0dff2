"""The bytes and tokens that a fixed conversation of ten requests sends to a scripted model.

uv run -p 3.13 python benchmarks/conversation.py

To measure an earlier version, copy this file into its checkout.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))

import bpy
from axiom.agent import tokens
from support.conversation import chat_with
from support.model_server import ModelServer, Reply, calling

# What one picture of 512 pixels a side costs with Claude. Other vendors are near it.
PICTURE_TOKENS = 350
LOOK, SHOT = calling("look"), calling("look", view="CAMERA")
PIPS = """\
for x, y in ((-0.5, -0.5), (0, 0), (0.5, 0.5)):
    tools.create_object("CYLINDER", name="Pip", radius=0.15, height=0.02, location=(x, y, 1.01), color="white")
"""


def batch(tool, **args):
    return calling("run_batch", steps=[{"tool": tool, "args": args}])


# Each request with the model's calls. Five of the ten end with a look.
REQUESTS = {
    "Make the cube a red dice": [
        calling("set_color", object_name="Cube", color="red"),
        calling("execute_code", code=PIPS),
        LOOK,
    ],
    "Round its edges": [batch("add_modifier", object_name="Cube", type="BEVEL")],
    "Put a green felt table under it": [
        calling("create_object", type="CUBE", name="Table", dimensions=[9, 9, 1], location=[0, 0, -1.5], color="green"),
        SHOT,
    ],
    "How big is the table?": [calling("measure", object_names=["Table"])],
    "Add a blue ball beside the dice": [
        calling("create_object", type="SPHERE", name="Ball", location=[3, 0, 0], color="blue"),
        LOOK,
    ],
    "Move it to the other side": [calling("transform_object", object_name="Ball", location=[-3, 0, 0])],
    "Make the ball shiny metal": [batch("set_material", object_name="Ball", metallic=1, roughness=0.1), SHOT],
    "The light is too weak": [batch("set_property", object_name="Light", property="energy", value=2000)],
    "Delete the ball": [calling("delete_objects", object_names=["Ball"])],
    "Show me how it looks now": [SHOT],
}


def size_of(request):
    return len(json.dumps(request, separators=(",", ":"), ensure_ascii=False).encode())


def tokens_of(request, seen):
    text = json.dumps(request["tools"], separators=(",", ":")) + "".join(seen.texts + seen.results)
    calls = [call for message in request["messages"] for call in message.get("tool_calls", ())]
    return tokens.count(text + json.dumps(calls)) + PICTURE_TOKENS * len(seen.pictures)


def new_chat(server):
    bpy.ops.wm.read_factory_settings()
    # No window is so small that the conversation is shortened.
    return chat_with(server, "ollama", context_tokens=131_072)


def main():
    with ModelServer() as server:
        server.parameters, server.script = 4 * 10**9, [calling("get_api_doc", symbol="bpy.types.Object"), Reply("So.")]
        chat = new_chat(server)
        while "building" in str(chat.ask("Hello")) + server.seen[-1].results[-1]:  # Until the docs are ready.
            server.script = [calling("get_api_doc", symbol="bpy.types.Object"), Reply("So.")]
        server.requests, server.seen, chat = [], [], new_chat(server)
        for words, calls in REQUESTS.items():
            server.script = [*calls, *[Reply("That is done.")] * 3]
            done = chat.ask(words)
            assert (done["status"], {step["status"] for step in chat.of_type("step")}) == ("ok", {"ok"}), chat.events
        sizes, counts = list(map(size_of, server.requests)), list(map(tokens_of, server.requests, server.seen))
        pictures = {picture for seen in server.seen for picture in seen.pictures}
        print(f"The first request: {sizes[0]:,} bytes, {counts[0]:,} tokens")
        print(f"All {len(sizes)} replies: {sum(sizes):,} bytes, {sum(counts):,} tokens")
        print(f"The largest look: {max(map(len, pictures)):,} bytes in base64")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["AXIOM_HOME"] = home
        main()
    sys.stdout.flush()
    os._exit(0)  # The bpy module can hang at an ordinary exit.
