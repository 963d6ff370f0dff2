"""Finds installed agents. A Blender that was started from the desktop lacks the PATH that a terminal has."""

import glob
import os
import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import AxiomError
from ...core.report import Json


@dataclass(frozen=True)
class KnownAgent:
    name: str
    command: str
    # Some agents speak the protocol through an adapter: the agent's own program, and the adapter's npm package.
    program: str = ""
    adapter: str = ""


_KNOWN = (
    KnownAgent("Claude Agent", "claude-agent-acp", "claude", "@agentclientprotocol/claude-agent-acp"),
    KnownAgent("Codex", "codex-acp", "codex", "@agentclientprotocol/codex-acp"),
    KnownAgent("Gemini CLI", "gemini --acp"),
    KnownAgent("opencode", "opencode acp"),
    KnownAgent("GitHub Copilot", "copilot --acp"),
    KnownAgent("Cursor", "cursor-agent acp"),
    KnownAgent("Qwen Code", "qwen --acp"),
    KnownAgent("goose", "goose acp"),
)
# Where installers and Node.js's version managers put programs.
_USUAL_FOLDERS = (
    "~/.local/bin",
    "~/.npm-global/bin",
    "~/.opencode/bin",
    "~/.bun/bin",
    "~/.volta/bin",
    "~/.nvm/versions/node/*/bin",
    "~/.local/share/fnm/aliases/default/bin",
    "~/Library/Application Support/fnm/aliases/default/bin",
    "~/.local/share/mise/shims",
    "~/.asdf/shims",
    "~/.local/share/pnpm",
    "~/Library/pnpm",
    "~/AppData/Roaming/npm",
    "~/AppData/Local/Microsoft/WinGet/Links",
    "~/scoop/shims",
    "/opt/homebrew/bin",
    "/home/linuxbrew/.linuxbrew/bin",
    "/usr/local/bin",
)


@dataclass(frozen=True)
class Command:
    name: str
    # As the user wrote it.
    text: str
    arguments: tuple[str, ...]
    # The PATH to run it with, since most agents are scripts that look for `node` there.
    path: str


def _search_path() -> str:
    folders = list(filter(os.path.isabs, os.get_exec_path()))
    for pattern in _USUAL_FOLDERS:
        found = glob.glob(pattern.replace("~", glob.escape(str(Path.home()))))
        folders += sorted(found, key=lambda folder: list(map(int, re.findall("[0-9]+", folder))), reverse=True)
    return os.pathsep.join(dict.fromkeys(folders))


def survey_agents() -> list[Json]:
    """Each installed agent's `name` and `command`. The command is empty if its `adapter` is not installed."""
    path, found = _search_path(), []
    for agent in _KNOWN:
        is_ready = shutil.which(agent.command.split()[0], path=path)
        if is_ready or (agent.program and shutil.which(agent.program, path=path)):
            found.append({"name": agent.name, "command": agent.command if is_ready else "", "adapter": agent.adapter})
    return found


def find_command(text: str) -> Command:
    """With no `text`, the first agent that is installed. No shell reads the text."""
    if not (text := text or next((agent["command"] for agent in survey_agents() if agent["command"]), "")):
        advice = next((f"run npm install -g {agent['adapter']}" for agent in survey_agents()), "install one")
        raise AxiomError(f"No agent that Axiom can start was found; {advice}, or give the command that starts yours.")
    program, *rest = _words(text)
    # The agent starts in another folder, where a relative path would mean something else.
    if not (found := shutil.which(os.path.expanduser(program), path=(path := _search_path()))):
        raise AxiomError(f"The agent's program {program!r} was not found; install it, or give its whole path.")
    name, located = Path(program).stem, Path(found).absolute()
    name = next((agent.name for agent in _KNOWN if agent.command.split()[0] == name), name)
    return Command(name, text, (str(located), *rest), f"{located.parent}{os.pathsep}{path}")


def _words(text: str) -> list[str]:
    if os.path.isfile(os.path.expanduser(text)):  # A path with spaces, pasted without quotes.
        return [text]
    reader = shlex.shlex(text, posix=True)
    reader.whitespace_split, reader.commenters, reader.escape = True, "", ""  # Windows's paths have backslashes.
    try:
        return list(reader) or [text]
    except ValueError:
        raise AxiomError("The agent's command has a quotation mark that is not closed.") from None
