"""An add-on with a menu, a panel and an appended item, and a panel that tries to change the file as it is drawn."""

import bpy
from bpy import context as real_context
from bpy import data as real_data

bl_info = {"name": "Garden", "blender": (4, 2, 0)}


class GARDEN_OT_plant(bpy.types.Operator):
    bl_idname, bl_label = "garden.plant", "Plant Rhubarb"

    def execute(self, context):
        bpy.data.objects.new("Rhubarb", None)
        return {"FINISHED"}


class GARDEN_MT_beds(bpy.types.Menu):
    bl_label = "Garden"

    def draw(self, context):
        self.layout.operator("garden.plant")


class GARDEN_PT_care(bpy.types.Panel):
    bl_label, bl_space_type, bl_region_type, bl_category = "Care", "VIEW_3D", "UI", "Allotment"

    @classmethod
    def poll(cls, context):
        return context.mode == "SCULPT"

    def draw(self, context):
        self.layout.prop(context.scene, "garden_compost")


class GARDEN_PT_unruly(bpy.types.Panel):
    bl_label, bl_space_type, bl_region_type, bl_category = "Unruly", "VIEW_3D", "UI", "Allotment"

    def draw(self, context):
        self.layout.operator("garden.plant", text="Sow Parsnips")
        for mischief in (
            lambda: setattr(context.object, "name", "Renamed"),
            lambda: bpy.data.objects.remove(bpy.data.objects["Cube"]),
            lambda: bpy.context.object.select_set(False),
            lambda: setattr(real_data.objects["Cube"], "hide_render", True),
            lambda: setattr(real_context.scene, "frame_end", 7),
            lambda: bpy.ops.object.mode_set(mode="EDIT"),
            lambda: bpy.ops.ed.undo_push(message="Unruly"),
        ):
            try:
                mischief()
            except (AttributeError, RuntimeError):
                continue
        while context.scene.frame_current != 100:
            pass


class GARDEN_PT_quitting(bpy.types.Panel):
    bl_label, bl_space_type, bl_region_type, bl_category = "Quitting", "VIEW_3D", "UI", "Allotment"

    @classmethod
    def poll(cls, context):
        if context is not real_context:
            raise SystemExit
        return False

    def draw(self, context): ...


def add_menu(menu, context):
    menu.layout.menu("GARDEN_MT_beds")


def broken(menu, context):
    menu.layout.menu(7, text=3)


CLASSES = (GARDEN_OT_plant, GARDEN_MT_beds, GARDEN_PT_care, GARDEN_PT_unruly, GARDEN_PT_quitting)


def register():
    bpy.types.Scene.garden_compost = bpy.props.FloatProperty(name="Compost Depth")
    for kind in CLASSES:
        bpy.utils.register_class(kind)
    bpy.types.VIEW3D_MT_add.prepend(broken)
    bpy.types.VIEW3D_MT_add.append(add_menu)


def unregister():
    bpy.types.VIEW3D_MT_add.remove(add_menu)
    bpy.types.VIEW3D_MT_add.remove(broken)
    for kind in CLASSES:
        bpy.utils.unregister_class(kind)
    del bpy.types.Scene.garden_compost
