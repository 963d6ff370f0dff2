"""Which other setting makes an enum's value available. RNA does not say, so a copy of the datablock is asked."""

from contextlib import suppress
from typing import Any

import bpy

from . import rna as types
from .labels import matching

_FORMAT_SETTINGS = ("render.ffmpeg.codec", "file_format", "media_type")
# For each enum, the settings that decide what it offers. One with a dot starts at the scene. No others are tried, since
# setting some enums reaches beyond the copy: a fluid's deletes its cache.
_DECIDING_SETTINGS = {
    "ImageFormatSettings.file_format": ("media_type",),
    "ImageFormatSettings.color_depth": _FORMAT_SETTINGS,
    "ImageFormatSettings.color_mode": _FORMAT_SETTINGS,
    "ImageFormatSettings.exr_codec": ("color_depth",),
    "ColorManagedViewSettings.look": ("view_transform",),
    "ColorManagedViewSettings.view_transform": ("display_settings.display_device",),
    **{f"UnitSettings.{quantity}_unit": ("system",) for quantity in ("length", "mass", "temperature")},
    "Curve.fill_mode": ("dimensions",),
    "ParticleSettings.render_type": ("type",),
    "ParticleSettings.display_method": ("type",),
    "ParticleSettings.distribution": ("type", "emit_from"),
    "FunctionNodeCompare.operation": ("data_type",),
}
# What is decided by something other than an enum beside it.
_OTHER_CAUSES = {
    "Object.parent_type": "Set its parent first: an armature for a bone, a mesh for a vertex, or a lattice.",
    "Object.instance_type": "Only an Empty takes 'COLLECTION', and an Empty takes neither 'VERTS' nor 'FACES'.",
    "Constraint.owner_space": "Only a bone's constraint has that space.",
    "Constraint.target_space": "Set its target to an armature first, and its subtarget to a bone.",
    "ImageFormatSettings.views_format": "It needs an EXR file_format.",
    "FieldSettings.shape": "That shape needs the field to be on a mesh or a curve.",
}


def how_to_unlock(owner: Any, name: str, value: str) -> str:
    """Returns what to set before `owner` takes this value for its enum `name`, or "" if nothing is known to help."""
    for key in (f"{kind}.{name}" for kind in types.lineage(owner.bl_rna)):
        for setting in _DECIDING_SETTINGS.get(key, ()):
            if choices := list(map(repr, _unlocking(owner, setting, name, value))):
                either = " or ".join(filter(None, (", ".join(choices[:-1]), choices[-1])))
                return f"For {value!r}, first set {setting} to {either}."
        if key in _OTHER_CAUSES and value in owner.bl_rna.properties[name].enum_items_static:
            return f"{value!r} is not available here. {_OTHER_CAUSES[key]}"
    return ""


def _unlocking(owner: Any, setting: str, name: str, value: str) -> list[str]:
    """Returns the values of `setting` with which the enum `name` takes `value`."""
    if owner.id_data.is_embedded_data:  # Such as a scene's compositor in Blender 4, which cannot be copied alone.
        return []
    if "ffmpeg" in setting and owner.file_format != "FFMPEG":  # Blender lets a codec with alpha give JPEG one too.
        return []
    copy, found = owner.id_data.copy(), []
    holder_path, _, deciding = setting.rpartition(".")
    try:
        with suppress(ValueError):  # There is no such path in this datablock.
            twin = copy if owner == owner.id_data else copy.path_resolve(owner.path_from_id())
            holder = copy.path_resolve(holder_path) if holder_path else twin
            for choice in types.available_values(holder, deciding):
                setattr(holder, deciding, choice)
                if matching(value, types.available_values(twin, name)):
                    found.append(choice)
    finally:
        bpy.data.batch_remove([copy])
    return found
