"""The user's choices, shared by the add-on's preferences and the command line."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .home import home, write_atomically
from .versioned_json import parse_versioned, reading

FORMAT_VERSION = 1
MODES = ("ASK", "REVIEW", "AUTO")
THINKING_LEVELS = ("AUTO", "OFF", "LOW", "MEDIUM", "HIGH")
_ADVICE = "Repair that file or delete it."


@dataclass
class Settings:
    provider: str = "ollama"
    # Both are keyed by provider, so that each provider remembers its own model and address.
    models: dict[str, str] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)
    step_limit: int = 20
    timeout_seconds: int = 30
    recovery_limit_mb: int = 500
    thinking: str = "AUTO"
    # For the next six, 0 or "" means no limit, or the default.
    spending_limit_usd: float = 0.0
    token_limit: int = 2_000_000
    context_tokens: int = 0
    silence_seconds: int = 0
    proxy: str = ""
    certificate_file: str = ""
    # Folders of RST pages, and of shared lessons: {"path", "priority", "writable"}.
    docs_folders: list[str] = field(default_factory=list)
    team_folders: list[dict[str, Any]] = field(default_factory=list)
    # The panel's mode, which is one of MODES, and whether the user has finished or closed the first-run card.
    mode: str = "AUTO"
    is_set_up: bool = False
    # The commands of the agents that the user has agreed to start.
    allowed_agents: list[str] = field(default_factory=list)
    # Serving MCP clients and bridges.
    serves_mcp: bool = False
    mcp_port: int = 9879
    lists_all_tools: bool = False
    # A call that takes longer is answered with a handle. Claude's desktop apps give up after about 60 s.
    mcp_answer_seconds: float = 50.0
    serves_bridges: bool = False
    bridge_port: int = 9876


def settings_path() -> Path:
    return home() / "settings.json"


def load_settings() -> Settings:
    stored = _read()
    with reading(settings_path(), _ADVICE):
        return _validated(stored)


def _validated(content: dict[str, Any]) -> Settings:
    defaults = asdict(Settings())
    stored = {name: value for name, value in content.items() if name in defaults}
    for name, value in stored.items():
        expected = type(defaults[name])
        texts_only = not isinstance(value, dict) or all(isinstance(item, str) for item in value.values())
        if type(value) not in ((int, float) if expected is float else (expected,)) or not texts_only:
            raise ValueError(f"{name!r} has the wrong type")
        if isinstance(value, int | float) and not value >= 0:
            raise ValueError(f"{name!r} is below zero")
    settings = Settings(**stored)
    for name, choices in (("mode", MODES), ("thinking", THINKING_LEVELS)):
        if getattr(settings, name) not in choices:
            raise ValueError(f"{name!r} must be one of {', '.join(choices)}")
    if not all(isinstance(path, str) for path in settings.docs_folders):
        raise ValueError("'docs_folders' must hold paths")
    if not all(isinstance(command, str) for command in settings.allowed_agents):
        raise ValueError("'allowed_agents' must hold commands")
    if not all(map(_is_team_folder, settings.team_folders)):
        raise ValueError("each of 'team_folders' needs a 'path', and may have a whole 'priority' and 'writable'")
    return settings


def _is_team_folder(entry: Any) -> bool:
    match entry:
        case {"path": str()}:
            return type(entry.get("priority", 0)) is int and type(entry.get("writable", False)) is bool
    return False


def save_settings(settings: Settings) -> None:
    # Fields that this version does not know are kept. The file is private, since a proxy may have a password.
    content = {**_read(), "version": FORMAT_VERSION, **asdict(settings)}
    write_atomically(settings_path(), json.dumps(content, indent=2, ensure_ascii=False) + "\n", private=True)


def choose_provider(provider: str, model: str | None = None) -> None:
    settings = load_settings()
    settings.provider = provider
    if model is not None:
        settings.models[provider] = model
    save_settings(settings)


def _read() -> dict[str, Any]:
    with reading(path := settings_path(), _ADVICE):
        if not path.exists():
            return {}
        return parse_versioned(path.read_bytes(), FORMAT_VERSION, {}, needs_version=False)
