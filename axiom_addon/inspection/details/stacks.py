"""An object's modifiers and constraints, with their settings and targets."""

from typing import Any

from ....core.report import Json
from ..values import Setting, in_tool_units, present, settings_of
from .paging import Part, Rows, few_fields

# The opposite of `mute`, which is given, and a Geometry Nodes modifier's inputs, which are given by their names.
_SKIPPED = ("enabled", "properties")
# What says most about the common modifiers, even at its default.
_ALWAYS_GIVEN = ("levels", "render_levels", "count", "width", "segments", "thickness", "ratio", "operation", "use_axis")


def _settings(entry: Any) -> list[Setting]:
    return [setting for setting in settings_of(entry, _SKIPPED) if setting.value != ""]


def _targets(entry: Any) -> Json:
    """An Armature constraint has a list of targets where the others have one."""
    listed = [
        present({"target": target.target and target.target.name, "subtarget": target.subtarget})
        for target in getattr(entry, "targets", ())
    ]
    return present({"targets": listed})


def _stands_out(setting: Setting) -> bool:
    """Whether it is a target, or is not at the default that the property declares. That default is not always true."""
    rna, value = setting.rna, setting.value
    if rna.type == "POINTER" or setting.path in _ALWAYS_GIVEN:
        return True
    if "." in setting.path or setting.path.startswith(("show_", "open_")):
        return False
    if rna.type == "ENUM":
        return bool(value != (sorted(rna.default_flag) if rna.is_enum_flag else rna.default))
    return bool(value != in_tool_units(rna.default_array if getattr(rna, "is_array", False) else rna.default, rna))


def brief_entry(entry: Any) -> Json:
    """A modifier or a constraint, with its targets and then the settings that are not at their defaults."""
    is_constraint = hasattr(entry, "influence")
    if is_constraint:  # Constraints do not declare their true defaults.
        main = [s for s in _settings(entry) if s.rna.type in ("POINTER", "STRING") or s.path == "chain_count"]
        switches = {"mute": entry.mute, "influence": entry.influence != 1 and round(entry.influence, 5)}
    else:
        main = [s for s in _settings(entry) if _stands_out(s)]
        switches = {"off_in_viewport": not entry.show_viewport, "off_in_render": not entry.show_render}
    main.sort(key=lambda setting: setting.rna.type not in ("POINTER", "STRING"))
    settings = few_fields([(setting.path, setting.value) for setting in main])
    return {"name": entry.name, "type": entry.type} | present(switches | {"settings": settings})


def describe_entry(entry: Any) -> Json:
    settings = {setting.path: setting.value for setting in _settings(entry) if not setting.path.startswith("open_")}
    return {"name": entry.name, "type": entry.type, **_targets(entry), "settings": settings}


def all_constraints(item: Any) -> list[tuple[str | None, Any]]:
    """The object's constraints and then those of its bones, each with its bone's name."""
    holders = [(None, item), *((bone.name, bone) for bone in (item.pose.bones if item.pose else ()))]
    return [(name, constraint) for name, holder in holders for constraint in holder.constraints]


def constraints_part(item: Any) -> Part:
    return {"constraints": Rows(all_constraints(item), lambda of: present({"bone": of[0]}) | describe_entry(of[1]))}
