"""A small add-on, and ways to spoil it."""

from .steps import call

PREFIXER = '''"""Puts a prefix before the names of the selected objects."""
import bpy


class OBJECT_OT_add_prefix(bpy.types.Operator):
    bl_idname = "object.add_prefix"
    bl_label = "Add Prefix"
    bl_options = {"REGISTER", "UNDO"}

    def execute(self, context):
        for item in context.selected_objects:
            item.name = context.scene.name_prefix + item.name
        return {"FINISHED"}


class VIEW3D_PT_prefixer(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Prefix"
    bl_label = "Prefixer"

    def draw(self, context):
        layout = self.layout
        layout.prop(context.scene, "name_prefix")
        layout.operator("object.add_prefix", icon="SORTALPHA")


def register():
    bpy.types.Scene.name_prefix = bpy.props.StringProperty(name="Prefix", default="SM_")
    bpy.utils.register_class(OBJECT_OT_add_prefix)
    bpy.utils.register_class(VIEW3D_PT_prefixer)


def unregister():
    bpy.utils.unregister_class(VIEW3D_PT_prefixer)
    bpy.utils.unregister_class(OBJECT_OT_add_prefix)
    del bpy.types.Scene.name_prefix
'''
IN_EXECUTE, IN_DRAW = "        for item in", "        layout.prop("
IN_REGISTER, AT_TOP = "    bpy.utils.register_class(OBJECT", "class OBJECT_OT"


def with_code(place, code, source=PREFIXER):
    """The add-on with these lines before one of the places above."""
    indent = place[: len(place) - len(place.lstrip())]
    assert source.count(place) == 1
    return source.replace(place, "".join(f"{indent}{line}\n" for line in code.splitlines()) + place)


def tried(source=PREFIXER, name="prefixer", others=None, **arguments):
    files = [{"path": path, "content": text} for path, text in ({"__init__.py": source} | (others or {})).items()]
    report = call("test_addon", name=name, files=files, **arguments)
    assert report["status"] == "ok", report
    return report["result"]
