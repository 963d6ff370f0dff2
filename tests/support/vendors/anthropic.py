import hashlib
import json
import re

from .base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    WINDOW,
    Seen,
    Vendor,
    as_text,
    check_schema,
    event,
    new_id,
    picture_in,
    pieces,
    require,
)


def signature(body, position, thinking):
    """A thinking block's signature, which covers the system prompt, the tools and all earlier messages."""
    signed = [body["system"], body.get("tools"), body["messages"][:position], thinking]
    return hashlib.sha256(json.dumps(signed, sort_keys=True).encode()).hexdigest()


class Anthropic(Vendor):
    path = "/anthropic"
    model = "claude-scripted"
    key_variable = "ANTHROPIC_API_KEY"
    thinks_adaptively = True
    errors = {
        "bad key": (401, "authentication_error", "invalid x-api-key"),
        "no credit": (400, "invalid_request_error", "Your credit balance is too low to access the API."),
        "retired": (404, "not_found_error", "model: claude-scripted"),
        "rate limit": (429, "rate_limit_error", "This request would exceed your organization's rate limit."),
        "overload": (529, "overloaded_error", "Overloaded"),
        "overflow": (400, "invalid_request_error", "prompt is too long: 200001 tokens > 131072 maximum"),
    }

    def listing(self, names):
        thinking = {"supported": True, "types": {"adaptive": {"supported": self.thinks_adaptively}}}
        facts = {"max_input_tokens": WINDOW, "max_tokens": 8192, "capabilities": {"thinking": thinking}}
        return {"data": [{"id": name, "type": "model", **facts} for name in names], "has_more": False}

    def error_body(self, status, code, message):
        return {"type": "error", "error": {"type": code, "message": message}}

    def error_line(self):
        return event("error", error={"type": "overloaded_error", "message": "Overloaded"})

    def read(self, body):
        require(0 < body["max_tokens"] <= 8192 and "temperature" not in body, "max_tokens or temperature is wrong")
        seen, waiting, ids = Seen(texts=[body["system"]]), [], set()
        for tool in body.get("tools", ()):
            check_schema(tool["input_schema"])
            seen.tools.append(tool["name"])
        for position, message in enumerate(body["messages"]):
            blocks = message["content"]
            require(blocks and message["role"] == ("user", "assistant")[position % 2], "Roles must alternate.")
            answered = [block.get("tool_use_id") for block in blocks[: len(waiting)]]
            require(answered == waiting, "Each call needs its result at the start of the next message.")
            require(sum(block["type"] == "tool_result" for block in blocks) == len(waiting), "Unexpected result.")
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for call_id in waiting:
                require(re.fullmatch(r"[\w-]+", call_id, re.ASCII) and call_id not in ids, "Bad id.")
                require(not self.issued.get(call_id) or blocks[0]["type"] == "thinking", "Its first block is missing.")
                ids.add(call_id)
            for block in blocks:
                if block["type"] == "thinking":
                    is_signed = block["signature"] == signature(body, position, block["thinking"])
                    require(is_signed, "Invalid `signature` in `thinking` block")
                self.read_block(block, seen.texts, seen)
        require(not waiting, "Each call needs its result at the start of the next message.")
        self.check_thinking(body)
        seen.length_limit = body["max_tokens"]
        thinks = body.get("thinking", {}).get("type") in ("adaptive", "enabled")
        seen.thinking = body.get("output_config", {}).get("effort", "default") if thinks else "none"
        return seen

    def check_thinking(self, body):
        kind = body.get("thinking", {}).get("type")
        require(kind in (None, "disabled", "adaptive" if self.thinks_adaptively else "enabled"), "Wrong type.")
        messages = body["messages"]
        start = max(
            p for p, m in enumerate(messages) if m["role"] == "user" and m["content"][0]["type"] != "tool_result"
        )
        if kind == "enabled" and messages[start + 1 :]:
            require(messages[start + 1]["content"][0]["type"] == "thinking", "The turn must begin otherwise.")

    def read_block(self, block, texts, seen):
        if block["type"] == "text":
            require(block["text"].strip(), "Text blocks must not be blank.")
            texts.append(block["text"])
        elif block["type"] == "image":
            seen.pictures.append(picture_in(block["source"]["media_type"], block["source"]["data"]))
        elif block["type"] == "tool_use":
            require(isinstance(block["input"], dict), "Input must be an object.")
        elif block["type"] == "tool_result":
            content = block["content"]
            for inner in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                self.read_block(inner, seen.results, seen)

    def lines(self, reply, body):
        blocks = []
        reasoning = reply.reasoning if body.get("thinking", {}).get("type") in ("adaptive", "enabled") else ""
        if reasoning:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(reasoning)]
            signed = {"type": "signature_delta", "signature": signature(body, len(body["messages"]), reasoning)}
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signed]))
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in pieces(reply.text)]))
        for name, arguments in reply.calls:
            self.issued[call_id := new_id("toolu_")] = reasoning
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in pieces(as_text(arguments or ""), 40)]
            blocks.append(({"type": "tool_use", "id": call_id, "name": name, "input": {}}, deltas))
        usage = {
            "input_tokens": INPUT_TOKENS - CACHED_TOKENS,
            "cache_read_input_tokens": CACHED_TOKENS,
            "output_tokens": 1,
        }
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        yield event("message_start", message={**message, "usage": usage})
        yield event("ping")
        for index, (block, deltas) in enumerate(blocks):
            yield event("content_block_start", index=index, content_block=block)
            yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
            yield event("content_block_stop", index=index)
        endings = {
            "stop": "tool_use" if reply.calls else "end_turn",
            "length": "max_tokens",
            "refusal": "refusal",
            "pause": "pause_turn",
        }
        if reply.ending in endings:
            yield event(
                "message_delta", delta={"stop_reason": endings[reply.ending]}, usage={"output_tokens": OUTPUT_TOKENS}
            )
            yield event("message_stop")
