"""The button whose right-click menu is open."""

from contextlib import suppress
from typing import Any

import bpy
from bpy.app.translations import pgettext_iface

from ...core.report import Json
from ...safety.credentials import without_credentials
from ...safety.truncation import cut_to
from .reports import SECRET_NAME
from .values import in_tool_units, present

_MAX_BYTES = 4_000


def describe_button(context: Any) -> tuple[str, Json]:
    """Its name in the interface's language, and what a model needs to explain or to change it."""
    if rna := getattr(context, "button_prop", None):
        described = _setting(context.button_pointer, rna)
    else:
        rna, described = context.button_operator.bl_rna, _operator(context.button_operator)
    place = {"editor": context.area and context.area.ui_type, "tab": getattr(context.space_data, "context", None)}
    details: Json = cut_to(present(described | {"description": rna.description} | place), _MAX_BYTES)
    return str(pgettext_iface(rna.name, rna.translation_context)) or rna.identifier, details


def _value(owner: Any, rna: Any) -> Any:
    """Text outside the file's own data is left out, since add-ons keep their keys and addresses there."""
    is_in_file = owner.id_data and not isinstance(owner.id_data, bpy.types.WindowManager)
    may_be_secret = rna.subtype == "PASSWORD" or SECRET_NAME.search(rna.identifier) or not is_in_file
    if rna.type == "COLLECTION" or (rna.type == "STRING" and may_be_secret):
        return None
    with suppress(AttributeError, TypeError):  # A struct with no name, or a custom property.
        value = getattr(owner, rna.identifier)
        return in_tool_units(without_credentials(value) if rna.type == "STRING" else value, rna)
    return None


def _setting(owner: Any, rna: Any) -> Json:
    value = _value(owner, rna)
    return {
        "setting": rna.name,
        "api": f"bpy.types.{owner.bl_rna.identifier}.{rna.identifier}",
        "owner": repr(owner).startswith("bpy.data.") and repr(owner),
        "value": "off" if value is False else value,
        "choices": rna.type == "ENUM" and {item.identifier: item.description for item in rna.enum_items},
    }


def _operator(properties: Any) -> Json:
    rna = properties.bl_rna
    given = [p for p in rna.properties if p.identifier != "rna_type" and properties.is_property_set(p.identifier)]
    return {
        "button": rna.name,
        "api": "bpy.ops." + rna.identifier.replace("_OT_", ".").lower(),
        "arguments": present({p.identifier: _value(properties, p) for p in given}),
    }
