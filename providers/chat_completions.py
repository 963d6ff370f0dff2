"""Chat Completions, which DeepSeek, OpenRouter and most other servers speak."""

from ..core.report import Json
from .chat_format import ChunkReader, encode_messages
from .messages import Message, function_tools
from .openai_sdk import OpenAiSdkModel
from .served import StreamedReply


class ChatCompletionsModel(OpenAiSdkModel):
    def _options(self, messages: list[Message]) -> Json:
        options: Json = {"stream_options": {"include_usage": True}}
        if self.endpoint.model.startswith("anthropic/"):  # Other models on OpenRouter cache prompts by default.
            options["cache_control"] = {"type": "ephemeral"}
        return options

    async def _stream(
        self, system: str, messages: list[Message], tools: list[Json], options: Json, reply: StreamedReply
    ) -> None:
        with_reasoning = self.endpoint.vendor.requires_reasoning_back
        body = {
            "messages": encode_messages(system, messages, with_reasoning=with_reasoning),
            **({"tools": function_tools(tools)} if tools else {}),
            **options,
        }
        reader = ChunkReader(reply)
        # The history goes in `extra_body`, which the SDK does not walk against its types before each request.
        stream = await self._client.chat.completions.create(
            model=self.endpoint.model, messages=[], stream=True, extra_body=body
        )
        async with stream:
            async for chunk in stream:
                reader.add(chunk.to_dict(warnings=False))
