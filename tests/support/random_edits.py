"""Edits of single properties, each as a line of Python, for any datablock of the open file."""

import bpy

# What Blender keeps only while it runs, or works out again at once. A saved file does not hold these.
_NOT_IN_THE_FILE = {"tag", "is_runtime_data", "use_extra_user", "rna_type", "original", "preview"}
# Setting these loads files, starts the GPU, or crashes Blender when it has no window.
_UNSAFE = {"pixels", "denoiser", "preview_denoiser", "layer", "view", "depsgraph", "engine", "device", "filepath_raw"}


def other_value(struct, prop):
    """A value that the property does not have now, or None."""
    now = getattr(struct, prop.identifier)
    if getattr(prop, "is_array", False):
        if not 0 < len(now) <= 4 or prop.array_dimensions[1]:
            return None
        return [*now[:-1], _other(prop, now[-1])]
    return _other(prop, now)


def _other(prop, now):
    match prop.type:
        case "BOOLEAN":
            return not now
        case "INT" | "FLOAT":
            step = 1 if prop.type == "INT" else min(0.25, (prop.hard_max - prop.hard_min) / 4)
            return now + step if now + step <= prop.hard_max else now - step
        case "STRING" if prop.subtype == "NONE":
            return now + "x"
        case "ENUM" if not prop.is_enum_flag:
            return next((item.identifier for item in prop.enum_items if item.identifier != now), None)
    return None


def edits_of(path, depth=0):
    """Yields the path of a struct, a property's name and a new value for it, from `path` down to `depth`."""
    struct = eval(path)
    for prop in struct.bl_rna.properties:
        name = prop.identifier
        if name in _NOT_IN_THE_FILE | _UNSAFE or name.startswith("bl_") or getattr(prop, "is_deprecated", False):
            continue
        if prop.type not in ("POINTER", "COLLECTION"):
            if not struct.is_property_readonly(name) and (value := other_value(struct, prop)) is not None:
                yield path, name, value
        elif depth and getattr(struct, name):
            inner = f"{path}.{name}" if prop.type == "POINTER" else f"{path}.{name}[0]"
            item = eval(inner)
            if item and (not isinstance(item, bpy.types.ID) or item.is_embedded_data):
                yield from edits_of(inner, depth - 1)
