"""A scripted model that speaks Chat Completions and Ollama's API, and refuses what real servers refuse."""

import json
import select
import time
import uuid
from dataclasses import dataclass, field

from .network import LoopbackServer

MODEL = "scripted"


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments), where the arguments may be raw text
    reasoning: str = ""
    # "stop", "length", "cut" (the connection drops) or "hang" (silence until the client leaves)
    ending: str = "stop"
    seconds_per_piece: float = 0


@dataclass
class Refusal:
    status: int
    body: str
    content_type: str = "application/json"


def calling(tool, **arguments):
    return Reply(calls=[(tool, arguments)])


def pieces(text, size=7):
    return [text[start : start + size] for start in range(0, len(text), size)]


class ModelServer(LoopbackServer):
    def __init__(self):
        self.script = []
        self.requests = []
        self.headers = []
        self.models = [MODEL]
        self.supports_tools = True

    def address_for(self, provider):
        return self.address if provider == "ollama" else f"{self.address}/v1"

    def flags(self, provider="compatible"):
        return ["--provider", provider, "--model", MODEL, "--base-url", self.address_for(provider)]

    def last_report(self):
        return json.loads(self.requests[-1]["messages"][-1]["content"])

    def handle(self, exchange):
        def respond(content, status=200):
            exchange.respond(status, json.dumps(content).encode())

        def refuse(status, message):
            respond({"error": message if is_ollama else {"message": message}}, status)

        is_ollama = exchange.path.startswith("/api/")
        body = json.loads(exchange.body or "{}")
        self.headers.append(dict(exchange.headers))
        if exchange.path == "/v1/models":
            return respond({"object": "list", "data": [{"id": name, "object": "model"} for name in self.models]})
        if exchange.path == "/api/tags":
            return respond({"models": [{"name": name} for name in self.models]})
        if exchange.path == "/api/version":
            return respond({"version": "0.24.0"})
        if body.get("model") not in self.models:
            return refuse(404, f"model '{body.get('model')}' not found")
        if exchange.path == "/api/show":
            capabilities = ["completion", "tools"] if self.supports_tools else ["completion"]
            return respond({"capabilities": capabilities, "model_info": {"llama.context_length": 131072}})
        if body.get("tools") and not self.supports_tools:
            return refuse(400, f"{MODEL} does not support tools")
        if problem := history_problem(body["messages"]):
            return refuse(400, problem)
        self.requests.append(body)
        reply = self.script.pop(0) if self.script else Refusal(400, '{"error": "the script has ended"}')
        if isinstance(reply, Refusal):
            return exchange.respond(reply.status, reply.body.encode(), reply.content_type)
        exchange.begin(200, "application/x-ndjson" if is_ollama else "text/event-stream")
        for line in (ollama_lines if is_ollama else completion_lines)(reply):
            exchange.wfile.write(line.encode())
            time.sleep(reply.seconds_per_piece)
        while reply.ending == "hang" and not self.closing.is_set():
            if select.select([exchange.connection], [], [], 0.02)[0]:
                raise ConnectionError
        return None


def history_problem(messages):
    waiting = []
    for message in messages:
        if message["role"] == "tool":
            if not waiting or message.get("tool_call_id") != waiting.pop(0):
                return "a tool message must answer a preceding call"
        elif waiting:
            return "every call needs a result"
        for call in message.get("tool_calls", ()):
            waiting.append(call.get("id"))
            arguments = call["function"]["arguments"]
            if not isinstance(json.loads(arguments) if "id" in call else arguments, dict):
                return "arguments must be an object"
    return "every call needs a result" if waiting else None


def completion_lines(reply):
    def chunk(delta, finish_reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        content = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": MODEL, "choices": [choice]}
        return f"data: {json.dumps(content)}\n\n"

    yield chunk({"role": "assistant"})
    yield from (chunk({"reasoning_content": piece}) for piece in pieces(reply.reasoning))
    yield from (chunk({"content": piece}) for piece in pieces(reply.text))
    for index, (name, arguments) in enumerate(reply.calls):
        opening = {"index": index, "id": uuid.uuid4().hex, "type": "function", "function": {"name": name}}
        yield chunk({"tool_calls": [opening]})
        for piece in pieces(arguments if isinstance(arguments, str) else json.dumps(arguments), 40):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    if reply.ending in ("stop", "length"):
        yield chunk({}, "tool_calls" if reply.calls and reply.ending == "stop" else reply.ending)
        yield "data: [DONE]\n\n"


def ollama_lines(reply):
    def line(message, **more):
        return json.dumps({"message": {"role": "assistant", "content": "", **message}, "done": False, **more}) + "\n"

    yield from (line({"thinking": piece}) for piece in pieces(reply.reasoning))
    yield from (line({"content": piece}) for piece in pieces(reply.text))
    yield from (line({"tool_calls": [{"function": {"name": n, "arguments": a}}]}) for n, a in reply.calls)
    if reply.ending in ("stop", "length"):
        yield line({}, done=True, done_reason=reply.ending)
