"""The add-on's preferences. They are kept in Axiom's settings file, where the command line reads them too."""

from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.home import PACKAGE_NAME
from ...core.settings import THINKING_LEVELS, Settings, load_settings, save_settings
from ...core.wire import ModelChoice
from ...providers.vendors import OUTSIDE_THE_GUARD, VENDORS, Vendor, find_vendor
from .chat import chat
from .commands import command
from .folders import draw_folders
from .model_setup import account_of, lacks_sign_in, model_setup
from .sign_in import draw_account, draw_waiting
from .widgets import ICON_WIDTH, Pane, translated

_NAMES = list(VENDORS)
_THINKING_WORDS = (
    ("Automatic", "Off for a local model that runs on the CPU, and otherwise a middling amount"),
    ("Off", "As little as the model allows"),
    ("Low", ""),
    ("Medium", ""),
    ("High", ""),
)
_SECTIONS = {
    "Limits": (
        "spending_limit_usd",
        "token_limit",
        "step_limit",
        "timeout_seconds",
        "context_tokens",
        "recovery_limit_mb",
        "allow_opening_files",
        "allow_privileged",
    ),
    "Network": ("proxy", "certificate_file", "silence_seconds"),
    "Other AI Clients": ("mcp_port", "lists_all_tools", "mcp_answer_seconds", "bridge_port"),
}


def current_settings() -> Settings:
    try:
        return load_settings()
    except AxiomError:  # `draw` shows the cause in place of the fields.
        return Settings()


def stored(name: str) -> dict[str, Any]:
    """The `get` and `set` of a property that is a field of the settings."""

    def set_value(_: Any, value: Any) -> None:
        settings = load_settings()
        setattr(settings, name, round(value, 4) if isinstance(value, float) else value)
        save_settings(settings)

    return {"get": lambda _: getattr(current_settings(), name), "set": set_value}


def _stored_per_provider(name: str) -> dict[str, Any]:
    table = stored(name)
    return {
        "get": lambda self: table["get"](self).get(current_settings().provider, ""),
        "set": lambda self, value: table["set"](
            self, table["get"](self) | {current_settings().provider: value.strip()}
        ),
    }


def _set_provider(preferences: Any, index: int) -> None:
    stored("provider")["set"](preferences, _NAMES[index])
    if not chat.is_busy:
        chat.trial = None  # What Connect last found was about the other provider.


def _save_key(_: Any, text: str) -> None:
    if text.strip():  # The field always reads as empty, so leaving it must not forget the key.
        model_setup.save_key(text)


def _follow_ports(_: Any, context: Any) -> None:
    from .clients import follow_ports

    follow_ports()


class AxiomPreferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE_NAME

    provider: bpy.props.EnumProperty(
        name="Provider",
        items=[(vendor.name, vendor.label, vendor.description) for vendor in VENDORS.values()],
        get=lambda _: _NAMES.index(name) if (name := current_settings().provider) in VENDORS else 0,
        set=_set_provider,
    )
    # Not a password field: Blender cuts those off at 127 characters, and OpenAI's keys are longer.
    key: bpy.props.StringProperty(
        name="Key",
        description="Saved in the system keychain, never in Blender's files. An environment variable comes first",
        get=lambda _: "",
        set=_save_key,
        options={"SKIP_SAVE"},
    )
    sketchfab_token: bpy.props.StringProperty(
        name="Sketchfab Token",
        description="The API token from your Sketchfab settings, for downloads. It is saved like a key",
        get=lambda _: "",
        set=lambda _, text: model_setup.save_token(text) if text.strip() else None,
        options={"SKIP_SAVE"},
    )
    model: bpy.props.StringProperty(
        name="Model",
        description="The model's name on the server. With Ollama, hf:OWNER/NAME imports one from Hugging Face",
        search=lambda self, context, text: model_setup.models,
        search_options={"SUGGESTION"},
        **_stored_per_provider("models"),
    )
    command: bpy.props.StringProperty(
        name="Command",
        description="What starts the agent so that it speaks the Agent Client Protocol, such as: opencode acp",
        search=lambda self, context, text: model_setup.models,
        search_options={"SUGGESTION"},
        **_stored_per_provider("models"),
    )
    address: bpy.props.StringProperty(
        name="Address", description="The server's URL", **_stored_per_provider("addresses")
    )
    thinking: bpy.props.EnumProperty(
        name="Thinking",
        translation_context="Setting",  # The panel has the same word for what the model is doing.
        description="How much the model thinks before it acts. More is slower and dearer, and better at hard requests",
        items=[(level, *words) for level, words in zip(THINKING_LEVELS, _THINKING_WORDS, strict=True)],
        get=lambda _: THINKING_LEVELS.index(current_settings().thinking),
        set=lambda self, index: stored("thinking")["set"](self, THINKING_LEVELS[index]),
    )
    step_limit: bpy.props.IntProperty(
        name="Step Limit", description="How many replies a request may take", min=1, max=200, **stored("step_limit")
    )
    timeout_seconds: bpy.props.IntProperty(
        name="Time Limit (s)", description="How long one step may run", min=1, max=3600, **stored("timeout_seconds")
    )
    recovery_limit_mb: bpy.props.IntProperty(
        name="Recovery Copy Limit (MB)",
        description="A larger file gets no recovery copy before a request",
        min=0,
        **stored("recovery_limit_mb"),
    )
    spending_limit_usd: bpy.props.FloatProperty(
        name="Spending Limit (USD)",
        description="Stop when a conversation has cost this much. 0 is no limit",
        min=0,
        step=50,
        **stored("spending_limit_usd"),
    )
    token_limit: bpy.props.IntProperty(
        name="Token Limit",
        description="Stop when a conversation has used this many tokens at an unknown price. 0 is no limit",
        min=0,
        **stored("token_limit"),
    )
    context_tokens: bpy.props.IntProperty(
        name="Context Limit (Tokens)",
        description="Shorten a conversation to fit this. 0 is the model's own window, or 16,384 with Ollama",
        min=0,
        **stored("context_tokens"),
    )
    silence_seconds: bpy.props.IntProperty(
        name="Silence Limit (s)",
        description="Give up on a server that sends nothing for this long. 0 is 180, or 600 for your own server",
        min=0,
        **stored("silence_seconds"),
    )
    proxy: bpy.props.StringProperty(
        name="Proxy", description="Such as http://proxy.example:8080. Empty uses the system's", **stored("proxy")
    )
    certificate_file: bpy.props.StringProperty(
        name="Certificate File",
        description="A PEM file of the authorities to trust, in place of the system's",
        subtype="FILE_PATH",
        **stored("certificate_file"),
    )
    mcp_port: bpy.props.IntProperty(name="MCP Port", min=1024, max=65535, update=_follow_ports, **stored("mcp_port"))
    bridge_port: bpy.props.IntProperty(
        name="Bridge Port", min=1024, max=65535, update=_follow_ports, **stored("bridge_port")
    )
    lists_all_tools: bpy.props.BoolProperty(
        name="List All Tools",
        description="Offer MCP clients all everyday tools, not only the core. They find the rest by searching",
        **stored("lists_all_tools"),
    )
    mcp_answer_seconds: bpy.props.FloatProperty(
        name="Answer Within (s)",
        description="Tell an MCP client to ask again when a call takes this long. Lower it if yours gives up sooner",
        min=1,
        step=100,
        precision=0,
        **stored("mcp_answer_seconds"),
    )
    # In Blender's own preferences, which a script that was allowed files cannot change in the running Blender.
    allow_privileged: bpy.props.BoolProperty(
        name="Allow Privileged Scripts",
        description="Let a caller that asks for the privileged policy run scripts without the guard",
    )
    allow_opening_files: bpy.props.BoolProperty(
        name="Allow Opening Files",
        description="Let a model close this file for another or a new one. Unsaved work is kept in a recovery copy",
    )

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        pane = Pane.of(layout)
        try:
            find_vendor(load_settings().provider)
        except AxiomError as error:
            pane.text(str(error), "ERROR")
            return
        layout.use_property_split = True
        self.draw_choice(pane)
        layout.operator("axiom.test_model", icon="PLAY")
        draw_status(pane)
        for title, names in _SECTIONS.items():
            header, body = layout.panel(f"axiom_{title}", default_closed=True)
            header.label(text=title)
            for name in names if body else ():
                body.prop(self, name)
        self._draw_assets(layout)
        draw_folders(layout)

    def _draw_assets(self, layout: Any) -> None:
        header, body = layout.panel("axiom_assets", default_closed=True)
        header.label(text="Assets")
        if body:
            model_setup.follow_token()
            row, source = body.row(align=True), model_setup.token_source
            row.prop(self, "sketchfab_token", placeholder=f"From {source}" if source else "Paste your token")
            if source:
                row.operator("axiom.forget_token", text="", icon="X")

    def draw_choice(self, pane: Pane, *, is_compact: bool = False) -> None:
        """The provider, with its key, model and address. A sidebar has no room for labels beside the fields."""
        choice = ModelChoice.of(load_settings(), online=bpy.app.online_access)
        vendor = find_vendor(choice.provider)
        model_setup.follow_choice()

        def field(name: str, hint: str = "", icons: int = 0) -> Any:
            if is_compact and name != "provider":
                pane.say(name.title())
            row = pane.layout.row(align=True)
            options = {"placeholder": pane.elided(translated(hint), 14 + ICON_WIDTH * icons)} if hint else {}
            row.prop(self, name, **options, **({"text": ""} if is_compact else {}))
            return row

        field("provider")
        if model_setup.signing_in:
            draw_waiting(pane)
        elif vendor.signs_in:
            draw_account(pane, vendor.name)
        if vendor.name == "agent":
            field("command", "Automatic", 2).operator("axiom.list_models", text="", icon="FILE_REFRESH")
            pane.say(OUTSIDE_THE_GUARD, "ERROR")
            return
        if lacks_sign_in(vendor.name):
            return
        if account_of(choice):
            row = field("key", _key_hint(vendor), 1 + bool(model_setup.key_source))
            row.operator("axiom.paste_key", text="", icon="PASTEDOWN")
            if model_setup.key_source:
                row.operator("axiom.forget_key", text="", icon="X")
        field("model", _model_hint(vendor), 2).operator("axiom.list_models", text="", icon="FILE_REFRESH")
        if choice.address or (vendor.takes_address and (vendor.is_self_hosted or not is_compact)):
            field("address", vendor.address or ("localhost:1234/v1" if vendor.name == "compatible" else "Automatic"))
        if not is_compact:
            field("thinking")


