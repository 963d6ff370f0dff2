"""OpenAI's Responses format, used because OpenAI's Chat Completions refuses tools together with reasoning."""

import json

from ..core.report import Json
from ..core.usage import Usage
from . import faults
from .diagnosis import diagnose
from .messages import Message, ToolCall, function_tools
from .openai_sdk import OpenAiSdkModel
from .served import Option, StreamedReply


class ResponsesModel(OpenAiSdkModel):
    def _options(self, messages: list[Message]) -> list[Option]:
        options: list[Option] = [[{"prompt_cache_key": "axiom"}], [{"max_output_tokens": self.reply_tokens}]]
        if self.facts.reasons is not False:
            # Several GPT-5 models do not reason unless they are asked to, and others cannot do without.
            effort = self.endpoint.effort or "medium"
            # An account that is not verified is refused summaries.
            ways = [{"effort": effort, "summary": "auto"}, {"effort": effort}]
            ways += [{"effort": "low"}] if effort == "none" else []
            options.append([{"reasoning": way} for way in ways])
        return options

    def _tools(self, tools: list[Json]) -> list[Json]:
        # Strict, the default here, would make every optional argument required.
        return [{"type": "function", **tool["function"], "strict": False} for tool in function_tools(tools)]

    def _input(self, message: Message) -> list[Json]:
        return _encode(message)

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        body = {"input": [item for message in messages for item in self._input(message)], **options}
        if tools:
            body["tools"] = self._tools(tools)
        stream = await self._client.responses.create(
            model=self.endpoint.model, instructions=system, store=False, stream=True, extra_body=body
        )
        async with stream:
            async for event in stream:
                self._read(event.to_dict(warnings=False), reply)

    def _read(self, event: Json, reply: StreamedReply) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                reply.add_text(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                reply.add_reasoning(event["delta"])
            case "response.output_item.done":  # Only this event has the complete item.
                item = event["item"]
                reply.message.original.setdefault("items", []).append(item)
                if item["type"] == "function_call":
                    reply.message.calls.append(ToolCall(item["name"], item.get("arguments") or "", item["call_id"]))
            case "response.completed" | "response.incomplete" | "response.failed":
                reply.message.usage = _usage(event["response"].get("usage"))
                reply.fault = self._fault_of(event, reply.message.original.get("items", []))
            case "error":
                raise diagnose(self.endpoint, 200, json.dumps(event))

    def _fault_of(self, ending: Json, items: list[Json]) -> faults.ModelError | None:
        if ending["type"] == "response.failed":
            raise diagnose(self.endpoint, 200, json.dumps(ending["response"].get("error")))
        if ending["type"] == "response.incomplete":
            reason = (ending["response"].get("incomplete_details") or {}).get("reason")
            return faults.Refused() if reason == "content_filter" else faults.too_long()
        parts = [part for item in items if item["type"] == "message" for part in item.get("content") or ()]
        return faults.Refused() if any(part["type"] == "refusal" for part in parts) else None


def _encode(message: Message) -> list[Json]:
    if message.role == "assistant":
        if message.original:
            return list(message.original["items"])
        calls = [
            {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": json.dumps(c.replayable())}
            for c in message.native_calls
        ]
        return [{"role": "assistant", "content": message.text}, *calls] if message.text else calls
    pictures = [{"type": "input_image", "image_url": url, "detail": "auto"} for url in message.picture_urls]
    content = [{"type": "input_text", "text": message.full_text}, *pictures] if pictures else message.full_text
    if message.wire_role == "tool" and message.answers:
        return [{"type": "function_call_output", "call_id": message.answers.id, "output": content}]
    return [{"role": "user", "content": content}]


def _usage(counts: Json | None) -> Usage | None:
    if not counts:
        return None
    details = counts.get("input_tokens_details") or {}
    cached, written = (details.get(name) or 0 for name in ("cached_tokens", "cache_write_tokens"))
    return Usage(counts.get("input_tokens") or 0, cached, written, counts.get("output_tokens") or 0)
