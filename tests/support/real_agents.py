"""Published agents, each set up to ask a scripted model on loopback. They must run with no other network."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from .model_server import Reply
from .network import LoopbackServer
from .vendors.anthropic import Anthropic
from .vendors.chat import Chat
from .vendors.gemini import Gemini
from .vendors.responses import Responses


def gemini(address, home):
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text('{"security": {"auth": {"selectedType": "gemini-api-key"}}}')
    return {"GEMINI_API_KEY": "scripted", "GOOGLE_GEMINI_BASE_URL": address, "GEMINI_MODEL": "gemini-2.5-flash"}


def opencode(address, home):
    model = {
        "modalities": {"input": ["text", "image"], "output": ["text"]},
        "limit": {"context": 200000, "output": 999},
    }
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{address}/v1"}, "models": {"m": model}}
    return {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"scripted": provider}, "model": "scripted/m"})}


def claude(address, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text('{"permissions": {"defaultMode": "default"}}')
    return {"ANTHROPIC_BASE_URL": address, "ANTHROPIC_API_KEY": "scripted", "ENABLE_TOOL_SEARCH": "false"}


def codex(address, home):
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "scripted"\nmodel_provider = "scripted"\n'
        f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{address}/v1"\nwire_api = "responses"\n'
    )
    return {"INITIAL_AGENT_MODE": "read-only"}


def qwen(address, home):
    (home / ".qwen").mkdir()
    (home / ".qwen/settings.json").write_text(
        '{"tools": {"approvalMode": "default", "toolSearch": {"enabled": false}}}'
    )
    return {"OPENAI_BASE_URL": f"{address}/v1", "OPENAI_API_KEY": "scripted", "OPENAI_MODEL": "qwen3-vl-plus"}


@dataclass(frozen=True)
class Published:
    package: str
    # Writes its settings, and returns its variables.
    set_up: Callable
    vendor: type
    shell_call: tuple
    asks_for_shell: bool = True


_TOUCH = {"command": "touch made", "description": "Makes a file"}
_ESCALATED = {"cmd": "touch made", "sandbox_permissions": "require_escalated", "justification": "Makes a file"}
AGENTS = {
    "Gemini CLI": Published("@google/gemini-cli@0.72.0", gemini, Gemini, ("run_shell_command", _TOUCH)),
    "opencode": Published("opencode-ai@1.19.5", opencode, Chat, ("bash", _TOUCH), asks_for_shell=False),
    "Claude Agent": Published("@agentclientprotocol/claude-agent-acp@0.117.1", claude, Anthropic, ("Bash", _TOUCH)),
    "Codex": Published("@agentclientprotocol/codex-acp@2.14.1", codex, Responses, ("exec_command", _ESCALATED)),
    "Qwen Code": Published("@qwen-code/qwen-code@0.24.4", qwen, Chat, ("run_shell_command", _TOUCH)),
}
# Agents also ask their model for titles and the like. Only Qwen Code sends tools with those.
_ASIDES = "SUGGESTION MODE|memory extraction"


class AgentsModel(LoopbackServer):
    """The script names a tool by the end of its name, since each agent puts a prefix of its own before Axiom's."""

    def __init__(self, vendor):
        self.vendor, self.script, self.requests = vendor(), [], []

    def handle(self, exchange):
        body = json.loads(exchange.body or "{}")
        if not (body.get("stream") or "stream" in exchange.path):
            return exchange.respond(404, b"{}")
        reply, tools = Reply("Untitled."), re.findall(r'"name": "([^"]+)"', json.dumps(body.get("tools", "")))
        if tools and not re.search(_ASIDES, json.dumps(body)):
            self.requests.append(body)
            reply = self.script.pop(0) if self.script else Reply("The script has ended.")
            reply.calls = [(next((t for t in tools if t.endswith(end)), end), given) for end, given in reply.calls]
        exchange.begin(200, self.vendor.content_type)
        for line in self.vendor.lines(reply, {"system": "", **body}):
            if '"function_call"' in line and '"blender_' in line:  # Codex has a namespace for each MCP server.
                line = line.replace('"function_call"', '"function_call", "namespace": "mcp__axiom3d"')
            exchange.wfile.write(line.encode())
        return None
