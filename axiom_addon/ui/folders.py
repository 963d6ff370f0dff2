"""The preferences' section for the user's own docs and their team's lessons."""

from typing import Any

import bpy

from ...core.home import folder
from ...core.settings import load_settings, save_settings
from ...storage.lesson_format import knowledge_folder

_LISTS = {"docs_folders": "Add Docs Folder", "team_folders": "Add Team Folder"}


def draw_folders(layout: Any) -> None:
    header, body = layout.panel("axiom_knowledge", default_closed=True)
    header.label(text="Docs and Lessons")
    if not body:
        return
    settings = load_settings()
    body.operator("axiom.open_lessons", icon="FILE_FOLDER")
    for name, title in _LISTS.items():
        for index, entry in enumerate(getattr(settings, name)):
            row = body.row(align=True)
            row.label(text=entry if isinstance(entry, str) else _describe(entry), translate=False)
            removal = row.operator("axiom.remove_folder", text="", icon="X")
            removal.setting, removal.index = name, index
        body.operator("axiom.add_folder", text=title, icon="ADD").setting = name


def _describe(team: dict[str, Any]) -> str:
    return f"{team['path']} (priority {team.get('priority', 0)}, {'writable' if team.get('writable') else 'read-only'})"


class AXIOM_OT_add_folder(bpy.types.Operator):
    """Search a folder of RST pages, or of a team's Markdown lessons, as well"""

    bl_idname = "axiom.add_folder"
    bl_label = "Add Folder"
    bl_options = {"INTERNAL"}

    setting: bpy.props.StringProperty(options={"HIDDEN"})
    path: bpy.props.StringProperty(name="Folder", description="It may hold ${VARIABLE}", options={"SKIP_SAVE"})
    priority: bpy.props.IntProperty(name="Priority", description="Your own lessons have 0", min=-10, max=10)
    writable: bpy.props.BoolProperty(name="Axiom May Save Lessons Here", options={"SKIP_SAVE"})

    def invoke(self, context: Any, event: Any) -> Any:
        return context.window_manager.invoke_props_dialog(self, width=500, title=_LISTS[self.setting])

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        for name in ("path", "priority", "writable") if self.setting == "team_folders" else ("path",):
            layout.prop(self, name)

    def execute(self, context: Any) -> set[Any]:
        if not (path := self.path.strip().strip('"')):  # Windows copies a path with quotes round it.
            self.report({"WARNING"}, "Give the folder's path.")
            return {"CANCELLED"}
        settings = load_settings()
        team = {"path": path, "priority": self.priority, "writable": self.writable}
        getattr(settings, self.setting).append(team if self.setting == "team_folders" else path)
        save_settings(settings)
        return {"FINISHED"}


class AXIOM_OT_remove_folder(bpy.types.Operator):
    """Stop searching this folder. Its files stay"""

    bl_idname = "axiom.remove_folder"
    bl_label = "Remove Folder"
    bl_options = {"INTERNAL"}

    setting: bpy.props.StringProperty(options={"HIDDEN"})
    index: bpy.props.IntProperty(options={"HIDDEN"})

    def execute(self, context: Any) -> set[Any]:
        settings = load_settings()
        del getattr(settings, self.setting)[self.index : self.index + 1]
        save_settings(settings)
        return {"FINISHED"}


class AXIOM_OT_open_lessons(bpy.types.Operator):
    """Show the folder of your lessons, recipes and drafts"""

    bl_idname = "axiom.open_lessons"
    bl_label = "Open My Lessons"
    bl_options = {"INTERNAL"}

    def execute(self, context: Any) -> Any:
        return bpy.ops.wm.path_open(filepath=str(folder(knowledge_folder().name)))


CLASSES = (AXIOM_OT_add_folder, AXIOM_OT_remove_folder, AXIOM_OT_open_lessons)
