import itertools
import json
import re

from .base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    WINDOW,
    Rejection,
    Seen,
    Vendor,
    as_text,
    check_schema,
    data,
    new_id,
    picture_at,
    pieces,
    require,
)

OPENAI_ERRORS = {
    "bad key": (401, "invalid_api_key", "Incorrect API key provided: {key}."),
    "no credit": (429, "insufficient_quota", "You exceeded your current quota, please check your plan."),
    "retired": (404, "model_not_found", "The model does not exist or you do not have access to it."),
    "rate limit": (429, "rate_limit_exceeded", "Rate limit reached. Add a payment method on the billing page."),
    "overload": (503, "server_error", "The engine is currently overloaded."),
    "overflow": (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
}


class Chat(Vendor):
    path = "/v1"
    key_variable = "AXIOM_COMPATIBLE_API_KEY"
    errors = OPENAI_ERRORS

    def listing(self, names):
        return {"object": "list", "data": [{"id": name, "object": "model", "max_model_len": WINDOW} for name in names]}

    def error_body(self, status, code, message):
        return {"error": {"message": message, "type": code, "code": code}}

    def error_line(self):
        return data(self.error_body(502, "server_error", "The upstream model failed."))

    def read(self, body):
        seen, waiting = Seen(tools=[tool["function"]["name"] for tool in body.get("tools", ())]), []
        for tool in body.get("tools", ()):
            check_schema(tool["function"]["parameters"])
        for message in body["messages"]:
            content = message.get("content") or ""
            if message["role"] == "tool":
                require(waiting and message["tool_call_id"] == waiting.pop(0), "A result must answer a call.")
                require(isinstance(content, str), "The content of a result must be a string.")
                seen.results.append(content)
                continue
            require(not waiting, "Every call needs a result.")
            for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                if part["type"] == "text":
                    seen.texts.append(part["text"])
                else:
                    require(message["role"] == "user", "Only a user may send this part.")
                    seen.pictures.append(picture_at(part["image_url"]["url"]))
            for call in message.get("tool_calls") or ():
                waiting.append(call["id"])
                require(len(call["id"]) <= 40, "The id is too long.")
                require(isinstance(json.loads(call["function"]["arguments"]), dict), "Arguments must be an object.")
            if message["role"] == "assistant":
                require(content or waiting, "A reply cannot be empty.")
                self.check_reply(message, self.issued.get(waiting[0]) if waiting else None)
        require(not waiting, "Every call needs a result.")
        seen.length_limit, seen.thinking = body.get("max_tokens"), self.thinking_of(body)
        return seen

    def thinking_of(self, body):
        return body.get("reasoning_effort", "default")

    def check_reply(self, message, issued):
        require(set(message) <= {"role", "content", "tool_calls", "reasoning_content"}, f"Extra members: {message}")

    def new_call_id(self):
        return new_id("call_")

    def reasoning_deltas(self, reasoning):
        return [{"reasoning_content": piece} for piece in pieces(reasoning)]

    def usage(self):
        details = {"cached_tokens": CACHED_TOKENS}
        return {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS, "prompt_tokens_details": details}

    def lines(self, reply, body):
        def chunk(delta=None, finish_reason=None, **more):
            choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
            head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
            return data({**head, "choices": choices, **more})

        yield chunk({"role": "assistant"})
        yield from map(chunk, self.reasoning_deltas(reply.reasoning))
        yield from (chunk({"content": piece}) for piece in pieces(reply.text))
        for index, (name, arguments) in enumerate(reply.calls):
            self.issued[call_id := self.new_call_id()] = reply.reasoning
            opening = {"index": index, "id": call_id, "type": "function", "function": {"name": name}}
            yield chunk({"tool_calls": [opening]})
            for piece in pieces(as_text(arguments), 40):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        endings = {"stop": "tool_calls" if reply.calls else "stop", "length": "length", "refusal": "content_filter"}
        if reply.ending == "malformed":  # As llama.cpp does.
            yield data({"error": {"code": 500, "message": "Failed to parse tool call arguments as JSON"}})
        if reply.ending in endings:
            yield chunk({}, endings[reply.ending])
            if reply.is_counted:
                yield chunk(usage=self.usage())
            yield "data: [DONE]\n\n"


class DeepSeek(Chat):
    path = "/deepseek"
    key_variable = "DEEPSEEK_API_KEY"
    errors = {
        "bad key": (401, "authentication_error", "Authentication Fails, Your api key: {key} is invalid"),
        "no credit": (402, "unknown_error", "Insufficient Balance"),
        "retired": (400, "invalid_request_error", "Model Not Exist"),
        "rate limit": (429, "", "You are sending requests too quickly."),
        "overload": (503, "", "The server is busy."),
        "overflow": (400, "invalid_request_error", "This model's maximum context length is 131072 tokens."),
    }

    def check_reply(self, message, issued):
        super().check_reply(message, issued)
        is_back = "reasoning_content" in message and issued in (None, message["reasoning_content"])
        require(is_back, "The `reasoning_content` in the thinking mode must be passed back to the API.")

    def thinking_of(self, body):
        require(body.get("reasoning_effort") != "none", "reasoning_effort: unknown variant `none`")
        return "none" if body.get("thinking") == {"type": "disabled"} else super().thinking_of(body)

    def usage(self):
        counts = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        return {**counts, "prompt_cache_hit_tokens": CACHED_TOKENS}


class OpenRouter(Chat):
    path = "/openrouter/api/v1"
    model = "anthropic/claude-scripted"
    key_variable = "OPENROUTER_API_KEY"
    cost = 0.25
    affordable_tokens = 10**6
    errors = {
        "bad key": (401, "", "User not found."),
        "no credit": (402, "", "This request requires more credits."),
        "retired": (400, "", "anthropic/claude-scripted is not a valid model ID"),
        "rate limit": (429, "", "Provider returned error"),
        "overload": (502, "", "Provider returned error"),
        "overflow": (400, "", "This endpoint's maximum context length is 131072 tokens."),
    }

    def listing(self, names):
        facts = {"context_length": WINDOW, "architecture": {"input_modalities": ["text", "image"]}}
        return {"data": [{"id": name, "supported_parameters": ["tools"], **facts} for name in names]}

    def error_body(self, status, code, message):
        return {"error": {"code": status, "message": message}}

    def read(self, body):
        if (wanted := body.get("max_tokens", 64_000)) > self.affordable_tokens:
            lack = f"You requested up to {wanted} tokens, but can only afford {self.affordable_tokens}."
            raise Rejection(f"This request requires more credits, or fewer max_tokens. {lack}", 402)
        return super().read(body)

    def thinking_of(self, body):
        return body.get("reasoning", {}).get("effort", "default")

    def details(self, reasoning):
        text = {"type": "reasoning.text", "index": 0, "text": reasoning, "signature": f"signed-{len(reasoning)}"}
        return [text, {"type": "reasoning.encrypted", "index": 1, "data": "opaque"}]

    def reasoning_deltas(self, reasoning):
        yield from (
            {"reasoning": piece, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": piece}]}
            for piece in pieces(reasoning)
        )
        if reasoning:
            yield {"reasoning_details": self.details(reasoning)[1:]}
            yield {"reasoning_details": [self.details(reasoning)[0] | {"text": ""}]}

    def check_reply(self, message, issued):
        require(not issued or message.get("reasoning_details") == self.details(issued), "Reasoning was not kept.")

    def usage(self):
        return {**super().usage(), "cost": self.cost}


class Mistral(Chat):
    path = "/mistral/v1"
    typed_model = "mistral/scripted"
    key_variable = "MISTRAL_API_KEY"

    def read(self, body):
        roles = itertools.pairwise(message["role"] for message in body["messages"])
        require(("tool", "user") not in roles, "Unexpected role 'user' after role 'tool'")
        return super().read(body)

    def new_call_id(self):
        return new_id("")[:9]

    def check_reply(self, message, issued):
        require(set(message) <= {"role", "content", "tool_calls"}, f"Extra members: {message}")
        for call in message.get("tool_calls") or ():
            require(re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), "An id must be nine letters or digits.")


class LmStudio(Chat):
    """It lists the context that a model was loaded with only in its own API."""

    window = 4_096
    is_loaded = True

    def listing(self, names):
        return {"object": "list", "data": [{"id": name, "owned_by": "organization_owner"} for name in names]}

    def own_listing(self):
        state = {"state": "loaded", "loaded_context_length": self.window} if self.is_loaded else {"state": "not-loaded"}
        return {"data": [{"id": self.model, "max_context_length": WINDOW, **state}]}

    def error_body(self, status, code, message):
        return {"error": message}

    def read(self, body):
        tokens = len(json.dumps(body)) // 3
        require(
            tokens < self.window,
            "The number of tokens to keep from the initial prompt is greater than the context length "
            f"(n_keep: {tokens}>= n_ctx: {self.window}). Try to load the model with a larger context length.",
        )
        return super().read(body)
