import json

from .base import INPUT_TOKENS, OUTPUT_TOKENS, Seen, Vendor, pieces, require


class Ollama(Vendor):
    path = ""
    content_type = "application/x-ndjson"
    # The first and third are from Ollama's cloud, or from a proxy in front of a server.
    errors = {
        "bad key": (401, "", "unauthorized"),
        "retired": (404, "", "model 'scripted' not found"),
        "rate limit": (429, "", "too many requests"),
        "overload": (503, "", "server busy, please try again"),
        "overflow": (400, "", "the input length exceeds the context length"),
    }

    def __init__(self):
        super().__init__()
        # The settings of each time that the model was loaded.
        self.loads = []

    def load(self, body):
        """Loads the model again if its settings differ. Returns whether the request asks for nothing more."""
        settings = (body.get("options", {}).get("num_ctx"), body.get("shift", True))
        self.loads += [settings] if self.loads[-1:] != [settings] else []
        return not body.get("messages")

    def listing(self, names):
        return {"models": [{"name": name} for name in names]}

    def error_body(self, status, code, message):
        return {"error": message}

    def error_line(self):
        return json.dumps({"error": "the runner stopped with an internal error"}) + "\n"

    def read(self, body):
        seen, waiting = Seen(tools=[tool["function"]["name"] for tool in body.get("tools", ())]), []
        for message in body["messages"]:
            if message["role"] == "tool":
                require(waiting and message["tool_name"] == waiting.pop(0), "A result must answer a call.")
            else:
                require(not waiting, "Every call needs a result.")
            (seen.results if message["role"] == "tool" else seen.texts).append(message["content"])
            seen.pictures += message.get("images", ())
            for call in message.get("tool_calls", ()):
                waiting.append(call["function"]["name"])
                require(isinstance(call["function"]["arguments"], dict), "Arguments must be an object.")
        require(not waiting, "Every call needs a result.")
        seen.length_limit = body["options"].get("num_predict")
        seen.thinking = "default" if body.get("think", True) else "none"
        return seen

    def lines(self, reply, body):
        def line(message, **more):
            return (
                json.dumps({"message": {"role": "assistant", "content": "", **message}, "done": False, **more}) + "\n"
            )

        yield from (line({"thinking": piece}) for piece in pieces(reply.reasoning))
        yield from (line({"content": piece}) for piece in pieces(reply.text))
        yield from (line({"tool_calls": [{"function": {"name": n, "arguments": a}}]}) for n, a in reply.calls)
        if reply.dropped_call and body.get("logprobs"):
            yield from (line({}, logprobs=[{"bytes": list(piece.encode())}]) for piece in pieces(reply.dropped_call))
        if reply.ending == "malformed":
            yield json.dumps({"error": "XML syntax error on line 3: element <function> closed by </parameter>"}) + "\n"
        if reply.ending in ("stop", "length"):
            yield line(
                {}, done=True, done_reason=reply.ending, prompt_eval_count=INPUT_TOKENS, eval_count=OUTPUT_TOKENS
            )
