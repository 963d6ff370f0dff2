import base64
import json
import re

from .base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    WINDOW,
    Seen,
    Vendor,
    check_schema,
    data,
    new_id,
    picture_in,
    pieces,
    require,
)

# Google's documented stand-in, for calls that another model made.
PLACEHOLDER = base64.b64encode(b"skip_thought_signature_validator").decode()


def member(content, snake_case):
    """A field of a request. The API accepts its name in snake case or in camel case."""
    return content.get(snake_case) or content.get(re.sub("_(.)", lambda found: found[1].upper(), snake_case))


class Gemini(Vendor):
    path = "/google/v1beta"
    model = "gemini-3-scripted"
    key_variable = "GEMINI_API_KEY"
    errors = {
        "bad key": (400, "INVALID_ARGUMENT", "API key not valid. Please pass a valid API key."),
        "no credit": (429, "RESOURCE_EXHAUSTED", "Quota exceeded for metric: requests, limit: 0. Please retry in 20s."),
        "retired": (404, "NOT_FOUND", "models/x is not found for API version v1beta, or is not supported for it."),
        "rate limit": (429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, check your billing. limit: 10"),
        "overload": (503, "UNAVAILABLE", "The model is overloaded."),
        "overflow": (
            400,
            "INVALID_ARGUMENT",
            "The input token count (200001) exceeds the maximum number of tokens allowed (131072).",
        ),
    }

    def model_of(self, path, body):
        return re.search("/models/(.*):streamGenerateContent", path)[1]

    def key_of(self, headers):
        return headers.get("x-goog-api-key", "")

    def listing(self, names):
        facts = {"inputTokenLimit": WINDOW, "thinking": True, "supportedGenerationMethods": ["generateContent"]}
        embedder = {"name": "models/embedder", "supportedGenerationMethods": ["embedContent"]}
        return {"models": [*({"name": f"models/{name}", **facts} for name in names), embedder]}

    def error_body(self, status, code, message):
        return {"error": {"code": status, "message": message, "status": code}}

    def error_line(self):
        return data(self.error_body(503, "UNAVAILABLE", "The model is overloaded."))

    def read(self, body):
        seen, waiting = Seen(texts=[part["text"] for part in member(body, "system_instruction")["parts"]]), []
        for tool in [tool for group in body.get("tools", ()) for tool in member(group, "function_declarations")]:
            check_schema(tool.get("parameters") or member(tool, "parameters_json_schema"), allows_open_objects=False)
            seen.tools.append(tool["name"])
        is_unsigned = False
        for content in body["contents"]:
            parts = content["parts"]
            results = [result for part in parts if (result := member(part, "function_response"))]
            require([result["name"] for result in results] == waiting, "Each call needs one response in the next turn.")
            seen.results += [json.dumps(result["response"]) for result in results]
            seen.texts += [part["text"] for part in parts if "text" in part and not part.get("thought")]
            seen.pictures += [
                picture_in(member(blob, "mime_type"), blob["data"])
                for part in parts
                if (blob := member(part, "inline_data"))
            ]
            calls = [part for part in parts if member(part, "function_call")]
            waiting = [member(part, "function_call")["name"] for part in calls]
            given = calls and member(calls[0], "thought_signature")
            require(not given or given == PLACEHOLDER or given in self.issued, "Corrupted thought signature.")
            # Only the turn since the user last spoke is checked.
            is_unsigned = (is_unsigned and not (content["role"] == "user" and not results)) or (calls and not given)
        require(not is_unsigned, "Function call is missing a thought_signature.")
        require(not waiting, "Each call needs one response in the next turn.")
        settings = body.get("generationConfig", {})
        seen.length_limit = member(settings, "max_output_tokens")
        seen.thinking = settings.get("thinkingConfig", {}).get("thinkingLevel", "default")
        return seen

    def lines(self, reply, body):
        def chunk(*parts, usage=None, **more):
            candidate = {"content": {"role": "model", "parts": list(parts)}, "index": 0, **more}
            return data({"candidates": [candidate], **({"usageMetadata": usage} if usage else {})})

        if body.get("generationConfig", {}).get("thinkingConfig", {}).get("includeThoughts"):
            yield from (chunk({"text": piece, "thought": True}) for piece in pieces(reply.reasoning))
        yield from (chunk({"text": piece}) for piece in pieces(reply.text))
        for index, (name, arguments) in enumerate(reply.calls):
            self.issued[signature := base64.b64encode(new_id("").encode() * 4).decode()] = name
            yield chunk(
                {
                    "functionCall": {"name": name, "args": arguments},
                    **({} if index else {"thoughtSignature": signature}),
                }
            )
        endings = {"stop": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY", "malformed": "MALFORMED_FUNCTION_CALL"}
        usage = {
            "promptTokenCount": INPUT_TOKENS,
            "cachedContentTokenCount": CACHED_TOKENS,
            "candidatesTokenCount": OUTPUT_TOKENS - 20,
            "thoughtsTokenCount": 20,
            "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        if reply.ending in endings:
            yield chunk({"text": ""}, finishReason=endings[reply.ending], usage=usage)