def draw_status(pane: Pane) -> None:
    if model_setup.status:
        pane.text(model_setup.status, "ERROR" if model_setup.has_failed else "INFO")
        pane.online_switch(model_setup.status)


def _key_hint(vendor: Vendor) -> str:
    if model_setup.key_source:
        return f"From {model_setup.key_source}"
    return "Optional" if vendor.is_self_hosted else "Paste your key"


def _model_hint(vendor: Vendor) -> str:
    if vendor.name in ("ollama", "chatgpt"):
        return "Automatic"
    return "Search or type" if model_setup.models else "Type a name"


class AXIOM_OT_paste_key(bpy.types.Operator):
    """Save the key that is on the clipboard"""

    bl_idname = "axiom.paste_key"
    bl_label = "Paste Key"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        _save_key(None, context.window_manager.clipboard)
        return {"FINISHED"}


class AXIOM_OT_forget_key(bpy.types.Operator):
    """Delete this provider's saved key. One in an environment variable stays"""

    bl_idname = "axiom.forget_key"
    bl_label = "Forget Key"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        model_setup.save_key("")
        return {"FINISHED"}


@command("Forget Token")
def forget_token() -> None:
    """Delete the saved Sketchfab token. One in an environment variable stays"""
    model_setup.save_token("")


class AXIOM_OT_list_models(bpy.types.Operator):
    """Ask the provider again which models it has"""

    bl_idname = "axiom.list_models"
    bl_label = "Refresh Models"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        model_setup.show("")
        model_setup.list_models()
        return {"FINISHED"}


class AXIOM_OT_test_model(bpy.types.Operator):
    """Send the model a few words, to check the key, the credit and the address"""

    bl_idname = "axiom.test_model"
    bl_label = "Test"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> set[Any]:
        model_setup.test()
        return {"FINISHED"}


CLASSES = (AxiomPreferences, AXIOM_OT_paste_key, AXIOM_OT_forget_key, AXIOM_OT_list_models, AXIOM_OT_test_model)
