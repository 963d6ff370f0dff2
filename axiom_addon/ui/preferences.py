"""The add-on's preferences. They are kept in Axiom's settings file, where the command line reads them too."""

from typing import Any

import bpy

from ...core.errors import AxiomError
from ...core.home import PACKAGE_NAME
from ...core.settings import Settings, load_settings, save_settings
from ...providers.vendors import VENDORS

_NAMES = list(VENDORS)


def _current() -> Settings:
    try:
        return load_settings()
    except AxiomError:  # `draw` shows the cause in place of the fields.
        return Settings()


def _stored(name: str) -> dict[str, Any]:
    """The `get` and `set` of a property that is a field of the settings."""

    def set_value(_: Any, value: Any) -> None:
        settings = load_settings()
        setattr(settings, name, value)
        save_settings(settings)

    return {"get": lambda _: getattr(_current(), name), "set": set_value}


def _stored_per_provider(name: str) -> dict[str, Any]:
    table = _stored(name)
    return {
        "get": lambda self: table["get"](self).get(_current().provider, ""),
        "set": lambda self, value: table["set"](self, table["get"](self) | {_current().provider: value.strip()}),
    }


class AxiomPreferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE_NAME

    provider: bpy.props.EnumProperty(
        name="Provider",
        items=[(vendor.name, vendor.label, vendor.description) for vendor in VENDORS.values()],
        get=lambda _: _NAMES.index(name) if (name := _current().provider) in VENDORS else 0,
        set=lambda self, index: _stored("provider")["set"](self, _NAMES[index]),
    )
    model: bpy.props.StringProperty(
        name="Model",
        description="The model's name on the server. With Ollama, hf:OWNER/NAME imports one from Hugging Face",
        **_stored_per_provider("models"),
    )
    address: bpy.props.StringProperty(
        name="Address", description="The server's URL", **_stored_per_provider("addresses")
    )
    step_limit: bpy.props.IntProperty(
        name="Step Limit", description="How many replies a request may take", min=1, max=200, **_stored("step_limit")
    )
    timeout_seconds: bpy.props.IntProperty(
        name="Time Limit (s)", description="How long one step may run", min=1, max=3600, **_stored("timeout_seconds")
    )
    recovery_limit_mb: bpy.props.IntProperty(
        name="Recovery Copy Limit (MB)",
        description="A larger file gets no recovery copy before a request",
        min=0,
        **_stored("recovery_limit_mb"),
    )
    # In Blender's own preferences, which a script that was allowed files cannot change in the running Blender.
    allow_privileged: bpy.props.BoolProperty(
        name="Allow Privileged Scripts",
        description="Let a caller that asks for the privileged policy run scripts without the guard",
    )

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        try:
            is_local = load_settings().provider == "ollama"
        except AxiomError as error:
            layout.label(text=str(error), icon="ERROR")
            return
        layout.use_property_split = True
        layout.prop(self, "provider")
        layout.prop(self, "model", placeholder="Automatic" if is_local else "")
        layout.prop(self, "address", placeholder="Automatic" if is_local else "http://localhost:1234/v1")
        layout.separator()
        for name in ("step_limit", "timeout_seconds", "recovery_limit_mb", "allow_privileged"):
            layout.prop(self, name)
