from .base import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Seen,
    as_text,
    check_schema,
    event,
    new_id,
    picture_at,
    pieces,
    require,
)
from .chat import Chat


class Responses(Chat):
    path = "/openai/v1"
    key_variable = "OPENAI_API_KEY"
    efforts = ("none", "low", "medium", "high")

    def error_line(self):
        error = {"code": "server_error", "message": "The model failed."}
        return event("response.failed", response={"status": "failed", "error": error})

    def read(self, body):
        require(body["store"] is False, "This account keeps no data.")
        seen, waiting, items = Seen(texts=[body["instructions"]]), [], body["input"]
        for tool in body.get("tools", ()):
            require(tool["strict"] is False, "In strict mode every property must be required.")
            check_schema(tool["parameters"])
            seen.tools.append(tool["name"])
        for item in items:
            if whole := self.issued.get(item.get("call_id") or item.get("id")):
                start = items.index(whole[0]) if whole[0] in items else 0
                require(items[start : start + len(whole)] == whole, "An item came without the rest of its reply.")
            else:
                require("id" not in item, "The encrypted content could not be verified.")
            if item.get("type") == "function_call":
                require(len(item["call_id"]) <= 64, "The id is too long.")
                waiting.append(item["call_id"])
            elif item.get("type") == "function_call_output":
                require(item["call_id"] in waiting, "No call found for this output.")
                waiting.remove(item["call_id"])
                self.read_content(item["output"], seen.results, seen)
            elif "role" in item:
                require(not waiting, "No output found for a call.")
                self.read_content(item["content"], seen.texts, seen)
        require(not waiting, "No output found for a call.")
        # As GPT-5.1 and later do, it reasons only if it is asked to.
        seen.length_limit, seen.thinking = (
            body.get("max_output_tokens"),
            body.get("reasoning", {}).get("effort", "none"),
        )
        require(seen.thinking in self.efforts, f"reasoning.effort: '{seen.thinking}' is not supported with this model.")
        return seen

    def read_content(self, content, texts, seen):
        for part in [{"text": content}] if isinstance(content, str) else content:
            if "text" in part:
                texts.append(part["text"])
            else:
                seen.pictures.append(picture_at(part["image_url"]))

    def call_fields(self, body):
        return {}

    def lines(self, reply, body):
        items = []

        def done(**item):
            items.append(item)
            self.issued[item.get("call_id") or item["id"]] = items
            return event("response.output_item.done", output_index=len(items) - 1, item=item)

        yield event("response.created", response={"id": "resp_1", "status": "in_progress"})
        if reply.reasoning:
            opening = {"type": "reasoning", "id": new_id("rs_"), "summary": [], "encrypted_content": "partial"}
            yield event("response.output_item.added", output_index=0, item=opening)
            summary = reply.reasoning if body.get("reasoning", {}).get("summary") else ""
            yield from (event("response.reasoning_summary_text.delta", delta=piece) for piece in pieces(summary))
            yield done(
                **opening | {"encrypted_content": new_id(""), "summary": [{"type": "summary_text", "text": summary}]}
            )
        if reply.text or reply.ending == "refusal":
            kind, member = ("refusal", "refusal") if reply.ending == "refusal" else ("output_text", "text")
            yield from (event(f"response.{kind}.delta", delta=piece) for piece in pieces(reply.text))
            phase = "commentary" if reply.calls else "final_answer"
            content = [{"type": kind, member: reply.text}]
            yield done(
                type="message", id=new_id("msg_"), role="assistant", status="completed", phase=phase, content=content
            )
        for name, arguments in reply.calls:
            call = {"id": new_id("fc_"), "call_id": new_id("call_"), "name": name, "arguments": as_text(arguments)}
            yield done(type="function_call", **call, **self.call_fields(body))
        usage = {
            "input_tokens": INPUT_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": CACHED_TOKENS},
        }
        if reply.ending in ("stop", "refusal"):
            yield event(
                "response.completed", response={"id": "resp_1", "status": "completed", "output": [], "usage": usage}
            )
        elif reply.ending == "length":
            details = {"reason": "max_output_tokens"}
            yield event("response.incomplete", response={"incomplete_details": details, "usage": usage})
